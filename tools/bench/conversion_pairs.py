#!/usr/bin/env python3
"""Draws conversions of the kinds that Triton's kernels have, as conversions.py reads them."""

import argparse
import json
import random

KINDS = [
    ("blocked", "blocked"),
    ("mma", "blocked"),
    ("blocked", "operand"),
    ("mma", "operand"),
    ("blocked", "mma"),
]


def factors(rng: random.Random, product: int) -> list[int]:
    first = 1 << rng.randrange(product.bit_length())
    return [first, product // first]


def blocked(rng: random.Random, shape: list[int], bits: int, warps: int) -> str:
    """As Triton lays out a load or a store: a vector, then lanes, then warps along one axis."""
    order = rng.choice([[1, 0], [1, 0], [0, 1]])
    length = shape[order[0]]
    widest = max(1, min(128 // bits, shape[0] * shape[1] // (32 * warps), length))
    vector = rng.choice([widest, widest, max(1, widest // 2), 1])
    lanes = min(32, length // vector)
    along = min(warps, length // vector // lanes)
    each = [[vector, 1], [lanes, 32 // lanes], [along, warps // along]]
    sizes, threads, groups = (pair[::-1] if order[0] else pair for pair in each)
    return (
        f"#ttg.blocked<{{sizePerThread = {sizes}, threadsPerWarp = {threads}, "
        f"warpsPerCTA = {groups}, order = {order}}}>"
    )


def draw(rng: random.Random) -> dict[str, object]:
    shape = [rng.choice([16, 32, 64, 64, 128, 128, 256]) for _ in range(2)]
    bits, warps = rng.choice([8, 16, 16, 32]), rng.choice([4, 4, 8])
    is_hopper = shape[0] >= 16 * warps and rng.random() < 0.5
    grid, tile = (
        ([warps, 1], [16, shape[1], 256 // bits]) if is_hopper else (factors(rng, warps), [16, 8])
    )
    mma = (
        f"#ttg.nvidia_mma<{{versionMajor = {3 if is_hopper else 2}, versionMinor = 0, "
        f"warpsPerCTA = {grid}, instrShape = {tile}}}>"
    )
    side = 0 if is_hopper else rng.randrange(2)
    operand = f"#ttg.dot_op<{{opIdx = {side}, parent = {mma}, kWidth = {32 // bits}}}>"
    kinds = rng.choice(KINDS)
    src, dst = (
        {"mma": mma, "operand": operand}.get(kind) or blocked(rng, shape, bits, warps)
        for kind in kinds
    )
    name = "{} to {}, {}x{}, {} bits".format(*kinds, *shape, bits)
    return {"name": name, "src": src, "dst": dst, "shape": shape, "bits": bits}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, required=True)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    for _ in range(options.count):
        pair = draw(rng)
        while pair["src"] == pair["dst"]:
            pair = draw(rng)
        print(json.dumps(pair))


if __name__ == "__main__":
    main()
