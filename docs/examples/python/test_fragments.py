"""Claims on a kernel's own index maps, as pytest tests."""

from collections.abc import Callable

import layout_check as lc

MFMA = lc.instruction("v_mfma_f32_16x16x16_f16", "gfx942")


def to_a(thread: int, slot: int) -> tuple[int, int]:
    return thread % 16, thread // 16 * 4 + slot


def to_b(thread: int, slot: int) -> tuple[int, int]:
    return thread // 16 * 4 + slot, thread % 16


def swizzle(width: int) -> Callable[[int, int], int]:
    return lambda row, column: row * width + (column ^ row % 8 * 8)


def test_the_fragments_multiply() -> None:
    assert lc.matmul(MFMA, lc.load("A", to_a), lc.load("B", to_b), store=to_b)


def test_the_swizzle_fills_a_buffer_of_any_height() -> None:
    assert lc.bijective(swizzle(64), (2**40, 64), 2**46)


def test_ldmatrix_reads_the_swizzle_without_conflict() -> None:
    operand = lc.dot_op(0, lc.nvidia_mma(2, [4, 1], [16, 8]), k_width=2, shape=(64, 64))
    assert lc.bank_conflicts(operand, swizzle(64), 16, "sm_90", "ldmatrix") == 1
