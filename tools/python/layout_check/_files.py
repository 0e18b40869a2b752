"""The command's `check` and `rules`."""

import itertools
import os
from collections.abc import Mapping, Sequence
from typing import Protocol, cast

from . import _native
from ._callers import unless_dropped
from ._claims import TIMEOUT, Engine
from ._deciding import report_on
from ._launches import Launch
from ._native import Error
from ._results import Report

Path = str | os.PathLike[str]


class CompiledKernel(Protocol):
    """What `triton.compile` and a kernel's launch return."""

    @property
    def name(self) -> str: ...
    @property
    def asm(self) -> Mapping[str, object]: ...


def check(
    *inputs: Path | CompiledKernel | Launch | Sequence[Launch],
    include: Sequence[Path] | Path = (),
    engine: Engine = "auto",
    timeout: float = TIMEOUT,
    jobs: int = 0,
    triton: str | None = None,
) -> Report:
    """Decides the claims and layout ops in specs, dumps, folders and Triton's compiled kernels.

    Of captured launches, it proves that each preserves its source. Their results come last.
    `triton` names the release that wrote the dumps, as "3.5". A compiled kernel knows its own.
    """
    files: list[Path | CompiledKernel] = []
    launches: list[Launch] = []
    for given in inputs:
        if isinstance(given, Launch):
            launches.append(given)
        elif isinstance(given, str) or not isinstance(given, Sequence):
            files.append(given)
        elif all(isinstance(item, Launch) for item in given):
            launches += cast(Sequence[Launch], given)
        else:
            raise Error(f"check() takes a {type(given).__name__} only of captured launches")
    runs = itertools.groupby(files, lambda item: _release(item) if triton is None else triton)
    reports = [
        _native.check(list(map(_source, items)), _folders(include), engine, timeout, jobs, release)
        for release, items in (runs if inputs else [(triton, iter(()))])
    ]
    if len(files) < len(inputs):
        reports.append(report_on(launches, timeout, jobs))
    first, *others = reports
    for other in others:
        first.append(other)
    return unless_dropped(Report(first))


def check_text(
    text: str,
    name: str = "<text>",
    *,
    include: Sequence[Path] | Path = (),
    engine: Engine = "auto",
    timeout: float = TIMEOUT,
    jobs: int = 0,
    triton: str | None = None,
) -> Report:
    """The same, for the text of a spec or of a dump."""
    return unless_dropped(
        Report(_native.check([(name, text)], _folders(include), engine, timeout, jobs, triton))
    )


def rules(*names: str, engine: Engine = "auto", timeout: float = TIMEOUT, jobs: int = 0) -> Report:
    """Proves the library's own rules: these, or all of them."""
    return unless_dropped(Report(_native.prove_rules(list(names), engine, timeout, jobs)))


def _source(item: Path | CompiledKernel) -> tuple[Path, str | None]:
    """A path, and its text unless that is to be read."""
    if isinstance(item, str | os.PathLike):
        return item, None
    if isinstance(text := getattr(item, "asm", {}).get("ttgir"), str):
        return f"{item.name}.ttgir", text
    raise Error(f"check() takes paths and compiled kernels, not a {type(item).__name__}")


def _release(item: Path | CompiledKernel) -> str | None:
    """Triton 3.1 and 3.2 do not say."""
    return getattr(getattr(item, "metadata", None), "triton_version", None)


def _folders(include: Sequence[Path] | Path) -> Sequence[Path]:
    return [include] if isinstance(include, str | os.PathLike) else include
