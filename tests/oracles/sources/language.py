"""Kernels that go through Triton's language, op by op."""

import triton
import triton.language as tl
from cases import case, given, inout, out
from models import libdevice, tile


def pairs(name, type, rows, **more):
    return case(name=name, x=given(type, 16), y=given(type, 16), z=out(type, rows, 16), **more)


@triton.jit
def put(z, row, values):
    tl.store(z + row * 16 + tl.arange(0, 16), values)


@pairs("integers_i32", "i32", 10)
@pairs("integers_u32", "u32", 10)
@pairs("integers_i8", "i8", 10)
@pairs("integers_u16", "u16", 10)
@pairs("integers_i64", "i64", 10)
@triton.jit
def integers(x, y, z):
    a, b = tl.load(x + tl.arange(0, 16)), tl.load(y + tl.arange(0, 16))
    put(z, 0, a + b * 3)
    put(z, 1, a - b)
    put(z, 2, a * b)
    put(z, 3, a & b | 5)
    put(z, 4, a ^ ~b)
    put(z, 5, a << 3)
    put(z, 6, a >> 2)
    put(z, 7, tl.minimum(a, b))
    put(z, 8, tl.where(a >= b, a, 7))
    put(z, 9, (a < b) & (a != 0))


@pairs("quotients_i32", "i32", 6)
@pairs("quotients_u32", "u32", 6)
@triton.jit
def quotients(x, y, z):
    a, b = tl.load(x + tl.arange(0, 16)), tl.load(y + tl.arange(0, 16))
    put(z, 0, a // (b | 1))
    put(z, 1, a % (b | 1))
    put(z, 2, a // 8)
    put(z, 3, a % 7)
    put(z, 4, a >> (b & 15))
    put(z, 5, tl.umulhi(a.to(tl.uint32), b.to(tl.uint32)))


@case(z=out("i32", 6, 16), start=-9, by=4)
@triton.jit
def index_arithmetic(z, start, by):
    i = tl.arange(0, 16) + start
    put(z, 0, i // by)
    put(z, 1, i % by)
    put(z, 2, (i.to(tl.uint32) // 3).to(tl.int32))
    put(z, 3, (i.to(tl.int64) * 3000000000 >> 31).to(tl.int32))
    put(z, 4, (i * 40).to(tl.int8))
    put(z, 5, tl.abs(i) + (i > 0) - (i.to(tl.uint8) < 3))


@pairs("floats_f32", "f32", 8)
@pairs("floats_f16", "f16", 8)
@pairs("floats_bf16", "bf16", 8)
@pairs("floats_f64", "f64", 8)
@triton.jit
def floats(x, y, z):
    a, b = tl.load(x + tl.arange(0, 16)), tl.load(y + tl.arange(0, 16))
    put(z, 0, a + b)
    put(z, 1, a * b - a)
    put(z, 2, a / (tl.abs(b) + 1))
    put(z, 3, -a)
    put(z, 4, tl.maximum(a, b))
    put(z, 5, tl.where(a <= b, a, 2 * b))
    put(z, 6, tl.clamp(a, -0.5, 0.75))
    put(z, 7, (a == b) | (a > 1))


@pairs("functions", "f32", 12)
@triton.jit
def functions(x, y, z):
    a, b = tl.load(x + tl.arange(0, 16)), tl.abs(tl.load(y + tl.arange(0, 16))) + 0.25
    put(z, 0, tl.exp(a))
    put(z, 1, tl.exp2(a))
    put(z, 2, tl.log(b))
    put(z, 3, tl.log2(b))
    put(z, 4, tl.sqrt(b))
    put(z, 5, tl.rsqrt(b))
    put(z, 6, tl.floor(a))
    put(z, 7, tl.ceil(a))
    put(z, 8, tl.erf(a))
    put(z, 9, tl.fma(a, b, a))
    put(z, 10, tl.div_rn(a, b))
    put(z, 11, tl.sqrt_rn(b))


@pairs("library", "f32", 9)
@triton.jit
def library(x, y, z):
    a, b = tl.load(x + tl.arange(0, 16)), tl.load(y + tl.arange(0, 16))
    put(z, 0, libdevice.exp(a))
    put(z, 1, libdevice.rsqrt(b * b + 1))
    put(z, 2, libdevice.fast_expf(a))
    put(z, 3, libdevice.fast_dividef(a, b))
    put(z, 4, libdevice.copysign(a, b))
    put(z, 5, libdevice.isnan(a))
    put(z, 6, libdevice.isinf(a))
    put(z, 7, libdevice.trunc(a))
    put(z, 8, libdevice.llrint(a))


@case(x=given("f32", 16), i=given("i16", 16), z=out("f32", 7, 16))
@triton.jit
def conversions(x, i, z):
    a, whole = tl.load(x + tl.arange(0, 16)), tl.load(i + tl.arange(0, 16))
    put(z, 0, a.to(tl.float16))
    put(z, 1, a.to(tl.int32))
    put(z, 2, whole)
    put(z, 3, whole.to(tl.uint16))
    put(z, 4, whole.to(tl.int8))
    put(z, 5, (a.to(tl.int32, bitcast=True) & 0x7FFFFFFF).to(tl.float32, bitcast=True))
    put(z, 6, a.to(tl.float64) * 3)


@case(x=given("f32", 4, 8), y=out("f32", 4, 32))
@triton.jit
def shapes(x, y):
    i, values = tl.arange(0, 32), tl.load(tile(x, 4, 8))
    tl.store(y + i, tl.reshape(tl.trans(values), (32,)))
    tl.store(y + 32 + i, tl.reshape(tl.permute(tl.reshape(values, (2, 4, 4)), (2, 0, 1)), (32,)))
    even, odd = tl.split(tl.reshape(values, (16, 2)))
    tl.store(y + 64 + i, tl.reshape(tl.join(odd, even), (32,)))
    tl.store(tile(y + 96, 4, 8), tl.broadcast_to(tl.reshape(tl.max(values, 0), (1, 8)), (4, 8)))


@case(x=given("f32", 4, 16), y=out("f32", 4, 16))
@triton.jit
def flip(x, y):
    tl.store(tile(y, 4, 16), tl.flip(tl.load(tile(x, 4, 16)), 1))


@case(x=given("i32", 4, 8, 4), y=out("i32", 5, 16))
@triton.jit
def reductions(x, y):
    values = tl.reshape(tl.load(x + tl.arange(0, 128)), (4, 8, 4))
    put(y, 0, tl.reshape(tl.sum(values, 1), (16,)))
    put(y, 1, tl.reshape(tl.min(values, 1), (16,)))
    put(y, 2, tl.reshape(tl.xor_sum(values, 1), (16,)))
    put(y, 3, tl.sum(values))
    put(y, 4, tl.max(values.to(tl.uint32)))


@case(since="3.2", x=given("f32", 8, 4), y=out("f32", 3, 8, 4))
@triton.jit
def scans(x, y):
    values = tl.load(tile(x, 8, 4))
    tl.store(tile(y, 8, 4), tl.cumsum(values, 0))
    tl.store(tile(y + 32, 8, 4), tl.cumsum(values, 0, reverse=True))
    tl.store(tile(y + 64, 8, 4), tl.cumprod(values, 1))


@case(
    since="3.3",
    x=given("f32", 4, 8),
    at=given("i32", 4, 4, values=[5 * i % 8 for i in range(16)]),
    y=out("f32", 4, 4),
)
@triton.jit
def gather(x, at, y):
    tl.store(tile(y, 4, 4), tl.gather(tl.load(tile(x, 4, 8)), tl.load(tile(at, 4, 4)), 1))


@case(keys=given("i32", 128, values=[i * i % 32 for i in range(128)]), counts=out("i32", 32))
@triton.jit
def histogram(keys, counts):
    tl.store(counts + tl.arange(0, 32), tl.histogram(tl.load(keys + tl.arange(0, 128)), 32))


@case(x=given("f32", 2, 128), y=out("f32", 1))
@triton.jit
def sum_of_cat(x, y):
    i = tl.arange(0, 128)
    tl.store(y, tl.sum(tl.cat(tl.load(x + i), 2 * tl.load(x + 128 + i), can_reorder=True)))


@case(x=given("f32", 2, 256), y=out("f32", 512))
@triton.jit
def stored_cat(x, y):
    i = tl.arange(0, 256)
    tl.store(y + tl.arange(0, 512), tl.cat(tl.load(x + i), tl.load(x + 256 + i), can_reorder=True))


@case(x=given("f32", 16, 32), y=out("f32", 512))
@triton.jit
def stored_view(x, y):
    tl.store(
        y + tl.arange(0, 512),
        tl.reshape(tl.trans(tl.load(tile(x, 16, 32))), (512,), can_reorder=True),
    )


@case(3, x=given("i32", 3, 16), y=inout("i32", 5, 16))
@triton.jit
def atomics(x, y):
    i = tl.arange(0, 16)
    values = tl.load(x + tl.program_id(0) * 16 + i)
    tl.atomic_add(y + i // 2, values)
    tl.atomic_max(y + 16 + i, values, i < 11)
    tl.atomic_min(y + 32 + i, values)
    tl.atomic_or(y + 48 + i, values)
    tl.atomic_xor(y + 64 + i, values)


@triton.jit(noinline=True)
def halved(value, times):
    for _ in range(times):
        value *= 0.5
    return value


@case(4, x=given("f32", 8, 16), y=out("f32", 4, 16), n=7)
@triton.jit
def control_flow(x, y, n):
    me, total = tl.program_id(0), tl.zeros((16,), tl.float32)
    if me == 3:
        put(y, me, -1.0)
        return
    for row in range(n, me, -2):
        if row % 3 == 0:
            total += tl.load(x + row * 16 + tl.arange(0, 16))
        else:
            total -= 1
    steps = me + 5
    while steps != 1:
        steps = steps // 2 if steps % 2 == 0 else 3 * steps + 1
        total += steps
    put(y, me, total)


@case(2, x=given("f32", 2), y=out("f32", 2))
@triton.jit
def calls(x, y):
    tl.store(y + tl.program_id(0), halved(tl.load(x + tl.program_id(0)), tl.program_id(0) + 2))


@case(x=given("f32", 16), limit=given("f32", 1), y=out("f32", 1, 16))
@triton.jit
def branch_on_data(x, limit, y):
    values, most = tl.load(x + tl.arange(0, 16)), tl.load(limit)
    if most > 0:
        values = tl.minimum(values, most) * 3
    else:
        values += 1
    put(y, 0, values)


@triton.jit
def bent(value):
    if value > 1:
        return value * value
    if value < -1:
        return -value
    return 0.5


@case(since="3.5", x=given("f32", 16), y=out("f32", 1, 16))
@triton.jit
def mapped(x, y):
    put(y, 0, tl.map_elementwise(bent, tl.load(x + tl.arange(0, 16))))


@case(x=given("f32", 512), b=given("u8", 512), y=out("f32", 512), c=out("u8", 512))
@triton.jit
def inline_assembly(x, b, y, c):
    i = tl.arange(0, 512)
    squashed = tl.inline_asm_elementwise(
        "tanh.approx.f32 $0, $1;", "=f,f", [tl.load(x + i)], tl.float32, True, 1
    )
    tl.store(y + i, squashed + 1)
    text: tl.constexpr = "{ .reg .b32 t; shr.b32 t, $1, 4; and.b32 $0, t, 0x0f0f0f0f; }"
    tl.store(c + i, tl.inline_asm_elementwise(text, "=r,r", [tl.load(b + i)], tl.uint8, True, 4))


@case(2, since="3.4", x=given("f32", 6, 24), y=inout("f32", 6, 24), z=out("f32", 2, 4, 16))
@triton.jit
def descriptor_edges(x, y, z):
    me = tl.program_id(0)
    block = tl.make_tensor_descriptor(x, [6, 24], [24, 1], [4, 16]).load([4 * me, 16 * me])
    tl.store(tile(z + 64 * me, 4, 16), block)
    tl.make_tensor_descriptor(y, [6, 24], [24, 1], [4, 16]).atomic_add([3, 12], block)


@case(
    since="3.4",
    arch=100,
    x=given("f32", 12, 32),
    rows=given("i32", 8, values=[3, 11, 0, 14, 7, 2, 9, 5]),
    y=inout("f32", 12, 32),
)
@triton.jit
def descriptor_rows(x, rows, y):
    at = tl.load(rows + tl.arange(0, 8))
    picked = tl.make_tensor_descriptor(x, [12, 32], [32, 1], [1, 16]).gather(at, 8)
    tl.make_tensor_descriptor(y, [12, 32], [32, 1], [1, 16]).scatter(picked + 1, at, 16)
