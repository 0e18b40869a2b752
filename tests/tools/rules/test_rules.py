"""The `rules` command, and the rules' meaning in CPython."""

import itertools
import re
import shutil
import subprocess

import pytest

NAMES = [
    "slice",
    "concat",
    "in_thread_transpose",
    "upcast_mxfp",
    "sparse_metadata",
    "fragments",
    "catalog",
    "warp_partition",
]


@pytest.fixture(scope="module")
def proof(cli, tmp_path_factory):
    """One run of all the rules, and the folder with its queries."""
    folder = tmp_path_factory.mktemp("queries")
    return cli("rules", "--format", "json", "--timeout", 500, "--emit-smt2", folder), folder


def test_every_claim_of_every_rule_is_proved(proof):
    done, _ = proof
    results = done.json["results"]
    assert [result for result in results if result["verdict"] != "proved"] == []
    assert done.returncode == 0 and done.json["summary"]["proved"] == len(results)
    files = dict.fromkeys(result["file"] for result in results)
    assert list(files) == [f"rules/{name}.layout" for name in NAMES]


@pytest.mark.parametrize("name", NAMES)
def test_cvc5_finds_no_counterexample_either(proof, skip, name):
    if not shutil.which("cvc5"):
        skip("cvc5")
    _, folder = proof
    texts = (path.read_text() for path in sorted(folder.glob(f"{name}-*.smt2")))
    queries = list(dict.fromkeys(text.replace("(set-info :status unsat)", "") for text in texts))
    assert queries
    for in_bits in (True, False):
        batch = [query for query in queries if ("(set-logic QF_BV)" in query) == in_bits]
        command = ["cvc5", "--lang=smt2", *(["--bitblast=eager"] if in_bits else [])]
        answers = subprocess.check_output(command, input="(reset)\n".join(batch), text=True)
        assert answers.split() == ["unsat"] * "".join(batch).count("(check-sat)")


def test_list(cli):
    assert [line.split()[0] for line in cli("rules", "--list").stdout.splitlines()] == NAMES
    (rule,) = cli("rules", "concat", "--list", "--format", "json").json["rules"]
    assert rule["name"] == "concat" and rule["summary"].startswith("Concatenating")


def test_a_printed_rule_checks_alike_and_can_be_adapted(cli):
    def outline(done):
        return [(each["line"], each["name"], each["verdict"]) for each in done.json["results"]]

    text = cli("rules", "--print", "upcast_mxfp").stdout
    copy = cli("check", "-", "--format", "json", stdin=text)
    assert outline(copy) == outline(cli("rules", "upcast_mxfp", "--format", "json"))
    adapted = cli("check", "-", stdin=text.replace("width_bits + 1,", "width_bits,"))
    assert adapted.returncode == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["slise"], "did you mean 'slice'?"),
        (["--print"], "one rule"),
        (["--print", "slice", "concat"], "one rule"),
        (["--print", "--list", "slice"], "not both"),
        (["--list", "--format", "junit"], "text or json"),
    ],
)
def test_bad_usage(cli, arguments, message):
    done = cli("rules", *arguments)
    assert done.returncode == 2 and message in done.stderr


def test_z3_alone_agrees(cli):
    names = ("upcast_mxfp", "sparse_metadata")
    results = cli("rules", *names, "--engine", "smt", "--format", "json").json["results"]
    assert {(result["verdict"], result["engine"]) for result in results} == {("proved", "smt")}


def grid(*shape):
    return itertools.product(*map(range, shape))


def inverse(f, g, shape, to):
    pairs = {(point, f(*point)) for point in grid(*shape)}
    return pairs == {(g(*value), value) for value in grid(*to)}


@pytest.mark.parametrize(
    ("name", "bits"),
    [("slice", 6), ("concat", 7), ("in_thread_transpose", 3), ("upcast_mxfp", 6), ("fragments", 4)],
)
def test_cpython_agrees_on_small_bounds(cli, name, bits):
    text = cli("rules", "--print", name).stdout
    text, count = re.subn(r"^BITS = \d+", f"BITS = {bits}", text, flags=re.M)
    assert count == 1
    text = re.sub(r"^(\w+_BITS|MOST) = .*", r"\1 = 3", text, flags=re.M)
    exec(compile(text, name, "exec", optimize=0), {"grid": grid, "inverse": inverse})
