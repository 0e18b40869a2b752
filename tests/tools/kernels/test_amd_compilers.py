"""Kernels that TVM and Triton have built for AMD's GPUs, each with a faulty twin."""

import gzip
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

Json = dict[str, Any]
Prove = Callable[..., Json]

TVM = """
A, B, C = tensor("{0}", (64, 64)), tensor("{0}", (64, 96)), output("{1}", (64, 96))
assert computes(launch(FILE, (A, B, C), grid=(2, 3), block=(64, 2)), C, A @ B)
"""
PRODUCT = """
A, B, C = tensor("f16", (32, 160)), tensor("f16", (160, 32)), output("f32", (32, 32))
assert computes(launch(FILE, {0}, grid=1{1}), C, A @ B)
"""
IN_ORDER = "(A, B, C, 160, None, None)"
QUARTERS = """
import numpy as np
X, Y = tensor("f32", (32, 64)), output("f32", (32, 64))
top = np.concatenate([X[16:, :32], X[:16, :32]], axis=1)
bottom = np.concatenate([X[16:, 32:], X[:16, 32:]], axis=1)
assert computes(launch(FILE, (X, Y, None, None), 1, 64, 0), Y, np.concatenate([top, bottom]))
"""
MXFP4 = """
import numpy as np
A, C = tensor("{0}", (16, {1})), output("f32", (16, 16))
B, S = tensor("e2m1", (16, {1})), tensor("e8m0", (16, {1} // 32))
run = launch(FILE, (A, B, S, C, None, None), 1, {2}, 2048)
assert computes(run, C, A @ (B * S[:, np.arange({1}) // 32]).T)
"""
UNTRANSPOSED = (
    r"tail call (<\d x half>) @\S*tr16.*3\) (%\d+)\).*",
    r"load \1, ptr addrspace(3) \2",
)

SPECS = {
    "tvm_f16.ll": TVM.format("f16", "f32"),
    "tvm_f32.ll": TVM.format("f32", "f32"),
    "tvm_i8.ll": TVM.format("i8", "i32"),
    "triton_in_thread_transpose.llir": PRODUCT.format("dict(a=A, b=B, c=C, depth=160)", ""),
    "triton_ds_read_tr.llir": PRODUCT.format(IN_ORDER, ", block=64, shared=8384"),
    "triton_ds_load_tr.llir": PRODUCT.format(IN_ORDER, ", block=32, shared=8912"),
    "triton_quarters.llir": QUARTERS,
    "triton_upcast_gfx942.llir": MXFP4.format("bf16", 64, 64),
    "triton_upcast_gfx950.llir": MXFP4.format("bf16", 64, 64),
    "triton_scaled_wmma.llir": MXFP4.format("e4m3", 128, 32),
}
# A pattern, what replaces its first match, and the fault that this makes.
TWINS = {
    "tvm_f16.ll": (r"(store .*)\n  tail call void @llvm.amdgcn.s.barrier.*", r"\1", "race"),
    "tvm_f32.ll": (r"(and i32 %\w+), 15\n", r"\1, 7\n", "uninitialised"),
    # An older release of TVM did pass A twice.
    "tvm_i8.ll": (r"16i8\((i32 %\S+), i32 %\S+", r"16i8(\1, \1,", "wrong-value"),
    "triton_in_thread_transpose.llir": ("<i32 1, i32 9>", "<i32 9, i32 1>", "wrong-value"),
    "triton_ds_read_tr.llir": (*UNTRANSPOSED, "wrong-value"),
    "triton_ds_load_tr.llir": (*UNTRANSPOSED, "wrong-value"),
    "triton_quarters.llir": ("store <4 x float> %50,", "store <4 x float> %48,", "wrong-value"),
    "triton_upcast_gfx942.llir": (r"(lshr i32 %71), 4", r"\1, 0", "wrong-value"),
    "triton_upcast_gfx950.llir": (
        r"(fp4\(i32 %\d+, float %\d+), i32 1",
        r"\1, i32 0",
        "wrong-value",
    ),
    "triton_scaled_wmma.llir": (r"(i32 0, i32 0, i32) %\d+,", r"\1 2139062143,", "wrong-value"),
}


@pytest.fixture
def prove(check: Callable[..., Any], cases: Path, tmp_path: Path) -> Prove:
    """prove(name, spec, pattern, replacement) gives the verdict on the file, so changed."""

    def run(
        name: str, spec: str, pattern: str = "^", replacement: str = "", count: int = 1
    ) -> Json:
        shutil.copytree(cases / "amd", tmp_path, dirs_exist_ok=True)
        code = gzip.decompress((tmp_path / f"{name}.gz").read_bytes()).decode()
        code, changes = re.subn(pattern, replacement, code, count=count)
        assert changes
        (tmp_path / name).write_text(code)
        (result,) = check(spec.replace("FILE", repr(name)))
        return result

    return run


@pytest.mark.parametrize("name", SPECS)
def test_the_kernel_is_proved(prove: Prove, name: str) -> None:
    result = prove(name, SPECS[name])
    assert result["verdict"] == "proved", result["message"]


@pytest.mark.parametrize("name", SPECS)
def test_its_twin_is_refuted(prove: Prove, name: str) -> None:
    *change, fault = TWINS[name]
    result = prove(name, SPECS[name], *change)
    assert (result["verdict"], result.get("fault")) == ("refuted", fault), result.get("message")


def test_tritons_files_give_the_block_and_the_assumptions(prove: Prove) -> None:
    name = "triton_in_thread_transpose.llir"
    spec = SPECS[name]
    assert prove(name, spec)["launch"] == "product, grid 1, block 64, shared 4096"
    result = prove(name, spec.replace("depth=160", "depth=150"))
    assert result["verdict"] == "error" and "depth" in result["message"]


def test_tritons_json_names_the_gpu_if_the_code_does_not(prove: Prove) -> None:
    nameless = r"amdgpu9\.\d+-amd", "amdgcn-amd"
    named, alone = "triton_in_thread_transpose.llir", "triton_quarters.llir"
    assert prove(named, SPECS[named], *nameless)["verdict"] == "proved"
    assert "Give an `arch`" in prove(alone, SPECS[alone], *nameless)["message"]


def test_tvms_barrier_needs_fences_after_gfx908(prove: Prove) -> None:
    name, spec = "tvm_f16_gfx942.ll", SPECS["tvm_f16.ll"]
    assert prove(name, spec)["fault"] == "race"
    fence = '\n  fence syncscope("workgroup") '
    fenced = r"\n  tail call void @llvm.amdgcn.s.barrier.*", rf"{fence}release\g<0>{fence}acquire"
    assert prove(name, spec, *fenced, count=0)["verdict"] == "proved"
