"""Compiles one kernel for an A100, which fills Triton's cache. It needs Triton, but no GPU."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def gram(x, out):
    tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    rows = tl.load(x + tile)
    tl.store(out + tile, tl.dot(rows, tl.trans(rows)))


aligned = {(index,): [["tt.divisibility", 16]] for index in range(2)}
source = triton.compiler.ASTSource(gram, {"x": "*fp16", "out": "*fp32"}, attrs=aligned)
triton.compile(source, target=GPUTarget("cuda", 80, 32))
