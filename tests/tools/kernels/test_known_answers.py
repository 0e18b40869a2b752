"""Kernels with known answers: from a GPU, or for Blackwell and AMD from another interpreter."""

import json
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parents[2] / "reference/kernels"


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def wrong_answers(cli, folder):
    cases = lines_of(folder / "cases.jsonl")
    assert cases
    specs = [case["spec"] for case in cases]
    results = cli("check", *specs, "--format", "json", cwd=folder).json["results"]
    return [
        (case["spec"], result["verdict"], result.get("fault"), result.get("message"))
        for case, result in zip(cases, results, strict=True)
        if result["verdict"] != case["expect"]
        or result.get("fault") not in case.get("faults", [None])
    ]


def test_the_cases_that_are_kept_here(cli):
    assert wrong_answers(cli, HERE) == []


@pytest.mark.parametrize("group", ["nvidia", "real", "blackwell", "amd"])
def test_all_cases(cli, all_cases, group):
    assert wrong_answers(cli, all_cases / group) == []


@pytest.mark.parametrize("counted", lines_of(HERE / "counters.jsonl"), ids=lambda c: c["spec"])
def test_accesses_cost_what_nsight_compute_counts(cli, counted):
    (result,) = cli("check", HERE / counted["spec"], "-v", "--format", "json").json["results"]
    counters = {
        "shared": "memory_l1_wavefronts_shared",
        "global": "memory_l2_theoretical_sectors_global",
    }
    for space, counter in counters.items():
        accesses = [access for access in result["accesses"] if access["space"] == space]
        assert sum(access["cost"] for access in accesses) == counted[counter]
        assert sum(access["least"] for access in accesses) == counted[counter + "_ideal"]
