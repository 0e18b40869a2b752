"""`diff` on two dumps, and on two cache folders."""

import re
import shutil

import pytest


@pytest.fixture
def sides(root, tmp_path):
    """The new side lacks the swizzle."""
    text = (root / "docs/examples/dumps/gram.ttgir").read_text()
    plain = re.sub(
        r"vec = \d+, perPhase = \d+, maxPhase = \d+", "vec = 1, perPhase = 1, maxPhase = 1", text
    )
    for name, dump in {"old": text, "new": plain}.items():
        (tmp_path / name / "key").mkdir(parents=True)
        (tmp_path / name / "key/gram.ttgir").write_text(dump)
    return tmp_path / "old", tmp_path / "new"


def test_a_lost_swizzle_shows_on_its_line_and_fails_a_build(cli, sides):
    (kernel,) = cli("diff", *sides, "--format", "json").json["kernels"]
    assert kernel["old"]["conflicts"] == 0 < kernel["new"]["conflicts"]
    assert kernel["old"]["conversions"] == kernel["new"]["conversions"] == 2
    assert kernel["old"]["shared_bytes"] == 64 * 64 * (4 + 2 + 2)
    assert {line["file"] for line in kernel["lines"]} == {"gram.py"}
    statuses = [
        cli("diff", *order, "--fail-on", measure).returncode
        for order in (sides, sides[::-1])
        for measure in ("any", "conflicts", "conversions")
    ]
    assert statuses == [1, 1, 0, 0, 0, 0]
    assert cli("diff", *sides).returncode == 0


def test_variants_of_one_name_pair_up_by_what_they_are(cli, sides):
    old, new = sides
    small = (
        (old / "key/gram.ttgir")
        .read_text()
        .replace("64x64", "32x32")
        .replace("64x1", "32x1")
        .replace("1x64", "1x32")
    )
    for path in (old / "a", new / "z"):
        path.mkdir()
        (path / "gram.ttgir").write_text(small)
    shutil.copy(old / "key/gram.ttgir", new / "key")
    done = cli("diff", old, new, "--fail-on", "any")
    assert (done.returncode, done.stdout) == (0, "0 of 2 kernels changed\n")


def test_what_has_no_price_is_no_pass(cli, sides):
    old, new = sides
    path = new / "key/gram.ttgir"
    path.write_text(
        (old / "key/gram.ttgir").read_text().replace("swizzled_shared", "future_shared")
    )
    assert cli("diff", old, new, "--fail-on", "conflicts").returncode == 3


def test_sides_with_no_kernel_in_common_are_an_error(cli, sides):
    path = sides[1] / "key/gram.ttgir"
    path.write_text(path.read_text().replace("@gram", "@other"))
    done = cli("diff", *sides)
    assert done.returncode == 2 and "nothing to compare" in done.stderr
