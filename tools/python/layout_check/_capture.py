"""Records the Triton launches of a program."""

import contextlib
import inspect
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from . import _dry_run, _hooks
from ._describing import describe
from ._launches import Kernel, Launch
from ._native import Undecided
from ._patches import Patches
from ._views import Geometry

_NOT_THE_PROGRAM = ("layout_check", "triton", "torch", "contextlib")


@dataclass(eq=False)
class Recording:
    target: str | None
    launches: list[Launch] = field(default_factory=list)
    unwritten: list[Geometry] = field(default_factory=list)
    """With a target: the integer tensors that its launches would have written."""
    _first: dict[Launch, Launch] = field(default_factory=dict)

    def add(self, launch: Launch) -> None:
        """A loop's launches share one object."""
        first = self._first.setdefault(launch, launch)
        place = {"file": launch.file, "line": launch.line, "is_trial": launch.is_trial}
        if any(getattr(first, name) != value for name, value in place.items()):
            first = self._first[launch] = replace(first, **place)  # type: ignore[arg-type]
        self.launches.append(first)

    def take(self) -> list[Launch]:
        """Gives the launches so far, and forgets them."""
        taken, self.launches, self.unwritten, self._first = self.launches, [], [], {}
        return taken


class _ThreadState(threading.local):
    is_describing = False
    tried: set[Any] | None = None
    """Within an autotuner's trial, the kernels that it has launched."""


class _Recorder:
    """One for the process, since a backward pass launches on a thread of its own."""

    def __init__(self) -> None:
        self._recordings: list[Recording] = []
        self._patches = Patches()
        self._lock = threading.Lock()
        self._thread = _ThreadState()
        self._kernels: weakref.WeakKeyDictionary[Any, Kernel] = weakref.WeakKeyDictionary()

    @contextlib.contextmanager
    def recording(self, target: str | None) -> Iterator[Recording]:
        recording = Recording(target)
        try:
            self._set(lambda others: [*others, recording])
            yield recording
        finally:
            self._set(lambda all_: [each for each in all_ if each is not recording])

    @contextlib.contextmanager
    def launch(
        self,
        owner: Any,
        kernel: Callable[[], Kernel],
        grid: Sequence[int],
        arguments: Callable[[], _hooks.Arguments],
    ) -> Iterator[None]:
        state, launch = self._thread, None
        # A trial's first launch warms up. To look at the others would change their time.
        if self._recordings and not state.is_describing and owner not in (state.tried or ()):
            state.is_describing = True
            try:
                launch = self._described(owner, kernel, grid, arguments)
            finally:
                state.is_describing = False
            if state.tried is not None:
                state.tried.add(owner)
        yield
        if launch is not None and 0 not in launch.grid:
            for recording in self._recordings:
                recording.add(launch)

    @contextlib.contextmanager
    def trial(self) -> Iterator[None]:
        outer, self._thread.tried = self._thread.tried, set()
        try:
            yield
        finally:
            self._thread.tried = outer

    def _set(self, change: Callable[[list[Recording]], list[Recording]]) -> None:
        """Patches anew, so that recordings may end in any order."""
        with self._lock:
            self._recordings = change(self._recordings)
            self._patches.undo()
            if self._recordings:
                _hooks.install(self._patches, self)
            if (dry := self._dry_recording()) and dry.target is not None:
                _dry_run.install(self._patches, dry.target, self.trial)

    def _dry_recording(self) -> Recording | None:
        return next((each for each in self._recordings[::-1] if each.target is not None), None)

    def _described(
        self,
        owner: Any,
        read_kernel: Callable[[], Kernel],
        sizes: Sequence[int],
        arguments: Callable[[], _hooks.Arguments],
    ) -> Launch:
        """Whatever goes wrong here is an undecided launch, and no trouble of the program's."""
        kernel = Kernel(str(getattr(owner, "name", "a kernel")), {})
        grid: tuple[int, ...] = ()
        try:
            grid = _trimmed(sizes)
            if owner not in self._kernels:
                self._kernels[owner] = read_kernel()
            kernel, dry = self._kernels[owner], self._dry_recording()
            launch = describe(kernel, grid, arguments(), dry.unwritten if dry else None)
        except Undecided as why:
            launch = Launch(kernel, grid, obstacle=str(why))
        except Exception as error:
            launch = Launch(kernel, grid, obstacle=f"It could not be recorded: {error!r}.")
        file, line = _place_of_call()
        return replace(launch, file=file, line=line, is_trial=self._thread.tried is not None)


def _trimmed(sizes: Sequence[int]) -> tuple[int, ...]:
    x, y, z = map(int, sizes)
    return (x, y, z) if z != 1 else (x, y) if y != 1 else (x,)


def _place_of_call() -> tuple[str, int]:
    frame = inspect.currentframe()
    while frame:
        module = frame.f_globals.get("__name__") or "torch"  # Inductor's launchers have no name
        is_generated = module.startswith("torch._inductor.runtime.compile_tasks.")
        if is_generated or module.partition(".")[0] not in _NOT_THE_PROGRAM:
            return frame.f_code.co_filename, frame.f_lineno
        frame = frame.f_back
    return "", 0


RECORDER = _Recorder()


@contextlib.contextmanager
def capture(target: str | None = None) -> Iterator[list[Launch]]:
    """Gives a list, to which each Triton launch of this process is added. `check` proves them.

    With a `target`, such as "sm_90" or "gfx942", kernels are compiled for it and do not run. They
    then need no GPU, and take CPU or meta tensors.
    """
    with RECORDER.recording(target) as recording:
        yield recording.launches
