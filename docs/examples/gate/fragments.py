"""Stands for a file of your compiler. Its imports need not be installed where the gate runs."""

from my_compiler.registry import register


def a_to_thread(row, k):
    return row + 16 * (k // 4), k % 4


def thread_to_a(thread, slot):
    return thread % 16, thread // 16 * 4 + slot


def thread_to_b(thread, slot):
    return thread // 16 * 4 + slot, thread % 16


def thread_to_c(thread, slot):
    return thread // 16 * 4 + slot, thread % 16


def staged(row, column, width):
    """Where an element of a tile lies in shared memory."""
    return row * width + (column ^ row % 8 * 8)


register("mfma_16x16x16_f16", thread_to_a, thread_to_b, thread_to_c)
