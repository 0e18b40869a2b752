"""Wavefronts and sectors, against what Nsight Compute counts on Hopper."""

import collections
import json
import runpy

import pytest

NAMES = "wavefronts", "least_wavefronts", "sectors", "least_sectors"
# Copies whose size is in a register, and atomics that ptxas makes a loop of.
ESTIMATED = "cp.async", "atom.shared.add.f32", "red.shared.add.u64"
COUNTERS = {
    "shared": "memory_l1_wavefronts_shared",
    "global": "memory_l2_theoretical_sectors_global",
}
# The kernels whose counts differ, with why and by how much at most.
INEXACT = {
    "cub_scan_0": 0.04,  # ptxas drops loads whose results it knows or does not need,
    "triton_row_sum": 0.43,  # here 9 of 30.
    "cg_cluster_0": 0.34,  # Nsight leaves out the 8 wavefronts in other blocks' memory.
    # The wavefronts of cp.async.cg are an estimate.
    **dict.fromkeys(["cute_gemm80_0", "pipeline_filter_0", "triton_split_k"], 0.06),
    **dict.fromkeys(["triton_matmul80", "triton_matmul90", "triton_int8_weights"], 0.11),
    **dict.fromkeys(["triton_matmul_i8", "triton_matmul_fp8"], 0.21),
}


def totals(accesses, space):
    return [sum(a[key] for a in accesses if a["space"] == space) for key in ("cost", "least")]


def counts_of(accesses):
    return dict(zip(NAMES, totals(accesses, "shared") + totals(accesses, "global"), strict=True))


@pytest.fixture
def mismatches(check, root, tmp_path):
    """Of patterns: the instruction, the counter, and by how much ours is higher."""
    drawing = runpy.run_path(root / "tests/oracles/access_counters/patterns.py")

    def compare(patterns):
        (tmp_path / "patterns.ptx").write_text(drawing["kernel_of"](patterns, on_device=False))
        lanes = [word for pattern in patterns for word in drawing["lanes_of"](pattern)]
        spec = f"""
            lanes = tensor("i32", {len(lanes)}, values={lanes})
            data = tensor("u8", 32768, writable=True)
            assert safe(launch("patterns.ptx", (lanes, data, None), 1, 32))"""
        (result,) = check(spec, "-v")
        assert result["verdict"] == "proved", result["message"]
        at_line = collections.defaultdict(list)
        for access in result["accesses"]:
            at_line[access["line"]].append(access)
        return [
            (pattern["instruction"], name, ours - count)
            for i, pattern in enumerate(patterns)
            for name, count in pattern["counts"].items()
            if (ours := counts_of(at_line[drawing["line_of"](i)])[name]) != count
        ]

    return compare


def test_patterns_of_addresses(mismatches, reference):
    # Where random addresses collide on both sides of a copy, the two conflicts can overlap.
    wrong = mismatches(reference("gpu/access_patterns.jsonl"))
    assert wrong == [("cp.async.ca", "wavefronts", 1)] * 6


def test_drawn_patterns(mismatches, reference):
    patterns = reference("gpu/drawn_patterns.jsonl")
    assert mismatches([p for p in patterns if not p["instruction"].startswith(ESTIMATED)]) == []


def test_kernels_whose_accesses_ptxas_joins(check, reference, root):
    counted = reference("gpu/kernel_counters.jsonl")
    ptx = root / "tests/reference/gpu/counted_kernels.ptx"
    claims = [
        f"""assert safe(launch("{ptx}", (x, y, index, {each["n"]}),
            {each["grid"]}, {each["block"]}, kernel="{each["kernel"]}"))"""
        for each in counted
    ]
    tensors = """x, y = tensor("f32", 16384), tensor("f32", 16384, writable=True)
index = tensor("i32", 1024, values=[(7 * i * i + i) % 64 for i in range(1024)])"""
    results = check("\n".join([tensors, *claims]), "-v")
    wrong = [
        each["kernel"]
        for each, result in zip(counted, results, strict=True)
        if counts_of(result["accesses"]) != {name: each[name] for name in NAMES}
    ]
    assert wrong == ["padded_copies"]  # It has a cp.async.cg.


def test_whole_kernels(cli, all_cases):
    lines = (all_cases / "nvidia/counters.jsonl").read_text().splitlines()
    counted = [json.loads(line) for line in lines]
    specs = [each["spec"] for each in counted]
    results = cli("check", *specs, "-v", "--format", "json", cwd=all_cases / "nvidia").json[
        "results"
    ]
    for each, result in zip(counted, results, strict=True):
        slack = INEXACT.get(each["spec"].removesuffix(".layout"), 0)
        for space, counter in COUNTERS.items():
            theirs = pytest.approx([each[counter], each[counter + "_ideal"]], rel=slack)
            assert totals(result["accesses"], space) == theirs, (each["spec"], space)
