"""Triton kernels that bring out each kind of layout op. They are compiled, never run."""

import triton
import triton.language as tl


@triton.jit
def tile(base, stride, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    return base + tl.arange(0, ROWS)[:, None] * stride + tl.arange(0, COLUMNS)[None, :]


@triton.jit
def matmul(a, b, c, n, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, TRANS: tl.constexpr):
    total = tl.zeros((M, N), c.dtype.element_ty)
    for k in range(0, n, K):
        x = tl.load(tile(a + k, n, M, K))
        if TRANS:
            y = tl.trans(tl.load(tile(b + k, n, N, K)))
        else:
            y = tl.load(tile(b + k * n, n, K, N))
        total = tl.dot(x, y.to(x.dtype), total, out_dtype=c.dtype.element_ty)
    tl.store(tile(c, n, M, N), total)


@triton.jit
def batched(a, b, c, n, B: tl.constexpr, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    batch = tl.arange(0, B)[:, None, None] * n * n
    x = tl.load(batch + tile(a, n, M, K)[None, :, :])
    y = tl.load(batch + tile(b, n, K, N)[None, :, :])
    tl.store(batch + tile(c, n, M, N)[None, :, :], tl.dot(x, y))


@triton.jit
def attention(q, k, v, out, n, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr):
    queries = tl.load(tile(q, D, M, D))
    peak = tl.full((M,), float("-inf"), tl.float32)
    mass = tl.zeros((M,), tl.float32)
    total = tl.zeros((M, D), tl.float32)
    for start in range(0, n, N):
        scores = tl.dot(queries, tl.trans(tl.load(tile(k + start * D, D, N, D))))
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights = tl.exp2(scores - higher[:, None])
        decay = tl.exp2(peak - higher)
        values = tl.load(tile(v + start * D, D, N, D))
        total = tl.dot(weights.to(values.dtype), values, total * decay[:, None])
        mass = mass * decay + tl.sum(weights, 1)
        peak = higher
    tl.store(tile(out, D, M, D), total / mass[:, None])


@triton.jit
def gram_chain(a, c, n, M: tl.constexpr, N: tl.constexpr):
    x = tl.load(tile(a, n, M, N))
    gram = tl.dot(tl.trans(x), x).to(x.dtype)
    left = tl.dot(x, gram).to(x.dtype)
    tl.store(tile(c, n, N, N), tl.dot(tl.trans(left), x))


@triton.jit
def nibbles(a, b, c, n, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    total = tl.zeros((M, N), tl.float32)
    for k in range(0, n, K):
        packed = tl.load(tile(b + k // 2, n, N, K // 2))
        weights = tl.reshape(tl.join(packed & 15, packed >> 4), (N, K))
        total += tl.dot(tl.load(tile(a + k, n, M, K)), tl.trans(weights).to(tl.float16))
    tl.store(tile(c, n, M, N), total)


@triton.jit
def scaled(
    a,
    b,
    scales,
    c,
    n,
    M: tl.constexpr,
    N: tl.constexpr,
    K: tl.constexpr,
    A: tl.constexpr,
    B: tl.constexpr,
):
    total = tl.zeros((M, N), tl.float32)
    for k in range(0, n, K):
        x = tl.load(tile(a + k, n, M, K // (2 if A == "e2m1" else 1)))
        y = tl.load(tile(b + k * n, n, K // (2 if B == "e2m1" else 1), N))
        of_x = None if A == "bf16" else tl.load(tile(scales + k, n, M, K // 32))
        of_y = None if B == "bf16" else tl.load(tile(scales - k, n, N, K // 32))
        total = tl.dot_scaled(x, of_x, A, y, of_y, B, total)
    tl.store(tile(c, n, M, N), total)


@triton.jit
def gated(a, b, c, n, M: tl.constexpr, N: tl.constexpr):
    product = tl.dot(tl.load(tile(a, n, M, 32)), tl.load(tile(b, n, 32, N)))
    gate, value = tl.split(tl.reshape(product, (M, N // 2, 2)))
    low, high = tl.split(tl.permute(tl.reshape(product, (M, 2, N // 2)), (0, 2, 1)))
    tl.store(tile(c, n, M, N // 2), tl.sigmoid(gate) * value + low - high)


@triton.jit
def statistics(a, c, n, M: tl.constexpr, N: tl.constexpr):
    x = tl.load(tile(a, n, M, N))
    centred = x - tl.sum(x, 1)[:, None] / N - tl.max(x, 0, keep_dims=True)
    while tl.max(centred) > 1:
        centred = tl.cumsum(centred, 1) / 4 if n > 64 else centred / 2
    tl.store(tile(c, n, N, M), tl.trans(centred + tl.argmax(x, 1)[:, None]))


@triton.jit
def shuffles(a, c, n, M: tl.constexpr, N: tl.constexpr):
    x = tl.load(tile(a, n, M, N))
    cube = tl.permute(tl.reshape(x, (M // 2, 2, 4, N // 4)), (2, 0, 3, 1))
    anyhow = tl.reshape(tl.sum(cube, 2), (M * 4,), can_reorder=True)
    tl.store(c + tl.arange(0, M * 4), anyhow)
    tl.store(tile(c + n, n, M, 2 * N), tl.interleave(x, x * x))
    tl.store(c - n + tl.arange(0, 16), tl.sort(tl.load(a + tl.arange(0, 16))))


@triton.jit
def described(a, b, c, n, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, SPLIT: tl.constexpr):
    left = tl.make_tensor_descriptor(a, [n, n], [n, 1], [M, K])
    right = tl.make_tensor_descriptor(b, [n, n], [n, 1], [N, K])
    out = tl.make_tensor_descriptor(c, [n, n], [n, 1], [M, N])
    total = tl.zeros((M, N), tl.float32)
    for k in tl.range(0, n, K, warp_specialize=SPLIT):
        total = tl.dot(left.load([0, k]), right.load([0, k]).T, total)
    out.store([0, 0], total)
