"""The specs behind docs/results/real-faults.md."""

from pathlib import Path

import pytest

DOCS = Path(__file__).resolve().parents[3] / "docs"


@pytest.mark.parametrize("engine", ["auto", "smt"])
@pytest.mark.parametrize("name", sorted(p.name for p in DOCS.glob("examples/faults/*.layout")))
def test_what_shipped_is_refuted_and_what_is_mended_is_proved(cli, name, engine):
    done = cli("check", DOCS / "examples/faults" / name, "--engine", engine, "--format", "json")
    outcomes = {(r["name"].split()[0].rstrip(":"), r["verdict"]) for r in done.json["results"]}
    assert outcomes == {("shipped", "refuted"), ("mended", "proved")}


def test_the_upcast_must_double_k(cli):
    done = cli("check", DOCS / "examples/faults/triton_upcast.ttgir", "--format", "json")
    assert [result["verdict"] for result in done.json["results"]] == ["refuted", "proved"]


def test_a_function_in_tvms_registry_is_read(cli, tmp_path):
    (tmp_path / "maps.py").write_text(
        "from tvm_ffi import register_global_func\n"
        "@register_global_func('maps.swap')\n"
        "def swap(point):\n"
        "    return [point[1], point[0]]\n"
    )
    spec = "from maps import swap\nassert swap([1, 2]) == [2, 1]\nassert swap([1, 2]) == [1, 2]\n"
    done = cli("check", "-", "-I", tmp_path, "--format", "json", stdin=spec)
    assert [result["verdict"] for result in done.json["results"]] == ["proved", "refuted"]
