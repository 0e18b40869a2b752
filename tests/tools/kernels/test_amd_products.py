"""Single instructions of AMD's, against the layouts of its guides as spelled here by hand.

Lane `l` passes the rows `A[l]` and `B[l]`, and stores its result as `D[l]`.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pytest

IN_LLVM = {"f16": "half", "f32": "float", "e4m3": "i8", "i8": "i8", "i32": "i32"}


class Case(NamedTuple):
    arch: str
    shapes: str  # of %a, %b and %d, each as COUNTxTYPE
    code: str  # `#a` and `#b` are the operands with their types, and `#d` is the result's type
    element: str  # D[l, r]
    rows: int = 64  # lanes with the same remainder pass the same rows


def mfma(modifiers: str, element: str) -> Case:
    code = f"""%x = bitcast #a to float
        %y = bitcast #b to float
        %d = call #d @.mfma.f32.4x4x1f32(float %x, float %y, #d zeroinitializer, {modifiers})"""
    return Case("gfx90a", "1xf32 1xf32 4xf32", code, element)


def halves(rows: int) -> Case:
    code = """%w = call <16 x half> @.wmma.f16.16x16x16.f16(#a, #b,
            <16 x half> zeroinitializer, i1 true)
        %d = shufflevector <16 x half> %w, <16 x half> poison,
            <8 x i32> <i32 1, i32 3, i32 5, i32 7, i32 9, i32 11, i32 13, i32 15>"""
    element = "(A[2 * r + l // 16] * B[l % 16]).sum()"
    return Case("gfx1100", "16xf16 16xf16 8xf16", code, element, rows)


CASES = {
    "blocks": mfma("i32 0, i32 0, i32 0", "A[l // 4 * 4 + r, 0] * B[l, 0]"),
    "cbsz": mfma("i32 4, i32 3, i32 0", "A[12 + r, 0] * B[l, 0]"),
    "blgp": mfma("i32 0, i32 0, i32 6", "A[l // 4 * 4 + r, 0] * B[32 + l % 16, 0]"),
    "smfmac": Case(
        "gfx942",
        "4xf16 8xf16 4xf32",
        "%d = call #d @.smfmac.f32.16x16x32.f16(#a, #b, #d zeroinitializer,"
        " i32 55300, i32 0, i32 1)",
        "sum(A[g + l // 16 * 4 + r, s] * B[g + l % 16, (0, 2, 5, 7)[s]]"
        " for g in (0, 16, 32, 48) for s in range(4))",
    ),
    "swmmac": Case(
        "gfx1201",
        "8xf16 16xf16 8xf32",
        "%d = call #d @.swmmac.f32.16x16x32.f16(#a, #b, #d zeroinitializer, i32 58584)",
        "sum(A[g + l // 16 * 8 + r, s] * B[g + l % 16, (0, 2, 5, 7, 8, 9, 14, 15)[s]]"
        " for g in (0, 16) for s in range(8))",
    ),
    "the inline scale 1.0": Case(
        "gfx950",
        "32xe4m3 32xe4m3 4xf32",
        """%x = bitcast #a to <8 x i32>
        %y = bitcast #b to <8 x i32>
        %d = call #d @.mfma.scale.f32.16x16x128.f8f6f4(<8 x i32> %x, <8 x i32> %y,
            #d zeroinitializer, i32 0, i32 0, i32 1, i32 32768, i32 0, i32 1065353216)""",
        "2 * sum((A[g + l // 16 * 4 + r] * B[g + l % 16]).sum() for g in (0, 16, 32, 48))",
    ),
    "upper halves": halves(16),
    "fdot2": Case(
        "gfx942",
        "2xf16 2xf16 1xf32",
        "%s = call float @.fdot2(#a, #b, float 1.0, i1 false)\n%d = bitcast float %s to #d",
        "(A[l] * B[l]).sum() + 1",
    ),
    "sdot4": Case(
        "gfx942",
        "4xi8 4xi8 1xi32",
        """%x = bitcast #a to i32
        %y = bitcast #b to i32
        %s = call i32 @.sdot4(i32 %x, i32 %y, i32 5, i1 false)
        %d = bitcast i32 %s to #d""",
        "(A[l] * B[l]).sum() + 5",
    ),
    "assembly": Case(
        "gfx942",
        "2xf32 2xf32 2xf32",
        '%d = call #d asm "v_pk_fma_f32 $0, $1, $2, $1", "=v,v,v"(#a, #b)',
        "A[l, r] * B[l, r] + A[l, r]",
    ),
}


@pytest.fixture
def verdict(check: Callable[..., Any], tmp_path: Path) -> Callable[[Case], Any]:
    def run(case: Case) -> Any:
        lanes = 64 if case.arch.startswith("gfx9") else 32
        shapes = [shape.split("x") for shape in case.shapes.split()]
        a, b, d = (f"<{count} x {IN_LLVM[element]}>" for count, element in shapes)
        code = case.code.replace("#a", f"{a} %a").replace("#b", f"{b} %b").replace("#d", d)
        text = f"""define amdgpu_kernel void @k(ptr %A, ptr %B, ptr %D) {{
            %l = call i32 @.workitem.id.x()
            %row = urem i32 %l, {case.rows}
            %pa = getelementptr {a}, ptr %A, i32 %row
            %pb = getelementptr {b}, ptr %B, i32 %row
            %pd = getelementptr {d}, ptr %D, i32 %l
            %a = load {a}, ptr %pa
            %b = load {b}, ptr %pb
            {code}
            store {d} %d, ptr %pd
            ret void
        }}"""
        (tmp_path / "k.ll").write_text(text.replace("@.", "@llvm.amdgcn."))
        a, b, d = (f'"{element}", ({lanes}, {count})' for count, element in shapes)
        (result,) = check(f"""
            A, B, D = tensor({a}), tensor({b}), output({d})
            run = launch("k.ll", (A, B, D), grid=1, block={lanes}, arch="{case.arch}")
            assert computes(run, D, tabulate(D.shape, lambda l, r: {case.element}))
        """)
        return result

    return run


@pytest.mark.parametrize("name", CASES)
def test_an_instruction_gives_what_the_guide_says(
    verdict: Callable[[Case], Any], name: str
) -> None:
    result = verdict(CASES[name])
    assert result["verdict"] == "proved", result["message"]


def test_other_indices_give_another_sparse_product(verdict: Callable[[Case], Any]) -> None:
    case = CASES["smfmac"]
    first = case.code.replace("i32 0, i32 1)", "i32 0, i32 0)").replace("55300", "55364")
    assert verdict(case._replace(code=first))["fault"] == "wrong-value"


def test_the_halves_of_a_wave_must_agree_on_rdna_3(verdict: Callable[[Case], Any]) -> None:
    assert verdict(halves(32))["fault"] == "uninitialised"
