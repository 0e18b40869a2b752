"""Looks for miscompiles: compiles random kernels with each release of Triton, and checks them.

    for n in 0 1 2 3 4 5 6 7 8 9; do pip install --no-deps --target triton/3.$n triton==3.$n.*; done
    python tools/hunt/hunt.py triton results --seeds 300

A seed decides the kernel, the release and the target. Each result is a line of results/log.jsonl,
so a run that is stopped goes on where it was. An alarm is explained if it can be. One that cannot,
or whose cause is new, is shrunk and saved with its launch.
"""

import argparse
import collections
import functools
import json
import subprocess
import sys
import time
from multiprocessing.pool import ThreadPool
from pathlib import Path

import layout_check as lc
from cases import Case, random_case, release_of, shrunk
from compiling import beliefs_of, import_triton, launch_of
from explaining import causes_of
from worker import Crash, Worker

COMPILE_SECONDS = 5


def judge(case: Case, timeout: float, folder: Path | None = None) -> dict:
    try:
        launch = launch_of(case, folder)
    except Exception as error:
        reason = str(error.__cause__ or error).strip().splitlines() or [repr(error)]
        return {"verdict": "rejected", "message": reason[-1]}
    (result,) = lc.check(launch, timeout=timeout, jobs=1)
    if folder and not launch.obstacle:
        launch.save(folder)
    facts = {key: result.details[key] for key in ("fault", "blame") if key in result.details}
    message = {} if result.verdict == "proved" else {"message": result.message}
    return {"verdict": result.verdict, **facts, **message}


class Hunt:
    """Of one release, which this process has imported."""

    def __init__(self, results: Path, timeout: float, known: set[str]):
        self._results, self._timeout, self._known = results, timeout, known
        self._worker = Worker(COMPILE_SECONDS + timeout)

    def judge(self, case: Case, folder: Path | None = None) -> dict:
        try:
            return self._worker(judge, case, self._timeout, folder)
        except Crash as crash:
            return {"verdict": "crashed", "message": str(crash)}

    def has_verdict(self, verdict: str, case: Case) -> bool:
        return self.judge(case)["verdict"] == verdict

    def causes_of(self, case: Case) -> list[str]:
        is_proved = functools.partial(self.has_verdict, "proved")
        try:
            return causes_of(case, is_proved, functools.partial(self._worker, beliefs_of))
        except Crash:
            return []

    def entry_of(self, seed: int) -> dict:
        case, start = random_case(seed), time.monotonic()
        entry = {"seed": seed, "release": name_of(case.release), "target": case.target}
        entry |= {"family": case.family, **self.judge(case)}
        if entry["verdict"] == "refuted":
            is_refuted = functools.partial(self.has_verdict, "refuted")
            # Going round one fault changes layouts, which in a long kernel can hide another.
            case = case if case.family == "index" else shrunk(case, is_refuted)
            entry["causes"] = causes = self.causes_of(case)
            if not causes or not self._known.issuperset(causes):
                self._known.update(causes)
                case = shrunk(case, is_refuted)
                folder = self._results / str(seed)
                folder.mkdir(exist_ok=True)
                entry |= self.judge(case, folder)
        seconds = round(time.monotonic() - start, 2)
        return entry | {"steps": [kind for kind, _ in case.steps], "seconds": seconds}


def name_of(release: tuple[int, int]) -> str:
    return "{}.{}".format(*release)


def read_log(results: Path) -> dict[int, dict]:
    path = results / "log.jsonl"
    lines = path.read_text().splitlines() if path.exists() else []
    return {entry["seed"]: entry for entry in map(json.loads, lines)}


def print_summary(entries) -> None:
    print(dict(collections.Counter(entry["verdict"] for entry in entries)))
    alarms = collections.defaultdict(list)
    for entry in entries:
        if entry["verdict"] == "refuted":
            for cause in entry["causes"] or ["UNEXPLAINED"]:
                alarms[cause].append(entry)
    for cause, alike in sorted(alarms.items()):
        releases = " ".join(sorted({entry["release"] for entry in alike}))
        seeds = " ".join(str(entry["seed"]) for entry in alike[:5])
        print(f"{len(alike):5} {cause}, in {releases}; seeds {seeds}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("releases", type=Path, help="has a folder for each release, such as 3.6")
    parser.add_argument("results", type=Path)
    parser.add_argument("--seeds", type=int, default=100, help="how many")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--again", action="store_true", help="retry what is open or unexplained")
    parser.add_argument("--timeout", type=float, default=5, help="of a check, in seconds")
    parser.add_argument("--jobs", type=int, default=1, help="how many releases run at once")
    parser.add_argument("--only", metavar="RELEASE", help="run only this release's seeds")
    return parser.parse_args()


def is_settled(entry: dict) -> bool:
    return entry["verdict"] in ("proved", "rejected", "crashed") or bool(entry.get("causes"))


def main() -> None:
    options = parse_options()
    results = options.results.resolve()
    results.mkdir(parents=True, exist_ok=True)
    log = read_log(results)
    done = {seed for seed, entry in log.items() if is_settled(entry) or not options.again}
    seeds = [s for s in range(options.first, options.first + options.seeds) if s not in done]
    if not options.only:
        names = sorted({name_of(release_of(seed)) for seed in seeds}, reverse=True)
        with ThreadPool(options.jobs) as pool:
            commands = [[sys.executable, *sys.argv, "--only", name] for name in names]
            pool.map(subprocess.check_call, commands, chunksize=1)
        print_summary(read_log(results).values())
        return
    import_triton(options.releases / options.only)
    known = {cause for entry in log.values() for cause in entry.get("causes", ())}
    hunt = Hunt(results, options.timeout, known)
    for seed in seeds:
        if name_of(release_of(seed)) == options.only:
            line = json.dumps(hunt.entry_of(seed))
            with (results / "log.jsonl").open("a") as file:
                print(line, file=file)


if __name__ == "__main__":
    main()
