"""The HIP back end without an AMD GPU: the disassembler, a stand-in runtime and the real one."""

import ctypes.util
import re
import subprocess

import pytest

# The order of the formats in CBSZ and BLGP, from AMD's CDNA4 guide.
FORMATS = ["e4m3", "e5m2", "e2m3", "e3m2", "e2m1"]
MATRIX_INSTRUCTION = re.compile(
    r"^\s*((?:v_(?:s?mfma|wmma|swmma|dot4)|(?:ds|global)_\w+_(?:tr|lds)).*?)\s*//", re.MULTILINE
)
SQUARE = ("--backend", "hip", "--filter", "v_mfma_f32_*_xf32", "--format", "json")


def matrix_instructions(objdump, code_object):
    """For each kernel, its matrix instructions as the disassembler prints them."""
    # The disassembler takes RDNA's code for wave32 unless it is told.
    wave64 = "(wave64)" in code_object.with_suffix(".hip").read_text()
    flags = ["--mattr=+wavefrontsize64"] if wave64 else []
    listing = subprocess.check_output([objdump, "-d", *flags, code_object], text=True)
    parts = re.split(r"^\w+ <(probe_\d+)>:$", listing, flags=re.MULTILINE)
    return {
        kernel: MATRIX_INSTRUCTION.findall(body)
        for kernel, body in zip(parts[1::2], parts[2::2], strict=True)
    }


def modifier(line, *names):
    found = re.search(rf"\b(?:{'|'.join(names)}):(\d+)", line)
    return int(found[1]) if found else 0


def format_code(line, of_mfma, operand):
    named = re.search(rf"matrix_{operand}_fmt:MATRIX_FMT_(\w+)", line)
    return ["FP8", "BF8", "FP6", "BF6", "FP4"].index(named[1]) if named else modifier(line, of_mfma)


def test_every_probe_compiles_to_its_instruction(cli, program, hip_environment, tmp_path):
    objdump = program("llvm-objdump-22")
    arguments = ("--backend", "hip", "--compile-only", tmp_path, "--format", "json")
    results = cli("conform", *arguments, env=hip_environment).json["results"]
    kernels = {}
    for code_object in tmp_path.glob("*.hsaco"):
        kernels |= matrix_instructions(objdump, code_object)
    for index, result in enumerate(results):
        assert result["message"].startswith(f"compiled as probe_{index} "), result
        name = result["name"]
        assert len(kernels[f"probe_{index}"]) == 1, name
        [line] = kernels[f"probe_{index}"]
        mnemonic = line.split()[0]
        if result["instruction"] == "sdot4":
            assert mnemonic.startswith("v_dot4"), name
        else:
            assert mnemonic == result["instruction"], name
        selector = re.search(r"selector (\d)", name)
        assert modifier(line, "abid", "index_key") == (int(selector[1]) if selector else 0), name
        formats = re.search(r"\((e\dm\d)\.(e\dm\d)", name)
        codes = [FORMATS.index(each) for each in formats.groups()] if formats else [0, 0]
        assert [format_code(line, "cbsz", "a"), format_code(line, "blgp", "b")] == codes, name
        assert line.count("scale_fmt:MATRIX_SCALE_FMT_E4M3") == 2 * ("ue4m3" in name), name

    entries = cli("catalog", "--format", "json").json["instructions"]
    assert {(result["arch"], result["instruction"]) for result in results} == {
        (entry["arch"], entry["name"]) for entry in entries if entry["arch"].startswith("gfx")
    }


def compiler_that_aborts(tmp_path, environment, trigger):
    script = tmp_path / "fragile clang"
    script.write_text(
        "#!/bin/sh\n"
        'for word; do case "$word" in *.cpp) source=$word;; esac; done\n'
        f'grep -q {trigger} "$source" && kill -ABRT $$\n'
        f'exec {environment["LAYOUT_CHECK_HIP_COMPILER"]} "$@"\n'
    )
    script.chmod(0o755)
    return {**environment, "LAYOUT_CHECK_HIP_COMPILER": str(script)}


def test_a_compilers_crash_fails_only_its_probe(cli, hip_environment, tmp_path):
    environment = compiler_that_aborts(tmp_path, hip_environment, "16x16x8_xf32")
    done = cli("conform", *SQUARE, "--compile-only", tmp_path, env=environment)
    crashed, compiled = sorted(done.json["results"], key=lambda result: result["name"])
    assert (done.returncode, crashed["verdict"]) == (1, "failed")
    assert "was killed by signal 6" in crashed["message"]
    assert compiled["message"].startswith("compiled as")


def test_a_compiler_that_compiles_nothing_fails_no_probe(cli, hip_environment, tmp_path):
    missing = {**hip_environment, "LAYOUT_CHECK_HIP_COMPILER": str(tmp_path / "none")}
    for environment in (missing, compiler_that_aborts(tmp_path, hip_environment, "u32")):
        done = cli("conform", *SQUARE, "--compile-only", tmp_path, env=environment)
        assert (done.returncode, done.json["summary"]["skipped"]) == (3, 2)
        assert "nothing compiles for gfx942" in done.json["results"][0]["message"]


def test_probes_run_through_the_module_api(cli, stand_in):
    done = cli("conform", *SQUARE, env=stand_in)
    assert (done.returncode, done.json["summary"]["passed"]) == (0, 2)
    described = [done.json[key] for key in ("backend", "device", "arch", "driver")]
    assert described == ["hip", "Stand-in gfx card", "gfx942", "HIP 6.2"]


def test_a_launch_is_skipped(cli, stand_in, tmp_path):
    (tmp_path / "k.ll").write_text("define amdgpu_kernel void @k() {\n  ret void\n}\n")
    (tmp_path / "a.layout").write_text('assert safe(launch("k.ll", (), 1, 64, arch="gfx942"))')
    done = cli("conform", tmp_path / "a.layout", "--backend", "hip", env=stand_in)
    assert "not run: only PTX is launched on a device" in done.stdout


def test_a_device_that_ignores_layouts_fails_the_controls(cli, stand_in):
    arguments = ("--backend", "hip", "--filter", "32x32x2_f32", "--format", "json")
    done = cli("conform", *arguments, env=stand_in)
    verdicts = {("control" in result, result["verdict"]) for result in done.json["results"]}
    assert (done.returncode, verdicts) == (1, {(False, "passed"), (True, "failed")})


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("refuse", "hipModuleLaunchKernel failed: hipErrorLaunchOutOfResources (701)"),
        ("poison", "hipDeviceSynchronize failed: hipErrorIllegalAddress (700)"),
        ("crash", "the driver's process was killed by signal 6"),
        ("hang", "the driver gave no answer in 2 s"),
    ],
)
def test_a_fault_is_named_and_hides_no_other_probe(cli, stand_in, fault, message):
    environment = {**stand_in, "STAND_IN_FAULT": f"{fault}:probe_0"}
    done = cli("conform", *SQUARE, "--timeout", 2 if fault == "hang" else 60, env=environment)
    first, second = done.json["results"]
    assert (first["verdict"], first["message"]) == ("failed", message)
    assert (done.returncode, second["verdict"]) == (1, "passed")


def test_arch_must_be_the_devices(cli, stand_in):
    done = cli("conform", "--backend", "hip", "--arch", "gfx950", env=stand_in)
    assert done.returncode == 2
    assert "--arch is gfx950, but the device is gfx942" in done.stderr


def test_the_real_runtime_without_a_device(cli, skip, hip_environment):
    if not ctypes.util.find_library("amdhip64"):
        skip("the HIP runtime")
    done = cli("conform", *SQUARE, env={**hip_environment, "HIP_VISIBLE_DEVICES": "-1"})
    assert (done.returncode, done.json["device"]) == (3, None)
    assert "hipGetDeviceCount failed: hipErrorNoDevice (100)" in done.stderr
