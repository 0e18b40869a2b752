"""CuTe's layouts and their algebra. Each function calls the spec's builtin of its name.

Wherever a layout is needed, one of the DSL's or of pycute's will do, and so will its text. A tiler
is a layout, or a tuple with a layout, a size or None for each mode. Each result has been checked
against its operation's defining property, and an Error gives a witness where none has it.
"""

from collections.abc import Sequence
from typing import SupportsIndex

from . import _native
from ._layouts import literal, make_layout
from ._native import Layout
from ._program import builtin


@builtin
def cute(text: object, operand: str | None = None) -> Layout:
    """From CuTe's layout or tensor, or its text. A tiled copy or MMA needs its operand."""
    return make_layout("cute", str(text), operand=operand)


def _read(value: object) -> object:
    if isinstance(value, tuple | list):
        return list(map(_read, value))
    return value if value is None or isinstance(value, Layout | SupportsIndex) else cute(value)


def _measure(name: str, layout: object, mode: Sequence[int] | None) -> int:
    return int(_native.evaluate_text(f"{name}({literal(_read(layout))}, {literal(mode)})"))


@builtin
def size(layout: object, mode: Sequence[int] | None = None) -> int:
    """The number of indices, of the whole or of the mode at that path."""
    return _measure("size", layout, mode)


@builtin
def cosize(layout: object, mode: Sequence[int] | None = None) -> int:
    """One more than the greatest offset."""
    return _measure("cosize", layout, mode)


@builtin
def coalesce(layout: object, profile: Sequence[object] | None = None) -> Layout:
    """The same function of an index, in the fewest modes. A profile keeps its own modes apart."""
    return make_layout("coalesce", _read(layout), profile=profile)


@builtin
def complement(layout: object, extent: int | None = None) -> Layout:
    """Where copies of `layout` can start without overlapping, up to `extent`."""
    return make_layout("complement", _read(layout), extent=extent)


@builtin
def right_inverse(layout: object) -> Layout:
    """R with layout(R(i)) == i."""
    return make_layout("right_inverse", _read(layout))


@builtin
def left_inverse(layout: object) -> Layout:
    """L with L(layout(i)) == i."""
    return make_layout("left_inverse", _read(layout))


@builtin
def composition(layout: object, tiler: object) -> Layout:
    """R with R(i) == layout(tiler(i)), and the modes of `tiler`."""
    return make_layout("composition", _read(layout), _read(tiler))


@builtin
def logical_divide(layout: object, tiler: object) -> Layout:
    """The same offsets, with each mode as (within a tile, which tile)."""
    return make_layout("logical_divide", _read(layout), _read(tiler))


@builtin
def zipped_divide(layout: object, tiler: object) -> Layout:
    """The same offsets, as (within a tile, which tile)."""
    return make_layout("zipped_divide", _read(layout), _read(tiler))


@builtin
def tiled_divide(layout: object, tiler: object) -> Layout:
    """As zipped_divide, with the modes that count tiles unpacked."""
    return make_layout("tiled_divide", _read(layout), _read(tiler))


@builtin
def flat_divide(layout: object, tiler: object) -> Layout:
    """As zipped_divide, with all modes unpacked."""
    return make_layout("flat_divide", _read(layout), _read(tiler))


@builtin
def logical_product(layout: object, tiler: object) -> Layout:
    """Copies of `layout`, arranged as `tiler` is: (within a copy, which copy)."""
    return make_layout("logical_product", _read(layout), _read(tiler))


@builtin
def zipped_product(layout: object, tiler: object) -> Layout:
    """As logical_product, with the parts of all modes gathered in two."""
    return make_layout("zipped_product", _read(layout), _read(tiler))


@builtin
def blocked_product(layout: object, tiler: object) -> Layout:
    """Copies of `layout` side by side, along each mode."""
    return make_layout("blocked_product", _read(layout), _read(tiler))


@builtin
def raked_product(layout: object, tiler: object) -> Layout:
    """Copies of `layout` interleaved, along each mode."""
    return make_layout("raked_product", _read(layout), _read(tiler))


@builtin
def partition(tensor: object, tiled: object, operand: str, thread: int) -> Layout:
    """A thread's part of a tensor, as a tiled copy's side S or D, or a tiled MMA's A, B or C."""
    return make_layout("partition", _read(tensor), str(tiled), operand, thread)
