"""Writes tvm_*.ll.gz: matmuls that TVM builds from its own MFMA tensor intrinsics.

It needs apache-tvm 0.27 and apache-tvm-ffi 0.1.14 from PyPI, but neither ROCm nor a GPU.
"""

import gzip
from pathlib import Path
from typing import Any

import tvm
from tvm import s_tir, te
from tvm.s_tir.tensor_intrin import rocm

M, N, K = 64, 96, 64
LANES, WAVES = 64, 2

# These two would need ROCm. The kernels call no library, and only their IR is wanted.
tvm.register_global_func("tvm_callback_rocm_bitcode_path", lambda: [], override=True)
tvm.register_global_func("tvm_callback_rocm_link", lambda code: bytearray(code), override=True)

# In this release the pass lowers only the outermost buffer of warp scope, and there are three.
lower_warp_memory = tvm.tirx.transform.LowerWarpMemory()
tvm.tirx.transform.LowerWarpMemory = lambda: tvm.transform.Sequential([lower_warp_memory] * 3)


def product(element: str, total: str) -> s_tir.Schedule:
    a, b = te.placeholder((M, K), element, "A"), te.placeholder((K, N), element, "B")
    k = te.reduce_axis((0, K), "k")
    c = te.compute(
        (M, N), lambda i, j: te.sum(a[i, k].astype(total) * b[k, j].astype(total), axis=k), "C"
    )
    return s_tir.Schedule(te.create_prim_func([a, b, c]))


def tensorized(element: str, total: str, depth: int, names: tuple[str, ...]) -> tvm.IRModule:
    """A block of two waves has 32x32 results, and takes two steps along K from each tile in LDS."""
    load_a, load_b, multiply, fill, store = names
    plan = product(element, total)
    whole = plan.get_sblock("C")
    i, j, k = plan.get_loops(whole)
    block_i, wave, row = plan.split(i, [None, WAVES, 16])
    block_j, repeat, column = plan.split(j, [None, 2, 16])
    tile, step, inner = plan.split(k, [None, 2, depth])
    plan.reorder(block_i, block_j, wave, tile, step, repeat, row, column, inner)
    outer = plan.blockize(row)
    for loop, axis in ((block_i, "blockIdx.x"), (block_j, "blockIdx.y"), (wave, "threadIdx.y")):
        plan.bind(loop, axis)

    for operand in (0, 1):
        staged = plan.cache_read(outer, operand, "shared")
        plan.compute_at(staged, tile)
        _, y, x = plan.split(plan.fuse(*plan.get_loops(staged)[-2:]), [None, WAVES, LANES])
        plan.bind(y, "threadIdx.y")
        plan.bind(x, "threadIdx.x")
    a, b = (plan.cache_read(outer, operand, "warp") for operand in (0, 1))
    c = plan.cache_write(outer, 0, "warp")
    for fragment in (a, b):
        plan.compute_at(fragment, step)
    plan.reverse_compute_at(c, wave)
    zero = plan.decompose_reduction(outer, tile)

    def tensorize(block: Any, side: str, shape: tuple[int, int], layout: Any) -> Any:
        rows, columns = shape
        i, j = plan.get_loops(block)[-2:]
        (i0, i1), (j0, j1) = plan.split(i, [None, rows]), plan.split(j, [None, columns])
        plan.reorder(i0, j0, i1, j1)

        def place(i: Any, j: Any) -> list[Any]:
            lane, slot = layout(i % rows, j % columns)
            return [i // rows, j // columns, lane, tvm.tirx.const(0) + slot]

        plan.transform_layout(block, (side, 0), place)
        return i1

    wide = depth == 16
    of_a = (
        rocm.shared_16x16_to_local_64x4_layout_A
        if wide
        else rocm.shared_16x4_to_local_64x1_layout_A
    )
    of_b = (
        rocm.shared_16x16_to_local_64x4_layout_B
        if wide
        else rocm.shared_4x16_to_local_64x1_layout_B
    )
    loops = {
        load_a: tensorize(a, "write", (16, depth), of_a),
        load_b: tensorize(b, "write", (depth, 16), of_b),
        store: tensorize(c, "read", (16, 16), rocm.shared_16x16_to_local_64x4_layout_C),
        multiply: plan.get_loops(whole)[-3],
        fill: plan.get_loops(plan.get_child_blocks(zero)[0])[-2],
    }
    for name, loop in loops.items():
        plan.tensorize(loop, name)
    return plan.mod


def intrinsics(element: str, total: str, depth: int) -> tuple[str, ...]:
    shape = f"16x{depth}"
    names = (
        f"LOAD_{shape}_A_SHARED_{element}",
        f"LOAD_{shape}_B_SHARED_{element}",
        f"{element}{element}{total}",
        f"fill_16x16_{total.replace('s', 'i')}",
        f"STORE_16x16_{total}",
    )
    return tuple(getattr(rocm, f"ROCM_MFMA_{name}_INTRIN") for name in names)


KERNELS = {
    "f16": ("gfx908", "float16", "float32", 16, intrinsics("f16", "f32", 16)),
    "f32": ("gfx908", "float32", "float32", 4, intrinsics("f32", "f32", 4)),
    "i8": ("gfx908", "int8", "int32", 16, intrinsics("s8", "s32", 16)),
    "f16_gfx942": ("gfx942", "float16", "float32", 16, intrinsics("f16", "f32", 16)),
}

if __name__ == "__main__":
    for name, (arch, *kernel) in KERNELS.items():
        target = {"kind": "rocm", "mcpu": arch, "mtriple": "amdgcn-amd-amdhsa-hcc"}
        # The lowering of warp memory cannot see a thread's index inside a common subexpression.
        with tvm.transform.PassContext(config={"tirx.disable_cse_tir": True}):
            module = tvm.tirx.build(tensorized(*kernel), tvm.target.Target(target, host="llvm"))
        code = module.imports[0].inspect_source("llvm")
        Path(__file__).with_name(f"tvm_{name}.ll.gz").write_bytes(
            gzip.compress(code.encode(), mtime=0)
        )
