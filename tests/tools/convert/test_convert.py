"""layout-check convert"""

import subprocess

import pytest

TF32 = "mma.m16n8k8.f32.tf32.tf32.f32"


def linear(registers, lanes, warps=()):
    """A vector's layout, from the bit of the index that each input bit selects."""
    register, lane, warp = ([[1 << bit] for bit in bits] for bits in (registers, lanes, warps))
    return f"#ttg.linear<{{register = {register}, lane = {lane}, warp = {warp}, block = []}}>"


def pairs(lanes):
    """Conversions that between them need every kind of step, as (source, destination, options)."""
    rest = list(range(10, lanes.bit_length() + 4))
    source = linear([0, 1, 2, 3], [4, 5, 6, 7, 8, *rest], [9])
    return [
        (source, linear([4, 1, 2, 3], [0, 5, 6, 7, 8, *rest], [9]), ("--bits", 32)),
        (source, linear([4, 5, 2, 3], [0, 1, 6, 7, 8, *rest], [9]), ("--bits", 64)),
        (source, linear([6, 1, 2, 3], [7, 8, 0, 4, 5, *rest], [9]), ("--bits", 16)),
        (source, linear([6, 7, 8, 9], [0, 1, 2, 4, 5, *rest], [3]), ("--bits", 8)),
        (
            source,
            linear([0, 1, 2, 3], [9, 5, 6, 7, 8, *rest], [4]),
            ("--bits", 32, "--max-shared", 1024),
        ),
    ]


def pasted_functions(cli, lanes, *options):
    """All of the pairs' functions in one file, and a statement that calls each."""
    functions, calls = "", ""
    for number, (source, destination, own) in enumerate(pairs(lanes)):
        name = f"convert_{number}"
        plan = cli(
            "convert", source, destination, *own, *options, "--name", name, "--format", "json"
        )
        functions += plan.json["code"]
        words = f"unsigned (&)[{plan.json['source_words']}]"
        calls += f"{name}(({words})words, ({words})words, scratch); BARRIER;\n"
    body = f"""(unsigned* data) {{
      __attribute__((shared, aligned(16))) char scratch[32768];
      unsigned words[32];
      for (int i = 0; i < 32; ++i) words[i] = data[32 * THREAD + i];
      {calls}
      for (int i = 0; i < 32; ++i) data[32 * THREAD + i] = words[i];
    }}"""
    return f'{functions}extern "C" __attribute__((global)) void kernel{body}'


@pytest.mark.parametrize(
    ("destination", "expected"),
    [
        (([0, 1], [2, 3, 4, 5, 6], [7]), {"kind": "none"}),
        (([1, 0], [2, 3, 4, 5, 6], [7]), {"kind": "registers"}),
        (([0, 1], [3, 2, 4, 5, 6], [7]), {"kind": "shuffle", "shuffles": 4}),
        (
            ([0, 1], [7, 3, 4, 5, 6], [2]),
            {
                "kind": "shared",
                "shared_bytes": 1024,
                "shared_stores": 1,
                "shared_loads": 1,
                "barriers": 2,
            },
        ),
    ],
)
def test_json_has_the_kind_and_a_threads_counts(cli, destination, expected):
    source = linear([0, 1], [2, 3, 4, 5, 6], [7])
    done = cli("convert", source, linear(*destination), "--bits", 32, "--format", "json")
    counts = ("shared_bytes", "shuffles", "shared_stores", "shared_loads", "barriers")
    wanted = dict.fromkeys(counts, 0) | {"verdict": "proved", "bank_conflicts": 1} | expected
    assert done.returncode == 0
    assert {key: done.json[key] for key in wanted} == wanted
    assert len(done.json["steps"]) == sum(wanted[key] for key in counts[1:])


def test_each_listed_method_can_be_taken(cli):
    command = ("convert", f"{TF32}:D", f"{TF32}:A", "--bits", 32, "--format", "json")
    methods = cli(*command, "--methods").json["methods"]
    assert {method["kind"] for method in methods} == {"shuffle", "shared"}
    for number, method in enumerate(methods, 1):
        assert method.items() <= cli(*command, "--method", number).json.items()


def test_tensors_of_two_shapes_are_an_error(cli):
    done = cli("convert", f"{TF32}:A", f"{TF32}:B", "--bits", 32)
    assert done.returncode == 2
    assert "the source has shape (16, 8), but the destination has shape (8, 8)" in done.stderr


def test_printed_cuda_needs_nothing_else(cli, compiler, tmp_path):
    (tmp_path / "pasted.cu").write_text(pasted_functions(cli, 32, "--emit", "cuda"))
    command = [compiler("nvcc"), "-arch=sm_90", "-cubin", "-Werror=all-warnings", "--keep"]
    command += ["-DTHREAD=threadIdx.x", "-DBARRIER=__syncthreads()", "pasted.cu"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assembly = (tmp_path / "pasted.ptx").read_text()
    for instruction in "shfl.sync", "movmatrix", "stmatrix", "prmt", "ld.shared.v4", "@p mul":
        assert instruction in assembly
    assert ".local" not in assembly


@pytest.mark.parametrize(("arch", "lanes"), [("gfx942", 64), ("gfx1100", 32)])
def test_printed_hip_needs_nothing_else(cli, compiler, arch, lanes):
    command = [compiler("clang-22"), "-x", "hip", f"--offload-arch={arch}", "--cuda-device-only"]
    command += ["-nogpuinc", "-nogpulib", "-O2", "-Wall", "-Wextra", "-Werror", "-S", "-o-", "-"]
    command += [
        "-DTHREAD=__builtin_amdgcn_workitem_id_x()",
        "-DBARRIER=__builtin_amdgcn_s_barrier()",
    ]
    source = pasted_functions(cli, lanes, "--emit", "hip", "--arch", arch)
    assembly = subprocess.check_output(command, input=source, text=True)
    for instruction in "ds_bpermute_b32", "v_perm_b32", "_b128", "ScratchSize: 0":
        assert instruction in assembly


@pytest.mark.parametrize(
    ("destination", "options", "message"),
    [
        (linear([0, 6], [1, 2, 3, 4, 5]), (), "the source has 2 warps, but the destination has 1"),
        (linear([0], [6, 2, 3, 4, 5], [1]), ("--max-shared", 0), "element (64,) crosses warps"),
        (linear([0], [1, 2, 3, 4, 5], [6]), ("--emit", "hip", "--arch", "sm_90"), "as HIP"),
        (linear([0], [1, 2, 3, 4, 5], [6]), ("--emit", "cuda", "--name", "a b"), "no name"),
        (linear([0], [1, 2, 3, 4, 5], [6]), ("--method", 2), "methods 1 to 1"),
        (
            "#ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>",
            (),
            "registers",
        ),
    ],
)
def test_bad_input_is_an_error(cli, destination, options, message):
    source = linear([0], [1, 2, 3, 4, 5], [6])
    done = cli("convert", source, destination, "--bits", 32, *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
