"""Launches of compiled kernels, and the claims about them."""

import functools
import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import _native
from ._callers import caller, unless_dropped
from ._claims import TIMEOUT
from ._files import CompiledKernel, Path
from ._formulas import Operand, Sizes, formula_of, sizes_of
from ._native import Error, Scalar, Undecided
from ._program import builtin
from ._results import Result, result_of
from ._tensors import Pointer, Tensor, TensorMap, buffer_of, number_of, size_of

Progress = Callable[[int, int], object]


@dataclass(frozen=True)
class Access:
    """What one memory instruction of one source line costs, summed over a launch."""

    file: str
    line: int
    instruction: str
    space: str
    """Either "shared", whose costs are wavefronts, or "global", whose costs are sectors."""
    requests: int
    cost: int
    least: int


class Run:
    """One launch. Nothing runs until a claim is made about it."""

    def __init__(self, launch: _native.Launch):
        self._launch = launch

    def result(self, tensor: Tensor) -> Tensor:
        """The tensor after the launch, for a formula or as an argument of a later launch."""
        return Tensor(self._launch.result(buffer_of(tensor)))

    @functools.cached_property
    def accesses(self) -> tuple[Access, ...]:
        """Runs the launch. Raises Error if it is not safe, or Undecided if that is not known."""
        entry = json.loads(self._launch.safe(True, TIMEOUT, 0, None).json())
        if entry["verdict"] == "unknown":
            raise Undecided(entry["message"])
        if entry["verdict"] != "proved":
            raise Error(f"a launch that is not safe has no accesses: {entry['message']}")
        return tuple(
            Access(**{name: access[name] for name in Access.__dataclass_fields__})
            for access in entry.get("accesses", [])
        )

    def __repr__(self) -> str:
        return f"<launch of {self._launch.description}>"


@builtin
def launch(
    file: Path | CompiledKernel,
    args: Sequence[Any] | Mapping[str, Any],
    grid: Sizes,
    block: Sizes | None = None,
    shared: int | None = None,
    cluster: Sizes | None = None,
    kernel: str | None = None,
    arch: str | None = None,
    flags: Sequence[str] = (),
) -> Run:
    """Reads or compiles a kernel, and checks the launch as a driver would.

    `args` has every parameter in order: tensors, tensor maps, numbers, None for a null pointer, and
    a tuple for a struct. For Triton it may be a dict by name, and Triton's files give the rest.
    """
    if not isinstance(args, tuple | list | Mapping):
        raise Error("launch() needs a tuple of arguments, as in (X,), or a dict of them")
    if isinstance(flags, str):
        raise Error('launch() needs a tuple of flags, as in ("-DN=4",)')
    values = list(args.values() if isinstance(args, Mapping) else args)
    _name_by_callers_variables(list(_tensors_in(values)))
    path = _path_of(file)
    return Run(
        _native.prepare_launch(
            path,
            _folders_for(path),
            _argument(values),
            list(args) if isinstance(args, Mapping) else None,
            sizes_of(grid),
            None if block is None else sizes_of(block),
            None if shared is None else size_of(shared),
            None if cluster is None else sizes_of(cluster),
            kernel or "",
            arch or "",
            list(map(os.fspath, flags)),
        )
    )


@builtin
def safe(
    run: Run, *, timeout: float = TIMEOUT, jobs: int = 0, progress: Progress | None = None
) -> Result:
    """No access is out of bounds, misaligned or uninitialised, and none races or deadlocks."""
    return _reported(_launch_of(run).safe(False, timeout, jobs, progress), "the launch is safe")


@builtin
def computes(
    run: Run,
    tensor: Tensor,
    expression: Operand,
    *,
    timeout: float = TIMEOUT,
    jobs: int = 0,
    progress: Progress | None = None,
) -> Result:
    """The launch is safe, and `tensor` ends as the expression, for all inputs."""
    buffer = buffer_of(tensor)
    outcome = _launch_of(run).computes(buffer, formula_of(expression), timeout, jobs, progress)
    return _reported(outcome, f"the launch computes {buffer.name or 'its output'}")


@builtin
def preserves(
    run: Run,
    source: Path | None = None,
    *,
    timeout: float = TIMEOUT,
    jobs: int = 0,
    progress: Progress | None = None,
) -> Result:
    """The launch is safe, and every tensor ends as Triton's IR leaves it, for all inputs.

    `source` is a .ttir, a .ttgir or a pass log, and by default the IR beside the launched file.
    """
    if source is not None:
        if not isinstance(source, str | os.PathLike):
            raise Error(f"preserves() needs the name of a file as its source, not {source!r}")
        paths = (os.path.join(folder, source) for folder in _folders_for(source))
        source = next(filter(os.path.exists, paths), source)
    outcome = _launch_of(run).preserves(source, timeout, jobs, progress)
    return _reported(outcome, "the launch preserves its source")


def _launch_of(run: Run) -> _native.Launch:
    if not isinstance(run, Run):
        raise Error(f"expected a launch(...), not {run!r}")
    return run._launch


def _reported(outcome: _native.LaunchResult, name: str) -> Result:
    frame = caller()
    file, line = (frame.f_code.co_filename, frame.f_lineno) if frame else ("", 0)
    draw = functools.partial(outcome.draw, file, line, name)
    entry = json.loads(outcome.json())
    return unless_dropped(result_of(entry, file=file, line=line, name=name, _draw=draw))


def _path_of(file: Path | CompiledKernel) -> Path:
    if isinstance(file, str | os.PathLike):
        return file
    cached: Mapping[str, str] = getattr(file, "metadata_group", {})
    for suffix in (".ptx", ".llir"):
        for name, path in cached.items():
            if name.endswith(suffix):
                return path
    given = type(file).__name__
    raise Error(f"launch() takes a path, or a kernel of Triton 3.5 or later, not a {given}")


def _folders_for(path: Path) -> list[str]:
    """That of the calling file, the working folder, and then where an import would look."""
    frame = caller()
    calling = frame.f_code.co_filename if frame else ""
    near = [os.path.dirname(calling)] if os.path.isfile(calling) else []
    on_path = [folder for folder in sys.path if os.path.exists(os.path.join(folder, path))]
    return list(dict.fromkeys([*near, "", *on_path]))


def _argument(value: Any) -> Any:
    if value is None or isinstance(value, Scalar):
        return value
    if isinstance(value, TensorMap):
        return value._map
    if isinstance(value, Pointer):
        return value._pointer
    if isinstance(value, tuple | list):
        return list(map(_argument, value))
    is_number = not isinstance(value, Tensor) and getattr(value, "shape", ()) == ()
    return number_of(value) if is_number else buffer_of(value)


def _tensors_in(value: Any) -> Iterator[Tensor]:
    if isinstance(value, tuple | list):
        for item in value:
            yield from _tensors_in(item)
    elif isinstance(value, Tensor | TensorMap | Pointer):
        yield value if isinstance(value, Tensor) else value.tensor


def _name_by_callers_variables(tensors: list[Tensor]) -> None:
    """So that a message can say `A[3, 8]`."""
    frame = caller()
    variables = [*frame.f_locals.items(), *frame.f_globals.items()] if frame else []
    for name, value in variables:
        # Names such as `_`, and pytest's `@py_assert1`, are not the user's.
        is_users = name.isidentifier() and name.strip("_0123456789")
        if is_users and any(value is tensor for tensor in tensors) and not value._buffer.name:
            value._buffer.name = name
