"""The `rules` command, and the rules' meaning in CPython."""

import itertools
import re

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


def test_every_claim_of_every_rule_is_proved(cli):
    done = cli("rules", "--format", "json")
    results = done.json["results"]
    assert [result for result in results if result["verdict"] != "proved"] == []
    assert done.returncode == 0 and done.json["summary"]["proved"] == len(results)
    files = dict.fromkeys(result["file"] for result in results)
    assert list(files) == [f"rules/{name}.layout" for name in NAMES]


def test_list(cli):
    assert [line.split()[0] for line in cli("rules", "--list").stdout.splitlines()] == NAMES
    (rule,) = cli("rules", "concat", "--list", "--format", "json").json["rules"]
    assert rule["name"] == "concat" and rule["summary"].startswith("Concatenating")


def test_a_printed_rule_checks_alike_and_can_be_adapted(cli):
    def outline(done):
        return [(each["line"], each["name"], each["verdict"]) for each in done.json["results"]]

    text = cli("rules", "--print", "concat").stdout
    copy = cli("check", "-", "--format", "json", stdin=text)
    assert outline(copy) == outline(cli("rules", "concat", "--format", "json"))
    adapted = cli("check", "-", stdin=text.replace("return part >=", "return 2 * part >="))
    assert adapted.returncode == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["slise"], "did you mean 'slice'?"),
        (["--print"], "one rule"),
        (["--print", "slice", "concat"], "one rule"),
        (["--print", "--list", "slice"], "not both"),
    ],
)
def test_bad_usage(cli, arguments, message):
    done = cli("rules", *arguments)
    assert done.returncode == 2 and message in done.stderr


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
    text = re.sub(r"^(\w+_BITS) = \d+", r"\1 = 3", text, flags=re.M)
    exec(compile(text, name, "exec", optimize=0), {"grid": grid, "inverse": inverse})
