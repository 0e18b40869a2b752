"""What only Gluon reaches: every shape of access to tensor memory, copies, and pairs of blocks."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import blackwell as bw
from triton.experimental.gluon.language.nvidia.blackwell import mbarrier, tma


@gluon.jit
def offsets(M: gl.constexpr, N: gl.constexpr, layout: gl.constexpr):
    rows = gl.arange(0, M, gl.SliceLayout(1, layout))
    return rows[:, None] * N + gl.arange(0, N, gl.SliceLayout(0, layout))[None, :]


@gluon.jit
def round_trip(
    x,
    y,
    M: gl.constexpr,
    N: gl.constexpr,
    STRIDE: gl.constexpr,
    IN: gl.constexpr,
    OUT: gl.constexpr,
):
    memory = bw.allocate_tensor_memory(
        x.dtype.element_ty, [M, N], bw.TensorMemoryLayout((M, N), STRIDE)
    )
    memory.store(gl.load(x + offsets(M, N, memory.get_reg_layout(instr_variant=IN))))
    layout: gl.constexpr = memory.get_reg_layout(instr_variant=OUT)
    gl.store(y + offsets(M, N, layout), memory.load(layout))


@gluon.jit
def row_maxima(x, y, M: gl.constexpr, N: gl.constexpr):
    memory = bw.allocate_tensor_memory(gl.float32, [M, N], bw.TensorMemoryLayout((M, N), 1))
    layout: gl.constexpr = memory.get_reg_layout()
    memory.store(gl.load(x + offsets(M, N, layout)))
    _, most = memory.load_max(layout, abs=True)
    gl.store(y + gl.arange(0, M, most.type.layout), most)


@gluon.jit
def copied(x, y, M: gl.constexpr, N: gl.constexpr, SWIZZLE: gl.constexpr):
    memory = bw.allocate_tensor_memory(gl.float32, [M, N], bw.TensorMemoryLayout((M, N), 1))
    places = offsets(M, N, memory.get_reg_layout())
    staged = gl.allocate_shared_memory(
        gl.float32, [M, N], gl.NVMMASharedLayout(SWIZZLE, 32), gl.load(x + places)
    )
    done = mbarrier.allocate_mbarrier()
    mbarrier.init(done, 1)
    bw.fence_async_shared()
    bw.tcgen05_copy(staged, memory)
    bw.tcgen05_commit(done)
    mbarrier.wait(done, 0)
    gl.store(y + places, memory.load())


@gluon.jit
def paired(a, b, c, K, SPLIT: gl.constexpr, MULTICAST: gl.constexpr):
    M: gl.constexpr = a.block_shape[0]
    N: gl.constexpr = b.block_shape[1]
    rows: gl.constexpr = M // 2
    columns: gl.constexpr = N >> (len(SPLIT) - 1)
    left = gl.allocate_shared_memory(a.dtype, a.block_shape, a.layout)
    right = gl.allocate_shared_memory(b.dtype, b.block_shape, b.layout)
    total = bw.allocate_tensor_memory(
        gl.float32,
        [M, N],
        bw.TensorMemoryLayout((rows, columns), 1, cga_layout=SPLIT, two_ctas=True),
    )
    full, empty = mbarrier.allocate_mbarrier(two_ctas=True), mbarrier.allocate_mbarrier()
    mbarrier.init(full, 1)
    mbarrier.init(empty, bw.tcgen05_mma_barrier_count([left, right], MULTICAST, True))
    for step in range(K // a.block_shape[1]):
        mbarrier.expect(full, a.nbytes_per_cta + b.nbytes_per_cta)
        tma.async_load(a, [0, step * a.block_shape[1]], full, left, multicast=MULTICAST)
        tma.async_load(b, [step * a.block_shape[1], 0], full, right)
        mbarrier.wait(full, step & 1, deps=[left, right])
        bw.tcgen05_mma(left, right, total, use_acc=step > 0, multicast=MULTICAST, mbarriers=[empty])
        mbarrier.wait(empty, step & 1, deps=[left, right])
    layout: gl.constexpr = total.get_reg_layout()
    gl.store(c + offsets(M, N, layout), total.load(layout))
