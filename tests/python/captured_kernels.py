"""Small kernels to capture, and a stand-in for PyTorch's tensors."""

import numpy as np
import triton
import triton.language as tl


class Dtype(str):
    @property
    def itemsize(self):
        return np.dtype(self.removeprefix("torch.")).itemsize


class Tensor:
    """A NumPy array with the methods that Triton and the capture ask of a tensor."""

    device = "cpu"

    def __init__(self, array):
        self.array, self.shape, self.dtype = array, array.shape, Dtype(f"torch.{array.dtype}")

    def __getitem__(self, index):
        return Tensor(self.array[index])

    def view(self, dtype):
        return Tensor(self.array.view(dtype))

    def data_ptr(self):
        return self.array.ctypes.data

    def element_size(self):
        return self.array.itemsize

    def stride(self):
        return tuple(step // self.array.itemsize for step in self.array.strides)


def zeros(*shape, dtype="float32"):
    size = np.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, "uint8")
    start = -memory.ctypes.data % 64
    return Tensor(memory[start : start + size].view(dtype).reshape(shape))


def integers(values, dtype="int32"):
    tensor = zeros(len(values), dtype=dtype)
    tensor.array[:] = values
    return tensor


@triton.jit
def scale(x, y, n, factor, STEP: tl.constexpr = 1, BLOCK: tl.constexpr = 128):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i * STEP, tl.load(x + i * STEP, i < n) * factor, i < n)


@triton.jit
def copy_rows(x, y, pitch, bias):
    i = tl.program_id(0) * pitch + tl.arange(0, 32)
    tl.store(y + i, tl.load(x + i) + (0 if bias is None else tl.load(bias)))


@triton.jit
def hinted(x, y):
    i = tl.arange(0, 512)
    tl.store(y + i, tl.load(tl.multiple_of(x + i, 16)))


@triton.jit
def sum_rows(table, rows, count, offsets, out):
    """`rows` reaches an address, and `count` a branch. `table` and `offsets` are only data."""
    i = tl.arange(0, 32)
    total = tl.load(offsets + i)
    for _ in range(tl.load(count)):
        total += tl.load(table + tl.load(rows) * 32 + i)
        rows += 1
    tl.store(out + i, total)


@triton.jit(noinline=True)
def move_one(x, index, y):
    tl.store(y, tl.load(x + tl.load(index)))


@triton.jit
def calls(x, index, y):
    move_one(x, index, y)


@triton.jit
def skips(x, mask, y):
    row = tl.program_id(0)
    if tl.load(mask + row) == 0:
        return
    tl.store(y + row, tl.load(x + row))


@triton.jit
def through_table(pointers):
    tl.store(tl.load(pointers).to(tl.pointer_type(tl.float32)), 1.0)


@triton.jit
def long_sum(x, y, steps):
    total = tl.zeros((128,), tl.float32)
    for step in range(steps):
        total += tl.load(x + (tl.arange(0, 128) + step) % 128)
    tl.store(y + tl.program_id(0), tl.sum(total))


@triton.jit
def add_pair(pair, y):
    i = tl.arange(0, 32)
    tl.store(y + i, tl.load(pair[0] + i * pair[1]) + tl.load(pair[2] + i))


@triton.jit
def copy_tile(source, target):
    row = tl.program_id(0) * 16
    target.store([row, 0], source.load([row, 0]))


@triton.autotune([triton.Config({"BLOCK": size}) for size in (64, 128)], key=["n"])
@triton.heuristics({"EVEN": lambda arguments: arguments["n"] % 64 == 0})
@triton.jit
def tuned(x, y, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    """Its heuristic is wrong for the larger block."""
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = None if EVEN else i < n
    tl.store(y + i, tl.load(x + i, mask), mask)
