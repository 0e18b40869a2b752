"""Proves GPU layouts right, or shows where they are wrong.

    import layout_check as lc

    def to_tile(thread, slot):
        return thread % 16, thread // 16 * 4 + slot

    mfma = lc.instruction("v_mfma_f32_16x16x16_f16", "gfx942")
    assert lc.equal(to_tile, mfma.A.element, (64, 4))

The names are those of spec files. A claim reads its functions' source, and never runs them.
"""

from ._capture import capture
from ._claims import (
    bijective,
    covers,
    equal,
    grid,
    injective,
    inverse,
    load,
    matmul,
    prove,
    shared,
    thread_local,
    traced,
)
from ._files import check, check_text, rules
from ._formulas import Expression, erf, expand24, from_bits, rsqrt, sigmoid, softmax, tabulate
from ._hardware import (
    InstructionDescriptor,
    MfmaChoice,
    catalog,
    described_offset,
    instruction,
    instruction_descriptor,
    select_mfma,
    warp_partition,
)
from ._kernels import Access, Run, computes, launch, preserves, safe
from ._launches import Launch
from ._layouts import (
    amd_mfma,
    amd_rotating_shared,
    amd_wmma,
    blocked,
    cute,
    dot_op,
    fragment,
    in_thread_transpose,
    linear,
    nvidia_mma,
    nvmma_shared,
    padded_shared,
    shared_linear,
    sliced,
    swizzled_shared,
    triton,
    upcast_mxfp,
)
from ._native import Error, Instruction, Layout, Undecided, UnknownEncoding, __version__
from ._pictures import Picture, show
from ._planning import BankReport, Conversion, bank_conflicts, banks, convert, find_swizzle
from ._results import Report, Result
from ._tensors import Pointer, Tensor, TensorMap, output, pointer, scalar, tensor, tensor_map

__all__ = [
    "Access",
    "BankReport",
    "Conversion",
    "Error",
    "Expression",
    "Instruction",
    "InstructionDescriptor",
    "Launch",
    "Layout",
    "MfmaChoice",
    "Picture",
    "Pointer",
    "Report",
    "Result",
    "Run",
    "Tensor",
    "TensorMap",
    "Undecided",
    "UnknownEncoding",
    "__version__",
    "amd_mfma",
    "amd_rotating_shared",
    "amd_wmma",
    "bank_conflicts",
    "banks",
    "bijective",
    "blocked",
    "capture",
    "catalog",
    "check",
    "check_text",
    "computes",
    "convert",
    "covers",
    "cute",
    "described_offset",
    "dot_op",
    "equal",
    "erf",
    "expand24",
    "from_bits",
    "find_swizzle",
    "fragment",
    "grid",
    "in_thread_transpose",
    "injective",
    "instruction",
    "instruction_descriptor",
    "inverse",
    "launch",
    "linear",
    "load",
    "matmul",
    "nvidia_mma",
    "nvmma_shared",
    "output",
    "padded_shared",
    "pointer",
    "preserves",
    "prove",
    "rsqrt",
    "rules",
    "safe",
    "scalar",
    "select_mfma",
    "shared",
    "shared_linear",
    "show",
    "sigmoid",
    "sliced",
    "softmax",
    "swizzled_shared",
    "tabulate",
    "tensor",
    "tensor_map",
    "thread_local",
    "traced",
    "triton",
    "upcast_mxfp",
    "warp_partition",
]
