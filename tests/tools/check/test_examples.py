"""The worked specs, whose `# expect:` comments give the right verdicts."""

import re
import shutil
import subprocess

import pytest


def marked(path):
    lines = path.read_text().splitlines()
    found = (re.search(r"# expect: (\w+)", line) for line in lines)
    return [mark[1] for mark in found if mark]


@pytest.fixture(params=["alone", "with TVM's source"])
def worked(request, root):
    """Specs from tests/reference, and the options that they need."""
    specs = sorted(root.glob("tests/reference/specs/*.layout"))
    tvm = root / "tests/reference/specs/tvm_mfma.layout"
    if request.param == "alone":
        return [spec for spec in specs if spec != tvm], []
    return [tvm], ["-I", request.getfixturevalue("upstream")]


@pytest.mark.parametrize("engine", ["auto", "smt"])
def test_each_claim_gets_its_marked_verdict(cli, worked, engine):
    specs, options = worked
    done = cli("check", *specs, *options, "--format", "json", "--engine", engine)
    results = done.json["results"]
    assert [result["verdict"] for result in results] == [v for s in specs for v in marked(s)]
    assert done.returncode == 1
    if engine == "smt":
        fragments = [r for r in results if r["file"].endswith(("mfma.layout", "sp.layout"))]
        assert {result["engine"] for result in fragments} == {"smt"}


def cvc5_agrees(query):
    text = query.read_text()
    status = re.search(r"\(set-info :status (\w+)\)", text)
    # Lazy bit-blasting takes a hundred times as long on table look-ups.
    command = ["cvc5", "--lang=smt2"] + ["--bitblast=eager"] * ("QF_BV" in text)
    question = text.replace(status[0], "")
    said = subprocess.run(command, input=question, capture_output=True, text=True, timeout=300)
    return said.stdout.split() == [status[1]] * text.count("(check-sat)")


def test_a_second_solver_agrees_on_every_query(cli, worked, root, tmp_path, skip):
    if not shutil.which("cvc5"):
        skip("cvc5")
    specs, options = worked
    examples = [] if options else sorted(root.glob("docs/examples/**/*.layout"))
    # A launch asks no solver.
    examples = [example for example in examples if example.parent.name != "kernels"]
    done = cli(*specs, *examples, *options, "--emit-smt2", tmp_path, "--format", "json")
    assert done.json["summary"]["unknown"] == done.json["summary"]["error"] == 0
    for result in done.json["results"]:
        stem = result["file"].rsplit("/")[-1].removesuffix(".layout")
        queries = sorted(tmp_path.glob(f"{stem}-{result['line']}-*.smt2"))
        assert queries or result["engine"] == "evaluation", result
        assert [query.name for query in queries if not cvc5_agrees(query)] == []
