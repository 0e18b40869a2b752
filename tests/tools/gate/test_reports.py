"""What JUnit and SARIF reports say. tests/packaging checks them against their schemas."""

import json
import os
from urllib.parse import unquote_to_bytes
from xml.etree import ElementTree

import pytest

NAME = '<b>&amp; "{0}" [x](y) ]]> é'
SPEC = f"""\
assert 1 < 2, "holds"
assert all(i < 5 for i in range(9)), {NAME!r}

assert all(i < 0 for i in range(0)), "empty"
assert missing(3), "broken"
"""


@pytest.fixture
def report(cli, tmp_path):
    def run(format, spec=SPEC, file="specs/a b#1.layout"):
        (tmp_path / "specs").mkdir(exist_ok=True)
        (tmp_path / file).write_text(spec, encoding="utf-8")
        done = cli("check", tmp_path / "specs", "--format", format, cwd=tmp_path)
        if format == "junit":
            return done.returncode, ElementTree.fromstring(done.stdout)
        return done.returncode, json.loads(done.stdout)["runs"][0]

    return run


def test_junit_has_a_case_for_each_claim(report):
    status, root = report("junit")
    assert status == 2
    for node in (root, *root):
        assert [node.get(key) for key in ("tests", "failures", "errors")] == ["4", "1", "2"]
    assert root[0].get("file").endswith("specs/a b#1.layout")
    cases = {case.get("name"): [(f.tag, f.get("type")) for f in case] for case in root[0]}
    assert cases == {
        "holds (line 1)": [],
        f"{NAME} (line 2)": [("failure", "refuted")],
        "empty (line 4)": [("error", "vacuous")],
        "broken (line 5)": [("error", "error")],
    }
    assert f"a b#1.layout:2: refuted: {NAME}\n    at i = 5" in root.find(".//failure").text


def test_junit_keeps_claims_of_one_name_apart(report):
    _, root = report("junit", "assert 1 < 2, 'same'; assert 2 < 1, 'same'")
    assert len({case.get("name") for case in root[0]}) == 2


def test_sarif_locates_all_that_is_not_proved(report):
    status, run = report("sarif")
    assert run["invocations"] == [{"executionSuccessful": False, "exitCode": status}]
    found = []
    for result in run["results"]:
        assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
        place = result["locations"][0]["physicalLocation"]
        assert place["artifactLocation"] == {"uri": "specs/a%20b%231.layout"}
        found.append((result["ruleId"], result["level"], *place["region"].values()))
    assert found == [
        ("refuted", "error", 2, 1),
        ("vacuous", "warning", 4, 1),
        ("error", "error", 5, 8),
    ]
    assert run["results"][0]["properties"]["counterexample"] == {"i": 5}


def test_users_text_is_no_link_and_no_argument_in_sarif(report):
    first = report("sarif")[1]["results"][0]
    assert first["properties"]["name"] == NAME
    assert first["message"]["text"].startswith('refuted: <b>&amp; "{{0}}" [x\\](y) ]]> é\nat i = 5')


def test_reports_are_green_when_all_holds(report):
    status, run = report("sarif", "assert 1 < 2")
    assert (status, run["results"], run["properties"]["proved"]) == (0, [], 1)
    status, root = report("junit", "assert 1 < 2")
    assert (status, root.get("failures"), root.get("errors")) == (0, "0", "0")


@pytest.mark.parametrize("path", [".", "missing.layout"])
def test_a_run_that_checks_nothing_is_not_green(cli, tmp_path, path):
    junit = cli("check", path, "--format", "junit", cwd=tmp_path)
    assert (junit.returncode, ElementTree.fromstring(junit.stdout).get("errors")) == (2, "1")
    sarif = json.loads(cli("check", path, "--format", "sarif", cwd=tmp_path).stdout)
    assert not sarif["runs"][0]["invocations"][0]["executionSuccessful"]


def test_bytes_that_xml_and_json_cannot_hold_leave_them_well_formed(report):
    file = b"specs/caf\xe9\x01.layout"
    spec = r"assert 1 > 2, 'bell\x07 \uffff'"
    _, root = report("junit", spec, os.fsdecode(file))
    assert root[0][0].get("name") == "bell\\x07 \ufffd (line 1)"
    place = report("sarif", spec, os.fsdecode(file))[1]["results"][0]["locations"][0]
    assert unquote_to_bytes(place["physicalLocation"]["artifactLocation"]["uri"]) == file
