"""layout-check gemm, without a device."""

import itertools
import os

import pytest


def derive(cli, words):
    done = cli("gemm", *words.split(), "--backend", "none", "--format", "json")
    assert done.returncode == 0, done.stderr
    return done.json


def evaluate(expression, **values):
    return eval(expression.replace("/", "//"), {}, values)


@pytest.mark.parametrize(
    ("words", "instruction"),
    [
        ("--sparse --tile 128x192", "wgmma.sp.m64n192k32.f32.f16.f16"),
        ("--types e4m3,e5m2 --tile 64x40", "wgmma.m64n40k32.f32.e4m3.e5m2"),
        ("--arch sm_80 --types f16,f16,f16 --trans TN", "mma.m16n8k16.f16.f16.f16.f16"),
        ("--arch gfx942 --types i8 --k-pack 2 --tile 64x64", "v_mfma_i32_32x32x16_i8"),
    ],
)
def test_the_instruction_follows_the_target_and_types(cli, words, instruction):
    plan = derive(cli, "--mnk 500x300x200 " + words)
    assert plan["instruction"] == instruction
    assert {result["verdict"] for result in plan["results"]} == {"proved"}
    assert plan["run"] is None


def test_the_printed_maps_mean_what_was_proved(cli):
    plan = derive(cli, "--mnk 99x99x96 --arch sm_80 --tile 96x48x32 --warps 6 --policy full-row")
    assert plan["warps"] == [6, 1]
    sums = plan["accumulator"]
    points = itertools.product(range(6 * 32), range(sums["slots"]), *map(range, sums["repeats"]))
    held = [
        tuple(evaluate(axis, thread=thread, slot=slot, i=i, j=j) for axis in sums["element"])
        for thread, slot, i, j in points
    ]
    assert sorted(held) == list(itertools.product(range(96), range(48)))

    tile, swizzle = plan["b"], plan["b"]["swizzle"]
    cells = itertools.product(*map(range, tile["shape"]))
    plain = [evaluate(tile["byte"], row=row, column=column) for row, column in cells]
    offsets = [byte ^ (byte >> swizzle["shift"] & swizzle["mask"]) for byte in plain]
    assert offsets != plain
    assert sorted(offsets) == list(range(0, 48 * 32 * 2, 2))


def test_the_accumulator_is_tritons_where_both_can_say_it(cli):
    ours = derive(cli, "--mnk 128x64x64 --tile 128x64 --warps 8")["accumulator"]["bases"]
    attribute = (
        "#ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [8, 1], "
        "instrShape = [16, 64, 16]}>"
    )
    assert ours == cli("show", attribute, "--shape", "128x64", "--format", "json").json["bases"]


@pytest.mark.parametrize(
    "words", ["--sparse --trans TN", "--arch gfx90a --types bf16 --keep-accumulator"]
)
def test_the_emulator_runs_a_ragged_problem(cli, words):
    done = cli("gemm", *f"--mnk 70x33x52 --backend emulator --format json {words}".split())
    assert done.returncode == 0
    assert done.json["run"]["verdict"] == "passed"
    assert 0 < done.json["run"]["relative_error"] < 0.01


def test_a_missing_device_is_undecided_and_never_a_pass(cli):
    done = cli("gemm", "--mnk", "64x64x64", env={**os.environ, "CUDA_VISIBLE_DEVICES": ""})
    assert done.returncode == 3
    assert "proved   the block order visits each tile once" in done.stdout
    assert "skipped" in done.stdout
    assert "passed" not in done.stdout


@pytest.mark.parametrize(
    ("language", "instruction"), [("cuda", "wgmma.mma_async.sp"), ("hip", "amdgcn_smfmac")]
)
def test_emit_prints_only_source(cli, language, instruction):
    done = cli("gemm", "--mnk", "256x256x256", "--sparse", "--emit", language)
    assert done.returncode == 0
    assert done.stdout.startswith("// C (f16) = A (f16, 2:4 sparse)")
    assert instruction in done.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--mnk 64x64", "MxNxK"),
        ("--mnk 0x64x64", "from 1"),
        ("--mnk 64x64x99999999999999999999", "--mnk"),
        ("--mnk 64x64x30 --sparse", "multiple of 4"),
        ("--mnk 64x64x64 --types f17", "f17"),
        ("--mnk 64x64x64 --types f16,i8", "both"),
        ("--mnk 64x64x64 --policy round", "FullRow"),
        ("--mnk 64x64x64 --arch sm_80 --tile 40x64 --warps 4", "tile would work"),
        ("--mnk 64x64x64 --arch sm_80 --emit hip", "printed as CUDA"),
        ("--mnk 64x64x64 --arch gfx942 --backend cuda", "hip or emulator"),
        ("--mnk 8192x8192x8192 --backend emulator", "smaller --mnk"),
    ],
)
def test_bad_requests_are_errors(cli, words, message):
    done = cli("gemm", *words.split())
    assert done.returncode == 2
    assert message in done.stderr
