"""usage: kernels.py. Writes the files of this folder that are the installed Triton's, with no GPU."""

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


@triton.jit
def one_scale(a, b, scales, c):
    i, k = tl.arange(0, 16), tl.arange(0, 128)
    left = tl.load(a + i[:, None] * 128 + k[None, :])
    right = tl.load(b + i[None, :] * 128 + k[:, None])
    scale = tl.load(scales + i[:, None] * 4 + tl.arange(0, 4)[None, :])
    tl.store(
        c + i[:, None] * 16 + i[None, :], tl.dot_scaled(left, None, "e4m3", right, scale, "e4m3")
    )


def write(kernel: Any, arch: str, *types: str) -> None:
    source = ASTSource(kernel, dict(zip(kernel.arg_names, types, strict=True)))
    compiled = triton.compile(source, GPUTarget("hip", arch, 64), {"num_warps": 1})
    code = re.sub(r'directory: "[^"]*"', 'directory: ""', compiled.asm["llir"])
    (Path(__file__).parent / f"{kernel.__name__}.llir").write_text(code)


if triton.__version__.startswith("3.4."):
    write(one_scale, "gfx950", "*fp8e4nv", "*fp8e4nv", "*u8", "*fp32")
else:
    write(bf16, "gfx942", "*fp32", "*bf16")
    write(library, "gfx942", "*fp32", "*fp32")
