"""Gluon kernels, which manage their own shared memory."""

from cases import case, given, out
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import hopper
from triton.experimental.gluon.language.nvidia.ampere import async_copy
from triton.experimental.gluon.language.nvidia.hopper import mbarrier

ROWS = gl.constexpr(gl.BlockedLayout([1, 4], [4, 8], [4, 1], [1, 0]))
PLAIN = gl.constexpr(gl.SwizzledSharedLayout(4, 1, 8, [1, 0]))
copy_to_shared = getattr(async_copy, "async_load", None) or async_copy.async_copy_global_to_shared


@gluon.jit
def tile(pointer, HEIGHT: gl.constexpr, WIDTH: gl.constexpr):
    rows = gl.arange(0, HEIGHT, gl.SliceLayout(1, ROWS))
    return pointer + rows[:, None] * WIDTH + gl.arange(0, WIDTH, gl.SliceLayout(0, ROWS))[None, :]


@case(x=given("f32", 32, 32), y=out("f32", 32, 32), z=out("f32", 16, 32))
@gluon.jit
def shared_views(x, y, z):
    memory = gl.allocate_shared_memory(gl.float32, [32, 32], PLAIN, gl.load(tile(x, 32, 32)))
    gl.store(tile(y, 32, 32), memory.permute((1, 0)).load(ROWS))
    gl.store(tile(z, 16, 32), memory.slice(16, 16).load(ROWS))


@case(x=given("f32", 4, 16, 32), y=out("f32", 16, 32), n=4, PENDING=1)
@gluon.jit
def pipelined_sum(x, y, n, PENDING: gl.constexpr):
    stages = gl.allocate_shared_memory(gl.float32, [2, 16, 32], PLAIN)
    copy_to_shared(stages.index(0), tile(x, 16, 32))
    async_copy.commit_group()
    total = gl.zeros([16, 32], gl.float32, ROWS)
    for i in range(n):
        if i + 1 < n:
            copy_to_shared(stages.index((i + 1) % 2), tile(x + (i + 1) * 512, 16, 32))
        async_copy.commit_group()
        async_copy.wait_group(PENDING)
        total += stages.index(i % 2).load(ROWS)
    gl.store(tile(y, 16, 32), total)


@case(arch=90, a=given("f16", 64, 32), b=given("f16", 32, 32), c=out("f32", 64, 32))
@gluon.jit
def warpgroup_product(a, b, c):
    swizzled: gl.constexpr = gl.NVMMASharedLayout(64, 16, rank=2)
    left = gl.allocate_shared_memory(gl.float16, [64, 32], swizzled, gl.load(tile(a, 64, 32)))
    right = gl.allocate_shared_memory(gl.float16, [32, 32], swizzled, gl.load(tile(b, 32, 32)))
    hopper.fence_async_shared()
    total = gl.zeros([64, 32], gl.float32, gl.NVMMADistributedLayout([3, 0], [4, 1], [16, 32, 16]))
    total = hopper.warpgroup_mma(left, right, total, is_async=True)
    total = hopper.warpgroup_mma_wait(0, deps=[total])
    gl.store(tile(c, 64, 32), gl.convert_layout(total, ROWS))


@gluon.jit
def produce(x, slot, full, empty, n):
    for i in range(n):
        mbarrier.wait(empty, i % 2 ^ 1)
        slot.store(gl.load(tile(x + i * 512, 16, 32)))
        mbarrier.arrive(full, count=1)


@gluon.jit
def consume(y, slot, full, empty, n):
    total = gl.zeros([16, 32], gl.float32, ROWS)
    for i in range(n):
        mbarrier.wait(full, i % 2)
        total = 2 * total + slot.load(ROWS)
        mbarrier.arrive(empty, count=1)
    gl.store(tile(y, 16, 32), total)


@case(arch=90, x=given("f32", 3, 16, 32), y=out("f32", 16, 32), n=3)
@gluon.jit
def producer_and_consumer(x, y, n):
    slot = gl.allocate_shared_memory(gl.float32, [16, 32], PLAIN)
    full = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    empty = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(full, count=1)
    mbarrier.init(empty, count=1)
    gl.warp_specialize(
        [(consume, (y, slot, full, empty, n)), (produce, (x, slot, full, empty, n))], [4], [40]
    )
