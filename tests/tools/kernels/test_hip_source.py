"""A .hip file is compiled first, against ROCm's headers or our own."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

Json = dict[str, Any]
Kernel = Callable[..., Json]

ROWS = Path(__file__).parent / "hip/rows.hip"
SPEC = """
import numpy as np
def run(kernel, args, grid, block, *flags):
    flags = ("-DSHUFFLE={shuffle}", *flags)
    return launch("rows.hip", args, grid, block, kernel=kernel, arch="{arch}", flags=flags)

X, Y = tensor("f16", (3, 200)), output("f32", 3)
sums = run("rowSums", dict(x=X, y=Y, factor=2.0, columns=200), 3, 128)
assert computes(sums, Y, 2 * X.sum(axis=1))
F, G = tensor("f32", (150, 4)), output("f32", (150, 2))
gated = np.stack([np.tanh(F[:, 0]) * F[:, 1], np.maximum(F[:, 2], 0) + np.exp(F[:, 3])], axis=1)
assert computes(run("gates", (F, G, 150), 2, 64), G, gated)
I, J = tensor("i32", (4, 16)), output("i32", (4, 16))
assert computes(run("scans", (I, J), 1, 64), J, I.cumsum(axis=1) - I[:, :1])
assert safe(run("rowSums", (X, Y, 200, 2.0), 3, 128, "-DNO_BARRIER"))
"""
BARE = """\
__attribute__((global)) void copy(const float* x, float* y) {
  const unsigned i = __builtin_amdgcn_workitem_id_x();
  y[i] = x[NEXT];
}
"""
LAUNCH = ["--grid", 1, "--block", 40, "--arg", "X=f32[40]", "--arg", "Y=f32[40]"]


@pytest.fixture(autouse=True)
def clang(skip: Callable[[str], None], monkeypatch: pytest.MonkeyPatch) -> None:
    if not shutil.which("clang-22"):
        skip("clang-22")
    monkeypatch.setenv("LAYOUT_CHECK_HIP_COMPILER", "clang-22")


@pytest.fixture
def compiler(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Callable[[str], None]:
    """compiler(command) puts a script in Clang's place."""

    def replace(command: str) -> None:
        (tmp_path / "script").write_text(f"#!/bin/sh\nexec {command}\n")
        (tmp_path / "script").chmod(0o755)
        monkeypatch.setenv("LAYOUT_CHECK_HIP_COMPILER", str(tmp_path / "script"))

    return replace


@pytest.fixture
def kernel(cli: Callable[..., Any], tmp_path: Path) -> Kernel:
    def run(text: str, *options: object, **saving: str) -> Json:
        (tmp_path / "sub").mkdir(exist_ok=True)
        (tmp_path / "sub/k.hip").write_text(text, **saving)
        words = ["kernel", "sub/k.hip", *LAUNCH, *options, "--format", "json"]
        (result,) = cli(*words, cwd=tmp_path, env=os.environ).json["results"]
        return result

    return run


@pytest.mark.parametrize(
    ("rocm", "arch", "shuffle"),
    [
        (True, "gfx942", "__shfl_down"),
        (False, "gfx1201", "__shfl_down"),
        (False, "mi300x", "__shfl_xor"),
    ],
)
def test_ordinary_source_is_proved_with_or_without_rocm(
    check: Callable[..., Any],
    compiler: Callable[[str], None],
    skip: Callable[[str], None],
    tmp_path: Path,
    rocm: bool,
    arch: str,
    shuffle: str,
) -> None:
    if not rocm:
        compiler(f'clang-22 --rocm-path={tmp_path}/none "$@"')
    elif not Path("/usr/include/hip/hip_runtime.h").exists():
        skip("HIP's headers")
    shutil.copy(ROWS, tmp_path)
    *right, wrong = check(SPEC.format(arch=arch, shuffle=shuffle))
    assert [result["verdict"] for result in right] == ["proved"] * 3, right
    assert ("own subset of HIP's headers" in str(right[0].get("remarks"))) != rocm
    assert wrong["fault"] == "race"
    lines = ROWS.read_text().splitlines()
    assert [site["file"] for site in wrong["sites"]] == ["rows.hip"] * 2
    assert all("ofWave[" in lines[site["line"] - 1] for site in wrong["sites"])


def test_a_fault_is_placed_in_the_source_however_it_was_saved(
    kernel: Kernel, tmp_path: Path
) -> None:
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/step.h").write_text("#define NEXT (i + STEP)\n")
    text = '#include "step.h"\n' + BARE
    result = kernel(text, "-DSTEP=1", "--flag=-nogpuinc", encoding="utf-16", newline="\r\n")
    assert result["fault"] == "out-of-bounds"
    assert (result["sites"][0]["file"], result["sites"][0]["line"]) == ("sub/k.hip", 4)


def test_an_error_is_placed_in_the_source(kernel: Kernel) -> None:
    result = kernel(BARE, "-DNEXT=lane", "--flag=-nogpuinc")
    assert (result["verdict"], result["file"], result["line"]) == ("error", "sub/k.hip", 3)
    assert "undeclared identifier 'lane'" in result["message"]


def test_what_only_rocm_has_is_unknown_without_it(
    kernel: Kernel, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("LAYOUT_CHECK_HIP_HEADERS", "builtin")
    result = kernel("#include <hip/hip_runtime.h>\n" + BARE, "-DNEXT=__brev(i)")
    assert result["verdict"] == "unknown"
    assert "Install ROCm" in result["message"] and "sub/k.hip:4" in result["message"]
    assert kernel(BARE, "-DNEXT=i +")["verdict"] == "error"


@pytest.mark.parametrize(
    ("option", "said"),
    [
        ("--arch=sm_90", "sm_90 is NVIDIA's"),
        ("--arch=gfx9", "unknown architecture"),
        ("--flag=-fplugin=x.so", "is not passed on"),
        ("--flag=--offload-arch=gfx950", "Give the launch an `arch`"),
    ],
)
def test_bad_options(kernel: Kernel, option: str, said: str) -> None:
    result = kernel(BARE, option)
    assert result["verdict"] == "error" and said in result["message"]


def test_a_compiler_that_is_missing_old_or_slow_decides_nothing(
    kernel: Kernel, compiler: Callable[[str], None], monkeypatch: pytest.MonkeyPatch
) -> None:
    compiler('clang-22 --offload-arch=gfx9999 "$@"')
    assert "needs a Clang that knows gfx942" in kernel(BARE)["message"]
    compiler("sleep 100")
    assert "the time ran out" in kernel(BARE, "--timeout", 0.2)["message"]
    monkeypatch.setenv("LAYOUT_CHECK_HIP_COMPILER", "no-such-clang")
    assert kernel(BARE)["verdict"] == "unknown"
