"""Kernels that some release of Triton miscompiles. docs/results/real-faults.md says which.

    python triton_miscompiles.py [TARGET [KERNEL...]]

A kernel's docstring is y[i], as an expression of Python, if y starts as zeros. `floats` holds the
numbers of x. This needs no GPU and no PyTorch.
"""

import sys
from types import SimpleNamespace

import layout_check as lc
import triton
import triton.language as tl

SIZE = tl.constexpr(512)
X_SIZE = 4096


@triton.jit
def negative_quotient(x, y, two):
    """x[64 + int((i - 64) / 4)]"""
    i = tl.arange(0, SIZE)
    tl.store(y + i, tl.load(x + 64 + (i - 64) // 4))


@triton.jit
def negative_remainder(x, y, two):
    """x[64 + (i % 8 if i >= 64 else -(-i % 8))]"""
    i = tl.arange(0, SIZE)
    tl.store(y + i, tl.load(x + 64 + (i - 64) % 8))


@triton.jit
def second_remainder(x, y, two):
    """x[i // 4 % 16 % 8 + i % 4]"""
    row, column = tl.arange(0, SIZE // 4)[:, None], tl.arange(0, 4)[None, :]
    first = (tl.arange(0, SIZE // 4) % 16 % 8)[:, None]
    tl.store(y + row * 4 + column, tl.load(x + (first + column)))


@triton.jit
def remainder_by_a_range(x, y, two):
    """x[1024 % (i // 4 + 16) + i % 4]"""
    row, column = tl.arange(0, SIZE // 4), tl.arange(0, 4)[None, :]
    first = 1024 % (row + 16)
    tl.store(y + row[:, None] * 4 + column, tl.load(x + (first[:, None] + column)))


@triton.jit
def shift_by_a_variable(x, y, two):
    """x[(i // 4 << 1) + i % 4]"""
    row, column = tl.arange(0, SIZE // 4)[:, None], tl.arange(0, 4)[None, :]
    first = (tl.arange(0, SIZE // 4) << (two - 1))[:, None]
    tl.store(y + row * 4 + column, tl.load(x + (first + column)))


@triton.jit
def right_shift_by_a_variable(x, y, two):
    """x[(i // 4 * 4 >> 2) + i % 4]"""
    row, column = tl.arange(0, SIZE // 4)[:, None], tl.arange(0, 4)[None, :]
    tl.store(y + row * 4 + column, tl.load(x + ((row * 4 >> two) + column)))


@triton.jit
def varying_other(x, y, two):
    """(x[i // 4] if i < 256 else i) + 1"""
    i = tl.arange(0, SIZE)
    tl.store(y + i, tl.load(x + i // 4, i < 256, other=i) + 1)


@triton.jit
def recast_pointers(x, y, two):
    """x[i] & 0xFFFF"""
    i = tl.arange(0, SIZE)
    tl.store(y + i, tl.load((x + i).to(tl.pointer_type(tl.uint16))))


@triton.jit
def sum_of_ranges(x, y, two):
    """x[i // 4 * 2 + i % 4]"""
    row, column = tl.arange(0, SIZE // 4), tl.arange(0, 4)[None, :]
    tl.store(y + row[:, None] * 4 + column, tl.load(x + ((row + row)[:, None] + column)))


@triton.jit
def range_plus_multiples(x, y, two):
    """x[i // 4 * 17 + i % 4]"""
    row, column = tl.arange(0, SIZE // 4), tl.arange(0, 4)[None, :]
    tl.store(y + row[:, None] * 4 + column, tl.load(x + ((row + row * 16)[:, None] + column)))


@triton.jit
def clamped_range(x, y, two):
    """x[min(i // 4, 64) + i % 4]"""
    row, column = tl.arange(0, SIZE // 4), tl.arange(0, 4)[None, :]
    tl.store(y + row[:, None] * 4 + column, tl.load(x + (tl.minimum(row, 64)[:, None] + column)))


@triton.jit
def range_from_a_loop(x, y, two):
    """x[i // 4 + i % 4]"""
    row, column = tl.arange(0, SIZE // 4), tl.arange(0, 4)[None, :]
    first = row * 16
    for _ in range(two):
        first = row
    tl.store(y + row[:, None] * 4 + column, tl.load(x + (first[:, None] + column)))


@triton.jit
def choice_of_ranges(x, y, two):
    """x[i // 4 + (0 if i // 4 % 3 else 64) + i % 4]"""
    row, column = tl.arange(0, SIZE // 4), tl.arange(0, 4)[None, :]
    first = tl.where(row % 3 != 0, row, row + 64)
    tl.store(y + row[:, None] * 4 + column, tl.load(x + (first[:, None] + column)))


@triton.jit
def short_reversed_scan(x, y, two):
    """sum(x[i:8]) if i < 8 else 0"""
    i = tl.arange(0, 8)
    tl.store(y + i, tl.cumsum(tl.load(x + i), 0, reverse=True))


@triton.jit
def backwards(x, y, two):
    """x[1024 - i]"""
    i = tl.arange(0, SIZE)
    tl.store(y + i, tl.load(x + (1024 - i)))


@triton.jit
def difference_of_ranges(x, y, two):
    """x[1024 - i // 4 + i % 4]"""
    row, column = tl.arange(0, SIZE // 4), tl.arange(0, 4)[None, :]
    tl.store(y + row[:, None] * 4 + column, tl.load(x + ((1024 - row)[:, None] + column)))


@triton.jit
def wrapping_cast(x, y, two):
    """int(((i + 128) % 256 - 128) / 4) + 1"""
    i = tl.arange(0, SIZE)
    tl.store(y + i, (i.to(tl.int8) // tl.full([SIZE], 4, tl.int8)).to(tl.int32) + 1)


@triton.jit
def masked_halves(x, y, two):
    """0x3C00 * (2 * i > 176) + 0x3C000000 * (2 * i + 1 > 176) if i < 256 else 0"""
    i = tl.arange(0, SIZE)
    halves = y.to(tl.pointer_type(tl.float16)) + i
    tl.store(halves, 0.0)
    tl.debug_barrier()
    tl.atomic_add(halves, tl.full([SIZE], 1, tl.float16), i > 176, sem="relaxed")


@triton.jit
def subtracted_sums(floats, y, two):
    """-sum(x[512 * i :][:512]) - sum(x[512 * i + 1024 :][:512]) if i < 2 else 0"""
    row, column = tl.arange(0, 2), tl.arange(0, 512)[None, :]
    rest = tl.zeros([2], tl.float32)
    for step in range(two):
        rest -= tl.sum(tl.load(floats + step * 1024 + row[:, None] * 512 + column), 1)
    tl.store(y + row, rest)


@triton.jit
def partial_sums(floats, y, two):
    """2 * sum(x[512 * i :][:512]) + sum(x[512 * i + 1024 :][:512]) if i < 2 else 0"""
    row, column = tl.arange(0, 2), tl.arange(0, 512)[None, :]
    total, before = tl.zeros([2], tl.float32), tl.zeros([2], tl.float32)
    for step in range(two):
        part = tl.sum(tl.load(floats + step * 1024 + row[:, None] * 512 + column), 1)
        before += total
        total += part
    tl.store(y + row, before + total)


@triton.jit
def sums_of_columns(floats, y, two):
    """sum(x[i:4096:16]) if i < 16 else 0"""
    row, column = tl.arange(0, 16), tl.arange(0, 128)[None, :]
    total = tl.zeros([16], tl.float32)
    for step in range(two):
        total += tl.sum(tl.load(floats + step * 2048 + row[:, None] + column * 16), 1)
    tl.store(y + row, total)


@triton.jit
def second_reduction(x, y, two):
    """max(sum(x[32 * i + 16 * k : 32 * i + 16 * k + 16]) for k in range(2)) if i < 2 else 0"""
    i, two_rows = tl.arange(0, 16)[:, None, None], tl.arange(0, 2)
    tile = tl.load(x + i + two_rows[None, None, :] * 16 + two_rows[None, :, None] * 32)
    tl.store(y + two_rows, tl.max(tl.sum(tile, 0), 1))


@triton.jit
def load_for_a_branch(x, y, two):
    """sum(w * x[SIZE * k + i] for k, w in enumerate([4, -2, 2, -1, 1]))"""
    i = tl.arange(0, SIZE)
    total = tl.zeros([SIZE], tl.int32)
    for step in tl.range(0, two + 3, num_stages=4):
        new = tl.load(x + step * SIZE + i)
        if step % 2 == 0:
            total += tl.reshape(tl.trans(tl.trans(tl.reshape(new, [16, 32]))), [SIZE])
        else:
            total = 2 * total - new
    tl.store(y + i, total)


@triton.jit
def tiny_pipeline(x, y, two):
    """x[i // 2 + i % 2 * 8] + x[16 + i // 2 + i % 2 * 8] if i < 16 else 0"""
    row, column = tl.arange(0, 8)[:, None], tl.arange(0, 2)[None, :]
    total = tl.load(y + row * 2 + column) * 0
    for step in tl.range(0, two, num_stages=3):
        total += tl.load(x + step * 16 + (row + column * 8))
    tl.store(y + row * 2 + column, total)


@triton.jit
def chained_dots(x, y, two):
    """sum(
        (x[i // 32 * 32 + j] & 1) * (x[512 + 32 * j + k] & 1) * x[2048 + 32 * (i % 32) + k]
        for j in range(32) for k in range(32)
    )"""
    row, k = tl.arange(0, 16)[:, None], tl.arange(0, 32)
    left = (tl.load(x + row * 32 + k[None, :]) & 1).to(tl.float16)
    middle = (tl.load(x + 512 + k[:, None] * 32 + k[None, :]) & 1).to(tl.float16)
    low_bytes = x.to(tl.pointer_type(tl.int8)) + 4 * (2048 + k[:, None] + k[None, :] * 32)
    once = tl.dot(left, middle).to(tl.float16)
    tl.store(y + row * 32 + k[None, :], tl.dot(once, tl.load(low_bytes).to(tl.float16)))


if triton.__version__ >= "3.5":
    from triton.experimental import gluon
    from triton.experimental.gluon import language as gl

    @gluon.jit
    def repeated_atomic(x, y, two):
        """x[i] if i < 2 else 0"""
        i = gl.arange(0, 2, gl.BlockedLayout([4], [32], [4], [0]))
        gl.atomic_add(y + i, gl.load(x + i), sem="relaxed")

    @gluon.jit
    def scattered_lanes(x, y, two):
        """sum(x[i:8:2]) if i < 2 else 0"""
        lanes: gl.constexpr = [[0, 0], [1, 0], [0, 0], [0, 0], [2, 0]]
        layout: gl.constexpr = gl.DistributedLinearLayout([], lanes, [[0, 1], [0, 0]], [], [4, 2])
        row, column = (
            gl.arange(0, 4, gl.SliceLayout(1, layout)),
            gl.arange(0, 2, gl.SliceLayout(0, layout)),
        )
        gl.store(y + column, gl.sum(gl.load(x + row[:, None] * 2 + column[None, :]), 0))

    if triton.__version__ >= "3.6":

        @gluon.jit
        def odd_padding(x, y, two):
            """x[i]"""
            layout: gl.constexpr = gl.BlockedLayout([4], [32], [4], [0])
            padded: gl.constexpr = gl.PaddedSharedLayout.with_identity_for([[32, 1]], [SIZE], [0])
            i = gl.arange(0, SIZE, layout)
            memory = gl.allocate_shared_memory(gl.int32, [SIZE], padded, gl.load(x + i))
            gl.store(y + i, memory.load(gl.BlockedLayout([4], [32], [4], [0])))


KERNELS = {name: each for name, each in globals().items() if isinstance(each, triton.JITFunction)}


WARPS = {"second_reduction": 1, "chained_dots": 1}


def tensor(dtype, address, size):
    """Enough of a tensor to compile for."""
    answers = {"data_ptr": lambda: address, "stride": lambda: (1,), "element_size": lambda: 4}
    return SimpleNamespace(dtype=dtype, shape=(size,), device="nowhere", **answers)


def launches_of(names, target):
    with lc.capture(target) as launches:
        for name in names:
            dtype = tl.float32 if "floats" in KERNELS[name].arg_names else tl.int32
            x, y = tensor(dtype, 1 << 20, X_SIZE), tensor(tl.int32, 2 << 20, SIZE.value)
            KERNELS[name][(1,)](x, y, 2, num_warps=WARPS.get(name, 4))
    return launches


if __name__ == "__main__":
    target, *names = sys.argv[1:] or ["sm_90"]
    report = lc.check(launches_of(names or KERNELS, target))
    print(report)
    sys.exit(report.exit_status)
