"""`pytest --layout-check`, in a process of its own."""

import json
import os
import shutil
import subprocess
import sys
import textwrap

import layout_check as lc
import pytest

SUITE = """
import pytest
from captured_kernels import integers, scale, through_table, zeros

def launch(n):
    y = zeros(200)
    scale[(2,)](integers([1] * 200, "float32"), y, n, 2.5)
    return y.array

launch(198)

@pytest.mark.parametrize("again", range(4))
def test_right(again):
    launch(200)

def test_wrong():
    launch(202)

def test_undecided():
    through_table[(1,)](integers([0], "int64"))

def test_needs_results():
    assert launch(196)[0] == 2.5

def test_wrong_and_needs_results():
    assert launch(204)[0] == 2.5

def test_fails_by_itself():
    assert launch is None

@pytest.mark.no_layout_check
def test_left_out():
    launch(206)
"""
DRY = ("--layout-check", "--layout-check-target=sm_80")


@pytest.fixture
def run(root, tmp_path):
    shutil.copy(root / "tests/python/captured_kernels.py", tmp_path)

    def run_pytest(*options, suite=SUITE):
        (tmp_path / "test_it.py").write_text(textwrap.dedent(suite))
        done = subprocess.run(
            [sys.executable, "-m", "pytest", "-v", *options],
            cwd=tmp_path,
            env=os.environ | {"COLUMNS": "200"},
            capture_output=True,
            encoding="utf-8",
        )
        return done.returncode, done.stdout + done.stderr

    return run_pytest


@pytest.mark.parametrize("workers", [(), ("-n2",)], ids=["alone", "xdist"])
def test_a_suite(run, tmp_path, workers):
    options = ("--layout-check-save=saved", "--layout-check-report=report.json")
    status, said = run(*DRY, *options, *workers)
    assert status == 1 and "4 failed, 5 passed, 1 xfailed" in said
    for name in ("wrong", "undecided", "wrong_and_needs_results", "fails_by_itself"):
        assert f"FAILED test_it.py::test_{name}" in said
    assert "3 proved, 2 refuted, 1 unknown: 6 distinct launches of 2 kernels" in said
    assert "2 tests stopped for want of a kernel's result" in said
    assert "left out 1 launch." in said and "x at offset 200" in said
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["summary"] == {"proved": 3, "refuted": 2, "unknown": 1, "error": 0}
    assert [result.fault for result in lc.check(tmp_path / "saved") if not result] == [
        "out-of-bounds"
    ] * 2


def test_an_undecided_launch_is_at_best_an_expected_failure(run):
    status, said = run(*DRY, "--layout-check-unknown=xfail", "-k", "undecided or right")
    assert status == 0 and "4 passed" in said and "1 xfailed" in said


def test_a_fault_outside_any_test_fails_the_run(run):
    status, said = run(*DRY, "-k", "right", suite=SUITE.replace("198", "210"))
    assert status == 1 and "4 passed" in said and "refuted: scale, in an import" in said


def test_no_launch_is_no_pass(run):
    status, said = run("--layout-check", suite="def test_nothing(): pass")
    assert status == 1 and "nothing was checked" in said


def test_without_the_flag_nothing_is_loaded(run):
    suite = """
        import sys
        def test_modules():
            assert "pytest_layout_check" in sys.modules
            assert not {"layout_check", "triton"} & set(sys.modules)
    """
    assert run(suite=suite)[0] == 0


@pytest.mark.parametrize("option", ["--layout-check-target=sm_91", "--layout-check-timeout=0"])
def test_a_bad_option(run, option):
    status, said = run("--layout-check", option)
    assert status == 4 and "--layout-check: " in said and "Traceback" not in said
