"""The arguments of a launch: tensors, TMA descriptors and typed numbers."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any

from . import _native
from ._formulas import Array, Expression, Sizes, sizes_of, type_name
from ._native import Error, Scalar
from ._program import builtin


class Tensor(Expression):
    """A buffer in global memory. In a formula it stands for its elements."""

    def __init__(self, buffer: _native.Buffer):
        self._buffer = buffer

    @functools.cached_property
    def _formula(self) -> _native.Formula:
        return self._buffer.formula()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._buffer.shape)

    @property
    def dtype(self) -> str:
        return self._buffer.type

    def __repr__(self) -> str:
        return f"<{self._buffer.name or 'tensor'}: {self.dtype}{list(self.shape)}>"


class TensorMap:
    """A TMA descriptor of a whole tensor."""

    def __init__(
        self, tensor: Tensor, box: Sizes, swizzle: int, atom: int, padded: bool, nibbles: bool
    ):
        self.tensor = tensor
        self._map = _native.TensorMap(
            buffer_of(tensor),
            sizes_of(box),
            size_of(swizzle),
            size_of(atom),
            bool(padded),
            bool(nibbles),
        )


class Pointer:
    """An address within a tensor."""

    def __init__(self, tensor: Tensor, offset: int):
        self.tensor = tensor
        self._pointer = _native.Pointer(buffer_of(tensor), size_of(offset))


@builtin
def tensor(
    type: object,
    shape: Sizes,
    strides: Sizes | None = None,
    values: Iterable[Any] | Array | None = None,
    writable: bool = False,
    *,
    name: str = "",
) -> Tensor:
    """A buffer of any finite values, or of the given ones, in row-major order.

    Unless it is `writable`, a store to it is out of bounds. Strides count elements.
    """
    numbers = None if values is None else list(_numbers_in(values))
    return _new(name, type, shape, strides, numbers, "writable" if writable else "input")


@builtin
def output(type: object, shape: Sizes, strides: Sizes | None = None, *, name: str = "") -> Tensor:
    """A buffer that starts unwritten."""
    return _new(name, type, shape, strides, None, "output")


@builtin
def tensor_map(
    tensor: Tensor,
    box: Sizes,
    swizzle: int = 0,
    atom: int = 16,
    padded: bool = False,
    nibbles: bool = False,
) -> TensorMap:
    """A TMA descriptor. The box is outermost first, and the swizzle is in bytes."""
    return TensorMap(tensor, box, swizzle, atom, padded, nibbles)


@builtin
def pointer(tensor: Tensor, offset: int) -> Pointer:
    """The address `offset` elements into a tensor's memory, for arguments that share a buffer."""
    return Pointer(tensor, offset)


@builtin
def scalar(type: object, value: float) -> Scalar:
    """A number of a stated type, for a field of a struct or a parameter of untyped bits."""
    return Scalar(_element_type(type), number_of(value))


def buffer_of(value: object) -> _native.Buffer:
    if isinstance(value, Tensor):
        return value._buffer
    advice = (
        "; for another order in memory, give it strides" if isinstance(value, Expression) else ""
    )
    raise Error(f"expected a tensor(), an output() or a run.result(), not {value!r}{advice}")


def number_of(value: Any) -> int | float:
    """Of one of Python's numbers, or one of NumPy's."""
    number = value.item() if getattr(value, "shape", None) == () else value
    if not isinstance(number, int | float):
        raise Error(f"expected a number, not a {type(value).__name__}")
    return number


def size_of(value: int) -> int:
    return sizes_of([value])[0]


def _new(
    name: str,
    type_: object,
    shape: Sizes,
    strides: Sizes | None,
    values: list[int | float] | None,
    role: str,
) -> Tensor:
    steps = [] if strides is None else sizes_of(strides)
    return Tensor(
        _native.new_buffer(name, _element_type(type_), sizes_of(shape), steps, values, role)
    )


def _element_type(type_: object) -> str:
    name = type_ if isinstance(type_, str) else type_name(type_)
    if name is None:
        raise Error(f"expected an element type, such as 'f16' or np.float16, not {type_!r}")
    return name


def _numbers_in(values: Any) -> Iterator[int | float]:
    if hasattr(values, "tolist"):
        values = values.tolist()
    if isinstance(values, Iterable) and not isinstance(values, str):
        for value in values:
            yield from _numbers_in(value)
    else:
        yield number_of(values)
