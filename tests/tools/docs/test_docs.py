"""Runs the commands in the docs' console blocks, and follows their links."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def examples():
    for page in PAGES:
        for block in re.findall(r"^```console\n(.*?)^```", page.read_text(), re.M | re.S):
            for command, shown in re.findall(
                r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.M
            ):
                yield pytest.param(command, shown, id=f"{page.name}: {command[:60]}")


@pytest.mark.parametrize("command, shown", examples())
def test_a_command_prints_what_the_docs_show(binary, tmp_path, skip, command, shown):
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    done = subprocess.run(
        ["bash", "-c", command.replace("tools/run", "layout-check")],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{binary.resolve().parent}:{os.environ['PATH']}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if "needs nvcc or NVRTC" in done.stdout:
        skip("nvcc or NVRTC")
    # "..." stands for any text.
    pattern = ".*?".join(re.escape(part.strip()) for part in shown.split("..."))
    assert re.fullmatch(pattern, done.stdout.strip(), re.S), done.stdout
    assert done.returncode in (0, 1, 2, 3)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_page_is_linked_from_another():
    linked = {
        (page.parent / path).resolve()
        for page in PAGES
        for path in re.findall(r"\]\(([^)#]+\.md)", page.read_text())
    }
    assert [page.name for page in PAGES[1:] if page not in linked] == []
