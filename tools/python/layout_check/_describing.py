"""From the arguments of a call to a `Launch`.

The prover's buffers are apart, and aligned. So tensors that share a byte become pointers into one
buffer, and so does a tensor that is less aligned than an access may need.
"""

import contextlib
import math
import numbers
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ._launches import SPEC_NAMES, Address, Argument, Buffer, Kernel, Launch, is_integer, is_mask
from ._native import Undecided
from ._views import Geometry, View, is_descriptor, read_memory, view_of

_MOST_DECIDING_ELEMENTS = 1 << 22
_MOST_SPARE_ELEMENTS = 1 << 16
_MOST_BYTES = 1 << 32


@dataclass
class _Group:
    """Views that share a buffer."""

    views: list[View]
    geometry: Geometry
    name: str

    def address_of(self, view: View) -> Address:
        if view.geometry == self.geometry:
            return Address(self.name)
        offset = view.geometry.address - self.geometry.address
        return Address(self.name, offset // self.geometry.width)


def describe(
    kernel: Kernel,
    grid: tuple[int, ...],
    arguments: Sequence[tuple[str, Any]],
    unwritten: list[Geometry] | None,
) -> Launch:
    """Raises Undecided for what no spec can say.

    If kernels are only compiled, `unwritten` has the integer tensors that they would have written.
    This launch's are added.
    """
    _require_modelled(kernel)
    leaves = [leaf for name, value in arguments for leaf in _leaves(name, value)]
    views = {name: view_of(name, value) for name, value in leaves if _takes_address(value)}
    if len(views) != kernel.uses.count:
        raise Undecided("A pointer is given as a number, so its memory is not known.")
    index_of = {view: index for index, view in enumerate(views.values())}
    groups = _grouped([view for view in views.values() if view], _alignment(kernel))
    if sum(group.geometry.end - group.geometry.address for group in groups) >= _MOST_BYTES:
        raise Undecided("Its tensors take more than 4 GB together. Try smaller ones.")

    buffers, lacking, skipped_writes = [], [], []
    for group in groups:
        indices = {index_of[view] for view in group.views}
        geometry, contents = group.geometry, None
        decides = is_integer(geometry.type) and bool(indices & kernel.uses.deciding)
        if is_integer(geometry.type) and indices & kernel.uses.read:
            try:
                contents = _contents(group, decides, unwritten or [])
            except Undecided as why:
                if decides:
                    lacking.append(f"The values of {group.name} were not recorded: {why}.")
        elif indices & kernel.uses.deciding:
            with contextlib.suppress(Undecided):
                floats = _contents(group, False, unwritten or [])
                contents = floats if is_mask(geometry.type, floats) else None
        writable = bool(indices & kernel.uses.written)
        if writable and is_integer(geometry.type):
            skipped_writes.append(geometry)
        layout = (geometry.type, geometry.shape, geometry.strides)
        buffers.append(Buffer(group.name, *layout, writable, contents, decides and bool(contents)))

    addresses = {view.name: group.address_of(view) for group in groups for view in group.views}
    launch = Launch(
        kernel,
        grid,
        tuple((name, _argument(name, value, addresses)) for name, value in arguments),
        tuple(buffers),
        lacks_values="\n".join(lacking),
        follows_skipped=bool(unwritten) and any(buffer.contents for buffer in buffers),
    )
    if unwritten is not None:
        unwritten += [each for each in skipped_writes if each not in unwritten]
    return launch


def _require_modelled(kernel: Kernel) -> None:
    has_code = "json" in kernel.files and kernel.files.keys() & {"ptx", "llir"}
    if not has_code or "tt.func public @" not in kernel.source:
        raise Undecided("Triton has not kept its IR and its code. Clear its cache, and Inductor's.")
    if kernel.uses.invents_pointers:
        raise Undecided("It makes pointers of integers, so its memory is not known.")
    source = kernel.source
    if "tt.experimental_descriptor_" in source and "tensormap_create" not in source:
        raise Undecided("It takes a descriptor as the driver's bytes, which are not modelled.")


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, tuple):
        for index, item in enumerate(value):
            yield from _leaves(f"{name}.{index}", item)
    else:
        yield name, value


def _takes_address(value: Any) -> bool:
    return hasattr(value, "data_ptr") or is_descriptor(value)


def _argument(name: str, value: Any, addresses: dict[str, Address]) -> Argument:
    if isinstance(value, tuple):
        return tuple(_argument(f"{name}.{i}", item, addresses) for i, item in enumerate(value))
    if _takes_address(value):
        return addresses.get(name)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real) and not math.isnan(value):
        return float(value)
    what = "NaN" if isinstance(value, numbers.Real) else f"a {type(value).__name__}"
    raise Undecided(f"{name} is {what}, which is not modelled.")


def _alignment(kernel: Kernel) -> int:
    """The bytes of the widest access to global memory that the kernel may have."""
    code = kernel.files.get("ptx", "")
    return 32 if ".target sm_1" in code and re.search(r"\.v8\.|\.v4\.\w64", code) else 16


def _grouped(views: list[View], alignment: int) -> list[_Group]:
    groups: list[_Group] = []
    for view in views:
        group = _group_of([view], alignment)
        # A group's buffer may span more than its views, and so meet one that they did not.
        while other := next((g for g in groups if g.geometry.meets(group.geometry)), None):
            groups.remove(other)
            group = _group_of(other.views + group.views, alignment)
        groups.append(group)
    taken = set(SPEC_NAMES)
    for group in groups:
        group.name = group.name.replace(".", "_")
        while group.name in taken:
            group.name += "_"
        taken.add(group.name)
    return groups


def _group_of(views: list[View], alignment: int) -> _Group:
    """Its buffer is the largest view if that holds the others, and otherwise spans them all."""
    largest = max(views, key=lambda v: (v.is_descriptor, v.geometry.end - v.geometry.address))
    whole = largest.geometry

    def is_held(view: View) -> bool:
        part = view.geometry
        within = whole.address <= part.address and part.end <= whole.end and whole.is_dense
        return part == whole or (within and part.type == whole.type and not view.is_descriptor)

    if (largest.is_descriptor or whole.address % alignment == 0) and all(map(is_held, views)):
        return _Group(views, whole, largest.name)
    names = [view.name for view in views]
    if largest.is_descriptor:
        raise Undecided(f"{' and '.join(names)} overlap as different views of a descriptor.")
    parts = [view.geometry for view in views]
    narrowest = min(parts, key=lambda part: (part.width, not is_integer(part.type)))
    start = min(part.address for part in parts) // alignment * alignment
    if any((part.address - start) % narrowest.width for part in parts):
        raise Undecided(f"{' or '.join(names)} starts at no multiple of its elements' size.")
    size = (max(part.end for part in parts) - start) // narrowest.width
    flat = Geometry(whole.memory, start, narrowest.type, (size,), (1,))
    return _Group(views, flat, "memory_of_" + "_and_".join(names))


def _contents(group: _Group, decides: bool, unwritten: list[Geometry]) -> bytes:
    geometry = group.geometry
    span = (geometry.end - geometry.address) // geometry.width
    most = _MOST_DECIDING_ELEMENTS if decides else _MOST_SPARE_ELEMENTS
    if max(span, math.prod(geometry.shape)) > most:
        raise Undecided(f"it has over {most} elements")
    if any(map(geometry.meets, unwritten)):
        raise Undecided("they come from a kernel that did not run")
    return read_memory(group.views[0], geometry)
