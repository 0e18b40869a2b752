"""Triton kernels that between them use all that Triton emits for Blackwell."""

import triton
import triton.language as tl


@triton.jit
def tile(base, rows, columns, pitch, TRANSPOSED: tl.constexpr):
    if TRANSPOSED:
        return base + rows[:, None] + columns[None, :] * pitch[0]
    return base + rows[:, None] * pitch[1] + columns[None, :]


@triton.jit
def matmul(
    a,
    b,
    c,
    M,
    N,
    K,
    TM: tl.constexpr,
    TN: tl.constexpr,
    TK: tl.constexpr,
    TA: tl.constexpr,
    TB: tl.constexpr,
):
    m = tl.program_id(0) * TM + tl.arange(0, TM)
    n = tl.program_id(1) * TN + tl.arange(0, TN)
    total = tl.zeros((TM, TN), c.dtype.element_ty)
    for start in range(0, K, TK):
        k = start + tl.arange(0, TK)
        x = tl.load(tile(a, m, k, (M, K), TA), (m < M)[:, None] & (k < K)[None, :], 0.0)
        y = tl.load(tile(b, k, n, (K, N), TB), (k < K)[:, None] & (n < N)[None, :], 0.0)
        total = tl.dot(x, y, total, out_dtype=c.dtype.element_ty)
    tl.store(c + m[:, None] * N + n[None, :], total, (m < M)[:, None] & (n < N)[None, :])


@triton.jit
def persistent(
    a, b, c, M, N, K, TM: tl.constexpr, TN: tl.constexpr, TK: tl.constexpr, SPECIALISE: tl.constexpr
):
    """It makes its own descriptors, and stores each tile in two halves."""
    left = tl.make_tensor_descriptor(a, [M, K], [K, 1], [TM, TK])
    right = tl.make_tensor_descriptor(b, [N, K], [K, 1], [TN, TK])
    result = tl.make_tensor_descriptor(c, [M, N], [N, 1], [TM, TN // 2])
    across = tl.cdiv(N, TN)
    tiles = tl.cdiv(M, TM) * across
    for index in tl.range(
        tl.program_id(0), tiles, tl.num_programs(0), flatten=True, warp_specialize=SPECIALISE
    ):
        m, n = index // across * TM, index % across * TN
        total = tl.zeros((TM, TN), tl.float32)
        for k in range(0, K, TK):
            total = tl.dot(left.load([m, k]), right.load([n, k]).T, total)
        low, high = total.reshape(TM, 2, TN // 2).permute(0, 2, 1).split()
        result.store([m, n], low.to(c.dtype.element_ty))
        result.store([m, n + TN // 2], high.to(c.dtype.element_ty))


@triton.jit
def gathered(a, rows, b, c, K, TM: tl.constexpr, TN: tl.constexpr, TK: tl.constexpr):
    chosen = tl.load(rows + tl.arange(0, TM))
    total = tl.zeros((TM, TN), tl.float32)
    for k in range(0, K, TK):
        total = tl.dot(a.gather(chosen, k), b.load([k, 0]), total)
    c.scatter(total.to(tl.float16), TM - 1 - tl.arange(0, TM), 0)


@triton.jit
def scaled(
    a,
    sa,
    b,
    sb,
    c,
    K: tl.constexpr,
    M: tl.constexpr,
    N: tl.constexpr,
    TK: tl.constexpr,
    FA: tl.constexpr,
    FB: tl.constexpr,
    BLOCK: tl.constexpr,
):
    PA: tl.constexpr = 2 if FA == "e2m1" else 1
    PB: tl.constexpr = 2 if FB == "e2m1" else 1
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[:, None]
    total = tl.zeros((M, N), tl.float32)
    for k in range(0, K, TK):
        blocks = k // BLOCK + tl.arange(0, TK // BLOCK)[None, :]
        x = tl.load(a + (m * K + k) // PA + tl.arange(0, TK // PA)[None, :])
        y = tl.load(b + (n * K + k) // PB + tl.arange(0, TK // PB)[None, :])
        left = tl.load(sa + m * (K // BLOCK) + blocks)
        right = tl.load(sb + n * (K // BLOCK) + blocks)
        total = tl.dot_scaled(x, left, FA, y.T, right, FB, total)
    tl.store(c + m * N + n.T, total)


@triton.jit
def unshuffled(scales, step, ROWS: tl.constexpr, BLOCKS: tl.constexpr):
    """Scales lie in tiles of 32 x 4 x 4, as tcgen05.cp wants them."""
    tiles = scales.load([0, 0, step * (BLOCKS // 4), 0, 0])
    return (
        tiles.reshape(ROWS // 128, BLOCKS // 4, 32, 4, 4).trans(0, 3, 2, 1, 4).reshape(ROWS, BLOCKS)
    )


@triton.jit
def scaled_tma(
    a,
    sa,
    b,
    sb,
    c,
    K: tl.constexpr,
    M: tl.constexpr,
    N: tl.constexpr,
    TK: tl.constexpr,
    FA: tl.constexpr,
    FB: tl.constexpr,
    BLOCK: tl.constexpr,
):
    total = tl.zeros((M, N), tl.float32)
    for step in range(K // TK):
        x = a.load([0, step * a.block_shape[1]])
        y = b.load([0, step * b.block_shape[1]])
        left, right = unshuffled(sa, step, M, TK // BLOCK), unshuffled(sb, step, N, TK // BLOCK)
        total = tl.dot_scaled(x, left, FA, y.T, right, FB, total)
    tl.store(c + tl.arange(0, M)[:, None] * N + tl.arange(0, N)[None, :], total)


@triton.jit
def attention(
    q, k, v, o, KEYS, TQ: tl.constexpr, TK: tl.constexpr, D: tl.constexpr, SPECIALISE: tl.constexpr
):
    queries = q.load([0, 0])
    most = tl.full((TQ,), float("-inf"), tl.float32)
    weight = tl.zeros((TQ,), tl.float32)
    total = tl.zeros((TQ, D), tl.float32)
    for start in tl.range(0, KEYS, TK, warp_specialize=SPECIALISE):
        scores = tl.dot(queries, k.load([start, 0]).T)
        larger = tl.maximum(most, tl.max(scores, 1))
        shares, decay = tl.exp2(scores - larger[:, None]), tl.exp2(most - larger)
        total = tl.dot(shares.to(tl.float16), v.load([start, 0]), total * decay[:, None])
        weight, most = weight * decay + tl.sum(shares, 1), larger
    o.store([0, 0], (total / weight[:, None]).to(tl.float16))


@triton.jit
def row_extremes(x, y, N: tl.constexpr):
    values = tl.load(x + tl.arange(0, N))
    tl.store(y, tl.max(tl.abs(values)) + tl.min(values))


@triton.jit
def transpose(x, y, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    tl.store(y + n * M + m, tl.load(x + m * N + n))
