"""Triton's known faults outside its index analysis, each with the way that a kernel goes round it.

A step of the generator names those that it may meet. Most it avoids itself, by other lines.
"""

import re

SMALL_SCAN = "scan of a tile that is smaller than its block"
ODD_REDUCTION = "reduction over a slice or a linear layout"
REPEATED_ATOMIC = "atomic on registers that repeat"
MASKED_HALVES = "one mask for a pair of f16 atomics"
UNEVEN_PADDING = "vector that padding misaligns"
CHAINED_DOTS = "dot of the result of a dot"
LARGE_KPACK = "kpack that is too large for K"
NARROW_OPERAND = "operand of tcgen05.mma with rows of 16 bytes"
FP8_SUBNORMALS = "subnormal fp8 that is widened in software"
PROXY_FENCE = "missing proxy fence"

OTHER_UPDATE = "reduction moved out of a loop: another update"
PARTIAL_RESULT = "reduction moved out of a loop: a partial result is used"
MIXED_ROWS = "reduction moved out of a loop: rows are mixed"
LOAD_FOR_BRANCH = "pipelined load that a branch uses"
TINY_PIPELINE = "pipelined load of a tile that is smaller than its block"
EARLY_STORE = "pipeline that overwrites an operand of tcgen05.mma"
EARLY_CONVERSION = "pipeline that converts the accumulator of a wgmma in flight"

PASS_AT_FAULT = {
    OTHER_UPDATE: "optimize_thread_locality",
    PARTIAL_RESULT: "optimize_thread_locality",
    MIXED_ROWS: "optimize_thread_locality",
    LOAD_FOR_BRANCH: "pipeline",
    TINY_PIPELINE: "pipeline",
    EARLY_STORE: "pipeline",
    EARLY_CONVERSION: "pipeline",
}
"""These are avoided by leaving the pass out."""


def with_proxy_fences(ptx: str) -> str:
    start = r"^\s*(@\S+ )?(bar\.|barrier\.|wgmma\.fence|tcgen05\.mma|cp\.async\.bulk\.tensor)"
    return re.sub(start, r"fence.proxy.async;\n\g<0>", ptx, flags=re.M)
