"""usage: kernels.py. Writes the IR of this folder with Triton 3.9, and no GPU."""

import re
from pathlib import Path
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.language.extra.hip import libdevice


@triton.jit
def bf16(x, y):
    i = tl.arange(0, 64)
    tl.store(y + i, (tl.load(x + i) * 2 + 1).to(tl.bfloat16))


@triton.jit
def library(x, y):
    i = tl.arange(0, 64)
    value = tl.load(x + i)
    tl.store(y + i, tl.math.erf(value) + libdevice.tanh(value))


def write(kernel: Any, *types: str) -> None:
    source = ASTSource(kernel, dict(zip(kernel.arg_names, types, strict=True)))
    compiled = triton.compile(source, GPUTarget("hip", "gfx942", 64), {"num_warps": 1})
    code = re.sub(r'directory: "[^"]*"', 'directory: ""', compiled.asm["llir"])
    (Path(__file__).parent / f"{kernel.__name__}.llir").write_text(code)


write(bf16, "*fp32", "*bf16")
write(library, "*fp32", "*fp32")
