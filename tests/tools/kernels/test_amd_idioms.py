"""What Triton emits for AMD in place of one operation, and its faulty neighbours."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest


@pytest.mark.parametrize(
    "name, element, formula, old, new",
    [
        ("bf16", "bf16", "2 * X + 1", ", 32767", ", 16777215"),
        ("library", "f32", "erf(X) + np.tanh(X)", "f0x3F228AFD", "f0x3F328AFD"),
    ],
)
def test_an_idiom_is_proved_and_its_mutant_is_not(
    check: Callable[..., Any],
    cases: Path,
    tmp_path: Path,
    name: str,
    element: str,
    formula: str,
    old: str,
    new: str,
) -> None:
    code = (cases / f"amd_idioms/{name}.llir").read_text()
    assert old in code
    for text, verdicts in (code, ["proved"]), (code.replace(old, new), ["refuted", "unknown"]):
        (tmp_path / "k.llir").write_text(text)
        (result,) = check(f"""
            import numpy as np
            X, Y = tensor("f32", 64), output("{element}", 64)
            run = launch("k.llir", (X, Y, None, None), grid=1, block=64, shared=0, arch="gfx942")
            assert computes(run, Y, {formula})
        """)
        assert result["verdict"] in verdicts, result["message"]
