"""Gluon kernels that bring out the ops of Blackwell's dumps. They are compiled, never run."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import blackwell as bw
from triton.experimental.gluon.language.nvidia.blackwell import mbarrier, tma


@gluon.jit
def put(out, values):
    layout: gl.constexpr = values.type.layout
    rows = gl.arange(0, values.shape[0], gl.SliceLayout(1, layout))
    columns = gl.arange(0, values.shape[1], gl.SliceLayout(0, layout))
    gl.store(out + rows[:, None] * values.shape[1] + columns[None, :], values)


@gluon.jit
def get(source, ROWS: gl.constexpr, COLUMNS: gl.constexpr, layout: gl.constexpr):
    rows = gl.arange(0, ROWS, gl.SliceLayout(1, layout))
    columns = gl.arange(0, COLUMNS, gl.SliceLayout(0, layout))
    return gl.load(source + rows[:, None] * COLUMNS + columns[None, :])


@gluon.jit
def fill(memory, source):
    memory.store(get(source, memory.shape[0], memory.shape[1], memory.get_reg_layout()))


@gluon.jit
def barrier(PAIRED: gl.constexpr = False):
    made = mbarrier.allocate_mbarrier(two_ctas=PAIRED)
    mbarrier.init(made, count=1)
    return made


@gluon.jit
def round_trip(
    a,
    n,
    M: gl.constexpr,
    N: gl.constexpr,
    BLOCK: gl.constexpr,
    STRIDE: gl.constexpr,
    SHAPE: gl.constexpr,
):
    layout: gl.constexpr = bw.TensorMemoryLayout(BLOCK, STRIDE)
    memory = bw.allocate_tensor_memory(a.dtype.element_ty, [2, M, N], layout).index(n)
    fill(memory, a)
    put(a, memory.load(memory.get_reg_layout(instr_variant=SHAPE)))


@gluon.jit
def sliced(a, b, n, M: gl.constexpr, N: gl.constexpr, BLOCK: gl.constexpr, PART: gl.constexpr):
    memory = bw.allocate_tensor_memory(gl.float32, [M, N], bw.TensorMemoryLayout(BLOCK, 1))
    fill(memory, a)
    put(a, memory.slice(N - PART, PART).load())
    halves = memory.reinterpret(gl.float16, [M, 2 * N], bw.TensorMemoryLayout(BLOCK, 1))
    fill(halves.slice(N, N).slice(0, N // 2), b)


@gluon.jit
def borrowed(a, b, n, N: gl.constexpr):
    """Attention keeps its weights and their sums in the columns of its scores."""
    scores = bw.allocate_tensor_memory(gl.float32, [128, N], bw.TensorMemoryLayout((128, N), 1))
    half = scores.slice(0, N // 2)
    fill(half.reinterpret(gl.float16, [128, N], bw.TensorMemoryLayout((128, N), 1)), b)
    column = scores.slice(N // 2, 1)
    fill(column.reinterpret(gl.float32, [128, 1], bw.TensorMemoryLayout((128, 1), 1)), a)


@gluon.jit
def staged(a, n, N: gl.constexpr):
    stages = bw.allocate_tensor_memory(gl.float32, [3, 256, N], bw.TensorMemoryLayout((128, N), 1))
    memory = stages.slice(1, 2, dim=0).index(n)
    fill(memory, a)
    put(a, memory.slice(128, 128, dim=0).load())


@gluon.jit
def reduced(a, n, M: gl.constexpr, N: gl.constexpr):
    memory = bw.allocate_tensor_memory(gl.float32, [M, N], bw.TensorMemoryLayout((128, N), 1))
    fill(memory, a)
    values, peaks = memory.load_max(abs=True)
    put(a, values / peaks[:, None])


@gluon.jit
def copied(a, n, M: gl.constexpr, N: gl.constexpr, BLOCK_N: gl.constexpr, SWIZZLE: gl.constexpr):
    memory = bw.allocate_tensor_memory(gl.float32, [M, N], bw.TensorMemoryLayout((128, BLOCK_N), 1))
    values = get(a, M, N, memory.get_reg_layout())
    shared = gl.allocate_shared_memory(
        gl.float32, [M, N], gl.NVMMASharedLayout(SWIZZLE, 32), values
    )
    done = barrier()
    bw.tcgen05_copy(shared, memory)
    bw.tcgen05_commit(done)
    mbarrier.wait(done, 0, deps=[shared])
    put(a, memory.load())


@gluon.jit
def loaded(source, n, SHAPE: gl.constexpr, layout: gl.constexpr, done, SPREAD: gl.constexpr):
    described = tma.make_tensor_descriptor(source, [n, n], [n.to(gl.int64), 1], SHAPE, layout)
    shared = gl.allocate_shared_memory(source.dtype.element_ty, SHAPE, layout)
    tma.async_load(described, [0, 0], done, shared, multicast=SPREAD)
    return shared


@gluon.constexpr_function
def cluster(name: str, side: str) -> list[list[int]]:
    """How the CTAs share A, B or D. `name` has a letter a bit: m, n, or p for a pair."""
    steps = {"m": 1, "n": 1}
    bases = []
    for letter in name:
        m = steps["m"] * (letter in "mp")
        n = steps["n"] * (letter == "n")
        of_b = steps["n"] * (letter != "m") * (2 if letter == "n" and "p" in name else 1)
        bases.append({"a": [m, 0], "b": [0, of_b], "d": [m, n], "b_scales": [n, 0]}[side])
        steps["n" if letter == "n" else "m"] *= 2
    return bases


@gluon.constexpr_function
def is_paired(name: str) -> bool:
    return "p" in name


@gluon.jit
def product(
    a,
    c,
    n,
    M: gl.constexpr,
    N: gl.constexpr,
    K: gl.constexpr,
    BLOCK: gl.constexpr,
    CTAS: gl.constexpr,
    A_IN_TENSOR_MEMORY: gl.constexpr,
):
    PAIRED: gl.constexpr = is_paired(CTAS)
    factor: gl.constexpr = a.dtype.element_ty
    ready, done = barrier(PAIRED), barrier()
    if A_IN_TENSOR_MEMORY:
        left = bw.allocate_tensor_memory(
            factor, [M, K], bw.TensorMemoryLayout((BLOCK[0], K), 1, cluster(CTAS, "a"), PAIRED)
        )
        fill(left, a)
    else:
        of_a: gl.constexpr = gl.NVMMASharedLayout.get_default_for(
            [M, K], factor, cga_layout=cluster(CTAS, "a")
        )
        left = loaded(a, n, [M, K], of_a, ready, CTAS == "pn")
    bits: gl.constexpr = factor.primitive_bitwidth
    if bits == 16:
        right = loaded(
            a, n, [K, N], gl.NVMMASharedLayout(32, 16, cga_layout=cluster(CTAS, "b")), ready, False
        )
    else:
        right = loaded(a, n, [N, K], gl.NVMMASharedLayout(64, bits), ready, False).permute((1, 0))
    sum_type: gl.constexpr = c.dtype.element_ty
    layout: gl.constexpr = bw.TensorMemoryLayout(
        BLOCK, 32 // sum_type.primitive_bitwidth, cluster(CTAS, "d"), PAIRED
    )
    total = bw.allocate_tensor_memory(sum_type, [M, N], layout)
    mbarrier.wait(ready, 0)
    bw.tcgen05_mma(left, right, total, use_acc=False, multicast=CTAS == "pn", mbarriers=[done])
    bw.tcgen05_mma(left, right, total)
    bw.tcgen05_commit(done, descs=[right])
    mbarrier.wait(done, 0)
    put(c, total.load())


@gluon.jit
def split_product(a, c, n, N: gl.constexpr, K: gl.constexpr):
    """Each product takes parts of its buffers."""
    ready = barrier()
    left = loaded(a, n, [128, 2 * K], gl.NVMMASharedLayout(32, 16), ready, False)
    right = loaded(a, n, [2 * K, 2 * N], gl.NVMMASharedLayout(32, 16), ready, False)
    total = bw.allocate_tensor_memory(
        gl.float32, [128, 2 * N], bw.TensorMemoryLayout((128, 2 * N), 1)
    )
    part = right.slice(K, K, dim=0).slice(N, N, dim=1)
    bw.tcgen05_mma(left.slice(K, K, dim=1), part, total.slice(N, N))
    put(c, total.load())


@gluon.jit
def scaled_product(
    a,
    scales,
    c,
    n,
    M: gl.constexpr,
    N: gl.constexpr,
    K: gl.constexpr,
    A: gl.constexpr,
    B: gl.constexpr,
    GROUP: gl.constexpr,
    CTAS: gl.constexpr,
    A_IN_TENSOR_MEMORY: gl.constexpr,
):
    PAIRED: gl.constexpr = is_paired(CTAS)
    a_bytes: gl.constexpr = K // 2 if A == "e2m1" else K
    b_bytes: gl.constexpr = K // 2 if B == "e2m1" else K
    a_padded: gl.constexpr = A == "e2m1" and B != "e2m1"
    b_padded: gl.constexpr = B == "e2m1" and A != "e2m1"
    if A_IN_TENSOR_MEMORY:
        of_a: gl.constexpr = bw.TensorMemoryLayout(
            (128, a_bytes), 1, cluster(CTAS, "a"), PAIRED, a_padded
        )
        left = bw.allocate_tensor_memory(a.dtype.element_ty, [M, a_bytes], of_a)
    else:
        of_a: gl.constexpr = gl.NVMMASharedLayout(
            128, 8, fp4_padded=a_padded, cga_layout=cluster(CTAS, "a")
        )
        left = gl.allocate_shared_memory(a.dtype.element_ty, [M, a_bytes], of_a)
    of_b: gl.constexpr = gl.NVMMASharedLayout(
        128, 8, transposed=True, fp4_padded=b_padded, cga_layout=cluster(CTAS, "b")
    )
    right = gl.allocate_shared_memory(gl.uint8, [b_bytes, N], of_b)
    scale: gl.constexpr = scales.dtype.element_ty
    of_left = bw.allocate_tensor_memory(
        scale, [M, K // GROUP], bw.TensorMemoryScalesLayout(cluster(CTAS, "a"))
    )
    of_right = bw.allocate_tensor_memory(
        scale, [N, K // GROUP], bw.TensorMemoryScalesLayout(cluster(CTAS, "b_scales"))
    )
    fill(of_left, scales)
    fill(of_right, scales)
    layout: gl.constexpr = bw.TensorMemoryLayout((128, N), 1, cluster(CTAS, "d"), PAIRED)
    total = bw.allocate_tensor_memory(gl.float32, [M, N], layout)
    bw.tcgen05_mma_scaled(left, right, total, of_left, of_right, A, B, mbarriers=[barrier()])
    put(c, total.load())


@gluon.jit
def rows(a, picks, n, M: gl.constexpr, N: gl.constexpr):
    layout: gl.constexpr = gl.NVMMASharedLayout.get_default_for([M, N], a.dtype.element_ty)
    described = tma.make_tensor_descriptor(a, [n, n], [n.to(gl.int64), 1], [1, N], layout)
    whole_warps: gl.constexpr = gl.BlockedLayout([1, 4], [32, 1], [1, gl.num_warps()], [1, 0])
    picked = gl.load(picks + gl.arange(0, M, gl.SliceLayout(0, whole_warps)))
    shared = gl.allocate_shared_memory(a.dtype.element_ty, [2, M, N], layout).index(n)
    tma.async_gather(described, picked, 0, barrier(), shared)
    tma.async_scatter(described, picked, N, shared)
    tma.async_atomic_add(
        tma.make_tensor_descriptor(a, [n, n], [n.to(gl.int64), 1], [M, N], layout), [0, 0], shared
    )
    tma.store_wait(0)


@gluon.jit
def convolved(image, n):
    shared = gl.allocate_shared_memory(image.dtype, image.block_shape, image.layout)
    step = n.to(gl.int16)
    tma.async_load_im2col(image, [0, n, n, 0], [step, step], barrier(), shared)


@gluon.jit
def stealing(out, n):
    answer = gl.allocate_shared_memory(gl.int64, [2], gl.SwizzledSharedLayout(1, 1, 1, [0]))
    done = barrier()
    bw.clc.try_cancel(answer, done)
    mbarrier.wait(done, 0)
    stolen = bw.clc.load_result(answer)
    gl.store(out, stolen.program_id(0), stolen.is_canceled())


@gluon.jit
def multiplier(left, right, total, done):
    bw.tcgen05_mma(left, right, total, mbarriers=[done])


@gluon.jit
def reader(out, total, done):
    mbarrier.wait(done, 0)
    values = total.load()
    put(out, bw.add2(values, values))


@gluon.jit
def idle():
    pass


@gluon.jit
def specialized(c, n, N: gl.constexpr):
    left = gl.allocate_shared_memory(gl.float16, [128, 64], gl.NVMMASharedLayout(128, 16))
    right = gl.allocate_shared_memory(gl.float16, [64, N], gl.NVMMASharedLayout(128, 16))
    total = bw.allocate_tensor_memory(gl.float32, [128, N], bw.TensorMemoryLayout((128, N), 1))
    done = barrier()
    gl.warp_specialize(
        [(idle, ()), (multiplier, (left, right, total, done)), (reader, (c, total, done))],
        [1, 8],
        [24, 168],
    )
