"""The instruction catalog, and the choices that depend on it."""

from dataclasses import dataclass

from . import _native
from ._native import Error, Instruction
from ._program import builtin


@builtin
def instruction(
    name: str,
    arch: str | None = None,
    lanes: int | None = None,
    variant: str | None = None,
    scale_a: tuple[int, int] | None = None,
    scale_b: tuple[int, int] | None = None,
) -> Instruction:
    """An entry of the catalog, by any generation's spelling or by its LLVM intrinsic.

    `scale_a` and `scale_b` are the (byte, thread) selectors of a scaled product.
    """
    selectors = (scale_a or (0, 0), scale_b or (0, 0))
    return _native.find_instruction(name, arch or "", lanes, variant or "", *selectors)


@dataclass(frozen=True)
class InstructionDescriptor:
    instruction: Instruction
    transpose_a: bool
    transpose_b: bool
    negate_a: bool
    negate_b: bool
    saturates: bool
    selector: int
    """The sparsity selector."""


def _check_descriptor(descriptor: int, bits: int) -> None:
    if not 0 <= descriptor < 1 << bits:
        raise Error(f"a descriptor of {bits} bits cannot be {descriptor}")


@builtin
def instruction_descriptor(
    opcode: str, descriptor: int, arch: str | None = None
) -> InstructionDescriptor:
    """What the instruction descriptor of a tcgen05.mma with this opcode says."""
    _check_descriptor(descriptor, 32)
    return InstructionDescriptor(
        *_native.instruction_descriptor(opcode, descriptor, arch or "sm_100")
    )


@builtin
def described_offset(
    descriptor: int, mn: int, k: int, bits: int, mn_major: bool = False, arch: str | None = None
) -> int:
    """Where tcgen05 reads element (mn, k) in shared memory, in elements from address 0."""
    _check_descriptor(descriptor, 64)
    return _native.described_offset(descriptor, mn, k, bits, mn_major, arch or "sm_100")


def catalog(arch: str | None = None) -> list[Instruction]:
    """The instructions of one architecture, or of all."""
    return _native.catalog(arch)


@dataclass(frozen=True)
class MfmaChoice:
    instruction: Instruction
    k: int
    k_tile: int
    """K of one step, which is larger than `k` where blocks are spread along K."""
    k_base: int
    """The elements of an operand in each lane."""
    types: tuple[str, str]
    """What the operands must be converted to."""
    emulated: bool


@builtin
def select_mfma(
    arch: str,
    tile: tuple[int, int],
    k: int,
    types: tuple[str, str] | str,
    scaled: bool = False,
    tf32: bool = False,
) -> MfmaChoice:
    """The MFMA instruction that serves a warp's tile, a K and two types."""
    pair = (types, types) if isinstance(types, str) else types
    chosen, k_tile, k_base, used, emulated = _native.select_mfma(arch, tile, k, pair, scaled, tf32)
    return MfmaChoice(chosen, chosen.k, k_tile, k_base, used, emulated)


@builtin
def warp_partition(
    m: int,
    n: int,
    warps: int,
    policy: str = "Square",
    atom: tuple[int, int] = (16, 8),
    group: int = 1,
) -> tuple[int, int]:
    """Warps along M and along N. `policy` is "Square", "FullRow" or "FullCol"."""
    return _native.warp_partition(m, n, warps, policy, atom, group)
