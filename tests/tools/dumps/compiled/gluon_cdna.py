"""Gluon kernels that bring out the ops of gfx950's and gfx1250's dumps. They are never run."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language import amd
from triton.experimental.gluon.language.amd import cdna4, gfx1250
from triton.experimental.gluon.language.amd.gfx1250 import mbarrier, tdm


@gluon.jit
def offsets(ROWS: gl.constexpr, COLUMNS: gl.constexpr, layout: gl.constexpr):
    rows = gl.arange(0, ROWS, gl.SliceLayout(1, layout))
    return rows[:, None] * COLUMNS + gl.arange(0, COLUMNS, gl.SliceLayout(0, layout))[None, :]


@gluon.jit
def put(out, values):
    gl.store(out + offsets(values.shape[0], values.shape[1], values.type.layout), values)


@gluon.constexpr_function
def mfma(side: int, k: int) -> amd.AMDMFMALayout:
    return amd.AMDMFMALayout(4, [side, side, k], True, [2, 2])


@gluon.constexpr_function
def wmma(rows: int, k: int) -> amd.AMDWMMALayout:
    return amd.AMDWMMALayout(3, True, [[0, 1], [1, 0]], instr_shape=[rows, 16, k])


@gluon.constexpr_function
def buffer(kind: str, shape: list[int]) -> object:
    order = list(reversed(range(len(shape))))
    if kind == "plain":
        return gl.SwizzledSharedLayout(1, 1, 1, order)
    if kind == "swizzled":
        return gl.SwizzledSharedLayout(8, 2, 8, order)
    if kind == "padded":
        return gl.PaddedSharedLayout.with_identity_for([[shape[-1], 8]], shape, order)
    if kind == "spaced":
        return gl.PaddedSharedLayout.with_identity_for([[512, 16]], shape, order)
    piece, axis = kind.split("_")
    sizes = [size // 4 if dim == int(axis) else size for dim, size in enumerate(shape)]
    return gfx1250.PartitionedSharedLayout(2, 2, int(axis), buffer(piece, sizes))


@gluon.jit
def direct(a, c, n, KIND: gl.constexpr, BUFFERED: gl.constexpr):
    """Loads straight into LDS, from which B is read transposed."""
    places = offsets(64, 64, gl.BlockedLayout([1, 8], [8, 8], [4, 1], [1, 0]))
    stages = gl.allocate_shared_memory(gl.float16, [2, 64, 64], buffer(KIND, [64, 64]))
    shared = stages.index(n)
    if BUFFERED:
        cdna4.async_copy.buffer_load_to_shared(shared, a, places, places < n, 0.0)
    else:
        cdna4.async_copy.global_load_to_shared(shared, a + places, places < n, 0.0)
    cdna4.async_copy.commit_group()
    cdna4.async_copy.wait_group(0)
    sums: gl.constexpr = mfma(32, 16)
    x = cdna4.async_copy.load_shared_relaxed(shared, gl.DotOperandLayout(0, sums, 8))
    y = shared.load(gl.DotOperandLayout(1, sums, 8))
    total = cdna4.mfma(x, y, gl.zeros([64, 64], gl.float32, sums))
    cdna4.buffer_atomic_add(c, offsets(64, 64, sums), total)
    put(c, amd.slice(total, [64, 64], [0, 0]))


@gluon.jit
def scaled_mfma(
    a, c, n, SIDE: gl.constexpr, A: gl.constexpr, B: gl.constexpr, REPACKED: gl.constexpr
):
    sums: gl.constexpr = mfma(SIDE, 2048 // SIDE)
    left: gl.constexpr = gl.DotOperandLayout(0, sums, 16)
    right: gl.constexpr = gl.DotOperandLayout(1, sums, 16)
    x = gl.load(a + offsets(128, 128 if A == "e2m1" else 256, left))
    if REPACKED:
        shared = gl.allocate_shared_memory(gl.uint8, [256, 64], buffer("plain", [256, 64]))
        y = cdna4.load_shared_fp4_repacked(shared, right)
    else:
        y = gl.load(a + offsets(128 if B == "e2m1" else 256, 128, right))
    of_x = gl.load(a + offsets(128, 8, cdna4.get_mfma_scale_layout(left, [128, 8])))
    of_y = gl.load(a + offsets(128, 8, cdna4.get_mfma_scale_layout(right, [128, 8])))
    total = cdna4.mfma_scaled(x, of_x, A, y, of_y, B, gl.zeros([128, 128], gl.float32, sums))
    put(c, cdna4.mfma_scaled(x, None, A, y, None, B, total))


@gluon.jit
def scaled_wmma(
    a,
    scales,
    c,
    n,
    ROWS: gl.constexpr,
    A: gl.constexpr,
    B: gl.constexpr,
    GROUP: gl.constexpr,
    REPACKED: gl.constexpr,
):
    sums: gl.constexpr = wmma(ROWS, 128)
    left: gl.constexpr = gl.DotOperandLayout(0, wmma(ROWS, 64 if A == "e2m1" else 128), 16)
    right: gl.constexpr = gl.DotOperandLayout(1, wmma(ROWS, 64 if B == "e2m1" else 128), 16)
    x = gl.load(a + offsets(128, 128 if A == "e2m1" else 256, left))
    if REPACKED:
        shared = gl.allocate_shared_memory(gl.uint8, [256, 64], buffer("padded", [256, 64]))
        y = gfx1250.load_shared_fp4_repacked(shared, right)
    else:
        y = gl.load(a + offsets(128 if B == "e2m1" else 256, 128, right))
    shape: gl.constexpr = [128, 256 // GROUP]
    of_x = offsets(128, 256 // GROUP, gfx1250.get_wmma_scale_layout(left, shape, GROUP))
    of_y = offsets(128, 256 // GROUP, gfx1250.get_wmma_scale_layout(right, shape, GROUP))
    total = gl.zeros([128, 128], gl.float32, sums)
    put(c, gfx1250.wmma_scaled(x, gl.load(scales + of_x), A, y, gl.load(scales + of_y), B, total))


@gluon.jit
def requantized(a, scales, out, n, LANES: gl.constexpr, FORMAT: gl.constexpr):
    values = gl.load(
        a + offsets(64, 128, gl.BlockedLayout([1, 32], [LANES // 4, 4], [4, 1], [1, 0]))
    )
    groups: gl.constexpr = gl.BlockedLayout([1, 1], [LANES // 4, 4], [4, 1], [1, 0])
    of_values = gl.load(scales + offsets(64, 4, groups))
    narrow = cdna4.scaled_downcast(values, of_values, FORMAT, axis=1)
    put(out, narrow)
    if FORMAT == "e2m1":
        if LANES == 64:
            put(a, cdna4.scaled_upcast(narrow, of_values, gl.bfloat16, axis=1))
        else:
            put(a, gfx1250.scaled_upcast(narrow, of_values, gl.bfloat16, axis=1))


@gluon.jit
def described(source, n, SHAPE: gl.constexpr, layout: gl.constexpr):
    return tdm.make_tensor_descriptor(source, [n, n], [n, 1], SHAPE, layout)


@gluon.jit
def tensor_copies(a, c, n, KIND: gl.constexpr, WARPS: gl.constexpr, STORED: gl.constexpr):
    layout: gl.constexpr = buffer(KIND, [128, 128])
    source = described(a, n, [128, 128], layout)
    stages = gl.allocate_shared_memory(gl.float16, [2, 128, 128], layout)
    done = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(done, count=1)
    sums: gl.constexpr = wmma(16, 32)
    total = gl.zeros([128, 128], gl.float32, sums)
    for k in range(0, n):
        shared = stages.index(k % 2)
        tdm.prefetch(source, [0, 128], speculative=True)
        tdm.async_load(source, [0, 0], shared, mbarrier=done, warp_used_hint=WARPS)
        source = tdm.update_tensor_descriptor(source, add_offsets=[0, 128])
        tdm.async_wait(0)
        x = shared.slice(64, 64, dim=1).load(gl.DotOperandLayout(0, sums, 8))
        y = shared.slice(0, 64, dim=1).permute((1, 0)).load(gl.DotOperandLayout(1, sums, 8))
        total = gfx1250.wmma(x, y, total)
    if STORED:
        tdm.async_store(source, [0, 0], stages.index(0), mbarrier=done)
    mbarrier.wait(done, mbarrier.arrive(done, count=1))
    put(c, total)


@gluon.jit
def fused(a, n, KIND: gl.constexpr):
    left = gl.allocate_shared_memory(gl.float16, [64, 64], buffer(KIND, [64, 64]))
    right = gl.allocate_shared_memory(gl.float16, [32, 128], buffer(KIND, [32, 128]))
    first = described(a, n, [64, 64], left.layout)
    second = described(a, n, [32, 128], right.layout)
    tdm.async_load_fused([(first, left, 0b0011), (second, right, 0b1100)])
    tdm.async_wait(0)


@gluon.jit
def tensor_rows(a, picks, n, KIND: gl.constexpr):
    layout: gl.constexpr = buffer(KIND, [32, 64])
    shared = gl.allocate_shared_memory(a.dtype.element_ty, [32, 64], layout)
    whole_warps: gl.constexpr = gl.BlockedLayout([8, 1], [1, 32], [4, 1], [1, 0])
    picked = gl.load(picks + gl.arange(0, 32, gl.SliceLayout(1, whole_warps)))
    source = described(a, n, [32, 64], layout)
    tdm.async_gather(source, picked, shared)
    tdm.async_wait(0)
    tdm.async_scatter(source, picked, shared)


@gluon.jit
def lane_copies(a, n, KIND: gl.constexpr):
    places = offsets(64, 64, gl.BlockedLayout([1, 8], [4, 8], [4, 1], [1, 0]))
    shared = gl.allocate_shared_memory(gl.float16, [64, 64], buffer(KIND, [64, 64]))
    gfx1250.async_copy.global_to_shared(shared, a + places, places < n, 0.0)
    gfx1250.async_copy.commit_group()
    gfx1250.async_copy.wait_group(0)
    gfx1250.async_copy.shared_to_global(a + places, shared, places < n)


@gluon.jit
def multicast(a, n):
    layout: gl.constexpr = gl.PaddedSharedLayout.with_identity_for(
        [[64, 8]], [128, 64], [1, 0], [[1, 0], [0, 0]]
    )
    shared = gl.allocate_shared_memory(gl.float16, [128, 64], layout)
    gfx1250.cluster.arrive()
    gfx1250.cluster.wait()
    tdm.async_load(described(a, n, [128, 64], layout), [0, 0], shared)
    tdm.async_wait(0)
    put(a, shared.load(gl.BlockedLayout([1, 8], [4, 8], [4, 1], [1, 0], [[1, 0], [0, 0]])))


@gluon.jit
def pipelined(a, c, n):
    sums: gl.constexpr = wmma(16, 32)
    piece: gl.constexpr = buffer("padded", [128, 64])
    layouts: gl.constexpr = gfx1250.make_partitioned_dot_layouts(
        128, 128, piece, piece, 4, [16, 16, 32], b_transposed=True
    )
    left = gl.allocate_shared_memory(gl.float16, [2, 128, 64], layouts[0])
    right = gl.allocate_shared_memory(gl.float16, [2, 128, 64], layouts[1])
    total = gl.zeros([128, 128], gl.float32, layouts[2])
    first, second = described(a, n, [128, 64], layouts[0]), described(a, n, [128, 64], layouts[1])
    for k in range(0, n):
        with amd.warp_pipeline_stage("load"):
            tdm.async_load(first, [0, k], left.index(k % 2))
            tdm.async_load(second, [0, k], right.index(k % 2))
            x = left.index(1 - k % 2).load(gl.DotOperandLayout(0, layouts[2], 8))
            y = right.index(1 - k % 2).permute((1, 0)).load(gl.DotOperandLayout(1, layouts[2], 8))
        with amd.warp_pipeline_stage("multiply"):
            total = gfx1250.wmma(x, y, total)
        tdm.async_wait(0)
    put(c, gl.convert_layout(total, sums))
