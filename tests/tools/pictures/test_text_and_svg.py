"""Each view, read back from the text and from the SVG."""

import itertools
import re
from xml.etree import ElementTree

import pytest
from samples import (
    HOSTILE,
    MMA_D,
    PAIRS,
    QUADS,
    SWIZZLED,
    blocked,
    mma_holder,
    quads_holder,
    swizzled_offset,
)

SVG = {"": "http://www.w3.org/2000/svg"}


def grid(*sizes):
    return itertools.product(*map(range, sizes))


def tables(text):
    """Each table as {(row, column): cell}. It has a caption, and then an indented heading."""
    found = []
    for paragraph in text.split("\n\n"):
        lines = paragraph.splitlines()
        if len(lines) > 2 and lines[1].startswith(" "):
            rows = [line.split()[1:] for line in lines[2:]]
            found.append({(r, c): cell for r, row in enumerate(rows) for c, cell in enumerate(row)})
    return found


def marked(table):
    return {point for point, cell in table.items() if cell.endswith("*")}


def test_the_three_views_of_registers(cli):
    tensor, threads, bits = tables(cli("show", MMA_D).stdout)
    assert tensor == {point: "T{}:{}".format(*mma_holder(*point)) for point in grid(16, 8)}
    assert threads == {mma_holder(*point): "{},{}".format(*point) for point in grid(16, 8)}
    inputs = [(0, 1), (0, 2)] + [(1 << bit, 0) for bit in range(5)]
    for column, holder in enumerate(inputs):
        m, n = map(int, threads[holder].split(","))
        assert [bits[row, column] for row in range(7)] == [
            ".1"[(m | n << 4) >> b & 1] for b in range(7)
        ]


@pytest.mark.parametrize("layout", [SWIZZLED, "Sw<3,3,3> o _0 o (_8,_64):(_64,_1)"])
def test_the_views_of_memory(cli, layout):
    tensor, banks = tables(cli("show", layout, "--shape", "8x64", "--view", "tensor,banks").stdout)
    assert tensor == {point: str(swizzled_offset(*point)) for point in grid(8, 64)}
    assert banks == {divmod(swizzled_offset(*p), 64): "{},{}".format(*p) for p in grid(8, 64)}


def test_what_is_not_linear_is_drawn_too(cli):
    done = cli("show", "(4,6):(7,1)")
    assert "Not linear" in done.stdout
    assert tables(done.stdout)[0] == {(i, j): str(7 * i + j) for i, j in grid(4, 6)}
    accumulator = tables(cli("show", "wgmma.m64n24k16.f32.f16.f16:D").stdout)[0]
    assert accumulator[25, 19] == "T37:11"


def test_a_comparison_marks_the_elements_that_move(cli):
    moved = {point for point in grid(16, 8) if mma_holder(*point) != quads_holder(*point)}
    text = cli("show", MMA_D, QUADS, "--view", "tensor").stdout
    assert [marked(table) for table in tables(text)] == [moved, moved]
    assert f"differ in {len(moved)} of 128" in text
    assert "same place in both" in cli("show", MMA_D, PAIRS).stdout


def test_svg_has_each_label_in_its_place(cli):
    svg = ElementTree.fromstring(cli("show", MMA_D, "--format", "svg").stdout)
    labels = svg.findall("g[@class='tensor']/g[@class='labels']/text", SVG)
    labels.sort(key=lambda text: (int(text.get("y")), int(text.get("x"))))
    assert [text.text for text in labels] == ["T{}:{}".format(*mma_holder(*p)) for p in grid(16, 8)]


@pytest.mark.parametrize("format", ["svg", "html"])
def test_a_256x256_tile_is_a_small_file(cli, format):
    done = cli("show", blocked((1, 8), (4, 8), (8, 1)), "--shape", "256x256", "--format", format)
    assert 1000 < len(done.stdout) < 2_000_000


def test_a_huge_tile_keeps_its_bit_matrix(cli):
    done = cli("show", PAIRS, "--shape", "65536x65536")
    assert "too large to draw element by element" in done.stdout
    assert [len(table) for table in tables(done.stdout)] == [32 * 32]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((MMA_D, "--view", "banks"), "there is no 'banks' view here"),
        ((MMA_D, "--view", "thread"), "did you mean 'threads'"),
        (("wgmma.m64n24k16.f32.f16.f16:B",), "a descriptor gives its layout"),
    ],
)
def test_what_cannot_be_drawn_says_why(cli, arguments, message):
    done = cli("show", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


@pytest.fixture
def picture(cli, tmp_path):
    def draw(spec, name="a.txt", status=1):
        (tmp_path / "a.layout").write_text(spec, encoding="utf-8")
        done = cli("check", "a.layout", "--picture", name, cwd=tmp_path)
        assert done.returncode == status, done.stdout + done.stderr
        return (tmp_path / name).read_text(encoding="utf-8")

    return draw


def test_equal_marks_every_difference(picture):
    text = picture("assert equal(lambda i, j: i ^ j, lambda i, j: i + j, (5, 6))")
    assert [marked(t) for t in tables(text)] == [{(i, j) for i, j in grid(5, 6) if i & j}] * 2


def test_injective_marks_every_collision(picture):
    values = [5 * i + j for i, j in grid(4, 6)]
    (table,) = tables(picture("assert injective(lambda i, j: 5 * i + j, (4, 6))"))
    assert marked(table) == {(i, j) for i, j in grid(4, 6) if values.count(5 * i + j) > 1}


def test_covers_marks_what_is_missed_and_what_is_outside(picture):
    domain, image = tables(
        picture("assert covers(lambda i, j: (i + 1, j // 2), (3, 4), (3, 2), 2)")
    )
    assert marked(domain) == {(2, j) for j in range(4)}
    assert marked(image) == {(0, 0), (0, 1)}


def test_inverse_marks_what_does_not_come_back(picture):
    text = picture("assert inverse(lambda i, j: (i, j), lambda i, j: (j, i), (3, 3), (3, 3))")
    assert [marked(t) for t in tables(text)] == [{(i, j) for i, j in grid(3, 3) if i != j}] * 2


def test_a_point_that_raises_is_marked(picture):
    (table,) = tables(picture("assert injective(lambda i, j: (i, j, 1 // (i - 2)), (4, 2))"))
    assert marked(table) == {(2, 0), (2, 1)}


def test_a_matmul_is_set_beside_the_instruction(picture):
    text = picture("""
mma = instruction("mma.m16n8k16.f32.f16.f16.f32", "sm_90")
def store(thread, slot):
    return mma.D.element(thread, (0, 2, 1, 3)[slot])
assert matmul(mma, load("A", mma.A.element), load("B", mma.B.element), store=store)
""")
    assert [marked(t) for t in tables(text)] == [{(t, s) for t in range(32) for s in (1, 2)}] * 2


def test_only_refuted_claims_are_drawn(picture):
    spec = "assert injective(lambda i: i, (4,)), 'fine'\nassert 1 > 2, 'no map'\n"
    assert re.findall(r"a\.layout:.*", picture(spec)) == ["a.layout:2: refuted: no map"]
    assert "No claim is refuted" in picture("assert 2 > 1", status=0)


def test_users_text_stays_text_in_svg(picture):
    svg = ElementTree.fromstring(picture(f"assert 1 > 2, {HOSTILE + chr(27)!r}", "a.svg"))
    assert {node.tag.rpartition("}")[2] for node in svg.iter()} == {"svg", "rect", "text"}
    assert f"{HOSTILE}\\x1b" in " ".join(text.text for text in svg.iterfind("text", SVG))


@pytest.mark.parametrize(
    ("name", "message"), [("a.png", ".html, .svg or .txt"), ("no/a.svg", "cannot write")]
)
def test_a_picture_that_cannot_be_written_is_an_error(cli, tmp_path, name, message):
    done = cli("check", "-", "--picture", name, stdin="assert 1 > 2", cwd=tmp_path)
    assert done.returncode == 2
    assert message in done.stderr
