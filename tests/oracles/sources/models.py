"""The kernels that models are made of."""

import triton
import triton.language as tl
from cases import case, given, inout, out

try:
    from triton.language.extra import libdevice
except ImportError:
    from triton.language.extra.cuda import libdevice


@case(3, x=given("f32", 300), y=given("f32", 300), z=out("f32", 300), n=300, BLOCK=128)
@triton.jit
def add(x, y, z, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(z + i, tl.load(x + i, i < n) + tl.load(y + i, i < n), i < n)


def products(name, a, b, c, sum=tl.float32, precision=None, **more):
    sizes = dict(m=80, n=48, k=112, BM=64, BN=32, BK=32, SUM=sum, PRECISION=precision)
    tensors = dict(a=given(a, 80, 112), b=given(b, 112, 48), c=out(c, 80, 48))
    return case(4, name=name, **(sizes | tensors | more))


@products("matmul", "f16", "f16", "f16")
@products("matmul_two_blocks", "f16", "f16", "f16", since="3.7", arch=90, num_ctas=2, BM=128)
@products("matmul_bf16", "bf16", "bf16", "bf16", num_stages=4, num_warps=2)
@products("matmul_half_sums", "f16", "f16", "f16", tl.float16)
@products("matmul_tf32", "f32", "f32", "f32", precision="tf32")
@products("matmul_ieee", "f32", "f32", "f32", precision="ieee")
@products("matmul_i8", "i8", "i8", "i32", tl.int32)
@products("matmul_e5m2", "e5m2", "e5m2", "f16", arch=90)
@products("matmul_f64", "f64", "f64", "f64", tl.float64, since="3.5", k=16)
@triton.jit
def matmul(
    a,
    b,
    c,
    m,
    n,
    k,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
    SUM: tl.constexpr,
    PRECISION: tl.constexpr,
):
    down, across = tl.cdiv(m, BM), tl.cdiv(n, BN)
    row, column = tl.swizzle2d(
        tl.program_id(0) // across, tl.program_id(0) % across, down, across, 2
    )
    i, j, d = row * BM + tl.arange(0, BM), column * BN + tl.arange(0, BN), tl.arange(0, BK)
    left, right = a + (i % m)[:, None] * k + d[None, :], b + d[:, None] * n + (j % n)[None, :]
    total = tl.zeros((BM, BN), SUM)
    for done in range(0, k, BK):
        x = tl.load(left, d[None, :] < k - done, other=0.0)
        y = tl.load(right, d[:, None] < k - done, other=0.0)
        total = tl.dot(x, y, total, input_precision=PRECISION, out_dtype=SUM)
        left += BK
        right += BK * n
    tl.store(c + i[:, None] * n + j[None, :], total, (i[:, None] < m) & (j[None, :] < n))


@triton.jit
def tile(pointer, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    return pointer + tl.arange(0, ROWS)[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]


@case(a=given("f32", 32, 32), b=given("f32", 32, 32), c=out("f32", 32, 32))
@triton.jit
def matmul_tf32x3(a, b, c):
    x, y = tl.load(tile(a, 32, 32)), tl.load(tile(b, 32, 32))
    tl.store(tile(c, 32, 32), tl.dot(x, y, input_precision="tf32x3"))


@case(
    a=given("f16", 64, 96),
    b=given("f16", 96, 64),
    bias=given("f32", 64),
    c=out("f16", 64, 64),
    k=96,
)
@triton.jit
def linear_relu(a, b, bias, c, k):
    i, d = tl.arange(0, 64), tl.arange(0, 32)
    total = tl.load(bias + i)[None, :] + tl.zeros((64, 64), tl.float32)
    for done in range(0, k, 32):
        total += tl.dot(
            tl.load(a + i[:, None] * k + done + d[None, :]), tl.load(tile(b + done * 64, 32, 64))
        )
    tl.store(tile(c, 64, 64), tl.where(total >= 0, total, 0.01 * total))


@case(a=given("f16", 2, 16, 32), b=given("f16", 2, 32, 16), c=out("f32", 2, 16, 16))
@triton.jit
def batched_matmul(a, b, c):
    batch = tl.arange(0, 2)[:, None, None]
    x = tl.load(tile(a, 16, 32)[None, :, :] + batch * 512)
    y = tl.load(tile(b, 32, 16)[None, :, :] + batch * 512)
    tl.store(tile(c, 16, 16)[None, :, :] + batch * 256, tl.dot(x, y))


@case(3, a=given("f16", 32, 96), b=given("f16", 96, 32), c=inout("f32", 32, 32))
@triton.jit
def split_k(a, b, c):
    i, first = tl.arange(0, 32), tl.program_id(0) * 32
    part = tl.dot(
        tl.load(a + i[:, None] * 96 + first + i[None, :]), tl.load(tile(b + first * 32, 32, 32))
    )
    tl.atomic_add(tile(c, 32, 32), part, sem="relaxed")


@case(a=given("f16", 32, 64), b=given("u8", 32, 32), scales=given("f16", 32), c=out("f16", 32, 32))
@triton.jit
def int4_weights(a, b, scales, c):
    d, j = tl.arange(0, 64), tl.arange(0, 32)
    packed = tl.load(b + (d // 2)[:, None] * 32 + j[None, :])
    weights = (packed >> (d % 2 * 4)[:, None] & 15).to(tl.float16) - 8
    weights *= tl.load(scales + j)[None, :]
    tl.store(tile(c, 32, 32), tl.dot(tl.load(tile(a, 32, 64)), weights.to(tl.float16)))


@case(
    2,
    2,
    until="3.8",
    a=given("f16", 80, 112),
    b=given("f16", 112, 48),
    c=out("f16", 80, 48),
    m=80,
    n=48,
    k=112,
)
@triton.jit
def block_pointers(a, b, c, m, n, k):
    row, column = tl.program_id(0) * 64, tl.program_id(1) * 32
    left = tl.make_block_ptr(a, (m, k), (k, 1), (row, 0), (64, 32), (1, 0))
    right = tl.make_block_ptr(b, (k, n), (n, 1), (0, column), (32, 32), (1, 0))
    total = tl.zeros((64, 32), tl.float32)
    for _ in range(0, k, 32):
        x = tl.load(left, boundary_check=(0, 1), padding_option="zero")
        total += tl.dot(x, tl.load(right, boundary_check=(0, 1), padding_option="zero"))
        left, right = tl.advance(left, (0, 32)), tl.advance(right, (32, 0))
    result = tl.make_block_ptr(c, (m, n), (n, 1), (row, column), (64, 32), (1, 0))
    tl.store(result, total.to(tl.float16), boundary_check=(0, 1))


def tiles(name, **more):
    return case(
        2,
        name=name,
        k=208,
        **more,
        a=given("f16", 144, 208, block=(128, 64)),
        b=given("f16", 64, 208, block=(64, 64)),
        c=out("f16", 144, 64, block=(128, 64)),
    )


@tiles("host_descriptors", since="3.4", APART=False)
@tiles("specialised_warps", since="3.5", arch=100, APART=True)
@triton.jit
def host_descriptors(a, b, c, k, APART: tl.constexpr):
    row = tl.program_id(0) * 128
    total = tl.zeros((128, 64), tl.float32)
    for done in tl.range(0, k, 64, warp_specialize=APART):
        total = tl.dot(a.load([row, done]), b.load([0, done]).T, total)
    c.store([row, 0], total.to(tl.float16))


@case(
    2,
    since="3.4",
    a=given("f16", 144, 80),
    b=given("f16", 80, 64),
    c=out("f16", 144, 64),
    m=144,
    k=80,
)
@triton.jit
def persistent_matmul(a, b, c, m, k):
    left = tl.make_tensor_descriptor(a, [m, k], [k, 1], [64, 32])
    right = tl.make_tensor_descriptor(b, [k, 64], [64, 1], [32, 64])
    result = tl.make_tensor_descriptor(c, [m, 64], [64, 1], [64, 64])
    for row in tl.range(tl.program_id(0), tl.cdiv(m, 64), tl.num_programs(0), flatten=True):
        total = tl.zeros((64, 64), tl.float32)
        for done in range(0, k, 32):
            total = tl.dot(left.load([row * 64, done]), right.load([done, 0]), total)
        result.store([row * 64, 0], total.to(tl.float16))


def scaled(name, a, b, form, per_byte, **more):
    return case(
        name=name,
        since="3.4",
        a=given(a, 128, 128 // per_byte),
        b=given(b, 128 // per_byte, 128),
        c=out("f32", 128, 128),
        FORM=form,
        DEPTH=128 // per_byte,
        p=given("u8", 128, 4, values=[120 + i * 7 % 13 for i in range(512)]),
        q=given("u8", 128, 4, values=[122 + i * 5 % 11 for i in range(512)]),
        **more,
    )


@scaled("mxfp8", "e4m3", "e4m3", "e4m3", 1, arch=90)
@scaled("mxfp4", "u8", "u8", "e2m1", 2)
@triton.jit
def scaled_matmul(a, p, b, q, c, FORM: tl.constexpr, DEPTH: tl.constexpr):
    x, y = tl.load(tile(a, 128, DEPTH)), tl.load(tile(b, DEPTH, 128))
    tl.store(
        tile(c, 128, 128),
        tl.dot_scaled(x, tl.load(tile(p, 128, 4)), FORM, y, tl.load(tile(q, 128, 4)), FORM),
    )


def heads(name, **more):
    return case(
        2,
        name=name,
        q=given("f16", 128, 32),
        k=given("f16", 128, 32),
        v=given("f16", 128, 32),
        o=out("f16", 128, 32),
        sums=out("f32", 128),
        scale=0.17,
        n=128,
        **more,
    )


@heads("attention", CAUSAL=False)
@heads("causal_attention", CAUSAL=True)
@triton.jit
def attention(q, k, v, o, sums, scale, n, CAUSAL: tl.constexpr):
    first = tl.program_id(0) * 64
    rows = first + tl.arange(0, 64)
    queries = tl.load(tile(q + first * 32, 64, 32))
    top, mass = tl.full((64,), float("-inf"), tl.float32), tl.zeros((64,), tl.float32)
    mix = tl.zeros((64, 32), tl.float32)
    for start in range(0, first + 64 if CAUSAL else n, 32):
        scores = tl.dot(queries, tl.trans(tl.load(tile(k + start * 32, 32, 32)))) * (
            scale * 1.44269504
        )
        if CAUSAL:
            scores += tl.where(rows[:, None] >= start + tl.arange(0, 32)[None, :], 0, -1.0e6)
        higher = tl.maximum(top, tl.max(scores, 1))
        weights, fading = tl.exp2(scores - higher[:, None]), tl.exp2(top - higher)
        mass = mass * fading + tl.sum(weights, 1)
        mix = tl.dot(
            weights.to(tl.float16), tl.load(tile(v + start * 32, 32, 32)), mix * fading[:, None]
        )
        top = higher
    tl.store(tile(o + first * 32, 64, 32), mix / mass[:, None])
    tl.store(sums + rows, top + tl.log2(mass))


@case(
    q=given("f16", 64, 32),
    k=given("f16", 64, 32),
    v=given("f16", 64, 32),
    do=given("f16", 64, 32),
    sums=given("f32", 64),
    deltas=given("f32", 64),
    dk=out("f16", 64, 32),
    dv=out("f16", 64, 32),
    n=64,
)
@triton.jit
def attention_backward(q, k, v, do, sums, deltas, dk, dv, n):
    keys, values = tl.load(tile(k, 64, 32)), tl.load(tile(v, 64, 32))
    to_keys, to_values = tl.zeros((64, 32), tl.float32), tl.zeros((64, 32), tl.float32)
    for start in range(0, n, 32):
        rows = start + tl.arange(0, 32)
        queries, above = (
            tl.load(tile(q + start * 32, 32, 32)),
            tl.load(tile(do + start * 32, 32, 32)),
        )
        weights = tl.exp2(tl.dot(keys, tl.trans(queries)) - tl.load(sums + rows)[None, :])
        weights = tl.where(rows[None, :] >= tl.arange(0, 64)[:, None], weights, 0.0)
        to_values += tl.dot(weights.to(tl.float16), above)
        slopes = weights * (tl.dot(values, tl.trans(above)) - tl.load(deltas + rows)[None, :])
        to_keys += tl.dot(slopes.to(tl.float16), queries)
    tl.store(tile(dk, 64, 32), to_keys * 0.17)
    tl.store(tile(dv, 64, 32), to_values)


@case(2, x=given("f32", 5, 100), y=out("f32", 5, 100), rows=5, n=100)
@triton.jit
def softmax(x, y, rows, n):
    i = tl.arange(0, 128)
    for row in tl.range(tl.program_id(0), rows, tl.num_programs(0), num_stages=2):
        scores = tl.load(x + row * n + i, i < n, other=float("-inf"))
        weights = tl.exp(scores - tl.max(scores, 0))
        tl.store(y + row * n + i, weights / tl.sum(weights, 0), i < n)


@case(
    2,
    x=given("f16", 2, 300),
    w=given("f16", 300),
    b=given("f16", 300),
    y=out("f16", 2, 300),
    stats=out("f32", 2, 2),
    n=300,
    eps=1e-5,
)
@triton.jit
def layer_norm(x, w, b, y, stats, n, eps):
    row, i = tl.program_id(0), tl.arange(0, 512)
    values = tl.load(x + row * n + i, i < n, other=0.0).to(tl.float32)
    mean = tl.sum(values, 0) / n
    centred = tl.where(i < n, values - mean, 0.0)
    spread = 1 / tl.sqrt(tl.sum(centred * centred, 0) / n + eps)
    tl.store(stats + 2 * row, mean)
    tl.store(stats + 2 * row + 1, spread)
    tl.store(
        y + row * n + i, centred * spread * tl.load(w + i, i < n) + tl.load(b + i, i < n), i < n
    )


@case(2, x=given("bf16", 2, 200), w=given("bf16", 200), y=out("bf16", 2, 200), n=200, eps=1e-6)
@triton.jit
def rms_norm(x, w, y, n, eps):
    row, i = tl.program_id(0).to(tl.int64), tl.arange(0, 256)
    values = tl.load(x + row * n + i, i < n, other=0.0).to(tl.float32)
    normed = values * tl.rsqrt(tl.sum(values * values, 0) / n + eps)
    tl.store(
        y + row * n + i, normed.to(tl.bfloat16) * (1 + tl.load(w + i, i < n, other=0.0)), i < n
    )


@case(
    2,
    x=given("f32", 4, 100),
    w=given("f32", 100),
    dy=given("f32", 4, 100),
    spreads=given("f32", 4),
    dx=out("f32", 4, 100),
    dw=inout("f32", 100),
    n=100,
)
@triton.jit
def rms_norm_backward(x, w, dy, spreads, dx, dw, n):
    i = tl.arange(0, 128)
    gains, total = tl.load(w + i, i < n, other=0.0), tl.zeros((128,), tl.float32)
    for row in range(2 * tl.program_id(0), 2 * tl.program_id(0) + 2):
        spread = tl.load(spreads + row)
        normed = tl.load(x + row * n + i, i < n, other=0.0) * spread
        above = tl.load(dy + row * n + i, i < n, other=0.0)
        along = tl.sum(normed * gains * above, 0) / n
        tl.store(dx + row * n + i, (gains * above - normed * along) * spread, i < n)
        total += above * normed
    tl.atomic_add(dw + i, total, i < n)


@triton.jit
def welford_combine(mean, squares, weight, other_mean, other_squares, other_weight):
    gap, both = other_mean - mean, weight + other_weight
    share = tl.where(both == 0.0, 0.0, other_weight / both)
    return mean + gap * share, squares + other_squares + gap * gap * weight * share, both


@case(2, x=given("f32", 2, 100), y=out("f32", 2, 100), n=100)
@triton.jit
def welford(x, y, n):
    i = tl.arange(0, 128)
    values = tl.load(x + tl.program_id(0) * n + i, i < n, other=0.0)
    mean, squares, _ = tl.reduce(
        (values, tl.zeros_like(values), (i < n).to(tl.float32)), 0, welford_combine
    )
    tl.store(y + tl.program_id(0) * n + i, (values - mean) * tl.rsqrt(squares / n + 1e-5), i < n)


@case(2, x=given("f32", 200), y=out("f32", 200), n=200, chance=0.3, seed=123)
@triton.jit
def dropout(x, y, n, chance, seed):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    kept = tl.rand(seed, i) > chance
    tl.store(y + i, tl.where(kept, tl.load(x + i, i < n) / (1 - chance), 0.0), i < n)


@case(x=given("f32", 128), seed=given("i64", 1), y=out("f32", 128))
@triton.jit
def dropout_any_seed(x, seed, y):
    i = tl.arange(0, 128)
    tl.store(y + i, tl.where(tl.rand(tl.load(seed), i) > 0.1, tl.load(x + i), 0.0))


@case(y=out("f32", 128), seed=7)
@triton.jit
def gaussian_noise(y, seed):
    tl.store(y + tl.arange(0, 128), tl.randn(seed, tl.arange(0, 128)))


@case(
    3,
    scores=inout("f32", 3, 300),
    labels=given("i64", 3, values=[17, -100, 299]),
    losses=out("f32", 3),
    n=300,
)
@triton.jit
def cross_entropy(scores, labels, losses, n):
    row = tl.program_id(0)
    label = tl.load(labels + row)
    scores += row * n
    if label == -100:
        tl.store(losses + row, 0.0)
        return
    top, mass, chosen = float("-inf"), 0.0, tl.load(scores + label)
    for start in range(0, n, 128):
        i = start + tl.arange(0, 128)
        part = tl.load(scores + i, i < n, other=float("-inf"))
        higher = tl.maximum(top, tl.max(part))
        mass = mass * tl.exp(top - higher) + tl.sum(tl.exp(part - higher))
        top = higher
    tl.debug_barrier()
    for start in range(0, n, 128):
        i = start + tl.arange(0, 128)
        chances = tl.exp(tl.load(scores + i, i < n, other=float("-inf")) - top) / mass
        tl.store(scores + i, tl.where(i == label, chances - 1, chances), i < n)
    tl.store(losses + row, top + tl.log(mass) - chosen)


@case(2, q=inout("f16", 2, 3, 32), cos=given("f16", 2, 16), sin=given("f16", 2, 16))
@triton.jit
def rope_in_place(q, cos, sin):
    token, head, d = tl.program_id(0), tl.arange(0, 4)[:, None], tl.arange(0, 16)[None, :]
    c, s = tl.load(cos + token * 16 + d), tl.load(sin + token * 16 + d)
    first = q + token * 96 + head * 32 + d
    x, y = tl.load(first, head < 3, other=0), tl.load(first + 16, head < 3, other=0)
    tl.store(first, x * c - y * s, head < 3)
    tl.store(first + 16, y * c + x * s, head < 3)


@case(x=given("f32", 8, 32), angles=given("f32", 8, 16), y=out("f32", 8, 32))
@triton.jit
def rope_of_angles(x, angles, y):
    even, odd = tl.split(tl.reshape(tl.load(tile(x, 8, 32)), (8, 16, 2)))
    turn = tl.load(tile(angles, 8, 16))
    c, s = tl.cos(turn), tl.sin(turn)
    tl.store(tile(y, 8, 32), tl.interleave(even * c - odd * s, odd * c + even * s))


@case(x=given("f32", 8, 16), y=out("f32", 8, 16))
@triton.jit
def rope_of_positions(x, y):
    turn = tl.arange(0, 8)[:, None] * tl.exp(tl.arange(0, 16)[None, :] * -0.5756)
    tl.store(tile(y, 8, 16), tl.load(tile(x, 8, 16)) * tl.cos(turn))


@case(2, x=given("f32", 2, 100), best=out("i32", 2), n=100)
@triton.jit
def argmax(x, best, n):
    i = tl.arange(0, 128)
    scores = tl.load(x + tl.program_id(0) * n + i, i < n, other=float("-inf"))
    tl.store(best + tl.program_id(0), tl.argmax(scores, 0))


@case(x=given("f32", 4, 64), y=out("f32", 4, 64))
@case(name="cumsum_of_integers", x=given("i32", 4, 64), y=out("i32", 4, 64))
@triton.jit
def cumsum(x, y):
    tl.store(tile(y, 4, 64), tl.cumsum(tl.load(tile(x, 4, 64)), 1))


@triton.jit
def chain(gain, value, next_gain, next_value):
    return gain * next_gain, value * next_gain + next_value


@case(gains=given("f32", 2, 16), x=given("f32", 2, 16), y=out("f32", 2, 16))
@triton.jit
def linear_recurrence(gains, x, y):
    _, states = tl.associative_scan(
        (tl.load(tile(gains, 2, 16)), tl.load(tile(x, 2, 16))), 1, chain
    )
    tl.store(tile(y, 2, 16), states)


@case(x=given("f32", 2, 16), y=out("f32", 2, 16))
@case(name="sort_of_integers", x=given("i32", 2, 16), y=out("i32", 2, 16))
@triton.jit
def sort(x, y):
    tl.store(tile(y, 2, 16), tl.sort(tl.load(tile(x, 2, 16))))


@case(2, x=given("f16", 2, 128), y=out("i8", 2, 128), scales=out("f32", 2))
@triton.jit
def quantise_i8(x, y, scales):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    values = tl.load(x + i).to(tl.float32)
    scale = tl.maximum(tl.max(tl.abs(values)), 1e-10) / 127
    tl.store(y + i, libdevice.rint(values / scale).to(tl.int8))
    tl.store(scales + tl.program_id(0), scale)


@case(2, arch=90, x=given("bf16", 2, 128), y=out("e4m3", 2, 128), scales=out("f32", 2))
@triton.jit
def quantise_fp8(x, y, scales):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    values = tl.load(x + i).to(tl.float32)
    scale = tl.maximum(tl.max(tl.abs(values)), 1e-10) / 448
    tl.store(y + i, tl.clamp(values / scale, -448, 448).to(tl.float8e4nv))
    tl.store(scales + tl.program_id(0), scale)


@case(
    packed=given("i32", 4, 16),
    zeros=given("i32", 16),
    scales=given("f16", 16),
    y=out("f16", 32, 16),
)
@triton.jit
def dequantise(packed, zeros, scales, y):
    i, j = tl.arange(0, 32)[:, None], tl.arange(0, 16)[None, :]
    weights = tl.load(packed + i // 8 * 16 + j) >> i % 8 * 4 & 15
    tl.store(tile(y, 32, 16), (weights - (tl.load(zeros + j) & 15)) * tl.load(scales + j))


TOKENS = given("i64", 6, values=[3, 0, 9, 3, 7, 1])


@case(2, tokens=TOKENS, table=given("f16", 10, 48), y=out("f16", 6, 48), n=6)
@triton.jit
def embedding(tokens, table, y, n):
    i, d = tl.program_id(0) * 4 + tl.arange(0, 4)[:, None], tl.arange(0, 64)[None, :]
    rows = tl.load(table + tl.load(tokens + i, i < n) * 48 + d, (i < n) & (d < 48))
    tl.store(y + i * 48 + d, rows, (i < n) & (d < 48))


@case(6, tokens=TOKENS, dy=given("f32", 6, 32), table=inout("f32", 10, 32))
@triton.jit
def embedding_backward(tokens, dy, table):
    i, d = tl.program_id(0), tl.arange(0, 32)
    tl.atomic_add(table + tl.load(tokens + i) * 32 + d, tl.load(dy + i * 32 + d))


@case(
    a=given("bf16", 256),
    b=given("bf16", 256),
    swish=out("bf16", 256),
    gelu=out("f32", 256),
    exact=out("f32", 256),
)
@triton.jit
def gates(a, b, swish, gelu, exact):
    i = tl.arange(0, 256)
    x, y = tl.load(a + i).to(tl.float32), tl.load(b + i)
    tl.store(swish + i, (x * tl.sigmoid(x)).to(tl.bfloat16) * y)
    tl.store(
        gelu + i, 0.5 * x * (1 + libdevice.tanh(0.7978845608 * (x + 0.044715 * x * x * x))) * y
    )
    tl.store(exact + i, 0.5 * x * (1 + tl.erf(x * 0.7071067811)))


@case(x=given("f32", 128), y=out("f32", 128), z=out("f32", 128))
@triton.jit
def softplus_and_elu(x, y, z):
    i = tl.arange(0, 128)
    values = tl.load(x + i)
    tl.store(y + i, tl.where(values > 20, values, libdevice.log1p(tl.exp(values))))
    tl.store(z + i, tl.where(values > 0, values, 1.67 * libdevice.expm1(values * 0.5)) + 1)


@case(x=given("f32", 128), y=out("f32", 1), z=out("f32", 128), power=2.5)
@triton.jit
def power_norm(x, y, z, power):
    values = tl.load(x + tl.arange(0, 128))
    tl.store(y, tl.sum(libdevice.pow(tl.abs(values), power)))
    tl.store(z + tl.arange(0, 128), libdevice.asin(values) + libdevice.atan(values))


@case(
    w=inout("f32", 256),
    g=given("f32", 256),
    m=inout("f32", 256),
    v=inout("f32", 256),
    rate=1e-3,
    b1=0.9,
    b2=0.999,
)
@triton.jit
def adam(w, g, m, v, rate, b1, b2):
    i = tl.arange(0, 256)
    slope = tl.load(g + i)
    first = b1 * tl.load(m + i) + (1 - b1) * slope
    second = b2 * tl.load(v + i) + (1 - b2) * slope * slope
    tl.store(m + i, first)
    tl.store(v + i, second)
    tl.store(w + i, tl.load(w + i) * (1 - rate * 0.01) - rate * first / (tl.sqrt(second) + 1e-8))


@case(
    2, p=given("f32", 2, 64), q=given("f32", 2, 64), kept=given("u8", 2, 64), losses=out("f32", 2)
)
@triton.jit
def masked_divergence(p, q, kept, losses):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    x, y = tl.load(p + i), tl.load(q + i)
    terms = x * (tl.log(tl.maximum(x, 1e-10)) - y)
    tl.store(losses + tl.program_id(0), tl.sum(tl.where(tl.load(kept + i) != 0, terms, 0.0)))


@case(2, x=given("f32", 2, 64), kept=given("u8", 2, 64), y=out("f32", 2, 64))
@triton.jit
def masked_softmax(x, kept, y):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    scores = tl.where(tl.load(kept + i) != 0, tl.load(x + i), float("-inf"))
    weights = tl.exp(scores - tl.max(scores))
    tl.store(y + i, weights / tl.sum(weights))


@case(x=given("f32", 2, 34), w=given("f32", 2, 3), y=out("f32", 2, 32), pooled=out("f32", 2, 32))
@triton.jit
def convolve_and_pool(x, w, y, pooled):
    channel, t = tl.arange(0, 2)[:, None], tl.arange(0, 32)[None, :]
    total, top = tl.zeros((2, 32), tl.float32), tl.full((2, 32), float("-inf"), tl.float32)
    for tap in tl.static_range(3):
        values = tl.load(x + channel * 34 + t + tap)
        total += values * tl.load(w + channel * 3 + tap)
        top = tl.where((values > top) | (values != values), values, top)
    tl.store(tile(y, 2, 32), total)
    tl.store(tile(pooled, 2, 32), top)


@case(x=given("f32", 40), y=out("f32", 64), ratio=0.625)
@triton.jit
def resample(x, y, ratio):
    i = tl.arange(0, 64)
    at = tl.maximum((i + 0.5) * ratio - 0.5, 0.0)
    left = at.to(tl.int32)
    a, b = tl.load(x + left), tl.load(x + tl.minimum(left + 1, 39))
    tl.store(y + i, a + (b - a) * (at - left))


@case(x=given("f32", 100), y=out("f32", 256), ratio=0.35, shift=0.15)
@triton.jit
def nearest_neighbour(x, y, ratio, shift):
    """Some indices depend on whether the product is rounded."""
    i = tl.arange(0, 256)
    tl.store(y + i, tl.load(x + (i * ratio - shift + 0.5).to(tl.int32)))
