"""`preserves`: a compiled Triton kernel against its own IR."""

import json
import re
import shutil

import pytest

# The source of copy.ptx.
SOURCE = """\
module {
  tt.func public @copy(%x: !tt.ptr<f32>, %y: !tt.ptr<f32>, %n: i32) {
    %size = arith.constant 32 : i32
    %me = tt.get_program_id x : i32
    %first = arith.muli %me, %size : i32
    %lanes = tt.make_range {end = 32 : i32, start = 0 : i32} : tensor<32xi32>
    %firsts = tt.splat %first : i32 -> tensor<32xi32>
    %i = arith.addi %firsts, %lanes : tensor<32xi32>
    %ns = tt.splat %n : i32 -> tensor<32xi32>
    %inside = arith.cmpi slt, %i, %ns : tensor<32xi32>
    %xs = tt.splat %x : !tt.ptr<f32> -> tensor<32x!tt.ptr<f32>>
    %from = tt.addptr %xs, %i : tensor<32x!tt.ptr<f32>>, tensor<32xi32>
    %v = tt.load %from, %inside : tensor<32x!tt.ptr<f32>>
    %ys = tt.splat %y : !tt.ptr<f32> -> tensor<32x!tt.ptr<f32>>
    %to = tt.addptr %ys, %i : tensor<32x!tt.ptr<f32>>, tensor<32xi32>
    tt.store %to, %v, %inside : tensor<32x!tt.ptr<f32>>
    tt.return
  }
}
"""
STORE = "tt.store %to, %v,"
DOUBLED = SOURCE.replace(STORE, "%w = arith.addf %v, %v : tensor<32xf32>\ntt.store %to, %w,")
ODD = SOURCE.replace(STORE, "%w = tt.mystery %v : tensor<32xf32>\ntt.store %to, %w,")


@pytest.fixture
def held(claims, folder):
    """held(source, claim) gives the claim's result, with that source beside copy.ptx."""

    def run(source, claim="preserves(copy())", *options):
        (folder / "copy.ttir").write_text(source)
        (result,) = claims(f"assert {claim}", *options)
        return result

    return run


def outcome(result):
    return result["verdict"], result.get("fault"), result.get("blame")


def test_code_that_does_what_its_source_does(held):
    assert held(SOURCE)["verdict"] == "proved"
    assert held(SOURCE, "preserves(copy(n=33))")["verdict"] == "proved"


@pytest.mark.parametrize(
    "source, fault, words",
    [
        (DOUBLED, "wrong-value", "Y[0] is X[0], where the source has 2 * X[0]"),
        (SOURCE.replace("slt, %i, %ns", "slt, %i, %firsts"), "wrong-value", "never writes"),
        (SOURCE.replace("slt, %i", "sle, %i"), "uninitialised", "Y[33] is never written"),
    ],
)
def test_code_that_does_something_else_is_the_compilers_fault(held, source, fault, words):
    result = held(source, "preserves(copy(n=33))")
    assert outcome(result) == ("refuted", fault, "compiler")
    assert words in result["message"]


def test_code_may_not_write_what_its_source_leaves_alone(held):
    reads_only = re.sub(r" *tt.store.*\n", "", SOURCE)
    result = held(reads_only, 'preserves(copy(y=tensor("f32", 40, writable=True)))')
    assert outcome(result) == ("refuted", "out-of-bounds", "compiler")


@pytest.mark.parametrize(
    "old, new, fault, line",
    [
        ("%from, %inside", "%from", "out-of-bounds", 13),
        ("addptr %ys, %i", "addptr %ys, %lanes", "race", 16),
        ("%v, %inside", "%v", "uninitialised", 16),
    ],
)
def test_a_fault_of_the_source_is_the_kernels(held, old, new, fault, line):
    result = held(SOURCE.replace(old, new), 'preserves(copy(y=output("f32", 64)))')
    assert outcome(result) == ("refuted", fault, "kernel")
    assert result["message"].startswith("The kernel is at fault, and not the compiler")
    assert result["sites"][0]["line"] == line


def test_a_false_hint_makes_a_difference_the_kernels_fault(held):
    hinted = DOUBLED.replace(
        "%me, %size", "%me, %size {tt.divisibility = dense<64> : tensor<1xi32>}"
    )
    result = held(hinted)
    assert outcome(result) == ("refuted", "wrong-value", "kernel")
    assert "tl.multiple_of" in result["message"]


def test_an_op_that_is_not_modelled_is_unknown_by_name(held):
    result = held(ODD)
    assert result["verdict"] == "unknown" and "'tt.mystery'" in result["message"]


def test_an_order_that_the_source_leaves_open_refutes_nothing(held):
    free = "%w = tt.reshape %i allow_reorder : tensor<32xi32> -> tensor<32xi32>\n%from ="
    shuffled = SOURCE.replace("%from =", free).replace("%xs, %i", "%xs, %w")
    whole = 'preserves(copy(64, tensor("f32", 64), output("f32", 64)))'
    assert held(shuffled, whole)["verdict"] == "proved"
    # The code may have taken an order that puts these right.
    turn = "%five = arith.constant dense<5> : tensor<32xi32>\n"
    turn += "%j = arith.xori %i, %five : tensor<32xi32>\n%w = tt.reshape %j"
    result = held(shuffled.replace("%w = tt.reshape %i", turn), whole)
    assert result["verdict"] == "unknown" and "in any order" in result["message"]


@pytest.mark.parametrize(
    "old, new, words",
    [
        ("@copy", "@other", "no function 'copy'"),
        ("%n: i32", "%n: i32, %m: i32", "fewer parameters"),
        ("%n: i32", "%n: i64", "parameter 3 of the code is no i64"),
        ("%me, %size", "%me", "lacks an operand"),
        ("tt.return\n  }\n}", "", "cut off"),
    ],
)
def test_a_source_that_does_not_belong_is_an_error(claims, folder, old, new, words):
    (folder / "other.ttir").write_text(SOURCE.replace(old, new))
    (result,) = claims('assert preserves(copy(), "other.ttir")')
    assert result["verdict"] == "error" and words in result["message"]
    assert result["file"].endswith("other.ttir")


def test_a_source_must_be_the_one_that_triton_saved(held, claims, folder):
    assert "no .ttir" in claims("assert preserves(copy())")[0]["message"]
    (folder / "other.ttir").write_text(DOUBLED)
    result = held(SOURCE, 'preserves(copy(), source="other.ttir")')
    assert result["verdict"] == "error" and "beside the code" in result["message"]


def test_a_source_may_be_saved_on_windows(claims, folder):
    (folder / "saved.ttir").write_bytes(SOURCE.replace("\n", "\r\n").encode("utf-16"))
    assert claims('assert preserves(copy(), "saved.ttir")')[0]["verdict"] == "proved"


@pytest.mark.parametrize(
    "stages, blamed, words",
    [
        ([DOUBLED, DOUBLED, SOURCE, SOURCE], "Pass1", "first differs after Pass1"),
        ([DOUBLED, SOURCE, DOUBLED, SOURCE], "Pass2", "first differs after Pass2"),
        ([DOUBLED, SOURCE, ODD, DOUBLED], "lowering", "lowering to LLVM"),
        ([DOUBLED, DOUBLED, ODD, SOURCE], None, "passes from Pass1 to Pass2"),
    ],
)
def test_a_log_names_the_pass(claims, folder, stages, blamed, words):
    header = "// -----// IR Dump Before Pass{} ('builtin.module' operation) //----- //\n"
    log = "".join(header.format(i) + stage + "\n" for i, stage in enumerate(stages))
    (folder / "passes.log").write_text(log)
    (result,) = claims('assert preserves(copy(), "passes.log")')
    assert outcome(result) == ("refuted", "wrong-value", "compiler")
    assert result.get("pass", {}).get("to_blame") == blamed
    assert words in result["message"]


def test_a_launch_that_is_too_large_tells_what_was_proved(held):
    huge = 'preserves(launch("copy.ptx", (X, Y, 40), grid=2**26, block=32))'
    result = held(SOURCE, huge, "--timeout", "1")
    assert result["verdict"] == "unknown"
    assert 0 < result["smaller_grid"][0] <= result["blocks_proved"] < 2**26
    assert f"Try a grid of {result['smaller_grid'][0]}" in result["message"]


def test_the_command(cli, folder):
    (folder / "wrong.ttir").write_text(DOUBLED)
    launch = "kernel copy.ptx --grid 2 --block 32 --arg f32[40] --arg f32[40] --arg 40".split()
    assert cli(*launch, "--source", "wrong.ttir", cwd=folder).returncode == 1
    (folder / "copy.ttir").write_text(SOURCE)
    assert cli(*launch, "--preserves", cwd=folder).returncode == 0


@pytest.mark.parametrize(
    "name, changes",
    [
        (
            "softplus_and_elu",
            [
                ("0f3EAAAAE6", "0f3EAAEAE6"),  # in log1p's polynomial
                ("0fC1C80000", "0fC0C80000"),  # where expm1 is taken for -1
                ("0f41A00000", "0f41A80000"),  # the kernel's own threshold
            ],
        ),
        ("sort", [("setp.gt.f32 %p29", "setp.lt.f32 %p29"), (", 2, 31", ", 3, 31")]),
        ("masked_softmax", [("setp.eq.b16", "setp.ne.b16"), ("%r33, 8,", "%r33, 4,")]),
        ("inline_assembly", [("0x0f0f0f0f", "0x0f070f0f"), ("tanh.approx", "sin.approx")]),
        ("branch_on_data", [("setp.gt.f32", "setp.ge.f32"), ("min.f32", "max.f32")]),
    ],
)
def test_compiled_kernels_are_proved_and_their_mutants_are_not(cli, cases, tmp_path, name, changes):
    for file in cases.glob(f"sources/{name}.*"):
        shutil.copy(file, tmp_path)
    code = (tmp_path / f"{name}.ptx").read_text()

    def verdict(text):
        (tmp_path / f"{name}.ptx").write_text(text)
        done = cli("check", f"{name}.layout", "--format", "json", "--timeout", "2", cwd=tmp_path)
        return done.json["results"][0]["verdict"]

    assert cli("check", f"{name}.layout", cwd=tmp_path).returncode == 0
    for old, new in changes:
        assert old in code
        assert verdict(code.replace(old, new, 1)) in ("refuted", "unknown"), new


def test_the_known_answers_need_no_formula(cli, all_cases, tmp_path):
    wanted = {}
    for group in ("real", "nvidia"):
        for line in (all_cases / group / "cases.jsonl").read_text().splitlines():
            case = json.loads(line)
            # A grid that leaves some of C unwritten is as the source has it.
            is_kept = case["spec"].startswith("triton") and "matmul80_d" not in case["spec"]
            if group == "real" or is_kept:
                spec = (all_cases / group / case["spec"]).read_text()
                spec = re.sub(r"(?m)^assert .*", "assert preserves(run)", spec)
                (tmp_path / case["spec"]).write_text(
                    spec.replace('"code/', f'"{all_cases / group}/code/')
                )
                wanted[case["spec"]] = group, case
    results = cli("check", *wanted, "--format", "json", cwd=tmp_path).json["results"]
    for (group, case), result in zip(wanted.values(), results, strict=True):
        assert result["verdict"] == case["expect"], (case["spec"], result.get("message"))
        assert result.get("fault") in case.get("faults", [None]), case["spec"]
        if group == "real" and case["expect"] == "refuted":
            assert result["blame"] == "compiler", case["spec"]
