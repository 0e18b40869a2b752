"""The executor against a GPU, on the kernels of tests/oracles/ptx_suite."""

import re
import subprocess
import sys

import pytest


@pytest.fixture(scope="module")
def suite(binary, root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ptx_suite")
    generator = root / "tests/oracles/ptx_suite"
    subprocess.run([sys.executable, "-B", generator, binary, folder], check=True)
    return folder


def by_kernel(report):
    results = report["results"]
    return {result["name"].removeprefix("launch of ").split(",")[0]: result for result in results}


def test_the_executor_leaves_the_bits_that_an_h100_left(cli, reference, suite):
    recorded = {row["kernel"]: row["digest"] for row in reference("gpu/ptx_suite.jsonl")}
    done = cli("conform", suite, "--backend", "emulator", "--seed", 1, "--format", "json")
    results = by_kernel(done.json)
    assert [result["message"] for result in results.values() if "digest" not in result] == []
    assert results.keys() == recorded.keys(), "run the suite on a device, and record it again"
    exact = [name for name in recorded if not name.startswith("approximate_")]
    assert [name for name in exact if results[name]["digest"] != recorded[name]] == []


def test_the_suite_has_every_mnemonic_that_is_modelled(root, suite):
    sources = (root / "verifier/layoutcheck/program/ptx").glob("lower_*.cpp")
    modelled = {
        name for path in sources for name in re.findall(r'\{"(\w+)", lower', path.read_text())
    }
    text = "".join(path.read_text() for path in suite.glob("*.ptx"))
    assert len(modelled) > 90
    untried = modelled - set(re.findall(r"[\s;]([a-z]\w*)[. ;]", text))
    assert untried == {"tcgen05", "clusterlaunchcontrol"}, "only these need Blackwell"


def test_the_suite_passes_on_a_device(cli, suite):
    one = cli("conform", suite / "control.layout", "--backend", "cuda", "--format", "json")
    if one.json["arch"] != "sm_90":
        pytest.skip("needs a Hopper GPU")
    results = by_kernel(cli("conform", suite, "--backend", "cuda", "--format", "json").json)
    assert [result for result in results.values() if result["verdict"] != "passed"] == []
    assert all("digest" in results[name] or name.startswith("approximate_") for name in results)
