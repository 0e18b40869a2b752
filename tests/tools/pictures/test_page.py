"""The HTML page, under a real pointer in headless Chromium."""

import pytest
from samples import (
    HOSTILE,
    MMA_D,
    QUADS,
    SWIZZLED,
    blocked,
    mma_holder,
    quads_holder,
    swizzled_offset,
)


@pytest.fixture
def show(cli, page):
    def run(*arguments, fragment=""):
        done = cli("show", *arguments, "--format", "html")
        assert done.returncode == 0, done.stderr
        return page(done.stdout, fragment)

    return run


def centre(browser, row, column, view=0):
    """Where a cell of the first panel is on the screen."""
    return browser.value(f"""(view => {{
        view.node.scrollIntoView({{block: "end"}});
        const box = view.viewport.getBoundingClientRect();
        return [box.x + view.left + ({column} + 0.5) * view.width - view.viewport.scrollLeft,
                box.y + LINE + ({row} + 0.5) * view.height - view.viewport.scrollTop];
    }})(figures[0].panels[0].views[{view}])""")


def test_pointing_at_an_element_names_its_holder(show):
    browser = show(MMA_D)
    for row, column in [(0, 0), (3, 5), (8, 1), (15, 7)]:
        browser.point_at(*centre(browser, row, column))
        thread, slot = mma_holder(row, column)
        assert browser.texts(".holders") == [f"({row}, {column}) thread {thread}, slot {slot}"]


def test_pointing_at_a_register_names_its_element(show):
    browser = show(MMA_D)
    browser.point_at(*centre(browser, *mma_holder(11, 4), view=1))
    assert browser.texts(".holders b") == ["(11, 4) "]


def test_every_copy_is_listed(show):
    browser = show(blocked((1, 1), (4, 8), (2, 1)), "--shape", "4x8", fragment="#1,2")
    assert browser.texts(".holders span") == [
        "thread 10 (lane 10, warp 0), slot 0; thread 42 (lane 10, warp 1), slot 0"
    ]


def test_memory_gives_the_offset_and_the_bank(show):
    browser = show(SWIZZLED, "--shape", "8x64", fragment="#3,10")
    offset = swizzled_offset(3, 10)
    assert browser.texts(".holders span") == [f"offset {offset}, bank {offset // 2 % 32}"]
    assert browser.texts("h3") == ["tensor", "banks", "bits"]


def test_two_layouts_stand_side_by_side_and_follow_one_pointer(show):
    browser = show(MMA_D, QUADS)
    browser.point_at(*centre(browser, 9, 6))
    assert browser.texts(".holders span") == [
        "thread {}, slot {}".format(*holder(9, 6)) for holder in (mma_holder, quads_holder)
    ]
    left, right = browser.value(
        "[...document.querySelectorAll('[data-view=tensor]')]"
        ".map(node => node.getBoundingClientRect().toJSON())"
    )
    assert left["top"] == right["top"]
    assert left["right"] <= right["left"]


def test_a_click_pins_and_the_keys_move(show):
    browser = show(MMA_D)
    browser.click(*centre(browser, 2, 2))
    browser.point_at(2, 2)
    for key in ("ArrowDown", "ArrowRight", "ArrowRight"):
        browser.press(key)
    assert browser.texts(".holders b") == ["(3, 4) "]
    browser.press("Escape")
    assert browser.texts(".holders") == [""]


def test_an_element_outside_the_tile_is_said_to_be(show):
    assert show(MMA_D, fragment="#16,0").texts(".holders") == ["(16, 0) is not in this picture"]


def test_a_256x256_tile_is_seen_whole_and_can_be_read(show):
    browser = show(blocked((1, 8), (4, 8), (8, 1)), "--shape", "256x256")
    assert browser.value("document.querySelectorAll('*').length") < 200
    port = "document.querySelector('.viewport')"
    assert browser.value(f"{port}.scrollHeight <= {port}.clientHeight")

    # A 32x64 tile of 256 threads, repeated 4 times across and then 8 times down.
    browser.click(*centre(browser, 201, 143))
    lane, warp = 201 % 4 * 8 + 143 // 8 % 8, 201 // 4 % 8
    slot = 143 % 8 + 8 * (143 // 64 + 4 * (201 // 32))
    holder = f"(201, 143) thread {lane + 32 * warp} (lane {lane}, warp {warp}), slot {slot}"
    assert browser.texts(".holders") == [holder]

    browser.value("document.querySelector('.read').click()")
    browser.point_at(*centre(browser, 202, 144))
    assert browser.texts(".holders b") == ["(202, 144) "]


def colour(browser, row, column):
    """Of the top left corner of a cell, where a mark would be."""
    return browser.value(f"""(view => [...view.paper.getContext("2d").getImageData(
        view.left + {column} * view.width + 1, LINE + {row} * view.height + 1, 1, 1).data]
    )(figures[0].panels[0].views[0])""")


def test_threads_colours_are_not_hidden_by_marks_unless_asked(show):
    browser = show(MMA_D, QUADS)
    first = colour(browser, 0, 0)
    assert first == colour(browser, 0, 1) == colour(browser, 8, 0) != colour(browser, 0, 2)
    browser.value("document.querySelector('.paint').click()")
    assert (colour(browser, 0, 0), colour(browser, 8, 0)) == (first, [192, 0, 26, 255])


def refuted_page(cli, page, folder, claim):
    (folder / "a.layout").write_text(claim, encoding="utf-8")
    assert cli("check", "a.layout", "--picture", "a.html", cwd=folder).returncode == 1
    return page((folder / "a.html").read_text(encoding="utf-8"))


def test_next_marked_visits_each_wrong_point(cli, page, tmp_path):
    claim = "assert equal(lambda i, j: i + j, lambda i, j: i + j + (i * j == 6), (4, 4))"
    browser = refuted_page(cli, page, tmp_path, claim)
    for expected in ("i = 2, j = 3", "i = 3, j = 2", "i = 2, j = 3"):
        browser.value("document.querySelector('.next').click()")
        assert browser.texts(".holders b") == [expected] * 2
        assert "has 6 here" in browser.texts(".wrong")[0]


def test_users_text_stays_text(cli, page, tmp_path):
    browser = refuted_page(cli, page, tmp_path, f"assert injective(lambda i: 0, (2,)), {HOSTILE!r}")
    assert browser.texts("h1") == [f"a.layout:1: refuted: {HOSTILE}"]
    assert browser.value("document.images.length") == 0
