"""The functions of `convert --emit cuda` and `hip`, each called twice in a row on one scratch."""

import math
import re
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pytest

Json = dict[str, Any]

KERNEL = """
extern "C" __global__ void {name}_twice(const {type}* x, {type}* y) {{
  extern __shared__ __align__(16) char scratch[];
  const unsigned thread = threadIdx.x + blockDim.x * blockIdx.x;
  const unsigned first = {first};
#pragma unroll 1
  for (unsigned call = 0; call < 2; ++call, x += {elements}, y += {threads} * {results}) {{
    union {{ unsigned words[{source_words}]; {type} slots[{slots}]; }} from = {{}};
    union {{ unsigned words[{destination_words}]; {type} slots[{results}]; }} to;
#pragma unroll
    for (unsigned slot = 0; slot < {slots}; ++slot) from.slots[slot] = x[first ^ {offset}];
    {name}(from.words, to.words, scratch, thread);
#pragma unroll
    for (unsigned slot = 0; slot < {results}; ++slot) y[thread * {results} + slot] = to.slots[slot];
  }}
}}
"""
CLAIM = """
x, y = tensor("u{bits}", (2, {elements})), output("u{bits}", (2, {threads}, {results}))
thread, slot = np.arange({threads})[:, None], np.arange({results})
run = launch({file}, (x, y), {blocks}, {block}, {shared_bytes}, kernel="{name}_twice"{options})
assert computes(run, y, x[:, {wanted}])
"""
C_TYPES = {8: "unsigned char", 16: "unsigned short", 32: "unsigned", 64: "unsigned long long"}


def offsets(layout: Json, *inputs: str) -> list[int]:
    """The bases of those inputs, as row-major offsets."""
    strides = [math.prod(layout["shape"][axis + 1 :]) for axis in range(len(layout["shape"]))]
    bases = [basis for name in inputs for basis in layout["bases"][name]]
    return [sum(x * stride for x, stride in zip(basis, strides, strict=True)) for basis in bases]


def combination(index: str, bases: Sequence[int]) -> str:
    """What the bits of `index` select of `bases`, in C and in Python."""
    terms = [f"({index} >> {bit} & 1) * {basis}" for bit, basis in enumerate(bases)]
    return " ^ ".join(terms or [f"{index} * 0"])


def fields_of(plan: Json, name: str) -> Json:
    """The blanks of KERNEL and CLAIM. Only the two layouts say what goes where."""
    (slots, threads), (results, takers) = (
        (offsets(plan[side], "register"), offsets(plan[side], "lane", "warp", "block"))
        for side in ("source", "destination")
    )
    blocks = 1 << len(plan["source"]["bases"]["block"])
    return plan | {
        "name": name,
        "type": C_TYPES[plan["bits"]],
        "elements": math.prod(plan["source"]["shape"]),
        "threads": 1 << len(threads),
        "blocks": blocks,
        "block": (1 << len(threads)) // blocks,
        "slots": 1 << len(slots),
        "results": 1 << len(results),
        "first": combination("thread", threads),
        "offset": combination("slot", slots),
        "wanted": f"{combination('thread', takers)} ^ {combination('slot', results)}",
    }


def blocked(per_thread: str, lanes: str, warps: str, order: str, more: str = "") -> str:
    return (
        f"#ttg.blocked<{{sizePerThread = [{per_thread}], threadsPerWarp = [{lanes}], "
        f"warpsPerCTA = [{warps}], order = [{order}]{more}}}>"
    )


def pair(source: str, destination: str, shape: str, bits: int, *more: object) -> list[object]:
    return [source, destination, "--shape", shape, "--bits", bits, *more]


ROWS, COLUMNS = blocked("1, 8", "8, 4", "2, 1", "1, 0"), blocked("8, 1", "4, 8", "1, 2", "0, 1")
ONE_IN_A_ROW = blocked("1, 1", "4, 8", "2, 1", "1, 0")
ONE_IN_A_COLUMN = blocked("1, 1", "8, 4", "1, 2", "0, 1")
TWO_BLOCKS = ", CTAsPerCGA = [2, 1], CTASplitNum = [2, 1], CTAOrder = [1, 0]"


@pytest.fixture
def plan_of(output_of: Callable[..., Any]) -> Callable[..., Json]:
    return lambda *words: output_of("convert", *words, "--emit", "cuda", "--format", "json")


@pytest.fixture
def prove(
    check: Callable[..., Any], tmp_path: Path, request: pytest.FixtureRequest
) -> Callable[..., list[Json]]:
    """One file has all the kernels, since nvcc takes longer to start than to compile one."""

    def run(plans: list[Json], amd: str = "") -> list[Json]:
        request.getfixturevalue("clang" if amd else "nvcc")
        where = {"file": '"all.ptx"', "options": ""}
        if amd:
            where = {"file": '"all.hip"', "options": f', arch="{amd}"'}
        source, spec = "", "import numpy as np\n"
        for number, plan in enumerate(plans):
            fields = fields_of(plan, f"convert{number}")
            source += plan["code"].replace("convert_layout", fields["name"])
            source += KERNEL.format_map(fields)
            spec += CLAIM.format_map(fields | where)
        if amd:
            (tmp_path / "all.hip").write_text("#include <hip/hip_runtime.h>\n" + source)
        else:
            (tmp_path / "all.cu").write_text(source)
            subprocess.run(["nvcc", "-ptx", "-arch=compute_90", "all.cu"], cwd=tmp_path, check=True)
        results = check(spec)
        assert len(results) == len(plans)
        return results

    return run


def test_every_kind_of_step_is_proved(
    plan_of: Callable[..., Json], prove: Callable[..., Any], reference: Callable[..., Any]
) -> None:
    pairs = [
        pair(row["src"], row["dst"], "x".join(map(str, row["shape"])), row["bits"])
        for row in reference("gpu/conversion_pairs.jsonl") + reference("triton/conversions.jsonl")
        if row.get("target", "sm_90") == "sm_90"
        and math.prod(row["shape"]) <= (4096 if "name" in row else 256)
    ]
    pairs += [
        pair(ONE_IN_A_ROW, ONE_IN_A_COLUMN, "8x8", 8),
        pair(ONE_IN_A_ROW, ONE_IN_A_COLUMN, "8x8", 16),
        pair(ROWS, COLUMNS, "32x32", 64),
        pair(ROWS, COLUMNS, "32x32", 16, "--arch", "sm_80"),
        pair(ROWS, COLUMNS, "32x32", 32, "--max-shared", 512),
        pair(ROWS, COLUMNS, "32x32", 8, "--max-shared", 128),
        pair(
            blocked("1, 4", "4, 8", "2, 1", "1, 0", TWO_BLOCKS),
            blocked("4, 1", "2, 16", "1, 2", "0, 1", TWO_BLOCKS),
            "32x32",
            16,
        ),
    ]
    plans = [plan_of(*words) for words in pairs]
    for words, result in zip(pairs, prove(plans), strict=True):
        assert result["verdict"] == "proved", (words, result["message"])
        assert not result.get("remarks")

    methods = "\n".join(plan["method"] for plan in plans)
    code = "\n".join(plan["code"] for plan in plans)
    kinds = ["no instruction", "prmt", "^shuffle", "half shuffle", "movmatrix", "by lane pairs"]
    kinds += ["other warps", "rounds", "in place", "; ./. by", "ldmatrix.trans", "stmatrix.trans"]
    assert [kind for kind in kinds if not re.search(kind, methods, re.MULTILINE)] == []
    calls = ["replace_if(", "store8(", "store16(", "load8(", "load16(", "__syncwarp("]
    assert [call for call in calls if call not in code] == []


def test_mutants_are_refuted(plan_of: Callable[..., Json], prove: Callable[..., Any]) -> None:
    shared = plan_of(*pair(ROWS, COLUMNS, "32x32", 16))
    mma = "mma.m16n8k8.f32.tf32.tf32.f32"
    shuffles = plan_of(f"{mma}:D", f"{mma}:A", "--bits", 32)
    before, between, after = shared["code"].split("__syncthreads();")
    results = prove(
        [
            shared | {"code": f"{before}{between}__syncthreads();{after}"},
            shared | {"code": f"{before}__syncthreads();{between}{after}"},
            shared | {"shared_bytes": shared["shared_bytes"] - 16},
            shuffles
            | {"code": shuffles["code"].replace("(0xffffffff, word, from", "(~0, word, 0")},
        ]
    )
    faults = [result.get("fault") for result in results]
    assert faults == ["race", "race", "out-of-bounds", "wrong-value"]


def amd_pairs(arch: str) -> list[list[object]]:
    if arch == "gfx942":
        rows = blocked("1, 8", "16, 4", "2, 1", "1, 0")
        columns = blocked("8, 1", "4, 16", "1, 2", "0, 1")
        near = blocked("1, 2", "8, 8", "1, 1", "1, 0"), blocked("2, 1", "8, 8", "1, 1", "0, 1")
    else:
        rows, columns = ROWS, COLUMNS
        near = blocked("1, 2", "4, 8", "1, 1", "1, 0"), blocked("2, 1", "8, 4", "1, 1", "0, 1")
    return [
        pair(rows, columns, "32x32", 16, "--arch", arch),
        pair(rows, columns, "32x32", 8, "--arch", arch, "--max-shared", 256),
        pair(rows, columns, "32x32", 64, "--arch", arch),
        pair(*near, "16x16", 16, "--arch", arch),
        pair(*near, "16x16", 8, "--arch", arch),
        pair(*near, "32x32", 32, "--arch", arch),
    ]


@pytest.mark.parametrize("arch", ["gfx942", "gfx1100", "gfx1250"])
def test_hip_is_proved_and_its_mutants_refuted(
    output_of: Callable[..., Any], prove: Callable[..., Any], arch: str
) -> None:
    plans = [
        output_of("convert", *words, "--emit", "hip", "--format", "json")
        for words in amd_pairs(arch)
    ]
    shared, shuffles = plans[0], next(plan for plan in plans if "ds_bpermute" in plan["code"])
    mutants = [
        shared | {"code": shared["code"].replace("__builtin_amdgcn_s_barrier();", "")},
        shuffles | {"code": shuffles["code"].replace("(4 * from, word", "(4 * from ^ 4, word")},
    ]
    results = prove(plans + mutants, amd=arch)
    verdicts = [result.get("fault", result["verdict"]) for result in results]
    assert verdicts == ["proved"] * len(plans) + ["race", "wrong-value"], results
