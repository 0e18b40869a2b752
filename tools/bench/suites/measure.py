"""Measures `pytest --layout-check` on others' test suites. docs/results/capture.md has the method.

As a plugin (`-p measure --measure FOLDER`), it keeps the smallest cases of each test function, and
writes their launches and Triton's times of compilation into the folder. As a script, it gives the
figures of that folder and of the run's `--layout-check-report`.
"""

import argparse
import collections
import contextlib
import json
import lzma
import math
import os
import pickle
import statistics
from pathlib import Path

CASES_OF_A_FUNCTION = 2


def pytest_addoption(parser):
    parser.addoption("--measure", type=Path, required=True)


def pytest_configure(config):
    import layout_check as lc
    import triton

    compile_seconds = {}

    def note_compilation(*, metadata, times, cache_hit, **others):
        if not cache_hit:
            compile_seconds[metadata["hash"]] = times.total / 1e6

    def write():
        folder = config.getoption("measure")
        folder.mkdir(parents=True, exist_ok=True)
        with lzma.open(folder / f"{os.getpid()}.pickle.xz", "wb", preset=2) as file:
            pickle.dump((list(dict.fromkeys(launches)), compile_seconds), file)

    triton.knobs.compilation.listener = note_compilation
    stack = contextlib.ExitStack()
    launches = stack.enter_context(lc.capture())
    stack.callback(write)
    config.add_cleanup(stack.close)


def size_of(value):
    """The product of the integers in a test's parameters."""
    if isinstance(value, tuple | list):
        return math.prod(map(size_of, value))
    return max(1, value) if isinstance(value, int) else 1


def pytest_collection_modifyitems(items):
    """Of equal sizes, the first and the last, which mostly differ in every other parameter."""
    functions = collections.defaultdict(lambda: collections.defaultdict(list))
    for item in items:
        skips = any(mark.args and mark.args[0] is True for mark in item.iter_markers("skipif"))
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        if not skips:
            functions[item.path, item.originalname][size_of(list(parameters))].append(item)
    items.clear()
    for sizes in functions.values():
        ends = [item for _, same in sorted(sizes.items()) for item in (same[0], same[-1])]
        items += list(dict.fromkeys(ends))[:CASES_OF_A_FUNCTION]


def read_launches(folder):
    """The distinct launches, and the seconds that each kernel's compilation took."""
    launches, compile_seconds = {}, {}
    for path in sorted(Path(folder).glob("*.pickle.xz")):
        with lzma.open(path) as file:
            some, seconds = pickle.load(file)
        launches |= dict.fromkeys(some)
        compile_seconds |= seconds
    return list(launches), compile_seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("report", type=Path)
    options = parser.parse_args()
    launches, compile_seconds = read_launches(options.folder)
    compiled_in = {
        attempt.key: compile_seconds.get(json.loads(launch.kernel.files["json"])["hash"])
        for launch in launches
        for attempt in (launch.without_spare_values(), launch.with_all_values())
        if "json" in launch.kernel.files
    }
    results = json.loads(options.report.read_text())["results"]
    kernels = collections.defaultdict(set)
    for result in results:
        kernels[result["kernel"]].add(result["verdict"])
    decided = [name for name, verdicts in kernels.items() if verdicts <= {"proved", "refuted"}]
    pairs = [(r["seconds"], compiled_in[r["key"]]) for r in results if compiled_in.get(r["key"])]
    print("launches:", dict(collections.Counter(result["verdict"] for result in results)))
    print(f"kernels with every launch decided: {len(decided)} of {len(kernels)}")
    print(f"median check: {statistics.median(result['seconds'] for result in results):.3f} s")
    print(f"median compilation: {statistics.median(pair[1] for pair in pairs):.3f} s")
    print(f"median of their ratio: {statistics.median(a / b for a, b in pairs):.2f}")


if __name__ == "__main__":
    main()
