"""What the command prints as CUDA or HIP is compiled, and proved from its PTX or LLVM IR."""

import shutil
from collections.abc import Callable
from typing import Any

import pytest


@pytest.fixture(scope="session")
def nvcc(skip: Callable[[str], None]) -> None:
    if not shutil.which("nvcc"):
        skip("nvcc")


@pytest.fixture
def clang(skip: Callable[[str], None], monkeypatch: pytest.MonkeyPatch) -> None:
    if not shutil.which("clang-22"):
        skip("clang-22")
    monkeypatch.setenv("LAYOUT_CHECK_HIP_COMPILER", "clang-22")


@pytest.fixture(scope="session")
def output_of(cli: Callable[..., Any]) -> Callable[..., Any]:
    """Runs the command, which must succeed. Gives its JSON, or else its text."""

    def run(*words: object) -> Any:
        done = cli(*words)
        assert done.returncode == 0, done.stderr
        return done.json or done.stdout

    return run
