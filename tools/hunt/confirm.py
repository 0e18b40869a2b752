"""Runs docs/examples/faults/triton_miscompiles.py on a GPU, as each release compiles it.

    python tools/hunt/confirm.py compile triton launches    # needs no GPU
    python tools/hunt/confirm.py run launches               # needs only a GPU and CuPy

A kernel's right result comes from its docstring, which CPython evaluates.
"""

import collections
import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
from multiprocessing.pool import ThreadPool
from pathlib import Path

SIZE, X_SIZE = 512, 4096
RUNS = 20
EXAMPLES = Path(__file__).resolve().parents[2] / "docs/examples/faults/triton_miscompiles.py"


def facts_of(name: str) -> dict:
    import layout_check as lc

    examples = runpy.run_path(EXAMPLES)
    with tempfile.TemporaryDirectory() as os.environ["TRITON_CACHE_DIR"]:
        (launch,) = examples["launches_of"]([name], "sm_90")
    (result,) = lc.check(launch)
    facts = {"verdict": result.verdict, "fault": result.details.get("fault")}
    facts |= {key: launch.kernel.files[key] for key in ("ptx", "json")}
    kernel = examples["KERNELS"][name]
    return facts | {
        "formula": kernel.__doc__,
        "type": "f4" if "floats" in kernel.arg_names else "i4",
    }


def compile_with(release: Path, folder: Path) -> None:
    from compiling import import_triton
    from worker import Crash, Worker

    import_triton(release)
    worker = Worker(60)
    for name in runpy.run_path(EXAMPLES)["KERNELS"]:
        try:
            (folder / f"{name}-{release.name}.json").write_text(json.dumps(worker(facts_of, name)))
        except Crash:
            print(f"Triton {release.name} cannot compile {name}")


def outcome_of(path: Path) -> str:
    """A race may need several runs to show."""
    import cupy
    import numpy

    facts = json.loads(path.read_text())
    metadata = json.loads(facts["json"])
    # The driver refuses a later version of PTX than its own, though these use nothing new.
    ptx = re.sub(r"\.version 9\.\d+", ".version 9.0", facts["ptx"])
    path.with_suffix(".ptx").write_text(ptx)
    kernel = cupy.RawModule(path=str(path.with_suffix(".ptx"))).get_function(metadata["name"])
    scratch = [numpy.uint64(0)] * (len(re.findall(r"^\s*\.param ", facts["ptx"], re.M)) - 3)
    x = numpy.random.default_rng(0).integers(-100, 100, X_SIZE, dtype="i4")
    names = {"x": x.tolist(), "SIZE": SIZE}
    wanted = [eval(facts["formula"], names | {"i": i}) for i in range(SIZE)]
    for _ in range(RUNS):
        y = cupy.zeros(SIZE, "i4")
        arguments = (cupy.asarray(x.astype(facts["type"])), y, numpy.int32(2), *scratch)
        try:
            kernel((1,), (32 * metadata["num_warps"],), arguments, shared_mem=metadata["shared"])
            if y.get().tolist() != wanted:
                return "wrong"
        except RuntimeError as error:
            return str(error).partition(":")[0]
    return "right"


def run_all(folder: Path) -> None:
    """A misaligned access ends its process's use of the GPU, so each has a process of its own."""
    verdicts = {path: json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))}
    apart = [[path] for path, facts in verdicts.items() if facts["fault"] == "misaligned"]
    together = [path for path, facts in verdicts.items() if facts["fault"] != "misaligned"]
    with ThreadPool() as pool:
        commands = [[sys.executable, __file__, "try", *paths] for paths in [together, *apart]]
        outputs = pool.map(
            lambda words: subprocess.run(words, stdout=subprocess.PIPE, text=True), commands
        )
    groups = collections.defaultdict(list)
    for line in "".join(done.stdout for done in outputs).splitlines():
        name, outcome = line.split()
        facts = verdicts[folder / f"{name}.json"]
        groups[facts["fault"] or facts["verdict"], outcome].append(name)
    for (verdict, outcome), names in sorted(groups.items()):
        shown = "" if (verdict, outcome) == ("proved", "right") else " ".join(names)
        print(f"{verdict}, and on the GPU {outcome}: {len(names)} {shown}")
    print(f"{sum(map(len, groups.values()))} of {len(verdicts)} ran")


if __name__ == "__main__":
    action, *paths = sys.argv[1], *map(Path, sys.argv[2:])
    if action == "run":
        run_all(*paths)
    elif action == "try":
        for each in paths:
            print(each.stem, outcome_of(each), flush=True)
    elif (paths[0] / "triton").is_dir():
        paths[1].mkdir(parents=True, exist_ok=True)
        compile_with(*paths)
    else:
        for each in sorted(paths[0].glob("3.*")):
            subprocess.run([sys.executable, __file__, "compile", each, paths[1]], check=True)
