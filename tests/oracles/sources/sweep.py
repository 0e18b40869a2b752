"""Compiles every case with the Triton on the path, and holds it to its source.

    python tests/oracles/sources/sweep.py BINARY FOLDER [--arch 80 90 gfx942] [--only REGEX]

The files stay in FOLDER, and are compiled only once. With --stage ttgir, the last TTGIR is the
source. Each case is right, so a refutation is a fault of Triton's or of ours.
"""

import argparse
import collections
import json
import os
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

os.environ["TRITON_CACHE_DIR"] = (cache := tempfile.TemporaryDirectory()).name

import language  # noqa: E402, F401
import models  # noqa: E402, F401
from cases import CASES, RELEASE, Case  # noqa: E402

if RELEASE >= "3.6":
    import gluon_kernels  # noqa: F401


def seconds_used() -> float:
    return sum(os.times()[:4])


def compiled(case: Case, arch: str, folder: Path) -> float | None:
    """The CPU seconds that Triton takes, or None if it refuses the kernel."""
    record = folder / f"{case.name}.seconds"
    if not record.exists():
        start, seconds = seconds_used(), None
        try:
            built = case.compile(arch)
            seconds = seconds_used() - start
            case.save(built, folder)
        except Exception as error:
            print(f"{case.name}: Triton refuses it: {str(error).splitlines()[-1:]}")
        folder.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(seconds))
    return json.loads(record.read_text())


def decided(binary: str, spec: Path, stage: str | None, timeout: str) -> tuple[dict, float]:
    text = spec.read_text()
    if stage:
        text = text.replace("preserves(run)", f'preserves(run, "{spec.stem}.{stage}")')
    command = [binary, "check", "-", "--format", "json", "--jobs", "1", "--timeout", timeout]
    start = seconds_used()
    done = subprocess.run(command, input=text, cwd=spec.parent, capture_output=True, text=True)
    if not done.stdout:
        return {"verdict": "crash", "message": done.stderr}, 0
    return json.loads(done.stdout)["results"][0], seconds_used() - start


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("binary", type=os.path.abspath)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--arch", nargs="+", default=["80", "90"])
    parser.add_argument("--only", default="")
    parser.add_argument("--stage")
    parser.add_argument("--timeout", default="10")
    options = parser.parse_args()
    verdicts: collections.Counter[str] = collections.Counter()
    times = []
    for arch in options.arch:
        folder = options.folder / RELEASE / arch
        for name, case in CASES.items():
            if not re.search(options.only, name) or not case.runs_on(arch):
                continue
            if (compiling := compiled(case, arch, folder)) is None:
                continue
            spec = folder / f"{name}.layout"
            result, seconds = decided(options.binary, spec, options.stage, options.timeout)
            verdicts[result["verdict"]] += 1
            times.append((seconds, compiling))
            if result["verdict"] != "proved" or seconds > 1:
                message = result.get("message", "").replace("\n", " ")
                print(
                    f"{arch} {name}: {result['verdict']} in {seconds:.1f} s. {message}", flush=True
                )
    ours, theirs = map(statistics.median, zip(*times, strict=True))
    print(
        f"Triton {RELEASE}: {dict(verdicts)}; medians {ours:.3f} s, and {theirs:.3f} s to compile"
    )


if __name__ == "__main__":
    main()
