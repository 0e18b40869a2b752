"""The program's tensors as views of memory: where each lies, which overlap, and what they hold.

A tensor is anything with PyTorch's `data_ptr()`, `dtype`, `shape`, `stride()` and `device`.
"""

import ctypes
import functools
import itertools
import math
import re
import sys
from dataclasses import dataclass
from typing import Any

from ._native import Undecided

# By the last word of PyTorch's, NumPy's or Triton's name.
_TYPES = {
    **{f"{sign}int{n}": f"{sign or 'i'}{n}" for sign in ("", "u") for n in (8, 16, 32, 64)},
    **{f"{prefix}{n}": f"f{n}" for prefix in ("float", "fp") for n in (16, 32, 64)},
    **dict.fromkeys(["bfloat16", "bf16"], "bf16"),
    **dict.fromkeys(["float8_e4m3fn", "fp8e4nv"], "e4m3"),
    **dict.fromkeys(["float8_e5m2", "fp8e5"], "e5m2"),
    **dict.fromkeys(["float8_e4m3fnuz", "fp8e4b8"], "e4m3fnuz"),
    **dict.fromkeys(["float8_e5m2fnuz", "fp8e5b16"], "e5m2fnuz"),
    **dict.fromkeys(["bool", "int1", "fp8e4b15", "float8_e8m0fnu", "float4_e2m1fn_x2"], "u8"),
}
_MOST_RUNS = 1 << 14


@dataclass(frozen=True)
class Geometry:
    memory: object
    """What the address counts in: a device, or the storage of a meta tensor."""
    address: int
    type: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def width(self) -> int:
        return width_of(self.type)

    @property
    def end(self) -> int:
        last = sum((size - 1) * step for size, step in zip(self.shape, self.strides, strict=True))
        return self.address + (last + 1) * self.width

    @property
    def is_dense(self) -> bool:
        return len(_runs(self.shape, self.strides, self.width) or ()) == 1

    def meets(self, other: "Geometry") -> bool:
        """Whether they share a byte. Views of very many pieces count with their gaps."""
        if self.memory != other.memory or self.end <= other.address or other.end <= self.address:
            return False
        ours, theirs = (_runs(each.shape, each.strides, each.width) for each in (self, other))
        return not ours or not theirs or _meet(ours, theirs, other.address - self.address)


@dataclass(frozen=True, eq=False)
class View:
    name: str
    geometry: Geometry
    tensor: Any
    is_descriptor: bool


def width_of(type_: str) -> int:
    """In bytes."""
    return 1 if type_.startswith("e") else int(re.sub(r"\D", "", type_)) // 8


def is_descriptor(value: Any) -> bool:
    return all(hasattr(value, name) for name in ("base", "strides", "block_shape"))


def view_of(name: str, value: Any) -> View | None:
    """Of a tensor or a descriptor. An empty tensor has none."""
    typed = value.base if is_descriptor(value) else value
    type_ = _TYPES.get(str(typed.dtype).rpartition(".")[2])
    if type_ is None:
        raise Undecided(f"{name} has the type {typed.dtype}, which is not modelled.")
    tensor = typed.base if type(typed).__name__ == "TensorWrapper" else typed
    shape, strides = tuple(map(int, tensor.shape)), tuple(map(int, tensor.stride()))
    if 0 in shape:
        return None
    memory, address = str(tensor.device), tensor.data_ptr()
    if memory == "meta":
        memory = f"meta {tensor.untyped_storage()._cdata}"
        address = tensor.storage_offset() * tensor.element_size()
    geometry = Geometry(memory, address, type_, shape or (1,), strides or (1,))
    if tensor.element_size() != geometry.width:
        elements = (geometry.end - address) // geometry.width * tensor.element_size()
        geometry = Geometry(memory, address, type_, (elements // geometry.width,), (1,))
    if typed is not value:
        geometry = _described(name, value, geometry, tensor)
    return View(name, geometry, tensor, typed is not value)


def _described(name: str, descriptor: Any, base: Geometry, tensor: Any) -> Geometry:
    if getattr(descriptor, "padding", "zero") != "zero":
        raise Undecided(f"{name} is a descriptor that pads with NaN, which is not modelled.")
    if getattr(descriptor, "round_f32_to_tf32", False):
        raise Undecided(f"{name} is a descriptor that rounds to tf32, which is not modelled.")
    shape, strides = tuple(map(int, descriptor.shape)), tuple(map(int, descriptor.strides))
    geometry = Geometry(base.memory, base.address, base.type, shape, strides)
    end = base.end
    if hasattr(tensor, "untyped_storage"):
        before = tensor.storage_offset() * tensor.element_size()
        end = base.address - before + tensor.untyped_storage().nbytes()
    if geometry.end > end:
        raise Undecided(f"{name} describes {geometry.end - end} bytes more than its tensor has.")
    return geometry


def read_memory(view: View, geometry: Geometry) -> bytes:
    """The bytes that `geometry` spans, in the view's storage. Raises Undecided with the reason."""
    size, device = geometry.end - geometry.address, str(view.tensor.device)
    if device == "cpu":
        return ctypes.string_at(geometry.address, size)
    torch = sys.modules.get("torch")
    if not device.startswith("cuda") or torch is None:
        raise Undecided(f"it is on the device '{device}'")
    if torch.cuda.is_current_stream_capturing():
        raise Undecided("a CUDA graph was being captured")
    # The program's own modes, which may count or replay ops, must not see this copy.
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        storage = view.tensor.untyped_storage()
        start = geometry.address - storage.data_ptr()
        if start < 0 or start + size > storage.nbytes():
            raise Undecided("it spans several storages")
        empty = torch.empty(0, dtype=torch.uint8, device=view.tensor.device)
        try:
            copy = empty.set_(storage, start, (size,), (1,)).cpu()
        except RuntimeError as error:
            raise Undecided(f"the copy failed with {error!r}") from error
    return ctypes.string_at(copy.data_ptr(), size)


Runs = tuple[tuple[int, int], ...]


@functools.lru_cache(maxsize=64)
def _runs(shape: tuple[int, ...], strides: tuple[int, ...], width: int) -> Runs | None:
    """The ranges of bytes that the elements fill, in order, unless they are very many."""
    length = 1
    outer: list[range] = []
    for stride, size in sorted(zip(strides, shape, strict=True)):
        if stride <= length and not outer:
            length += (size - 1) * stride
        elif size > 1:
            outer.append(range(0, size * stride, stride))
    if math.prod(map(len, outer)) > _MOST_RUNS:
        return None
    starts = sorted(map(sum, itertools.product(*outer)))
    return tuple((start * width, (start + length) * width) for start in starts)


def _meet(ours: Runs, theirs: Runs, shift: int) -> bool:
    i = j = 0
    while i < len(ours) and j < len(theirs):
        if ours[i][1] <= theirs[j][0] + shift:
            i += 1
        elif theirs[j][1] + shift <= ours[i][0]:
            j += 1
        else:
            return True
    return False
