"""The two timed kernels of conversions.py: Triton's and ours, around the same loop.

Each iteration makes every source word afresh with a multiply-add, converts, and folds every
result word into a checksum. Both are volatile assembly, so no compiler can move a part of the
conversion out of the loop. A kernel takes (tensor, checksums, clocks, iterations), and writes a
checksum for each thread, and (start, stop, multiprocessor) for each CTA.
"""

import math
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

MAKE_WORD = "mad.lo.u32 {0}0, {0}1, {0}2, {0}2;"


@dataclass
class Compiled:
    cubin: bytes
    shared_bytes: int
    method: str


def _asm(text: str, constraints: str, pack: int, operands: str, types: str, result: str) -> str:
    attributes = f'constraints = "{constraints}", packed_element = {pack} : i32, pure = false'
    arguments = f" {operands} : {types}" if operands else ""
    return f'tt.elementwise_inline_asm "{text}" {{{attributes}}}{arguments} -> {result}'


def _element_offsets(shape: list[int], encoding: str) -> tuple[list[str], str]:
    """Operations that give each element its row-major offset, and the name of their result."""

    def tensor(sizes: list[int], without: list[int]) -> str:
        sliced = encoding
        for dim in reversed(without):
            sliced = f"#ttg.slice<{{dim = {dim}, parent = {sliced}}}>"
        return f"tensor<{'x'.join(map(str, sizes))}xi32, {sliced}>"

    whole = tensor(shape, [])
    lines, total = [f"%sum = arith.constant dense<0> : {whole}"], "%sum"
    for axis, size in enumerate(shape):
        missing, sizes, name = (
            [dim for dim in range(len(shape)) if dim != axis],
            [size],
            f"%r{axis}",
        )
        kind = tensor(sizes, missing)
        lines.append(f"{name} = tt.make_range {{start = 0 : i32, end = {size} : i32}} : {kind}")
        while missing:
            dim = missing.pop(0)
            sizes.insert(dim, 1)
            wider = tensor(sizes, missing)
            lines.append(
                f"{name}e = tt.expand_dims {name} {{axis = {dim} : i32}} : {kind} -> {wider}"
            )
            name, kind = name + "e", wider
        lines += [
            f"%b{axis} = tt.broadcast {name} : {kind} -> {whole}",
            f"%s{axis} = arith.constant dense<{math.prod(shape[axis + 1 :])}> : {whole}",
            f"%m{axis} = arith.muli %b{axis}, %s{axis} : {whole}",
            f"%sum{axis} = arith.addi {total}, %m{axis} : {whole}",
        ]
        total = f"%sum{axis}"
    return lines, total


def triton_source(pair: Json) -> str:
    """The kernel as TTGIR, so that Triton sees exactly the pair's encodings."""
    element = {8: "i8", 16: "f16", 32: "f32"}[pair["bits"]]
    pack, dims = 32 // pair["bits"], "x".join(map(str, pair["shape"]))
    source, result = (f"tensor<{dims}x{element}, {pair[side]}>" for side in ("src", "dst"))
    keys = f"tensor<{dims}xi32, {pair['src']}>"
    pointers = f"tensor<{dims}x!tt.ptr<{element}>, {pair['src']}>"
    offset_lines, offsets = _element_offsets(pair["shape"], pair["src"])
    start = ".reg .b32 checksum; mov.b32 checksum, 0; mov.u64 $0, %clock64;"
    report = (
        "{ .reg .b32 cta, threads, thread, sm; .reg .b64 at, wide; mov.u64 $0, %clock64;"
        " mov.u32 cta, %ctaid.x; mov.u32 threads, %ntid.x; mov.u32 thread, %tid.x;"
        " mad.lo.u32 thread, cta, threads, thread; mad.wide.u32 at, thread, 4, $1;"
        " st.global.u32 [at], checksum; mov.u32 sm, %smid; cvt.u64.u32 wide, sm;"
        " mad.wide.u32 at, cta, 24, $2; st.global.u64 [at], $3; st.global.u64 [at + 8], $0;"
        " st.global.u64 [at + 16], wide; }"
    )
    make = _asm(
        MAKE_WORD.format("$"), "=r,r" + ",r" * pack, pack, "%x, %keys", f"{source}, {keys}", source
    )
    use = _asm("xor.b32 checksum, checksum, $1; mov.b32 $0, 0;", "=r,r", pack, "%y", result, result)
    finish = _asm(report, "=l,l,l,l", 1, "%checksums, %clocks, %start", "i64, i64, i64", "i64")
    newline = "\n    "
    return f"""
module attributes {{"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = {pair["warps"]} : i32,
                   ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32}} {{
  tt.func public @timed(%tensor: !tt.ptr<{element}> {{tt.divisibility = 16 : i32}}, \
%checksums: i64, %clocks: i64, %iterations: i32) {{
    {newline.join(offset_lines)}
    %base = tt.splat %tensor : !tt.ptr<{element}> -> {pointers}
    %at = tt.addptr %base, {offsets} : {pointers}, {keys}
    %x = tt.load %at : {pointers}
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %start = {_asm(start, "=l", 1, "", "", "i64")}
    scf.for %key = %zero to %iterations step %one : i32 {{
      %keys = tt.splat %key : i32 -> {keys}
      %fresh = {make}
      %y = ttg.convert_layout %fresh : {source} -> {result}
      %used = {use}
    }}
    %stop = {finish}
    tt.return
  }}
}}
"""


def compile_triton(pair: Json) -> Compiled:
    import triton
    from triton.backends.compiler import GPUTarget

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "timed.ttgir"
        path.write_text(triton_source(pair))
        kernel = triton.compile(str(path), target=GPUTarget("cuda", 90, 32))
    return Compiled(kernel.asm["cubin"], kernel.metadata.shared, f"Triton {triton.__version__}")


def our_source(plan: Json, threads: int) -> str:
    """Its `tensor` has all threads' first words, then their second, and so on."""
    sources, results = plan["source_words"], plan["destination_words"]
    return f"""{plan["code"]}
extern "C" __global__ void __launch_bounds__({threads}) timed(
    const unsigned* tensor, unsigned* checksums, long long* clocks, int iterations) {{
  extern __shared__ __align__(16) char scratch[];
  unsigned x[{sources}], fresh[{sources}], y[{results}], checksum = 0, sm;
#pragma unroll
  for (int i = 0; i < {sources}; ++i) x[i] = tensor[i * {threads} + threadIdx.x];
  const long long start = clock64();
#pragma unroll {1 if sources + results > 16 else 4}
  for (int key = 0; key < iterations; ++key) {{
#pragma unroll
    for (int i = 0; i < {sources}; ++i)
      asm volatile("{MAKE_WORD.format("%")}" : "=r"(fresh[i]) : "r"(x[i]), "r"(key));
    convert_layout(fresh, y, scratch);
#pragma unroll
    for (int i = 0; i < {results}; ++i)
      asm volatile("xor.b32 %0, %0, %1;" : "+r"(checksum) : "r"(y[i]));
  }}
  clocks[3 * blockIdx.x + 1] = clock64();
  clocks[3 * blockIdx.x] = start;
  asm("mov.u32 %0, %%smid;" : "=r"(sm));
  clocks[3 * blockIdx.x + 2] = sm;
  checksums[blockIdx.x * {threads} + threadIdx.x] = checksum;
}}
"""


def compile_ours(plan: Json, threads: int) -> Compiled:
    from cuda.bindings import nvrtc

    _, program = nvrtc.nvrtcCreateProgram(
        our_source(plan, threads).encode(), b"timed.cu", 0, [], []
    )
    (status,) = nvrtc.nvrtcCompileProgram(program, 1, [b"--gpu-architecture=sm_90"])
    if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
        log = bytes(nvrtc.nvrtcGetProgramLogSize(program)[1])
        nvrtc.nvrtcGetProgramLog(program, log)
        raise RuntimeError(log.decode())
    cubin = bytes(nvrtc.nvrtcGetCUBINSize(program)[1])
    nvrtc.nvrtcGetCUBIN(program, cubin)
    return Compiled(cubin, plan["shared_bytes"], plan["method"])
