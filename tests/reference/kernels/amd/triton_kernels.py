"""Writes triton_*.llir.gz, of kernels that use AMD's own ops. It needs Triton 3.9, but no GPU."""

import gzip
import re
import tempfile
from pathlib import Path
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

HERE = Path(__file__).parent


@triton.jit
def product(a, b, c, depth):
    """B's rows run along N, and the instruction wants K: something must transpose it."""
    i, k = tl.arange(0, 32), tl.arange(0, 32)
    total = tl.zeros((32, 32), tl.float32)
    for start in range(0, depth, 32):
        left = tl.load(a + i[:, None] * depth + start + k[None, :])
        total = tl.dot(left, tl.load(b + (start + k[:, None]) * 32 + i[None, :]), total)
    tl.store(c + i[:, None] * 32 + i[None, :], total)


@triton.jit
def mxfp4(a, b, scales, c, LEFT: tl.constexpr, DEPTH: tl.constexpr):
    """Each row of b has a column of B, two e2m1 a byte, and each 32 of them have a scale."""
    i = tl.arange(0, 16)
    left = tl.load(a + i[:, None] * DEPTH + tl.arange(0, DEPTH)[None, :])
    right = tl.load(b + i[None, :] * (DEPTH // 2) + tl.arange(0, DEPTH // 2)[:, None])
    powers = tl.load(scales + i[:, None] * (DEPTH // 32) + tl.arange(0, DEPTH // 32)[None, :])
    result = tl.dot_scaled(left, None, LEFT, right, powers, "e2m1")
    tl.store(c + i[:, None] * 16 + i[None, :], result)


# No front end writes a concat, so this one is TTGIR. It turns the quarters of x by one place.
TILE = "tensor<16x32xf32, #tile>"
WHOLE = "tensor<32x64xf32, #tile>"
QUARTERS = f"""
#tile = #ttg.blocked<{{sizePerThread = [1, 4], threadsPerWarp = [8, 8],
                      warpsPerCTA = [1, 1], order = [1, 0]}}>
#rows = #ttg.slice<{{dim = 1, parent = #tile}}>
#columns = #ttg.slice<{{dim = 0, parent = #tile}}>
!offsets = tensor<32x64xi32, #tile>
!pointers = tensor<32x64x!tt.ptr<f32>, #tile>
module attributes {{"ttg.num-warps" = 1 : i32, "ttg.threads-per-warp" = 64 : i32,
                   ttg.target = "hip:gfx942"}} {{
  tt.func public @quarters(%x: !tt.ptr<f32> {{tt.divisibility = 16 : i32}},
                           %y: !tt.ptr<f32> {{tt.divisibility = 16 : i32}}) {{
    %i = tt.make_range {{start = 0 : i32, end = 32 : i32}} : tensor<32xi32, #rows>
    %j = tt.make_range {{start = 0 : i32, end = 64 : i32}} : tensor<64xi32, #columns>
    %i1 = tt.expand_dims %i {{axis = 1 : i32}} : tensor<32xi32, #rows> -> tensor<32x1xi32, #tile>
    %j1 = tt.expand_dims %j {{axis = 0 : i32}} : tensor<64xi32, #columns> -> tensor<1x64xi32, #tile>
    %i2 = tt.broadcast %i1 : tensor<32x1xi32, #tile> -> !offsets
    %j2 = tt.broadcast %j1 : tensor<1x64xi32, #tile> -> !offsets
    %pitch = arith.constant dense<64> : !offsets
    %row = arith.muli %i2, %pitch : !offsets
    %at = arith.addi %row, %j2 : !offsets
    %xs = tt.splat %x : !tt.ptr<f32> -> !pointers
    %ys = tt.splat %y : !tt.ptr<f32> -> !pointers
    %from = tt.addptr %xs, %at : !pointers, !offsets
    %to = tt.addptr %ys, %at : !pointers, !offsets
    %whole = tt.load %from : !pointers
    %nw = amdg.extract_slice %whole [0, 0] : {WHOLE} to {TILE}
    %ne = amdg.extract_slice %whole [0, 32] : {WHOLE} to {TILE}
    %sw = amdg.extract_slice %whole [16, 0] : {WHOLE} to {TILE}
    %se = amdg.extract_slice %whole [16, 32] : {WHOLE} to {TILE}
    %turned = amdg.concat %sw, %nw, %se, %ne : {TILE}, {TILE}, {TILE}, {TILE} -> {WHOLE}
    tt.store %to, %turned : !pointers
    tt.return
  }}
}}
"""


def traced(kernel: Any, types: str, **constants: object) -> ASTSource:
    given = types.split()
    signature = dict(zip(kernel.arg_names, given + ["constexpr"] * len(constants), strict=True))
    aligned = {(i,): [["tt.divisibility", 16]] for i in range(len(given))}
    return ASTSource(kernel, signature, constants, aligned)


def save(name: str, source: Any, arch: str, uses: str, **options: int) -> Any:
    """`uses` is what the kernel is kept for, and must be in its TTGIR or its LLVM IR."""
    target = GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32)
    compiled = triton.compile(source, target=target, options={"num_warps": 1, **options})
    code = compiled.asm["llir"]
    assert re.search(uses, compiled.asm["ttgir"] + code), (name, uses)
    code = re.sub(r'directory: "[^"]*"', 'directory: ""', code)
    code = re.sub(r'filename: "[^"]*/', 'filename: "', code)
    (HERE / f"triton_{name}.llir.gz").write_bytes(gzip.compress(code.encode(), mtime=0))
    print(name, "takes", compiled.metadata.shared, "bytes of LDS")
    return compiled


if __name__ == "__main__":
    halves = traced(product, "*fp16 *fp16 *fp32 i32")
    compiled = save("in_thread_transpose", halves, "gfx942", "amdg.in_thread_transpose")
    # This one also has the files that lie beside it in Triton's cache.
    beside = HERE / "triton_in_thread_transpose"
    ttir = compiled.asm["ttir"].replace(f"{HERE.resolve()}/", "")
    ttir = ttir.replace(f"{Path(triton.__file__).parent.parent}/", "")
    beside.with_suffix(".ttir").write_text(ttir)
    metadata = Path(compiled.metadata_group["product.json"]).read_text()
    beside.with_suffix(".json").write_text(re.sub(r'"/[^"]*/', '"', metadata) + "\n")

    save("ds_read_tr", halves, "gfx950", r"ds\.read\.tr16")
    save("ds_load_tr", halves, "gfx1250", r"ds\.load\.tr16")
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "quarters.ttgir").write_text(QUARTERS)
        save("quarters", f"{folder}/quarters.ttgir", "gfx942", "amdg.concat")
    upcast = traced(mxfp4, "*bf16 *u8 *u8 *fp32", LEFT="bf16", DEPTH=64)
    save("upcast_gfx942", upcast, "gfx942", "fp4_to_fp|upcast")
    save("upcast_gfx950", upcast, "gfx950", "amdg.scaled_upcast_fp4")
    scaled = traced(mxfp4, "*fp8e4nv *u8 *u8 *fp32", LEFT="e4m3", DEPTH=128)
    save("scaled_wmma", scaled, "gfx1250", r"wmma\.scale")
