"""Times the layout algebra against Triton's LinearLayout, on the same 128x128 layouts.

    cmake --build build --target bench_algebra
    python tools/bench/algebra.py build/bin/bench_algebra     # in a Python that has Triton

The two take turns, and each keeps its best round, in CPU time. Their results must be equal.
Triton's time is less that of the same call on empty layouts, which takes off Python's overhead.
"""

import argparse
import importlib
import json
import random
import statistics
import subprocess
import time
import timeit
from typing import Any

triton = importlib.import_module("triton")
LinearLayout = importlib.import_module("triton.tools").LinearLayout

PAIRS = 64
ROUNDS = 9
BITS = 7
AXES = ["dim0", "dim1"]
CALLS = {
    "compose": "a.compose(b)",
    "invert": "a.invert()",
    "invert_and_compose": "a.invert_and_compose(b)",
    "product": "a * b",
}

Pairs = list[tuple[Any, Any]]


def distributed(rng: random.Random, bits: tuple[int, int], lanes: int, warps: int) -> Any:
    """Each bit of a coordinate goes to a register, a lane or a warp, as in blocked and mma."""
    bases = [[1 << bit, 0] for bit in range(bits[0])] + [[0, 1 << bit] for bit in range(bits[1])]
    rng.shuffle(bases)
    ins = [
        ("register", bases[lanes + warps :]),
        ("lane", bases[:lanes]),
        ("warp", bases[lanes : lanes + warps]),
        ("block", []),
    ]
    return LinearLayout.from_bases(ins, AXES)


def swizzled(rng: random.Random) -> Any:
    """Shared memory with Triton's vec, perPhase and maxPhase, in either order."""
    vector, per_phase, phases = rng.choice([4, 8]), rng.choice([1, 2, 4]), rng.choice([2, 4, 8])
    rows = [[1 << bit, (1 << bit) // per_phase % phases * vector] for bit in range(BITS)]
    bases = [[0, 1 << bit] for bit in range(BITS)] + rows
    step = rng.choice([1, -1])
    return LinearLayout.from_bases([("offset", [b[::step] for b in bases]), ("block", [])], AXES)


def cases() -> dict[str, Pairs]:
    rng = random.Random(1)
    tiles = [(distributed(rng, (BITS, BITS), 5, 2), swizzled(rng)) for _ in range(PAIRS)]
    return {
        "compose": [(tile, memory.invert()) for tile, memory in tiles],
        "invert": [(pair[index % 2], pair[0]) for index, pair in enumerate(tiles)],
        "invert_and_compose": tiles,
        "product": [
            (distributed(rng, (4, 4), 5, 0), distributed(rng, (3, 3), 0, 2)) for _ in range(PAIRS)
        ],
    }


def plain(layout: Any) -> Any:
    return json.loads(json.dumps([layout.bases, layout.out_dims]))


def triton_seconds(call: str, pairs: Pairs) -> float:
    passes = 10
    loop = timeit.Timer(f"for a, b in pairs: {call}", timer=time.process_time, globals=locals())
    return loop.timeit(passes) / passes / len(pairs)


def our_seconds(program: str, name: str, pairs: Pairs) -> float:
    request = json.dumps({"operation": name, "pairs": [list(map(plain, pair)) for pair in pairs]})
    answer = json.loads(subprocess.check_output([program], input=request, text=True))
    if answer["results"] != [plain(eval(CALLS[name], {"a": a, "b": b})) for a, b in pairs]:
        raise SystemExit(f"{name}: our results differ from Triton's")
    return float(answer["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the layout algebra against Triton's.")
    parser.add_argument("program", help="the path of bench_algebra")
    program = parser.parse_args().program
    empty = [(LinearLayout.from_bases([], []),) * 2] * PAIRS
    print(
        f"| Operation | Triton {triton.__version__}, ns | Overhead taken off | Ours, ns | Ratio |"
    )
    print("|---|---|---|---|---|")
    ratios = []
    for name, pairs in cases().items():
        rounds = [
            (
                triton_seconds(CALLS[name], pairs),
                triton_seconds(CALLS[name], empty),
                our_seconds(program, name, pairs),
            )
            for _ in range(ROUNDS)
        ]
        gross, overhead, ours = (min(column) * 1e9 for column in zip(*rounds, strict=True))
        ratios.append((gross - overhead) / ours)
        print(
            f"| {name} | {gross - overhead:.0f} | {overhead:.0f} | {ours:.0f} | {ratios[-1]:.0f} |"
        )
    print(f"| geometric mean | | | | {statistics.geometric_mean(ratios):.0f} |")


if __name__ == "__main__":
    main()
