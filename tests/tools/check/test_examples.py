"""The worked specs, whose `# expect:` comments give the right verdicts."""

import re
import subprocess

import pytest


def marked(path):
    lines = path.read_text().splitlines()
    found = (re.search(r"# expect: (\w+)", line) for line in lines)
    return [mark[1] for mark in found if mark]


@pytest.mark.parametrize("engine", ["auto", "smt"])
def test_each_claim_gets_its_marked_verdict(cli, shared, engine):
    specs = sorted((shared / "specs").glob("*.layout"))
    options = ["-I", shared / "upstream", "--format", "json", "--engine", engine]
    done = cli("check", shared / "specs", *options)
    results = done.json["results"]
    assert [result["verdict"] for result in results] == [v for s in specs for v in marked(s)]
    assert done.returncode == 1
    if engine == "smt":
        fragments = [r for r in results if r["file"].endswith(("mfma.layout", "sp.layout"))]
        assert {result["engine"] for result in fragments} == {"smt"}


def test_a_second_solver_agrees_on_every_query(cli, shared, root, tmp_path, skip):
    if subprocess.run("command -v cvc5", shell=True, capture_output=True).returncode:
        skip("cvc5")
    specs = [shared / "specs" / f"{name}.layout" for name in ("tvm_mfma", "mma_sp", "semantics")]
    specs.append(root / "docs/examples/first.layout")
    done = cli(*specs, "-I", shared / "upstream", "--emit-smt2", tmp_path, "--format", "json")
    for result in done.json["results"]:
        stem = result["file"].rsplit("/")[-1].removesuffix(".layout")
        queries = sorted(tmp_path.glob(f"{stem}-{result['line']}-*.smt2"))
        assert queries, result
        answers = []
        for query in queries:
            said = subprocess.run(["cvc5", query], capture_output=True, text=True, timeout=300)
            answers.append(said.stdout.strip())
            assert f":status {answers[-1]})" in query.read_text(), (query, said)
        assert "unsat" in answers or result["verdict"] != "proved" or "witness" in result["name"]
