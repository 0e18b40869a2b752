"""Compiles TileLang's GEMM and sparse GEMM over tiles, warps and policies, and checks each formula.

    python tools/hunt/tilelang_gemms.py results --seeds 100

It needs TileLang, nvcc and `layout-check` on the PATH, and no GPU. Each seed leaves its source,
its PTX and a spec in that folder, and a line in results/log.jsonl.
"""

import argparse
import json
import random
import re
import subprocess
from dataclasses import asdict, dataclass
from pathlib import Path

import tilelang
import tilelang.language as T
from known_faults import with_proxy_fences

TYPES = {"float16": "f16", "bfloat16": "bf16", "int8": "i8", "float32": "f32", "int32": "i32"}
ARCHES = ["sm_80", "sm_90a"]
STEPS = 2
FENCED = "// with added fences\n"


@dataclass(frozen=True)
class Gemm:
    arch: str
    is_sparse: bool
    type: str
    m: int
    n: int
    k: int
    warps: int
    policy: str
    transposes_b: bool
    stages: int

    @property
    def sum_type(self) -> str:
        return "int32" if self.type == "int8" else "float32"

    @property
    def metadata(self) -> tuple[str, str, int]:
        """Its type for TileLang and for a spec, and the dense columns that a word of it covers."""
        return ("int32", "u32", 32) if self.type == "int8" else ("int16", "u16", 16)


def random_gemm(seed: int) -> Gemm:
    rng = random.Random(f"gemm {seed}")
    arch, type_ = rng.choice(ARCHES), rng.choice(["float16", "float16", "bfloat16", "int8"])
    m, n = (
        rng.choice([16, 32, 48, 64, 64, 96, 128, 128, 192]),
        rng.choice([16, 32, 48, 64, 96, 128, 160]),
    )
    k = rng.choice([32, 64, 64, 96]) * (2 if type_ == "int8" else 1)
    warps, policy = (
        rng.choice([1, 2, 4, 4, 4, 6, 8, 8, 12]),
        rng.choice(["Square", "FullRow", "FullCol"]),
    )
    transposes_b = type_ == "int8" or rng.random() < 0.5
    return Gemm(
        arch, rng.random() < 0.5, type_, m, n, k, warps, policy, transposes_b, rng.choice([0, 2])
    )


def program_of(gemm: Gemm):
    m, n, k, (words, _, covered) = gemm.m, gemm.n, gemm.k, gemm.metadata
    stored = k // 2 if gemm.is_sparse else k
    options = {"transpose_B": gemm.transposes_b, "policy": getattr(T.GemmWarpPolicy, gemm.policy)}

    @T.prim_func
    def main(
        A: T.Tensor((m, STEPS * stored), gemm.type),
        E: T.Tensor((m, STEPS * k // covered), words),
        B: T.Tensor((n, STEPS * k) if gemm.transposes_b else (STEPS * k, n), gemm.type),
        C: T.Tensor((m, n), gemm.sum_type),
    ):
        with T.Kernel(1, threads=32 * gemm.warps):
            a, e = T.alloc_shared((m, stored), gemm.type), T.alloc_shared((m, k // covered), words)
            b = T.alloc_shared((n, k) if gemm.transposes_b else (k, n), gemm.type)
            c = T.alloc_fragment((m, n), gemm.sum_type)
            T.clear(c)
            for step in T.Pipelined(STEPS, num_stages=gemm.stages):
                T.copy(A[0, step * stored], a)
                T.copy(B[0, step * k] if gemm.transposes_b else B[step * k, 0], b)
                if gemm.is_sparse:
                    T.copy(E[0, step * k // covered], e)
                    T.gemm_sp(a, e, b, c, **options)
                else:
                    T.gemm(a, b, c, **options)
            T.copy(c, C)

    return main


def lowered(gemm: Gemm, name: str) -> tuple[str, str]:
    """The kernel's source, and a spec that launches it from a file of its own name."""
    target = tilelang.tvm.target.Target({"kind": "cuda", "arch": gemm.arch})
    plain = {"tl.disable_tma_lower": True, "tl.disable_warp_specialized": True}
    with tilelang.transform.PassContext(opt_level=3, config=plain), target:
        artifact = tilelang.lower(program_of(gemm), target=target)
    (function,) = artifact.device_mod.functions.values()
    signature = re.search(r"main_kernel\((.*)\)", artifact.kernel_source)[1]
    arguments = ", ".join(re.findall(r"(\w+)(?:,|$)", signature))
    shared = int(function.attrs.get("dyn_shared_memory_buf", 0))
    m, n, k, (_, words, covered) = gemm.m, gemm.n, STEPS * gemm.k, gemm.metadata
    left, right = "expand24(A, E)" if gemm.is_sparse else "A", "B.T" if gemm.transposes_b else "B"
    spec = f"""\
A = tensor("{TYPES[gemm.type]}", {(m, k // 2 if gemm.is_sparse else k)})
E = tensor("{words}", {(m, k // covered)})
B = tensor("{TYPES[gemm.type]}", {(n, k) if gemm.transposes_b else (k, n)})
C = output("{TYPES[gemm.sum_type]}", {(m, n)})
run = launch("{name}.ptx", ({arguments}), 1, {32 * gemm.warps}, {shared}, kernel="{name}")

assert computes(run, C, {left} @ {right})
"""
    return artifact.kernel_source.replace("main_kernel", name), spec


def compile_together(sources: dict[str, str], arch: str, folder: Path) -> None:
    """Most of nvcc's time goes into the headers. A kernel that does not compile gets no PTX."""
    (folder / "batch.cu").write_text("".join(sources.values()))
    includes = [f"-I{tilelang.env.TILELANG_TEMPLATE_PATH}", f"-I{tilelang.env.CUTLASS_INCLUDE_DIR}"]
    nvcc = ["nvcc", "-ptx", "-std=c++20", "-DNDEBUG", "-w", f"-arch={arch}", *includes, "batch.cu"]
    if subprocess.run(nvcc, cwd=folder, capture_output=True).returncode == 0:
        head, *entries = re.split(r"(?m)^(?=\.visible \.entry)", (folder / "batch.ptx").read_text())
        for entry in entries:
            (folder / f"{re.search(r'gemm[0-9]+', entry)[0]}.ptx").write_text(head + entry)
    elif len(sources) > 1:
        for half in (0, 1):
            compile_together(dict(list(sources.items())[half::2]), arch, folder)


def judge(spec: Path) -> dict:
    """A missing proxy fence is put in, so that it hides no other fault."""
    code = spec.with_suffix(".ptx")
    if not code.exists():
        return {"verdict": "rejected", "message": "nvcc refuses it"}
    check = ["layout-check", "check", spec, "--format", "json", "--timeout", "20"]
    result = json.loads(subprocess.run(check, capture_output=True).stdout)["results"][0]
    if (
        "fence.proxy.async is missing" in result.get("message", "")
        and FENCED not in code.read_text()
    ):
        code.write_text(with_proxy_fences(code.read_text()) + FENCED)
        return judge(spec) | {"lacks_fence": True}
    return {key: result[key] for key in ("verdict", "fault", "message") if key in result}


def hunt(gemms: dict[int, Gemm], arch: str, folder: Path):
    sources = {}
    for seed, gemm in gemms.items():
        name = f"gemm{seed}"
        try:
            sources[name], spec = lowered(gemm, name)
        except Exception as error:
            yield (
                seed,
                {"verdict": "rejected", "message": str(error).strip().splitlines()[-1][:200]},
            )
            continue
        (folder / f"{name}.cu").write_text(sources[name])
        (folder / f"{name}.layout").write_text(spec)
    compile_together(sources, arch, folder)
    for name in sources:
        yield int(name.removeprefix("gemm")), judge(folder / f"{name}.layout")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("results", type=Path)
    parser.add_argument("--seeds", type=int, default=100, help="how many")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    options = parser.parse_args()
    options.results.mkdir(parents=True, exist_ok=True)
    gemms = {
        seed: random_gemm(seed) for seed in range(options.first, options.first + options.seeds)
    }
    for arch in ARCHES:
        own = {seed: gemm for seed, gemm in gemms.items() if gemm.arch == arch}
        for seed, result in hunt(own, arch, options.results):
            with (options.results / "log.jsonl").open("a") as log:
                print(json.dumps({"seed": seed, **asdict(own[seed]), **result}), file=log)


if __name__ == "__main__":
    main()
