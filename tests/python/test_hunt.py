"""The generator of kernels, and the miscompiles that docs/results/real-faults.md lists."""

import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import layout_check as lc
import triton


def test_the_listed_releases_of_each_miscompile_hold_for_this_one(root):
    examples = runpy.run_path(root / "docs/examples/faults/triton_miscompiles.py")
    page = (root / "docs/results/real-faults.md").read_text()
    rows = re.findall(r"^\| (`[a-z_`, ]+`) \|.*\| 3\.(\d) to 3\.(\d) \|", page, re.M)
    minor = int(triton.__version__.split(".")[1])
    listed = {
        name: "refuted" if int(first) <= minor <= int(last) else "proved"
        for names, first, last in rows
        for name in re.findall(r"\w+", names)
    }
    verdicts = {
        launch.name: lc.check(launch).results[0].verdict
        for launch in examples["launches_of"](examples["KERNELS"], "sm_90")
    }
    assert verdicts == listed


def test_a_hunt_finds_shrinks_saves_and_goes_on(root, tmp_path):
    (tmp_path / "triton").mkdir()
    (tmp_path / "triton" / triton.__version__[:3]).symlink_to(Path(triton.__file__).parents[1])

    def hunt(*options):
        words = [sys.executable, "-B", root / "tools/hunt/hunt.py", "triton", "results", *options]
        subprocess.run([*words, "--only", "3.6"], cwd=tmp_path, check=True)
        return list(map(json.loads, (tmp_path / "results/log.jsonl").read_text().splitlines()))

    (found,) = hunt("--first=916", "--seeds=1")
    assert (found["verdict"], found["causes"]) == ("refuted", ["constancy of load"])
    assert (
        lc.check(tmp_path / "results/916/launch.layout").results[0].details["blame"] == "compiler"
    )
    first, *later = hunt("--seeds=70")
    assert first == found and [entry["seed"] for entry in later] == list(range(6, 70, 10))
    assert later[1]["causes"] == ["vector that padding misaligns"]
    proved = {entry["family"] for entry in later if entry["verdict"] == "proved"}
    assert proved == {"index", "tiles", "loops", "dots", "gluon"}
