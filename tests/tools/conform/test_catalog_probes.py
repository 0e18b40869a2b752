"""`conform` on the catalog: the emulator, NVRTC, and the report of the H100."""

import json
import os
import re

import pytest

EMULATOR = ("conform", "--backend", "emulator")


@pytest.fixture(scope="module")
def whole_run(cli):
    return cli(*EMULATOR, "--seed", 1, "--format", "json")


def test_every_probe_passes_on_the_emulator(whole_run):
    assert [result for result in whole_run.json["results"] if result["verdict"] != "passed"] == []
    assert whole_run.returncode == 0
    assert "prove" not in whole_run.stdout


def test_every_entry_that_an_instruction_reads_has_a_probe(cli, whole_run):
    probed = {(result["arch"], result["instruction"]) for result in whole_run.json["results"]}
    entries = cli("catalog", "--format", "json").json["instructions"]
    unprobed = {entry["name"] for entry in entries if (entry["arch"], entry["name"]) not in probed}
    assert unprobed == {
        f"wgmma.smem.mn_major.{swizzle}.b{bits}"
        for swizzle in ("inter", "sw32", "sw64", "sw128")
        for bits in (8, 32)
    }


def test_every_family_has_a_control(whole_run):
    def families(results):
        return {
            "_".join(result["instruction"].split("_")[:2])
            if result["instruction"].startswith(("v_", "ds_", "global_"))
            else result["instruction"].split(".m")[0].split(".")[:2][-1]
            for result in results
            if not result["instruction"].startswith("dp4a.")
        }

    controls = [result for result in whole_run.json["results"] if "control" in result]
    assert families(controls) == families(whole_run.json["results"])
    assert all(result["message"].startswith("wrong, as it must be") for result in controls)


def test_a_seed_repeats_a_runs_data(cli):
    def messages(*more):
        done = cli(*EMULATOR, "--filter", "gfx942*control", "--format", "json", *more)
        return [result["message"] for result in done.json["results"]]

    assert messages("--seed", 5) == messages("--seed", 5, "--jobs", 1)
    assert messages() != messages()


def test_text_folds_the_probes_of_one_instruction(cli):
    arguments = (*EMULATOR, "--filter", "wgmma.m64n*k16.f32.bf16")
    folded, summary = cli(*arguments).stdout.splitlines()
    assert folded == "sm_90: passed: wgmma.m64nNk16.f32.bf16.bf16 (33 probes)"
    assert summary.startswith("33 passed on the emulator")
    assert len(cli(*arguments, "--verbose").stdout.splitlines()) == 34


def test_random_conversions_run(cli):
    done = cli(*EMULATOR, "--conversions", 5, "--arch", "gfx942", "--seed", 1, "--format", "json")
    assert (done.returncode, done.json["summary"]["passed"]) == (0, 5)
    assert {result["arch"] for result in done.json["results"]} == {"gfx942"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--backend", "emulator", "--filter", "no such"), "no probe matches 'no such'"),
        (("--backend", "emulator", "--arch", "gfx9"), "unknown architecture 'gfx9'"),
        (("--backend", "cuda", "--arch", "gfx942"), "the cuda back end does not take gfx942"),
        (("--backend", "emulator", "--compile-only", "x"), "needs the cuda or the hip back end"),
    ],
)
def test_bad_usage(cli, arguments, message):
    done = cli("conform", *arguments)
    assert done.returncode == 2
    assert message in done.stderr


def test_without_a_device_nothing_passes(cli):
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": "-1", "HIP_VISIBLE_DEVICES": "-1"}
    for backend in (("--backend", "cuda"), ()):
        done = cli("conform", *backend, "--format", "json", env=hidden)
        assert (done.returncode, done.json["device"], done.json["results"]) == (3, None, [])
        assert "no device" in done.stderr


@pytest.mark.parametrize(
    ("arch", "pattern"),
    [
        ("sm_90", "m64n8k32.f32.f16.f16"),
        ("sm_90", "m16n8k8.f32.tf32"),
        ("sm_90", "matrix*x4.trans"),
        ("sm_100", "ws.sp*i8.m32*s32.u8.s8"),
        ("sm_100", "sp.cta_group::2*block16*ue4m3"),
        ("sm_100", "cp.cta_group::2.64x128b.warpx2::01_23"),
        ("sm_103", "cta_group::2*k96*ue4m3"),
        ("sm_100", "16x32bx2.x2."),
        ("sm_120", "mma.sp*mxf8f6f4*e2m1.e3m2"),
        ("sm_120", "matrix.m16*x2"),
    ],
)
def test_nvrtc_compiles_probes(cli, skip, tmp_path, arch, pattern):
    arguments = ("--arch", arch, "--filter", pattern, "--compile-only", tmp_path)
    results = cli("conform", *arguments, "--format", "json").json["results"]
    if "is not installed" in results[0]["message"]:
        skip("NVRTC")
    assert all(result["message"].startswith("compiled as") for result in results), results
    assert next(tmp_path.glob("*.cubin")).read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize(
    ("ctas", "pattern"), [(2, "2.kind::tf32.m256n16k8"), (1, "st.16x64b.x2.b")]
)
def test_a_probe_of_tensor_memory_is_proved_safe(cli, skip, tmp_path, ctas, pattern):
    done = cli("conform", "--arch", "sm_100", "--filter", pattern, "--compile-only", tmp_path)
    if "is not installed" in done.stdout:
        skip("NVRTC")
    (tmp_path / "probe.layout").write_text(
        "images = [tensor('u32', (1 << 17,), writable=True) for _ in range(3)]\n"
        f"run = launch('sm_100_0.cu', images, {ctas}, 128, shared=100000, arch='sm_100')\n"
        "assert safe(run)\n"
    )
    done = cli("check", tmp_path / "probe.layout")
    assert done.returncode == 0, done.stdout


def test_the_kept_report_has_every_probe_of_an_h100(whole_run, root):
    kept = json.loads((root / "docs/reports/h100-conformance.json").read_text())
    passed = {result["name"] for result in kept["results"] if result["verdict"] == "passed"}
    results = whole_run.json["results"]
    on_h100 = [each for each in results if re.fullmatch(r"sm_\d\d", each["arch"])]
    wanted = {each["name"] for each in on_h100 if "control" not in each}
    assert wanted - passed == set()
    assert len(passed) == len(kept["results"]) == kept["summary"]["passed"]
