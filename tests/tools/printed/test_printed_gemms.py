"""The kernels of `gemm --emit cuda` and `hip`, under the specs of `gemm --emit spec`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

Prove = Callable[..., dict[str, Any]]

# Unless a case says otherwise, each size is ragged and K goes twice round the stages.
WARP_KERNELS = {
    "one element": "--mnk 1x1x1",
    "the planner's choice": "--mnk 150x101x300",
    "bands of blocks": "--mnk 170x70x72 --tile 32x32x16 --warps 2 --stages 2 --band 4",
    "one stage, onto C": "--mnk 70x37x21 --out f32 --trans TN --keep-accumulator "
    "--tile 48x24x8 --warps 3 --stages 1",
    "f16 sums": "--mnk 50x35x100 --types f16,f16,f16 --trans NN --keep-accumulator "
    "--tile 32x32x16 --warps 2 --policy FullCol",
    "bf16": "--mnk 40x50x100 --types bf16 --trans TT --keep-accumulator --tile 32x32x16 --warps 4",
    "i8 by single bytes": "--mnk 50x30x200 --types i8 --trans TN --tile 48x16x48 --warps 1 "
    "--stages 2 --thread-offset 64",
    "u8 and i8": "--mnk 40x40x200 --types u8,i8 --keep-accumulator --tile 32x32x32 --warps 2",
    "fp8": "--mnk 40x40x200 --arch sm_89 --types e5m2,e4m3 --out bf16 --tile 32x32x32 --warps 2",
    "2:4": "--mnk 70x50x396 --sparse --tile 64x32x64 --warps 4",
    "2:4, f16 sums": "--mnk 50x40x100 --sparse --types f16,f16,f16 --trans NN --tile 32x32x16 "
    "--warps 2",
    "2:4, bf16 in five stages": "--mnk 40x30x500 --sparse --types bf16 --trans TT --tile 32x24x48 "
    "--warps 2 --stages 5",
    "2:4, i8": "--mnk 40x20x268 --sparse --types i8 --trans TN --tile 32x16x64 --warps 2 "
    "--stages 2",
    "2:4, fp8": "--mnk 40x20x268 --arch sm_89 --sparse --types e4m3,e5m2 --tile 32x16x64 "
    "--warps 2 --stages 2",
}
WARPGROUP_KERNELS = {
    "one element": "--mnk 1x1x1",
    "the planner's choice": "--mnk 150x104x300",
    "rows that end inside 16 bytes": "--mnk 70x43x70 --trans NN --tile 64x32x16 --stages 2",
    "panels of 16 bytes": "--mnk 70x43x70 --trans NN --tile 64x24x16 --stages 2",
    "results held back": "--mnk 130x500x100 --tile 128x256x32 --stages 2 --cluster 1x1",
    "two warpgroups along N": "--mnk 70x120x140 --types bf16 --trans TT --keep-accumulator "
    "--tile 64x64x32 --warps 8 --policy FullCol --stages 2",
    "f16 sums": "--mnk 70x72x300 --types f16,f16,f16 --trans TN --keep-accumulator --tile 64x64x64 "
    "--stages 2",
    "a cluster of 2x2": "--mnk 150x70x140 --out f32 --tile 64x32x32 --stages 2 --cluster 2x2",
    "blocks outside C": "--mnk 3x5x40 --out f32 --tile 64x32x16 --stages 2 --cluster 2x4",
    "bands of clusters": "--mnk 300x40x40 --tile 64x16x16 --stages 2 --cluster 1x1 --band 2",
    "K in three parts": "--mnk 70x43x200 --tile 64x32x32 --stages 2 --split-k 3",
    "K in parts, onto C": "--mnk 20x70x300 --types i8 --keep-accumulator --tile 64x32x64 "
    "--stages 2 --split-k 2 --cluster 1x2",
    "2:4, K in parts": "--mnk 130x5x300 --sparse --tile 128x8x64 --stages 2 --split-k 4",
    "any M": "--mnk 300x40x40 --tile 64x16x16 --stages 2 --cluster 1x1 --band 2 --any-m",
    "u8 and i8": "--mnk 70x30x300 --types u8,i8 --keep-accumulator --tile 64x24x64 --stages 2",
    "fp8, with the producer first": "--mnk 70x60x400 --types e4m3 --out bf16 --tile 64x56x96 "
    "--stages 2 --thread-offset 256",
    "2:4, the planner's choice": "--mnk 150x104x300 --sparse",
    "2:4, in a cluster": "--mnk 260x72x460 --sparse --tile 128x32x64 --warps 4 --stages 3 "
    "--cluster 2x1",
    "2:4, bf16": "--mnk 70x48x140 --sparse --types bf16 --trans TN --out f32 --keep-accumulator "
    "--tile 64x16x32 --stages 2 --cluster 1x2",
    "2:4, i8": "--mnk 70x20x524 --sparse --types i8 --tile 64x16x128 --stages 2",
    "2:4, fp8 with f16 sums": "--mnk 70x24x268 --sparse --types e4m3,e5m2,f16 --tile 64x16x64 "
    "--stages 2",
}
AMD_KERNELS = {
    "CDNA 1": "--arch gfx908 --mnk 40x37x70 --tile 32x32x16 --warps 1 --stages 2",
    "CDNA 2, bf16 onto C": "--arch gfx90a --mnk 40x21x70 --types bf16 --trans TT --out f32 "
    "--keep-accumulator --tile 32x16x16 --warps 2 --stages 2",
    "CDNA 3": "--arch gfx942 --mnk 70x40x140 --tile 64x32x32 --warps 2 --k-pack 2 --stages 2",
    "CDNA 3, to bf16": "--arch gfx942 --mnk 20x20x40 --types bf16 --tile 16x16x16 --warps 1",
    "CDNA 3, 2:4": "--arch gfx942 --mnk 40x20x268 --sparse --tile 32x16x64 --warps 2 --stages 2",
    "CDNA 3, 2:4 fp8": "--arch gfx942 --mnk 40x40x140 --sparse --types e4m3fnuz,e5m2fnuz "
    "--tile 32x32x64 --warps 1 --stages 1",
    "CDNA 4, i8": "--arch gfx950 --mnk 20x40x270 --types i8 --trans TN --tile 16x32x64 --warps 2 "
    "--stages 2",
    "CDNA 4, 2:4": "--arch gfx950 --mnk 40x20x268 --sparse --tile 32x16x64 --warps 2 --stages 2",
    "RDNA 3": "--arch gfx1100 --mnk 40x21x70 --trans NN --tile 32x16x16 --warps 2 --stages 2",
    "RDNA 4, f16 sums": "--arch gfx1201 --mnk 40x21x70 --types f16,f16,f16 --keep-accumulator "
    "--tile 32x16x16 --warps 2 --stages 2",
    "RDNA 4, 2:4": "--arch gfx1201 --mnk 40x20x268 --sparse --tile 32x16x64 --warps 2 --stages 2",
    "gfx1250, fp8": "--arch gfx1250 --mnk 40x20x270 --types e4m3,e5m2 --tile 32x16x64 --warps 2 "
    "--stages 2",
    "gfx1250, 2:4": "--arch gfx1250 --mnk 40x20x268 --sparse --tile 32x16x64 --warps 2 --stages 2",
}

WARP = "--arch sm_80 " + WARP_KERNELS["2:4"]
WARPGROUP = WARPGROUP_KERNELS["2:4, in a cluster"]
RAGGED_ROWS = WARPGROUP_KERNELS["rows that end inside 16 bytes"]
MUTANTS = [
    (WARP, "awaitCopies<kStages - 2>()", "awaitCopies<kStages - 1>()", "race"),
    (WARP, "    __syncthreads();\n    fetch(", "    fetch(", "race"),
    (WARP, "at.row < c.rows && at.column < kN", "at.column < kN", "out-of-bounds"),
    (WARP, "[step / kSelectors], step % kSelectors", "[step / kSelectors], 0", "wrong-value"),
    (WARPGROUP, "wgmmaWait<1>();", "wgmmaWait<2>();", "race"),
    (WARPGROUP, "    fenceAsyncProxy();\n    __syncwarp();", "    __syncwarp();", "race"),
    (WARPGROUP, "Bytes + kMetadataBytes);", "Bytes + kMetadataBytes + 16);", "deadlock"),
    (WARPGROUP, "if constexpr (kClusterBlocks > 1) {", "if constexpr (false) {", "race"),
    ("--mnk 8x8x32 --tile 64x8x32", "accumulate || step > 0", "accumulate", "wrong-value"),
    (WARPGROUP_KERNELS["a cluster of 2x2"], "other.row == me.row ||", "", "deadlock"),
    (WARPGROUP_KERNELS["K in three parts"], "    publishInCluster();\n", "", "race"),
    (WARPGROUP_KERNELS["K in parts, onto C"], " && partOfK() == 0", "", "wrong-value"),
    (RAGGED_ROWS, "kN % 8 == 0 || tile.column + kTileN <= kN", "true", "out-of-bounds"),
    (AMD_KERNELS["CDNA 3, 2:4"], "], step % kSelectors", "], 0", "wrong-value"),
    (AMD_KERNELS["RDNA 4, 2:4"], "    __syncthreads();\n    fetch(", "    fetch(", "race"),
    (AMD_KERNELS["CDNA 1"], "i < valid ? from[i] : 0", "from[i]", "uninitialised"),
]


@pytest.fixture
def prove(
    output_of: Callable[..., Any],
    check: Callable[..., Any],
    tmp_path: Path,
    request: pytest.FixtureRequest,
) -> Prove:
    """prove(options, old, new) gives the verdict on the kernel, with `old` replaced."""

    def run(options: str, old: str = "", new: str = "") -> dict[str, Any]:
        language, file, compiler = (
            ("hip", "gemm.hip", "clang") if "gfx" in options else ("cuda", "gemm.cu", "nvcc")
        )
        request.getfixturevalue(compiler)
        source, spec = (
            output_of("gemm", *options.split(), "--emit", e) for e in (language, "spec")
        )
        assert not old or source.count(old) == 1
        (tmp_path / file).write_text(source.replace(old, new))
        [result] = check(spec)
        return result | {"source": source}

    return run


def assert_proved(result: dict[str, Any], instruction: str) -> None:
    assert result["verdict"] == "proved", result["message"]
    assert not result.get("remarks")
    assert re.search(rf"^// {instruction}\.", result["source"], re.MULTILINE)


@pytest.mark.parametrize("case", WARP_KERNELS)
def test_the_mma_kernel_is_proved(prove: Prove, case: str) -> None:
    options = WARP_KERNELS[case]
    assert_proved(prove(options if "--arch" in options else f"{options} --arch sm_80"), "mma")


@pytest.mark.parametrize("case", WARPGROUP_KERNELS)
def test_the_wgmma_kernel_is_proved(prove: Prove, case: str) -> None:
    assert_proved(prove(WARPGROUP_KERNELS[case]), "wgmma")


@pytest.mark.parametrize("case", AMD_KERNELS)
def test_the_hip_kernel_is_proved(prove: Prove, case: str) -> None:
    result = prove(AMD_KERNELS[case])
    assert result["verdict"] == "proved", result["message"]
    assert ("mac_" in result["source"]) == ("2:4" in case)


@pytest.mark.parametrize(("options", "old", "new", "fault"), MUTANTS, ids=range(len(MUTANTS)))
def test_a_mutant_is_refuted(prove: Prove, options: str, old: str, new: str, fault: str) -> None:
    result = prove(options, old, new)
    assert (result["verdict"], result.get("fault")) == ("refuted", fault), result.get("message")


def test_metadata_that_is_read_without_a_fence_gets_a_remark(prove: Prove) -> None:
    result = prove(WARPGROUP, "if constexpr (kSparse) fenceAsyncProxy();", "")
    assert result["verdict"] == "proved", result["message"]
    assert "fence.proxy.async" in str(result["remarks"])


def test_a_kernel_for_any_m_is_the_same_code_at_each(prove):
    options = "--tile 64x16x32 --stages 2 --cluster 2x1 --band 2 --any-m"
    results = [prove(f"--mnk {m}x40x40 --sparse {options}") for m in (1, 129, 600)]
    assert [result["verdict"] for result in results] == ["proved"] * 3
    assert len({result["source"].partition("\n\n")[2] for result in results}) == 1
