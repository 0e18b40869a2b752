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


@triton.jit
def persistent(
    a, b, c, n, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, FLATTEN: tl.constexpr
):
    left = tl.make_tensor_descriptor(a, [n, n], [n, 1], [M, K])
    right = tl.make_tensor_descriptor(b, [n, n], [n, 1], [N, K])
    out = tl.make_tensor_descriptor(c, [n, n], [n, 1], [M, N // 2])
    for row in tl.range(tl.program_id(0) * M, n, 132 * M, flatten=FLATTEN, warp_specialize=True):
        total = tl.zeros((M, N), tl.float32)
        for k in range(0, n, K):
            total = tl.dot(left.load([row, k]), right.load([0, k]).T, total)
        low, high = tl.split(tl.permute(tl.reshape(total, (M, 2, N // 2)), (0, 2, 1)))
        out.store([row, 0], low.to(c.dtype.element_ty))
        out.store([row, N // 2], high.to(c.dtype.element_ty))


@triton.jit
def described_attention(
    q, k, v, out, n, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr, SPLIT: tl.constexpr
):
    keys = tl.make_tensor_descriptor(k, [n, D], [D, 1], [N, D])
    values = tl.make_tensor_descriptor(v, [n, D], [D, 1], [N, D])
    queries = tl.make_tensor_descriptor(q, [n, D], [D, 1], [M, D]).load([0, 0])
    peak = tl.full((M,), float("-inf"), tl.float32)
    mass = tl.zeros((M,), tl.float32)
    total = tl.zeros((M, D), tl.float32)
    for start in tl.range(0, n, N, warp_specialize=SPLIT):
        scores = tl.dot(queries, keys.load([start, 0]).T)
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights = tl.exp2(scores - higher[:, None])
        decay = tl.exp2(peak - higher)
        total = tl.dot(weights.to(queries.dtype), values.load([start, 0]), total * decay[:, None])
        mass = mass * decay + tl.sum(weights, 1)
        peak = higher
    tl.store(tile(out, D, M, D), total / mass[:, None])


@triton.jit
def routed(
    a, b, rows, c, n, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, SPLIT: tl.constexpr
):
    left = tl.make_tensor_descriptor(a, [n, n], [n, 1], [1, K])
    right = tl.make_tensor_descriptor(b, [n, n], [n, 1], [K, N])
    out = tl.make_tensor_descriptor(c, [n, n], [n, 1], [1, N])
    picked = tl.load(rows + tl.arange(0, M))
    total = tl.zeros((M, N), tl.float32)
    for k in tl.range(0, n, K, warp_specialize=SPLIT):
        total = tl.dot(left.gather(picked, k), right.load([k, 0]), total)
    out.scatter(total.to(c.dtype.element_ty), picked, 0)


@triton.jit
def chunks(scales, n, k, ROWS: tl.constexpr, GROUPS: tl.constexpr, TMA: tl.constexpr):
    """Scales that are stored in chunks of 128 rows by 4 groups, as tcgen05.cp takes them."""
    if TMA:
        block: tl.constexpr = [1, ROWS // 128, GROUPS // 4, 2, 256]
        stored = tl.make_tensor_descriptor(
            scales, [1, n, n, 2, 256], [n * n * 512, n * 512, 512, 256, 1], block
        ).load([0, 0, k, 0, 0])
    else:
        stored = tl.load(tile(scales + k * 512, n * 512, ROWS // 128, GROUPS * 128))
    stored = tl.reshape(stored, (ROWS // 128, GROUPS // 4, 32, 4, 4))
    return tl.reshape(tl.permute(stored, (0, 3, 2, 1, 4)), (ROWS, GROUPS))


@triton.jit
def block_scaled(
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
    GROUP: tl.constexpr,
    TMA: tl.constexpr,
    SPLIT: tl.constexpr,
):
    left = tl.make_tensor_descriptor(a, [n, n], [n, 1], [M, K // (2 if A == "e2m1" else 1)])
    right = tl.make_tensor_descriptor(b, [n, n], [n, 1], [N, K // (2 if B == "e2m1" else 1)])
    total = tl.zeros((M, N), tl.float32)
    for k in tl.range(0, n, warp_specialize=SPLIT):
        of_x = chunks(scales, n, k, M, K // GROUP, TMA)
        of_y = chunks(scales, n, n - k, N, K // GROUP, TMA)
        total = tl.dot_scaled(left.load([0, k]), of_x, A, right.load([0, k]).T, of_y, B, total)
    tl.store(tile(c, n, M, N), total)


@triton.jit
def packed_across(a, b, scales, c, n, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    """Two e2m1 share a byte along M and along N, not along K."""
    total = tl.zeros((M, N), tl.float32)
    for k in range(0, n, K):
        x = tl.trans(tl.load(tile(a + k * n, n, K, M // 2)))
        y = tl.load(tile(b + k * n, n, K, N // 2))
        of_x = tl.load(tile(scales + k, n, M, K // 32))
        of_y = tl.load(tile(scales - k, n, N, K // 32))
        total = tl.dot_scaled(
            x, of_x, "e2m1", y, of_y, "e2m1", total, lhs_k_pack=False, rhs_k_pack=False
        )
    tl.store(tile(c, n, M, N), total)


@triton.jit
def accumulated(a, c, n, M: tl.constexpr, N: tl.constexpr):
    source = tl.make_tensor_descriptor(a, [n, n, n], [n * n, n, 1], [1, M, N])
    out = tl.make_tensor_descriptor(c, [n, n], [n, 1], [M, N])
    for batch in tl.range(0, n, num_stages=2):
        x = tl.reshape(source.load([batch, 0, 0]), (M, N))
        out.store([batch, 0], x)
    tl.make_tensor_descriptor(c, [n], [1], [N]).store([0], tl.load(a + tl.arange(0, N)))
