"""Formulas over tensors. NumPy's own functions take them, and NumPy is never needed."""

import importlib
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NoReturn, Protocol, SupportsIndex, TypeAlias

from . import _native
from ._native import Error
from ._program import builtin


class Array(Protocol):
    """An array or a scalar of NumPy, PyTorch or their like."""

    @property
    def shape(self) -> Any: ...
    def tolist(self) -> Any: ...


Operand: TypeAlias = "Expression | float | Array | Sequence[Operand]"
Sizes: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
_Operator: TypeAlias = "Callable[[Expression, Operand], Expression]"

_BITS_IN_PART = 62


def _operators(name: str) -> "tuple[_Operator, _Operator]":
    """x + y, and the reflected y + x."""
    return (lambda x, y: _apply(name, x, y)), (lambda x, y: _apply(name, y, x))


def _method(name: str) -> "Callable[..., Expression]":
    return lambda *arguments, **keywords: _call(_native.call_method, name, arguments, keywords)


class Expression:
    """An array whose elements are formulas. Its arithmetic is exact, and it cannot be changed."""

    def __init__(self, formula: _native.Formula):
        self._held = formula

    @property
    def _formula(self) -> _native.Formula:
        return self._held

    @property
    def shape(self) -> tuple[int, ...]:
        return self._formula.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def T(self) -> "Expression":
        return _apply("transpose", self)

    @property
    def mT(self) -> "Expression":
        return _apply("matrix_transpose", self)

    def __repr__(self) -> str:
        return f"<formula of {self._formula.kind}, shape {self.shape}>"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of no dimensions has no rows")
        return self.shape[0]

    def __iter__(self) -> "Iterator[Expression]":
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, key: Any) -> "Expression":
        return Expression(self._formula.subscript(_plain(key)))

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise Error("a formula cannot be changed; use np.where, np.concatenate or tabulate")

    # Plain numbers, where all that the formula reads has given values.

    def item(self) -> Any:
        return self._formula.item()

    def tolist(self) -> Any:
        return _nested(self._formula.items(), self.shape)

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        if self.shape or self._formula.kind != "int":
            raise TypeError(f"{self!r} is not one integer")
        return int(self)

    def __float__(self) -> float:
        return float(self.item())

    # NumPy's protocols.

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        items = self._formula.items()
        array = importlib.import_module("numpy").array(items, dtype or self._formula.kind)
        return array.reshape(self.shape)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        if "out" in keywords:
            raise Error("an array of NumPy's cannot hold a formula; write x = x + y, not x += y")
        name = "sigmoid" if ufunc.__name__ == "expit" else ufunc.__name__
        name += "" if method == "__call__" else f".{method}"
        return _call(_native.call_function, name, inputs, keywords)

    def __array_function__(
        self, function: Any, types: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> Any:
        name = f"{function.__module__}.{function.__name__}".removeprefix("numpy.")
        return _call(_native.call_function, name, arguments, keywords)

    # Operators.

    __hash__ = object.__hash__

    def __neg__(self) -> "Expression":
        return _apply("negative", self)

    def __pos__(self) -> "Expression":
        return _apply("positive", self)

    def __abs__(self) -> "Expression":
        return _apply("absolute", self)

    def __invert__(self) -> "Expression":
        return _apply("invert", self)

    def __eq__(self, other: Any) -> "Expression":  # type: ignore[override]
        return _apply("equal", self, other)

    def __ne__(self, other: Any) -> "Expression":  # type: ignore[override]
        return _apply("not_equal", self, other)

    __lt__, __gt__ = _operators("less")
    __le__, __ge__ = _operators("less_equal")
    __add__, __radd__ = _operators("add")
    __sub__, __rsub__ = _operators("subtract")
    __mul__, __rmul__ = _operators("multiply")
    __truediv__, __rtruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__ = _operators("floor_divide")
    __mod__, __rmod__ = _operators("remainder")
    __pow__, __rpow__ = _operators("power")
    __matmul__, __rmatmul__ = _operators("matmul")
    __and__, __rand__ = _operators("bitwise_and")
    __or__, __ror__ = _operators("bitwise_or")
    __xor__, __rxor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__ = _operators("left_shift")
    __rshift__, __rrshift__ = _operators("right_shift")

    # Methods, with the parameters of NumPy's.

    all = _method("all")
    any = _method("any")
    argmax = _method("argmax")
    argmin = _method("argmin")
    astype = _method("astype")
    clip = _method("clip")
    copy = _method("copy")
    cumprod = _method("cumprod")
    cumsum = _method("cumsum")
    diagonal = _method("diagonal")
    dot = _method("dot")
    flatten = _method("flatten")
    max = _method("max")
    mean = _method("mean")
    min = _method("min")
    prod = _method("prod")
    ravel = _method("ravel")
    repeat = _method("repeat")
    reshape = _method("reshape")
    round = _method("round")
    squeeze = _method("squeeze")
    std = _method("std")
    sum = _method("sum")
    swapaxes = _method("swapaxes")
    take = _method("take")
    trace = _method("trace")
    transpose = _method("transpose")
    var = _method("var")


@builtin
def softmax(x: Operand, axis: int = -1) -> Expression:
    """exp(x) / exp(x).sum(axis, keepdims=True)"""
    return _apply("softmax", x, axis)


@builtin
def sigmoid(x: Operand) -> Expression:
    """1 / (1 + exp(-x))"""
    return _apply("sigmoid", x)


@builtin
def rsqrt(x: Operand) -> Expression:
    """1 / sqrt(x)"""
    return _apply("rsqrt", x)


@builtin
def erf(x: Operand) -> Expression:
    """Gauss's error function."""
    return _apply("erf", x)


@builtin
def from_bits(x: Operand, dtype: str) -> Expression:
    """The numbers of that type, such as "e2m1", whose bits are the low bits of the integers."""
    return _apply("from_bits", x, dtype)


@builtin
def expand24(values: Operand, metadata: Operand) -> Expression:
    """The dense form of a 2:4 matrix.

    Value j of a row goes to column 4 * (j // 2) + c, where c is the two bits at 2 * (j % 16) of
    the row's 32-bit word j // 16. The metadata is taken to be valid: each pair ascends.
    """
    return _apply("expand24", values, metadata)


@builtin
def tabulate(shape: Sizes, f: Callable[..., Operand]) -> Expression:
    """The array of f(i, j, ...). It calls f once for each element, now."""
    return Expression(_native.tabulate(sizes_of(shape), lambda *at: _plain(f(*at))))


def formula_of(value: Operand) -> _native.Formula:
    return _apply("array", value)._formula


def sizes_of(sizes: Sizes) -> list[int]:
    given: Any = sizes
    is_one = not isinstance(sizes, Sequence) and getattr(sizes, "ndim", 0) == 0
    try:
        numbers = list(map(operator.index, [given] if is_one else given))
    except TypeError:
        raise Error(f"expected an integer or a tuple of them, not {sizes!r}") from None
    if any(abs(number) >= 2**63 for number in numbers):
        raise Error(f"{sizes!r} is too large")
    return numbers


def type_name(type_: Any) -> str | None:
    """Of float, np.float32, np.dtype("f4") or torch.float32. None for what is no type."""
    if isinstance(type_, type):
        return type_.__name__
    is_dtype = any(base.__name__ == "dtype" for base in type(type_).__mro__)
    return str(type_).removeprefix("torch.") if is_dtype else None


def _apply(name: str, *operands: Any) -> Expression:
    result: Expression = _call(_native.call_function, name, operands, {})
    return result


def _call(
    entry: Callable[[str, tuple[Any, ...], dict[str, Any]], Any],
    name: str,
    arguments: Sequence[Any],
    keywords: Mapping[str, Any],
) -> Any:
    named = {keyword: _plain(value) for keyword, value in keywords.items()}
    return _wrapped(entry(name, tuple(map(_plain, arguments)), named))


def _wrapped(result: Any) -> Any:
    if isinstance(result, list):
        return list(map(_wrapped, result))
    return Expression(result) if isinstance(result, _native.Formula) else result


def _plain(value: Any) -> Any:
    """What the native functions take: Python's own values, and their formulas."""
    if isinstance(value, Expression):
        return value._formula
    if isinstance(value, int) and abs(value) >= 2**63:
        high, low = divmod(value, 2**_BITS_IN_PART)
        return (_apply("left_shift", high, _BITS_IN_PART) + low)._formula
    if value is None or value is ... or isinstance(value, int | float | str | slice):
        return value
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    if isinstance(value, list | range):
        return list(map(_plain, value))
    if name := type_name(value):
        return name
    if hasattr(value, "tolist") and hasattr(value, "shape"):
        shape = tuple(value.shape)
        if 0 in shape:
            return _apply("zeros", shape, value.dtype)._formula
        return _apply("array", value.tolist())._formula
    raise Error(f"a formula is made of numbers and arrays, not of a {type(value).__name__}")


def _nested(items: list[Any], shape: tuple[int, ...]) -> Any:
    if len(shape) < 2:
        return items if shape else items[0]
    step = math.prod(shape[1:])
    return [_nested(items[row * step : (row + 1) * step], shape[1:]) for row in range(shape[0])]
