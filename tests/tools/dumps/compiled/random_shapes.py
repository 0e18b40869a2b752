"""Has Triton, 3.6 or later, infer the layouts of random chains of shape ops on random encodings.

python3 random_shapes.py OUT [COUNT] && layout-check OUT
"""

import math
import os
import random
import runpy
import sys
import tempfile
from pathlib import Path

from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler.compiler import make_backend
from triton.experimental.gluon._runtime import GluonASTSource

PREAMBLE = """from triton.experimental import gluon
from triton.experimental.gluon import language as gl
@gluon.jit
def kernel():
"""
WARPS = 4


def factors(rng, product, count):
    sizes = [1] * count
    for _ in range(product.bit_length() - 1):
        sizes[rng.randrange(count)] *= 2
    return sizes


def random_layout(rng, rank, lanes, ctas):
    warps = factors(rng, WARPS, rank)
    axis = rng.randrange(rank + 1)
    cga = f"cga_layout={[[int(i == axis) for i in range(rank)]] if ctas > 1 else []}"
    kind = rng.randrange(6)
    if kind == 0 and rank < 3:
        return f"gl.SliceLayout({axis}, {random_layout(rng, rank + 1, lanes, ctas)})"
    if kind < 3 or rank != 2:
        each = factors(rng, 1 << rng.randrange(4), rank)
        order = rng.sample(range(rank), rank)
        return f"gl.BlockedLayout({each}, {factors(rng, lanes, rank)}, {warps}, {order}, {cga})"
    tile = rng.choice([[16, 16, 16], [32, 32, 8]])
    matrices = (
        [f"gl.amd.AMDMFMALayout(3, {tile}, {rng.random() < 0.5}, {warps}, {cga})"]
        if lanes == 64
        else [
            f"gl.NVMMADistributedLayout([2, 0], {warps}, [16, 8], {cga})",
            f"gl.NVMMADistributedLayout([3, 0], [4, 1], [16, {tile[0]}, 16], {cga})",
        ]
    )
    if kind == 5:
        return f"gl.DotOperandLayout({rng.randrange(2)}, {matrices[0]}, {rng.choice([2, 4, 8])})"
    return rng.choice(matrices)


def random_step(rng, shape):
    """A statement on x, and x's new shape."""
    rank = len(shape)
    axis = rng.randrange(rank)
    kind = rng.randrange(6)
    if kind == 0:
        order = rng.sample(range(rank), rank)
        return f"x = gl.permute(x, {order})", [shape[i] for i in order]
    if kind == 1:
        return "x = gl.join(x, x)", [*shape, 2]
    if kind == 2 and shape[-1] == 2 and rank > 1:
        return "x, y = gl.split(x)", shape[:-1]
    if kind == 3 and rank > 1:
        return f"x = gl.sum(x, {axis})", shape[:axis] + shape[axis + 1 :]
    if kind == 4 and rank > 1:
        return f"x = x + gl.expand_dims(gl.sum(x, {axis}), {axis})", shape
    shape = factors(rng, math.prod(shape), rng.randint(1, 3))
    return f"x = gl.reshape(x, {shape})", shape


def random_kernel(rng, lanes, ctas):
    shape = [1 << rng.randrange(8) for _ in range(rng.choice([1, 2, 2, 2, 3]))]
    lines = [f"x = gl.full({shape}, 1, gl.float32, {random_layout(rng, len(shape), lanes, ctas)})"]
    for _ in range(4):
        line, shape = random_step(rng, shape)
        lines.append(line)
    return PREAMBLE + "".join(f"    {line}\n" for line in lines)


def verified_module(seed, script):
    rng = random.Random(seed)
    target = rng.choice([GPUTarget("cuda", 90, 32), GPUTarget("hip", "gfx942", 64)])
    ctas = rng.choice([1, 1, 2]) if target.backend == "cuda" else 1
    script.write_text(random_kernel(rng, target.warp_size, ctas))
    backend = make_backend(target)
    options = backend.parse_options({"num_warps": WARPS, "num_ctas": ctas})
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    source = GluonASTSource(runpy.run_path(str(script))["kernel"], {}, {})
    codegen = backend.get_codegen_implementation(options)
    module = source.make_ir(target, options, codegen, backend.get_module_map(), context)
    if not module.verify():
        raise ValueError("Triton refuses the module")
    return str(module)


def main():
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 500
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(count):
            # Triton raises or aborts on some chains, so each has a process of its own.
            if os.fork() == 0:
                try:
                    text = verified_module(seed, Path(folder) / f"chain{seed}.py")
                    (out / f"chain{seed}.ttgir").write_text(text)
                except Exception as error:
                    print(f"{seed}: {str(error).strip().splitlines()[-1]}", file=sys.stderr)
                finally:
                    os._exit(0)
            os.wait()
    print(f"Triton accepted {len(list(out.glob('chain*.ttgir')))} of {count} chains")


if __name__ == "__main__":
    main()
