"""Records what NVIDIA's CuTe DSL gives for tilers and partitions. It needs no GPU.

usage: record_cute.py FOLDER
"""

import json
import math
import random
import sys
from pathlib import Path

import cutlass
from cutlass import cute
from cutlass.cute.nvgpu import warp, warpgroup


def random_mode(rng):
    """Sizes that every tile below divides."""
    return tuple(rng.choice([1, 2, 4, 8]) for _ in range(rng.randint(1, 3))) + (4,)


def tiler_calls(rng):
    for _ in range(240):
        shape = tuple(random_mode(rng) for _ in range(rng.randint(1, 3)))
        order = iter(rng.sample(range(100), 100))
        layout = cute.make_ordered_layout(
            shape, tuple(tuple(next(order) for _ in m) for m in shape)
        )
        op = rng.choice(
            ["composition", "logical_divide", "zipped_divide", "tiled_divide", "flat_divide"]
        )
        tiler = []
        for mode in shape[: rng.randint(1, len(shape))]:
            stride = rng.choice([1, math.prod(mode) // 4])
            tiler.append(rng.choice([2, 4, cute.make_layout(rng.choice([2, 4]), stride=stride)]))
        if op == "logical_divide" and rng.random() < 0.3:
            tiler[0] = None
        texts = [each if each is None or isinstance(each, int) else str(each) for each in tiler]
        yield {
            "op": op,
            "args": [str(layout), texts],
            "result": str(getattr(cute, op)(layout, tuple(tiler))),
        }


def tiled_mmas():
    half, single = cutlass.Float16, cutlass.Float32
    atom = warp.MmaF16BF16Op(half, single, (16, 8, 16))
    yield cute.make_tiled_mma(atom, (2, 2, 1), permutation_mnk=(32, 32, 16))
    yield cute.make_tiled_mma(atom, cute.make_layout((3, 2, 2), stride=(4, 1, 2)))
    woven = cute.make_layout((8, 2, 2), stride=(1, 16, 8))
    yield cute.make_tiled_mma(atom, (1, 2, 1), permutation_mnk=(16, woven, 32))
    major = cute.nvgpu.OperandMajorMode.K
    group = warpgroup.MmaF16BF16Op(
        half, single, (64, 24, 16), warpgroup.OperandSource.RMEM, major, major
    )
    yield cute.make_tiled_mma(group, (3, 1, 1))


def tiled_copies(mma):
    half = cutlass.Float16
    plain = cute.make_copy_atom(cute.nvgpu.CopyUniversalOp(), half, num_bits_per_copy=64)
    for threads, values in [((16, 8), (1, 4)), ((48, 8), (2, 12))]:
        rows = cute.make_ordered_layout(threads, (1, 0))
        yield cute.make_tiled_copy_tv(plain, rows, cute.make_ordered_layout(values, (1, 0)))
    for transposes, matrices in [(False, 4), (True, 4), (False, 1), (True, 2), (True, 1)]:
        yield cute.make_tiled_copy_A(
            cute.make_copy_atom(warp.LdMatrix8x8x16bOp(transposes, matrices), half), mma
        )
        yield cute.make_tiled_copy_C(
            cute.make_copy_atom(warp.StMatrix8x8x16bOp(transposes, matrices), half), mma
        )


def partitions(rng):
    mmas = list(tiled_mmas())
    tensor = cute.make_identity_tensor((384, 192, 2))
    for tiled in [*mmas, *tiled_copies(mmas[0])]:
        parts = [
            [operand, thread, str(getattr(tiled.get_slice(thread), f"partition_{operand}")(tensor))]
            for operand in ("ABC" if isinstance(tiled, cute.TiledMma) else "SD")
            for thread in rng.sample(range(tiled.size), 4)
        ]
        yield {"tiled": str(tiled), "tensor": str(tensor), "parts": parts}


def write_tables(folder):
    for name, rows in {"tilers": tiler_calls, "partitions": partitions}.items():
        lines = [json.dumps(row, separators=(",", ":")) + "\n" for row in rows(random.Random(16))]
        (folder / f"{name}.jsonl").write_text("".join(lines))


@cute.jit
def record():
    write_tables(Path(sys.argv[1]))


if __name__ == "__main__":
    cute.compile(record, options="--gpu-arch sm_90a")
