"""`pytest --layout-check`. This is imported only with that flag.

A process that runs tests decides their launches, and sends the results with the tests' reports.
The process that prints, which under xdist is another, sums them up.
"""

import collections
import contextlib
import fcntl
import json
import os
import pathlib
import shutil
import tempfile
import time
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

import pytest

from . import _native
from ._capture import RECORDER
from ._claims import TIMEOUT
from ._deciding import decide, settle
from ._launches import Launch
from ._results import result_of

Entry = dict[str, Any]

_VERDICTS = ("proved", "refuted", "unknown", "error")
_MOST_SHOWN_FOR_A_TEST = 5
_NOTHING_SEEN = (
    "No Triton launch was seen, so nothing was checked. Without a GPU, name one with "
    "--layout-check-target. Triton's interpreter compiles nothing."
)


@dataclass(frozen=True)
class _Decided:
    entry: Entry


class _Decisions:
    """Decides a launch once among all processes that share the folder."""

    def __init__(self, config: pytest.Config):
        worker = getattr(config, "workerinput", {})
        given = worker.get("layout_check_folder", "")
        self._owns_folder = not os.path.isdir(given)
        self.folder = tempfile.mkdtemp(prefix="layout-check-") if self._owns_folder else given
        self._jobs = max(1, (os.cpu_count() or 1) // worker["workercount"]) if worker else 0
        timeout = config.getoption("layout_check_timeout")
        self._timeout = TIMEOUT if timeout is None else timeout
        saved = config.getoption("layout_check_save")
        self._saved = saved and config.invocation_params.dir / saved

    def close(self) -> None:
        if self._owns_folder:
            shutil.rmtree(self.folder, ignore_errors=True)

    def of(self, launches: list[Launch]) -> list[Entry]:
        entries = {}

        def decide_one(launch: Launch) -> _Decided:
            decided = self._decided(launch)
            entries[launch.key] = launch
            return decided

        final = [decided.entry for decided in settle(launches, decide_one)]
        for entry in final:
            launch = entries[entry["key"]]
            if self._saved and entry["verdict"] != "proved" and not launch.obstacle:
                folder = self._saved / f"{launch.kernel.stem}-{launch.key[:8]}"
                with self._locked(launch):
                    entry["saved"] = str(launch.save(folder))
        return final

    def _locked(self, launch: Launch) -> Any:
        file = pathlib.Path(self.folder, launch.key).open("a+", encoding="utf-8")
        fcntl.flock(file, fcntl.LOCK_EX)
        return file

    def _decided(self, launch: Launch) -> _Decided:
        with self._locked(launch) as file:
            file.seek(0)
            if text := file.read():
                return _Decided(json.loads(text))
            start = time.monotonic()
            entry = decide(launch, self._timeout, self._jobs).entry
            seconds = round(time.monotonic() - start, 4)
            entry |= {"kernel": launch.name, "key": launch.key, "seconds": seconds}
            file.write(json.dumps(entry))
            return _Decided(entry)


class Checker:
    """The hooks of a process that runs tests."""

    def __init__(self, config: pytest.Config):
        self._allows_unknown = config.getoption("layout_check_unknown") == "xfail"
        self._cleanup = contextlib.ExitStack()
        config.add_cleanup(self._cleanup.close)
        self._decisions = _Decisions(config)
        self._cleanup.callback(self._decisions.close)
        target = config.getoption("layout_check_target")
        self._recording = self._cleanup.enter_context(RECORDER.recording(target))
        self._of_imports: list[Launch] = []

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["layout_check_folder"] = self._decisions.folder

    def pytest_collection_finish(self) -> None:
        self._of_imports = self._recording.take()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, None]:
        report = (yield).get_result()
        # A fixture's launches count with the test's own.
        if call.when == "setup" or not (self._recording.launches or self._of_imports):
            return
        launches, imported, self._of_imports = self._recording.take(), self._of_imports, []
        if launches and self._recording.target and report.failed and _needs_results(call):
            _expect_failure(report, "kernels were only compiled, and the test needs their results")
            report.layout_check_cut_short = True
        if item.get_closest_marker("no_layout_check"):
            report.layout_check_left_out, launches = len(set(launches)), []
        if cancel_timer := getattr(item.config.hook, "pytest_timeout_cancel_timer", None):
            cancel_timer(item=item)
        own = self._decisions.of(launches)
        report.layout_check = [entry | {"test": item.nodeid} for entry in own]
        report.layout_check += self._decisions.of(imported)
        self._judge(report, [entry for entry in own if entry["verdict"] != "proved"])

    def _judge(self, report: pytest.TestReport, doubts: list[Entry]) -> None:
        if not doubts:
            return
        doubts.sort(key=lambda entry: entry["verdict"] == "unknown")
        texts = list(map(_text_of, doubts[:_MOST_SHOWN_FOR_A_TEST]))
        if len(doubts) > len(texts):
            texts.append(f"and {len(doubts) - len(texts)} more launches")
        if report.failed:
            report.sections.append(("layout-check", "\n".join(texts)))
        elif not (self._allows_unknown and doubts[0]["verdict"] == "unknown"):
            report.outcome, report.longrepr = "failed", "\n".join(texts)
            vars(report).pop("wasxfail", None)
        elif report.passed:
            _expect_failure(report, f"a launch of {doubts[0]['kernel']} is unknown")


class Summary:
    """The hooks of the process that prints."""

    def __init__(self, config: pytest.Config):
        self._config = config
        self._entries: dict[str, Entry] = {}
        self._cut_short = self._left_out = 0
        self._ran_tests = False

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._ran_tests = True
        self._cut_short += getattr(report, "layout_check_cut_short", 0)
        self._left_out += getattr(report, "layout_check_left_out", 0)
        for entry in getattr(report, "layout_check", ()):
            self._entries.setdefault(entry["key"], entry)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        counts = self._counts()
        allowed = {"proved"}
        if self._config.getoption("layout_check_unknown") == "xfail":
            allowed.add("unknown")
        fails = not self._entries or any(counts[each] for each in counts.keys() - allowed)
        if self._ran_tests and fails and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if name := self._config.getoption("layout_check_report"):
            path = self._config.invocation_params.dir / name
            path.parent.mkdir(parents=True, exist_ok=True)
            whole = {"results": list(self._entries.values()), "summary": counts}
            path.write_text(json.dumps(whole, indent=1) + "\n", encoding="utf-8")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not self._ran_tests:
            return
        write = terminalreporter.write_line
        terminalreporter.section("layout-check")
        alike = collections.defaultdict(list)
        for entry in self._entries.values():
            if entry["verdict"] != "proved":
                alike[entry["verdict"], entry["kernel"], entry.get("fault", "")].append(entry)
        for (verdict, kernel, _), (first, *others) in sorted(alike.items()):
            more = f", and {_counted(len(others), 'more launch', 'es')}" if others else ""
            write(f"{verdict}: {kernel}, in {first.get('test', 'an import')}{more}")
            write("    " + first.get("message", "").partition("\n")[0])
        if self._cut_short:
            tests = _counted(self._cut_short, "test")
            write(f"{tests} stopped for want of a kernel's result. Later launches were not seen.")
        if self._left_out:
            write(f"no_layout_check left out {_counted(self._left_out, 'launch', 'es')}.")
        if not self._entries:
            write(_NOTHING_SEEN, red=True)
            return
        counts = ", ".join(f"{n} {verdict}" for verdict, n in self._counts().items() if n)
        launches = _counted(len(self._entries), "distinct launch", "es")
        kernels = _counted(len({entry["kernel"] for entry in self._entries.values()}), "kernel")
        seconds = sum(entry["seconds"] for entry in self._entries.values())
        write(f"{counts}: {launches} of {kernels}, in {seconds:.1f} s", red=bool(alike))

    def _counts(self) -> dict[str, int]:
        verdicts = [entry["verdict"] for entry in self._entries.values()]
        return {verdict: verdicts.count(verdict) for verdict in _VERDICTS}


def start(config: pytest.Config) -> None:
    try:
        if (timeout := config.getoption("layout_check_timeout")) is not None:
            _native.check_limits(timeout, 0)
        if saved := config.getoption("layout_check_save"):
            (config.invocation_params.dir / saved).mkdir(parents=True, exist_ok=True)
        config.pluginmanager.register(Checker(config))
    except (_native.Error, OSError) as error:
        raise pytest.UsageError(f"--layout-check: {error}") from error
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Summary(config))


def _needs_results(call: pytest.CallInfo[None]) -> bool:
    """Whether the test failed by an assertion, or by reading a meta tensor."""
    error = call.excinfo.value if call.excinfo else None
    reads_meta = isinstance(error, RuntimeError) and "meta" in str(error).lower().split()
    return reads_meta or isinstance(error, AssertionError | pytest.fail.Exception)


def _expect_failure(report: pytest.TestReport, reason: str) -> None:
    report.outcome, report.wasxfail = "skipped", f"layout-check: {reason}"


def _text_of(entry: Entry) -> str:
    text = str(result_of(dict(entry)))
    return text + (f"\n    saved: {entry['saved']}" if "saved" in entry else "")


def _counted(count: int, noun: str, ending: str = "s") -> str:
    return f"{count} {noun}{ending * (count != 1)}"
