"""Layouts to draw, each with a formula for who holds what that does not come from the product."""

MMA_D = "mma.m16n8k16.f32.f16.f16.f32:D"
SWIZZLED = "#ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0]}>"
HOSTILE = '</script><img src=x onerror=alert(1)> & "q" ]]> <!-- \u2028 é'


def mma_holder(row, column):
    """The PTX manual's accumulator fragment."""
    return row % 8 * 4 + column // 2, row // 8 * 2 + column % 2


def swizzled_offset(row, column):
    return row * 64 + (column ^ row % 8 * 8)


def blocked(size, threads, warps, order=(1, 0)):
    return (
        f"#ttg.blocked<{{sizePerThread = {list(size)}, threadsPerWarp = {list(threads)}, "
        f"warpsPerCTA = {list(warps)}, order = {list(order)}}}>"
    )


PAIRS = blocked((1, 2), (8, 4), (1, 1))
QUADS = blocked((1, 4), (16, 2), (1, 1))


def quads_holder(row, column):
    return row * 2 + column // 4, column % 4
