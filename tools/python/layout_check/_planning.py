"""Conversions between layouts, bank conflicts, swizzles and sectors."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from . import _native
from ._native import Layout
from ._program import builtin

Access = Literal[
    "load",
    "store",
    "ldmatrix",
    "ldmatrix.trans",
    "stmatrix",
    "stmatrix.trans",
    "ds_read",
    "ds_read2",
    "ds_read_tr",
    "ds_load_tr",
    "load_lds",
]
Memory = Layout | Callable[..., int]


@dataclass(frozen=True)
class Conversion:
    """A proved plan. Counts are a thread's, and str() explains it."""

    kind: Literal["none", "registers", "shuffle", "shared"]
    shared_bytes: int
    shuffles: int
    shared_stores: int
    shared_loads: int
    barriers: int
    bank_conflicts: int
    details: dict[str, Any] = field(repr=False)
    """The rest of what `layout-check convert --format json` prints, such as `steps`."""
    _plan: _native.Conversion = field(repr=False, compare=False)

    def emit(self, name: str = "convert_layout") -> str:
        """A device function, in CUDA or HIP as the architecture needs."""
        return self._plan.emit(name)

    def __str__(self) -> str:
        return self._plan.text().rstrip("\n")


def convert(
    source: Layout, destination: Layout, bits: int, arch: str, max_shared: int | None = None
) -> Conversion:
    """Plans and proves the cheapest move between two layouts in registers."""
    plan = _native.Conversion(source, destination, bits, arch, max_shared)
    details = json.loads(plan.json())
    counts = {name: details.pop(name) for name in Conversion.__annotations__ if name in details}
    return Conversion(**counts, details=details, _plan=plan)


@dataclass(frozen=True)
class BankReport:
    """What an access to shared memory costs a warp. str() names two lanes that collide."""

    access: Access
    bank_conflicts: int
    vector: int
    instructions: int
    wavefronts: int
    least_wavefronts: int
    collision: dict[str, Any] | None
    _text: str = field(repr=False)
    blocks: int = 1
    """How often the layout is repeated to cover the tile."""
    paired: int = 0
    """How many of the instructions gfx950 can run as ds_read2."""

    def __str__(self) -> str:
        return self._text.rstrip("\n")


def banks(
    layout: Layout,
    memory: Memory,
    bits: int,
    arch: str,
    access: Access = "load",
    vector: int | None = None,
    shape: Sequence[int] | None = None,
) -> BankReport:
    """`memory` is a shared layout, a CuTe layout, or any function from coordinates to an offset.

    The layout is repeated over all of the memory. For a function, `shape` says how far that is.
    """
    record, text = _native.count_conflicts(layout, memory, bits, arch, access, vector, shape or ())
    return BankReport(**json.loads(record), _text=text)


@builtin
def bank_conflicts(
    layout: Layout,
    memory: Memory,
    bits: int,
    arch: str,
    access: Access = "load",
    vector: int | None = None,
    shape: Sequence[int] | None = None,
) -> int:
    """The most distinct words that one bank serves in one phase. 1 means no conflict."""
    return banks(layout, memory, bits, arch, access, vector, shape).bank_conflicts


def find_swizzle(
    *accesses: tuple[Layout, Access],
    bits: int,
    arch: str,
    shape: Sequence[int] | None = None,
    addressed_by: Literal[
        "threads", "tma", "tma.trans", "descriptor", "descriptor.trans"
    ] = "threads",
) -> Layout:
    """The layout of shared memory that suits all these accesses best: a swizzle, or a padding."""
    return _native.find_swizzle(list(accesses), bits, arch, shape or (), addressed_by)


@dataclass(frozen=True)
class SectorReport:
    """What an access to global memory costs a warp. str() says what breaks its coalescing."""

    coalesced: bool
    vector: int
    requests: int
    sectors: int
    least_sectors: int
    lines: int
    least_lines: int
    why_not_coalesced: str | None
    why_no_wider: str | None
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text.rstrip("\n")


@builtin
def sectors(
    layout: Layout,
    memory: Memory,
    bits: int,
    vector: int | None = None,
    shape: Sequence[int] | None = None,
) -> SectorReport:
    """`memory` is a CuTe layout or tensor, or any function from coordinates to an offset."""
    record, text = _native.count_sectors(layout, memory, bits, vector, shape or ())
    return SectorReport(**json.loads(record), _text=text)
