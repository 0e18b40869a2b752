"""Changes to other packages that are made when those are imported, and can be undone.

Importing Triton or PyTorch early would change a program that first sets their variables.
"""

import importlib.abc
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_ABSENT = object()


class Patches(importlib.abc.MetaPathFinder):
    def __init__(self) -> None:
        self._waiting: dict[str, list[Callable[[Any], None]]] = {}
        self._originals: list[tuple[object, str, object]] = []

    def when_imported(self, name: str, change: Callable[[Any], None]) -> None:
        self._waiting.setdefault(name, []).append(change)
        if name in sys.modules:
            self._apply(name, sys.modules[name])
        elif self not in sys.meta_path:
            sys.meta_path.insert(0, self)

    def replace(self, owner: object, name: str, value: object) -> None:
        self._originals.append((owner, name, vars(owner).get(name, _ABSENT)))
        setattr(owner, name, value)

    def undo(self) -> None:
        self._waiting.clear()
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        while self._originals:
            owner, name, original = self._originals.pop()
            if original is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, original)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._waiting or self not in sys.meta_path:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                spec.loader = spec.loader and _Loader(spec.loader, self._apply)  # type: ignore[assignment]
                return spec
        return None

    def _apply(self, name: str, module: ModuleType) -> None:
        try:
            for change in self._waiting.pop(name, []):
                change(module)
        except Exception as error:
            message = f"layout-check does not know this {name}, and may miss launches: {error!r}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)


class _Loader:
    """Stands for a loader until its module has run."""

    def __init__(self, loader: Any, then: Callable[[str, ModuleType], None]):
        self._loader, self._then = loader, then

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._then(module.__spec__.name, module)
