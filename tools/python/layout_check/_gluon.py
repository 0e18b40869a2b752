"""Gluon's layout objects as the attributes that Triton prints. Triton itself is not imported."""

import dataclasses
import sys
from typing import Any

from . import _native
from ._native import Error


def unwrapped(value: Any) -> Any:
    return value.value if type(value).__name__ == "constexpr" else value


def _kind_of(value: Any) -> str:
    names = (base.__name__ for base in type(value).__mro__)
    return next((name for name in names if _native.is_gluon_layout(f"{name}()")), "")


def is_layout(value: Any) -> bool:
    return dataclasses.is_dataclass(value) and bool(_kind_of(value))


def release() -> str | None:
    """That of the Triton which made the objects."""
    return getattr(sys.modules.get("triton"), "__version__", None)


def attribute_of(layout: Any) -> str:
    layout = unwrapped(layout)
    if not is_layout(layout):
        raise Error(f"{type(layout).__name__} is not one of Gluon's layouts, such as BlockedLayout")
    return _native.gluon_attribute(_printed(layout))


def _printed(value: Any) -> str:
    """As repr() does, but a subclass goes by the name of Gluon's class."""
    value = unwrapped(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_printed, value))}]"
    if not is_layout(value):
        return str(getattr(value, "primitive_bitwidth", value))
    names = [field.name for field in dataclasses.fields(value)]
    return f"{_kind_of(value)}({', '.join(f'{n}={_printed(getattr(value, n))}' for n in names)})"
