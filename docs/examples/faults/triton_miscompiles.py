"""Kernels that some release of Triton miscompiles. docs/results/real-faults.md says which.

    python triton_miscompiles.py [TARGET [KERNEL...]]

A kernel's docstring is y[i], as an expression of Python. This needs no GPU and no PyTorch.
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


KERNELS = {name: each for name, each in globals().items() if isinstance(each, triton.JITFunction)}


def int32_tensor(address, size):
    """Enough of a tensor to compile for."""
    answers = {"data_ptr": lambda: address, "stride": lambda: (1,), "element_size": lambda: 4}
    return SimpleNamespace(dtype=tl.int32, shape=(size,), device="nowhere", **answers)


def launches_of(names, target):
    with lc.capture(target) as launches:
        for name in names:
            KERNELS[name][(1,)](int32_tensor(1 << 20, X_SIZE), int32_tensor(2 << 20, SIZE.value), 2)
    return launches


if __name__ == "__main__":
    target, *names = sys.argv[1:] or ["sm_90"]
    report = lc.check(launches_of(names or KERNELS, target))
    print(report)
    sys.exit(report.exit_status)
