"""Holds the rules of docs/architecture.md on who may include whom."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
LIBRARIES = ["core", "verifier", "kernels"]
TOOLS = ["report", "pictures", "cli", "python", "bench"]


def rooms_of(library):
    """In the order in which the library's CMake file lists them, lowest first."""
    text = (ROOT / library / "CMakeLists.txt").read_text()
    return re.search(rf"layoutcheck_add_library\({library}\s([^)]*)\)", text)[1].split()


FOLDERS = {room: f"{lib}/layoutcheck/{room}" for lib in LIBRARIES for room in rooms_of(lib)}
FOLDERS |= {room: f"tools/{room}" for room in TOOLS}
ORDER = list(FOLDERS)


def sources(folder):
    return sorted(path for path in (ROOT / folder).rglob("*") if path.suffix in (".h", ".cpp"))


def includes(path):
    return re.findall(r'^\s*#\s*include\s*[<"](.*?)[>"]', path.read_text(), re.M)


def parts_of(header):
    """["spec", "eval", "value.h"] for one of our headers, else None."""
    parts = header.removeprefix("layoutcheck/").split("/")
    return parts if header.startswith("layoutcheck/") or parts[0] in TOOLS else None


def fault_of(room, header):
    if header.startswith("z3") and room != "engines":
        return "only engines talks to Z3"
    if ".." in header.split("/"):
        return "a header is named from its library's root"
    parts = parts_of(header)
    if not parts or parts[0] == room:
        return None
    if ORDER.index(parts[0]) > ORDER.index(room):
        return f"{parts[0]} lies above {room}"
    return f"the subfolders of {parts[0]} are private to it" if len(parts) > 2 else None


@pytest.mark.parametrize(
    "room, header, fault",
    [
        ("spec", "layoutcheck/algebra/layout.h", None),
        ("spec", "layoutcheck/spec/eval/value.h", None),
        ("algebra", "layoutcheck/hardware/target.h", "hardware lies above algebra"),
        ("gemm", "report/results.h", "report lies above gemm"),
        ("cli", "layoutcheck/gemm/detail/any.h", "the subfolders of gemm are private to it"),
        ("rules", "layoutcheck/spec/eval/value.h", "the subfolders of spec are private to it"),
        ("rules", "../spec/eval/value.h", "a header is named from its library's root"),
        ("claims", "z3++.h", "only engines talks to Z3"),
    ],
)
def test_the_rules_know_a_fault(room, header, fault):
    assert fault_of(room, header) == fault


@pytest.mark.parametrize("room", ORDER)
def test_a_room_includes_only_the_interfaces_of_rooms_below_it(room):
    files = sources(FOLDERS[room])
    assert files
    found = [(path, name, fault_of(room, name)) for path in files for name in includes(path)]
    assert [f"{path} includes {name}: {fault}" for path, name, fault in found if fault] == []


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_folder_is_a_listed_room(library):
    base = ROOT / library / "layoutcheck"
    assert {path.relative_to(base).parts[0] for path in sources(base)} == set(rooms_of(library))


@pytest.mark.parametrize("library", LIBRARIES)
def test_tests_mirror_the_rooms_and_see_only_their_own_from_inside(library):
    base = ROOT / "tests" / library
    for path in sources(base):
        room = path.relative_to(base).parts[0]
        assert room in rooms_of(library), path
        for parts in filter(None, map(parts_of, includes(path))):
            assert parts[0] == room or len(parts) == 2, f"{path} includes {'/'.join(parts)}"


def test_the_picture_has_the_rooms_in_their_order():
    picture = (ROOT / "docs/architecture.md").read_text().split("```")[1]
    *rooms, tools = re.findall(r"^[a-z ]{9} (\w+(?:, \w+)*)", picture, re.M)
    assert rooms + tools.split(", ") == ORDER


def installed():
    lines = (ROOT / "tools/cmake/installed-headers.txt").read_text().splitlines()
    return {line for line in lines if line and not line.startswith("#")}


def path_of(header):
    room, _, rest = header.partition("/")
    return ROOT / FOLDERS[room] / rest


def documented():
    """The headers that the users' pages name, as "room/name.h"."""
    pages = {*ROOT.glob("docs/**/*.md"), *ROOT.glob("docs/examples/**/*.cpp")}
    pages -= {ROOT / "docs/architecture.md", ROOT / "docs/guide/development.md"}
    text = "".join(page.read_text() for page in pages)
    return re.findall(rf"\b(?:{'|'.join(ORDER[: -len(TOOLS)])})/\w+\.h\b", text)


def test_what_is_installed_is_what_the_docs_name_and_what_that_includes():
    needed, waiting = set(), documented()
    while waiting:
        if (header := waiting.pop()) not in needed:
            needed.add(header)
            waiting += map("/".join, filter(None, map(parts_of, includes(path_of(header)))))
    assert sorted(needed - installed()) == [], "add these to installed-headers.txt"
    assert sorted(installed() - needed) == [], "no page names these"
    assert [header for header in needed if header.count("/") > 1] == [], "these are private"
