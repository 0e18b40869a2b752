"""Looks for miscompiles: compiles random kernels with each release of Triton, and checks them.

    for n in 0 1 2 3 4 5 6 7 8 9; do pip install --no-deps --target triton/3.$n triton==3.$n.*; done
    python tools/hunt/hunt.py triton results --seeds 300

Seeds take the releases in turn, and a random target. Each result is a line of results/log.jsonl, so
a run that is stopped goes on where it was. A refuted kernel is shrunk, and saved with its launch.
For AMD's targets, Triton imports PyTorch.
"""

import argparse
import collections
import importlib.util
import json
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import layout_check as lc
from cases import FAMILIES, Case, random_case, shrunk

TARGETS = ["sm_80", "sm_89", "sm_90", "gfx942"]
FIRST_WITH_GLUON = (3, 5)
COMPILE_SECONDS = 600


class Tensor:
    """Enough for Triton and for a capture. It has no memory."""

    device = "nowhere"

    def __init__(self, number: int, type_: str, size: int):
        import triton.language as tl

        self.address, self.dtype, self.shape = (number + 1) << 32, getattr(tl, type_), (size,)

    def data_ptr(self):
        return self.address

    def ptr_range(self):
        """A small one lets AMD's backend use buffer loads."""
        return self.shape[0] * self.element_size()

    def stride(self):
        return (1,)

    def element_size(self):
        return self.dtype.primitive_bitwidth // 8


def judge(case: Case, release, target: str, timeout: float, folder: Path, keep: bool) -> dict:
    text = case.kernel(release, target)
    path = folder / "kernel.py"
    path.write_text(text.source())
    spec = importlib.util.spec_from_file_location("generated", path)
    module = sys.modules["generated"] = importlib.util.module_from_spec(spec)
    tensors = [Tensor(n, type_, size) for n, (_, type_, size) in enumerate(text.tensors)]
    try:
        with lc.capture(target) as launches:
            spec.loader.exec_module(module)
            module.kernel[(1,)](*tensors, 2, num_warps=case.warps, num_stages=case.stages)
    except Exception as error:
        reason = str(error.__cause__ or error).strip().splitlines() or [repr(error)]
        return {"verdict": "rejected", "message": reason[-1]}
    (result,) = lc.check(launches, timeout=timeout, jobs=1)
    if keep and not launches[0].obstacle:
        launches[0].save(folder)
    facts = {key: result.details[key] for key in ("fault", "blame") if key in result.details}
    return {"verdict": result.verdict, **facts, "message": result.message}


def judge_apart(case: Case, release, target: str, timeout: float, keep: Path | None = None) -> dict:
    """In a process of its own, since a compiler may abort."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as scratch:

        def work():
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
            sender.send(judge(case, release, target, timeout, keep or Path(scratch), bool(keep)))

        process = context.Process(target=work)
        process.start()
        sender.close()
        try:
            if receiver.poll(COMPILE_SECONDS + timeout):
                return receiver.recv()
        except EOFError:
            process.join()
        finally:
            process.kill()
            process.join()
    return {"verdict": "crashed", "message": f"status {process.exitcode}"}


def hunt_with(name: str, seeds: list[int], options) -> None:
    """This process imports that release, once for all its children."""
    sys.path.insert(0, str(options.releases / name))
    os.environ["TRITON_CACHE_DIR"] = str(options.results / "cache")
    import triton.compiler.compiler as compiler
    import triton.runtime.cache as cache

    # It hashes the whole installation.
    (getattr(compiler, "triton_key", None) or cache.triton_key)()
    release = tuple(map(int, name.split(".")))
    families = [f for f in options.families if f != "gluon" or release >= FIRST_WITH_GLUON]
    for seed in seeds if families else ():
        target = random.Random(f"target {seed}").choice(options.targets)
        case = random_case(seed, families)
        entry = {"seed": seed, "release": name, "target": target, "family": case.family}
        entry |= judge_apart(case, release, target, options.timeout)
        if entry["verdict"] == "refuted":

            def still_fails(smaller, target=target):
                return (
                    judge_apart(smaller, release, target, options.timeout)["verdict"] == "refuted"
                )

            case = shrunk(case, still_fails)
        if entry["verdict"] not in ("proved", "rejected"):
            folder = options.results / str(seed)
            folder.mkdir(exist_ok=True)
            entry |= judge_apart(case, release, target, options.timeout, folder)
        entry |= {"steps": [kind for kind, _ in case.steps], "warps": case.warps}
        with (options.results / "log.jsonl").open("a") as log:
            print(json.dumps(entry), file=log)


def read_log(results: Path) -> dict[int, dict]:
    path = results / "log.jsonl"
    lines = path.read_text().splitlines() if path.exists() else []
    return {entry["seed"]: entry for entry in map(json.loads, lines)}


def print_summary(entries) -> None:
    print(dict(collections.Counter(entry["verdict"] for entry in entries)))
    alarms = collections.defaultdict(list)
    for entry in entries:
        if entry["verdict"] == "refuted":
            alarms[entry["fault"], " ".join(entry["steps"])].append(entry)
    for (fault, steps), alike in sorted(alarms.items()):
        seeds = ", ".join("{seed} ({release}, {target})".format(**entry) for entry in alike)
        print(f"{fault}, after {steps}: {seeds}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("releases", type=Path, help="has a folder for each release, such as 3.6")
    parser.add_argument("results", type=Path)
    parser.add_argument("--seeds", type=int, default=100, help="how many")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--targets", nargs="+", default=TARGETS)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--timeout", type=float, default=60, help="of a check, in seconds")
    parser.add_argument("--only", metavar="RELEASE", help="run only this release's seeds")
    options = parser.parse_args()
    options.results = options.results.resolve()
    options.results.mkdir(parents=True, exist_ok=True)
    names = sorted(path.name for path in options.releases.glob("3.*"))
    if not names:
        parser.error(f"{options.releases} has no folder such as 3.6")
    done = read_log(options.results)
    seeds = [s for s in range(options.first, options.first + options.seeds) if s not in done]
    for place, name in enumerate(names):
        own = [seed for seed in seeds if seed % len(names) == place]
        if own and options.only == name:
            hunt_with(name, own, options)
        elif own and not options.only:
            subprocess.run([sys.executable, *sys.argv, "--only", name], check=True)
    if not options.only:
        print_summary(read_log(options.results).values())


if __name__ == "__main__":
    main()
