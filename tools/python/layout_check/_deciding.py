"""Decides captured launches."""

import json
import pathlib
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from . import _native
from ._launches import Address, Argument, Launch


class _Decision(Protocol):
    @property
    def entry(self) -> dict[str, Any]:
        """The result, as in a JSON report."""


_D = TypeVar("_D", bound=_Decision)


@dataclass(frozen=True)
class Decision:
    result: _native.LaunchResult

    @property
    def entry(self) -> dict[str, Any]:
        return dict(json.loads(self.result.json()))


def settle(launches: Iterable[Launch], decide_one: Callable[[Launch], _D]) -> list[_D]:
    """One decision for each distinct launch.

    A launch is first tried for any values of the integers that reach no address and no branch, so
    one proof serves all that differ only in those. If that is unknown, they keep their values too.
    """
    decisions: dict[Launch, _D] = {}
    final: dict[Launch, _D] = {}
    for launch in dict.fromkeys(launches):
        for attempt in dict.fromkeys([launch.without_spare_values(), launch.with_all_values()]):
            if attempt not in decisions:
                decisions[attempt] = decide_one(attempt)
            entry = decisions[attempt].entry
            if entry["verdict"] != "unknown" or "blocks_proved" in entry:
                break
        final[attempt] = decisions[attempt]
    return list(final.values())


def report_on(launches: Iterable[Launch], timeout: float, jobs: int) -> _native.Report:
    decisions = settle(launches, lambda launch: decide(launch, timeout, jobs))
    if decisions:
        return _native.Report([decision.result for decision in decisions])
    nothing = _native.LaunchResult()
    nothing.verdict, nothing.message = "error", "nothing to check: no Triton launch was captured"
    return _native.Report([nothing])


def decide(launch: Launch, timeout: float, jobs: int) -> Decision:
    _native.check_limits(timeout, jobs)
    try:
        result = _proof(launch, timeout, jobs)
    except _native.Error as error:
        result = _native.LaunchResult()
        result.verdict = "unknown" if isinstance(error, _native.Undecided) else "error"
        result.message = str(error)
    kept = ", ".join(buffer.name for buffer in launch.buffers if buffer.keeps_values)
    if kept:
        result.add_detail("values", kept)
    if kept and launch.follows_skipped and result.verdict == "refuted":
        result.verdict = "unknown"
        result.message += f"\nBut the values of {kept} may come from a kernel that did not run."
    elif launch.lacks_values and result.verdict == "unknown":
        result.message += f"\n{launch.lacks_values}"
    trial = ", as the autotuner tried it," if launch.is_trial else ""
    result.place(launch.file, launch.line, f"{launch.name}{trial} preserves its source")
    return Decision(result)


def _proof(launch: Launch, timeout: float, jobs: int) -> _native.LaunchResult:
    if launch.obstacle:
        raise _native.Undecided(launch.obstacle)
    with tempfile.TemporaryDirectory(prefix="layout-check-") as folder:
        return _prepared(launch, pathlib.Path(folder)).preserves(None, timeout, jobs, None)


def _prepared(launch: Launch, folder: pathlib.Path) -> _native.Launch:
    launch.kernel.write(folder)
    buffers = {
        each.name: _native.new_buffer(
            *(each.name, each.type, each.shape, each.strides, each.values),
            "writable" if each.writable else "input",
        )
        for each in launch.buffers
    }

    def native(value: Argument) -> object:
        if isinstance(value, Address):
            buffer = buffers[value.buffer]
            return buffer if value.offset is None else _native.Pointer(buffer, value.offset)
        return list(map(native, value)) if isinstance(value, tuple) else value

    arguments = [native(value) for _, value in launch.arguments]
    code = folder / launch.kernel.code_file
    return _native.prepare_launch(
        code, [], arguments, launch.keys(), launch.grid, None, None, None, "", "", []
    )
