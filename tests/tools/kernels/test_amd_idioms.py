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


ROUNDING = """define amdgpu_kernel void @k(ptr %X, ptr %Y) {
  %loaded = load float, ptr %X
  %f = fmul float %loaded, 3.0
  %x = bitcast float %f to i32
  %high = lshr i32 %x, 16
  %odd = and i32 %high, 1
  %half = add i32 %x, 32767
  %sum = add i32 %half, %odd
"""
BY_MASK = "%y = and i32 %sum, -65536\n store i32 %y, ptr %Y"
# As in hip_bfloat16.
BY_BRANCH = """%exponent = and i32 %x, 2139095040
  %special = icmp eq i32 %exponent, 2139095040
  br i1 %special, label %kept, label %finite
finite: br label %end
kept: br label %end
end:
  %either = phi i32 [%sum, %finite], [%x, %kept]
  %r = lshr i32 %either, 16
  %y = trunc i32 %r to i16
  store i16 %y, ptr %Y"""


@pytest.mark.parametrize(
    "element, code, old, new",
    [("f32", BY_MASK, "-65536", "-16777216"), ("bf16", BY_BRANCH, "[%sum,", "[%odd,")],
    ids=["mask", "branch"],
)
def test_other_ways_to_round_to_bfloat16(
    check: Callable[..., Any], tmp_path: Path, element: str, code: str, old: str, new: str
) -> None:
    for text, proved in (code, True), (code.replace(old, new), False):
        (tmp_path / "k.ll").write_text(ROUNDING + text + "\nret void\n}")
        (result,) = check(f"""
            X, Y = tensor("f32", 1), output("{element}", 1)
            assert computes(launch("k.ll", (X, Y), grid=1, block=1, arch="gfx942"), Y, 3 * X)
        """)
        assert (result["verdict"] == "proved") == proved, result["message"]


@pytest.mark.parametrize("factor, proved", [("4096.0", True), ("2048.0", False)])
def test_rsqrt_scales_subnormal_numbers(
    check: Callable[..., Any], tmp_path: Path, factor: str, proved: bool
) -> None:
    (tmp_path / "k.ll").write_text(f"""define amdgpu_kernel void @k(ptr %X, ptr %Y) {{
        %loaded = load float, ptr %X
        %x = fadd float %loaded, 3.0
        %tiny = fcmp olt float %x, 0x3810000000000000
        %large = fmul float %x, 16777216.0
        %either = select i1 %tiny, float %large, float %x
        %root = call float @llvm.amdgcn.rsq.f32(float %either)
        %back = fmul float %root, {factor}
        %y = select i1 %tiny, float %back, float %root
        store float %y, ptr %Y
        ret void
    }}""")
    (result,) = check("""
        X, Y = tensor("f32", 1), output("f32", 1)
        assert computes(launch("k.ll", (X, Y), grid=1, block=1, arch="gfx942"), Y, rsqrt(X + 3))
    """)
    assert (result["verdict"] == "proved") == proved, result["message"]


def test_a_byte_is_tested_as_its_source_says(check: Callable[..., Any], tmp_path: Path) -> None:
    (tmp_path / "k.llir").write_text("""define amdgpu_kernel void @k(ptr %x, ptr %y) {
        %byte = load i8, ptr %x
        %set = icmp ne i8 %byte, 0
        %number = uitofp i1 %set to float
        store float %number, ptr %y
        ret void
    }""")
    (tmp_path / "k.ttir").write_text("""module {
      tt.func public @k(%x: !tt.ptr<i8>, %y: !tt.ptr<f32>) {
        %zero = arith.constant 0 : i8
        %byte = tt.load %x : !tt.ptr<i8>
        %set = arith.cmpi ne, %byte, %zero : i8
        %number = arith.uitofp %set : i1 to f32
        tt.store %y, %number : !tt.ptr<f32>
        tt.return
      }
    }""")
    (result,) = check("""
        X, Y = tensor("u8", 1), output("f32", 1)
        assert preserves(launch("k.llir", (X, Y), grid=1, block=1, arch="gfx942"))
    """)
    assert result["verdict"] == "proved", result["message"]
