"""What Triton emits for AMD in place of one operation, and its faulty neighbours."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

ELEMENTWISE = """
    X, Y = tensor("f32", 64), output("{}", 64)
    run = launch("k.llir", (X, Y, None, None), grid=1, block=64, shared=0, arch="gfx942")
    assert computes(run, Y, {})
"""
SPECS = {
    "bf16": ELEMENTWISE.format("bf16", "2 * X + 1"),
    "library": "\n    import numpy as np" + ELEMENTWISE.format("f32", "erf(X) + np.tanh(X)"),
    "one_scale": """
    A, B, C = tensor("e4m3", (16, 128)), tensor("e4m3", (16, 128)), output("f32", (16, 16))
    S = tensor("u8", (16, 4), values=[126 + i % 3 for i in range(64)])
    run = launch("k.llir", (A, B, S, C, None), grid=1, block=64, shared=4096, arch="gfx950")
    scales = tabulate((16, 128), lambda n, k: 2.0 ** ((4 * n + k // 32) % 3 - 1))
    assert computes(run, C, A @ (B * scales).T)
    """,
}


@pytest.mark.parametrize(
    "name, old, new",
    [
        ("bf16", ", 32767", ", 16777215"),
        ("library", "f0x3F228AFD", "f0x3F328AFD"),
        ("one_scale", "i32 1065353216", "i32 1073741824"),
    ],
)
def test_an_idiom_is_proved_and_its_mutant_is_not(
    check: Callable[..., Any], cases: Path, tmp_path: Path, name: str, old: str, new: str
) -> None:
    code = (cases / f"amd_idioms/{name}.llir").read_text()
    assert old in code
    for text, verdicts in (code, ["proved"]), (code.replace(old, new), ["refuted", "unknown"]):
        (tmp_path / "k.llir").write_text(text)
        (result,) = check(SPECS[name])
        assert result["verdict"] in verdicts, result["message"]
