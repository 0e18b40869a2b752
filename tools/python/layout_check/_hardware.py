"""The instruction catalog, and the choices that depend on it."""

from dataclasses import dataclass

from . import _native
from ._native import Instruction
from ._program import builtin


@builtin
def instruction(
    name: str, arch: str | None = None, lanes: int | None = None, variant: str | None = None
) -> Instruction:
    """An entry of the catalog, by any generation's spelling or by its LLVM intrinsic."""
    return _native.find_instruction(name, arch or "", lanes, variant or "")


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
