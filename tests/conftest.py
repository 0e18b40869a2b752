"""Fixtures for the suites that drive the layout-check command."""

import gzip
import json
import os
import subprocess
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def binary():
    return Path(os.environ.get("LAYOUT_CHECK_BINARY", ROOT / "build/bin/layout-check")).resolve()


@pytest.fixture(scope="session")
def cli(binary):
    """cli("check", path) runs the command. With --format json, the result has `.json`."""

    def run(*arguments, stdin="", **options):
        words = [str(word) for word in (binary, *arguments)]
        done = subprocess.run(
            words, input=stdin, capture_output=True, encoding="utf-8", timeout=600, **options
        )
        assert done.returncode in (0, 1, 2, 3), done.stderr
        done.json = json.loads(done.stdout) if "json" in words and done.stdout else None
        return done

    return run


@pytest.fixture(scope="session")
def skip():
    """skip(what) skips a test for want of something, or fails it where skips are forbidden."""

    def skip_for(what):
        (pytest.fail if "LAYOUT_CHECK_NO_SKIPS" in os.environ else pytest.skip)(f"needs {what}")

    return skip_for


@pytest.fixture(scope="session")
def reference():
    """reference("triton/ops.jsonl") gives the lines of a table in tests/reference."""

    def read(name):
        path = ROOT / "tests/reference" / name
        with path.open("rb") if path.exists() else gzip.open(f"{path}.gz") as lines:
            return [json.loads(line) for line in lines]

    return read


@pytest.fixture(scope="session")
def upstream():
    """The folder of third-party source, which neither a clone nor its CI need have."""
    if "LAYOUT_CHECK_SHARED" not in os.environ:
        pytest.skip("needs third-party source (see tests/reference/README.md)")
    return Path(os.environ["LAYOUT_CHECK_SHARED"]).resolve() / "upstream"


@pytest.fixture
def check(cli, tmp_path):
    """check(text, *options, other="...") checks a.layout beside other.py, and gives the results."""

    def run(text, *options, **modules):
        for name, module in modules.items():
            (tmp_path / f"{name}.py").write_text(textwrap.dedent(module), encoding="utf-8")
        (tmp_path / "a.layout").write_text(textwrap.dedent(text), encoding="utf-8")
        return cli("check", "a.layout", "--format", "json", *options, cwd=tmp_path).json["results"]

    return run


def pytest_collection_modifyitems(items):
    items[:] = items[:: int(os.environ.get("LAYOUT_CHECK_EVERY", "1"))]
