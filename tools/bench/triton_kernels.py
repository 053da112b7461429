"""The main workloads in Triton, each spelt as its tile kernel is, for sizes that the tiles divide.

A tensor that is read in tiles is a matrix here. With TMA it comes as a descriptor.
"""

import triton
import triton.language as tl


@triton.jit
def load_tile(
    tensor, top, left, width, ROWS: tl.constexpr, COLUMNS: tl.constexpr, TMA: tl.constexpr
):
    if TMA:
        tile = tensor.load([top, left])
    else:
        within = tl.arange(0, ROWS)[:, None] * width + tl.arange(0, COLUMNS)[None, :]
        tile = tl.load(tensor + top * width + left + within)
    return tile


@triton.jit
def store_tile(tensor, top, left, width, tile):
    within = tl.arange(0, tile.shape[0])[:, None] * width + tl.arange(0, tile.shape[1])[None, :]
    tl.store(tensor + top * width + left + within, tile.to(tensor.dtype.element_ty))


@triton.jit
def softmax_step(total, weight, top, scores, scale, values):
    """`scale` is positive, and takes the scores to powers of two."""
    peak = tl.maximum(top, tl.max(scores, 1) * scale)
    shares = tl.exp2(scores * scale - peak[:, None])
    fade = tl.exp2(top - peak)
    total = tl.dot(shares.to(values.dtype), values, total * fade[:, None])
    return total, weight * fade + tl.sum(shares, 1), peak


@triton.jit
def attention_where(
    q, k, v, o, scale, length, group,
    D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, TMA: tl.constexpr,
):  # fmt: skip
    first = (tl.num_programs(0) - 1 - tl.program_id(0)) * BM  # The longest start first.
    head, key_head = tl.program_id(1) * length, tl.program_id(1) // group * length
    rows = first + tl.arange(0, BM)[:, None]
    queries = load_tile(q, head + first, 0, D, BM, D, TMA)
    total, weight = tl.zeros((BM, D), tl.float32), tl.zeros((BM,), tl.float32)
    top = tl.full((BM,), float("-inf"), tl.float32)
    for key in range(0, first + BM, BN):
        scores = tl.dot(queries, tl.trans(load_tile(k, key_head + key, 0, D, BN, D, TMA)))
        scores = tl.where(key + tl.arange(0, BN)[None, :] <= rows, scores, float("-inf"))
        values = load_tile(v, key_head + key, 0, D, BN, D, TMA)
        total, weight, top = softmax_step(total, weight, top, scores, scale * 1.44269504, values)
    store_tile(o, head + first, 0, D, total / weight[:, None])


@triton.jit
def varlen_attention(
    q, k, v, starts, o, scale, length, heads,
    D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, TMA: tl.constexpr,
):  # fmt: skip
    """The keys and values are read through masks, since TMA cannot stop at a sequence's end."""
    sequence, head = tl.program_id(1) // heads, tl.program_id(1) % heads
    first = tl.program_id(1) * length + tl.program_id(0) * BM
    end = tl.load(starts + sequence + 1)
    queries = load_tile(q, first, 0, D, BM, D, TMA)
    total, weight = tl.zeros((BM, D), tl.float32), tl.zeros((BM,), tl.float32)
    top = tl.full((BM,), float("-inf"), tl.float32)
    for key in range(tl.load(starts + sequence), end, BN):
        keys = key + tl.arange(0, BN)
        within = (keys[:, None] * heads + head) * D + tl.arange(0, D)[None, :]
        scores = tl.dot(queries, tl.trans(tl.load(k + within, keys[:, None] < end, 0.0)))
        scores = tl.where(keys[None, :] < end, scores, float("-inf"))
        values = tl.load(v + within, keys[:, None] < end, 0.0)
        total, weight, top = softmax_step(total, weight, top, scores, scale * 1.44269504, values)
    store_tile(o, first, 0, D, total / weight[:, None])


@triton.jit
def flex(
    q, k, v, slopes, sinks, o, lse, scale, cap, window, length, group,
    D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, TMA: tl.constexpr,
):  # fmt: skip
    first = (tl.num_programs(0) - 1 - tl.program_id(0)) * BM
    head, key_head = tl.program_id(1) * length, tl.program_id(1) // group * length
    rows, slope = first + tl.arange(0, BM)[:, None], tl.load(slopes + tl.program_id(1))
    queries = load_tile(q, head + first, 0, D, BM, D, TMA)
    total, weight = tl.zeros((BM, D), tl.float32), tl.full((BM,), 1.0, tl.float32)
    top = tl.zeros((BM,), tl.float32) + tl.load(sinks + tl.program_id(1)) * 1.44269504
    for key in range(tl.maximum(first - window + 1, 0) // BN * BN, first + BM, BN):
        keys = key + tl.arange(0, BN)[None, :]
        scores = tl.dot(queries, tl.trans(load_tile(k, key_head + key, 0, D, BN, D, TMA)))
        capped = cap * (2 * tl.sigmoid(scores * (2 * scale / cap)) - 1)  # Triton has no tanh.
        scores = capped + slope * (keys - rows).to(tl.float32)
        if key + BN - 1 > first or key < first + BM - window:
            scores = tl.where((keys <= rows) & (keys > rows - window), scores, float("-inf"))
        values = load_tile(v, key_head + key, 0, D, BN, D, TMA)
        total, weight, top = softmax_step(total, weight, top, scores, 1.44269504, values)
    store_tile(o, head + first, 0, D, total / weight[:, None])
    tl.store(lse + head + first + tl.arange(0, BM), (top + tl.log2(weight)) * 0.69314718)


@triton.jit
def attention_backward(
    q, k, v, dout, lse, delta, dq, dk, dv, scale, length,
    D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, TMA: tl.constexpr,
):  # fmt: skip
    head = tl.program_id(1) * length
    first = head + tl.program_id(0) * BN
    keys, values = load_tile(k, first, 0, D, BN, D, TMA), load_tile(v, first, 0, D, BN, D, TMA)
    dk_sum, dv_sum = tl.zeros((BN, D), tl.float32), tl.zeros((BN, D), tl.float32)
    for row in range(head, head + length, BM):
        rows = row + tl.arange(0, BM)
        queries = load_tile(q, row, 0, D, BM, D, TMA)
        gradients = load_tile(dout, row, 0, D, BM, D, TMA)
        scores = tl.dot(keys, tl.trans(queries)) * (scale * 1.44269504)
        p = tl.exp2(scores - tl.load(lse + rows)[None, :] * 1.44269504)
        dp = tl.dot(values, tl.trans(gradients)) - tl.load(delta + rows)[None, :]
        ds = (p * dp * scale).to(keys.dtype)
        dv_sum = tl.dot(p.to(keys.dtype), gradients, dv_sum)
        dk_sum = tl.dot(ds, queries, dk_sum)
        within = rows[:, None] * D + tl.arange(0, D)[None, :]
        tl.atomic_add(dq + within, tl.dot(tl.trans(ds), keys), sem="relaxed")
    store_tile(dk, first, 0, D, dk_sum)
    store_tile(dv, first, 0, D, dv_sum)


@triton.jit
def ragged(
    x, w, start, y, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, TMA: tl.constexpr
):
    expert, left = tl.program_id(1), tl.program_id(0) * BN
    end = tl.load(start + expert + 1)
    for top in range(tl.load(start + expert), end, BM):
        rows = top + tl.arange(0, BM)[:, None]
        total = tl.zeros((BM, BN), tl.float32)
        for depth in range(0, k, BK):
            if TMA:
                inputs = x.load([top, depth])
            else:
                inputs = tl.load(x + rows * k + depth + tl.arange(0, BK)[None, :], rows < end, 0.0)
            weights = load_tile(w, expert * n + left, depth, k, BN, BK, TMA)
            total = tl.dot(inputs, tl.trans(weights), total)
        tl.store(y + rows * n + left + tl.arange(0, BN)[None, :], total.to(tl.float16), rows < end)


@triton.jit
def place_in_band(m, n, BM: tl.constexpr, BN: tl.constexpr):
    """Blocks go down eight tile rows before they move across, so that neighbours share L2."""
    band_blocks = 8 * (n // BN)
    first, within = tl.program_id(0) // band_blocks * 8, tl.program_id(0) % band_blocks
    height = tl.minimum(m // BM - first, 8)
    return (first + within % height) * BM, within // height * BN


@triton.jit
def w4a16(
    x, w, scale, zero, y, m, n, k,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, TMA: tl.constexpr,
):  # fmt: skip
    top, left = place_in_band(m, n, BM, BN)
    columns = left + tl.arange(0, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for depth in range(0, k, BK):
        pairs, row = load_tile(w, left, depth // 2, k // 2, BN, BK // 2, TMA), depth // 128 * n
        zeros = tl.load(zero + (row + columns) // 2) >> (columns % 2 * 4) & 15
        steps = tl.interleave(pairs & 15, pairs >> 4).to(tl.float16) - zeros.to(tl.float16)[:, None]
        weights = steps * tl.load(scale + row + columns)[:, None]
        total = tl.dot(load_tile(x, top, depth, k, BM, BK, TMA), tl.trans(weights), total)
    store_tile(y, top, left, n, total)


@triton.jit
def dequantize_matmul(
    x, w, scales, y, m, n, k,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, TMA: tl.constexpr,
):  # fmt: skip
    top, left = place_in_band(m, n, BM, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for depth in range(0, k, BK):
        factors = tl.load(scales + depth // 64 * n + left + tl.arange(0, BN))
        weights = load_tile(w, depth, left, n, BK, BN, TMA).to(tl.float16) * factors[None, :]
        total = tl.dot(load_tile(x, top, depth, k, BM, BK, TMA), weights, total)
    store_tile(y, top, left, n, total)


@triton.jit
def fp8_block(
    x, xs, w, ws, y, m, n, k,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, TMA: tl.constexpr,
):  # fmt: skip
    top, left = place_in_band(m, n, BM, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for group in range(k // BK):
        inputs = load_tile(x, top, group * BK, k, BM, BK, TMA)
        weights = load_tile(w, left, group * BK, k, BN, BK, TMA)
        factors = tl.load(xs + group * m + top + tl.arange(0, BM))
        factors *= tl.load(ws + left // BN * (k // BK) + group)
        total += tl.dot(inputs, tl.trans(weights)) * factors[:, None]
    store_tile(y, top, left, n, total)
