"""What became of a claim, or of a set of files."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from . import _native
from ._pictures import Picture

Verdict = Literal["proved", "refuted", "unknown", "vacuous", "error"]


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """True only if proved. In a failed `assert`, pytest prints why not."""

    verdict: Verdict
    name: str = ""
    file: str = ""
    line: int = 0
    engine: str = ""
    message: str = ""
    counterexample: dict[str, Any] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    """Further facts, such as an op's `cost` and `source`."""
    _draw: Callable[[str], str] | None = None

    def __bool__(self) -> bool:
        return self.verdict == "proved"

    @property
    def refuted(self) -> bool:
        """Unlike `not result`, this is false for a claim that ran out of time."""
        return self.verdict == "refuted"

    @property
    def fault(self) -> str | None:
        """Of a refuted launch: "wrong-value", "race", "out-of-bounds" and so on."""
        return self.details.get("fault")

    def require(self) -> None:
        """Raises AssertionError unless proved. Unlike `assert`, it also works under `python -O`."""
        __tracebackhide__ = True
        if not self:
            raise AssertionError(str(self))

    def picture(self) -> Picture:
        """The claim's functions, with every wrong point marked."""
        if self._draw is None:
            raise _native.Error("a result of check() is drawn by `layout-check check --picture`")
        return Picture(self._draw)

    def _repr_html_(self) -> str | None:
        return self.picture()._repr_html_() if self.refuted and self._draw else None

    def _point(self) -> str:
        bindings = ", ".join(f"{name} = {value!r}" for name, value in self.counterexample.items())
        return f"at {bindings}" if bindings else ""

    def __str__(self) -> str:
        lines = [f"{self.file}:{self.line}: {self.verdict}: {self.name}", self._point()]
        lines += self.message.splitlines()
        shown = ("launch", "values")
        lines += [f"{key}: {self.details[key]}" for key in shown if key in self.details]
        sites = self.details.get("sites", [])
        lines += dict.fromkeys("{file}:{line}: {instruction}".format(**site) for site in sites)
        lines += [f"remark: {remark}" for remark in self.details.get("remarks", [])]
        return "\n    ".join(filter(None, lines))

    def __repr__(self) -> str:
        # One short line, since pytest escapes line breaks and cuts what is long.
        head = " ".join(filter(None, [self.verdict, self._point()]))
        return f"<{head}: {' '.join(self.message.splitlines()) or self.name}>"


def result_of(entry: dict[str, Any], **changes: Any) -> Result:
    """From a result in the JSON report."""
    known = ("verdict", "name", "file", "line", "engine", "message")
    fields = {key: entry.pop(key) for key in known if key in entry}
    fields["counterexample"] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in entry.pop("counterexample", {}).items()
    }
    return Result(**{**fields, "details": entry, **changes})


class Report:
    """The results of `check`. True only if something was checked, and all of it is proved."""

    def __init__(self, report: _native.Report):
        self._report = report
        parsed = json.loads(report.format("json"))
        self.results: list[Result] = [result_of(entry) for entry in parsed["results"]]
        self.summary: dict[str, int] = parsed["summary"]
        self.exit_status: int = report.exit_status

    def format(self, format: Literal["text", "json", "junit", "sarif"] = "text") -> str:
        """As `layout-check check --format` prints it."""
        return self._report.format(format)

    def require(self) -> None:
        """Raises AssertionError, with the whole report, unless all is proved."""
        __tracebackhide__ = True
        if not self:
            raise AssertionError(str(self))

    def __bool__(self) -> bool:
        return self.exit_status == 0

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __str__(self) -> str:
        return self.format().rstrip("\n")

    def __repr__(self) -> str:
        counts = ", ".join(f"{count} {verdict}" for verdict, count in self.summary.items() if count)
        for result in self.results:
            if not result:
                return f"<{counts}; first, {result.name} in line {result.line}: {result!r}>"
        return f"<{counts or 'nothing to check'}>"
