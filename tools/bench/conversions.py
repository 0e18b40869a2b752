#!/usr/bin/env python3
"""Times Triton's convert_layout and ours in one run on a Hopper GPU, in cycles a conversion.

PAIRS has a JSON object a line: src, dst (Triton encodings), shape, bits, and maybe a name and a
target. Ours is timed with any scratch, and with no more than Triton takes. Needs triton, cupy and
cuda-bindings.

With --triton-kernels, Triton's are kept in a folder. So another release can compile them first,
with --compile-only, which needs no GPU.
"""

import argparse
import hashlib
import json
import pickle
import statistics
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from conversion_kernels import Compiled, Json, compile_ours, compile_triton

ITERATIONS = 1000
# Many waves of CTAs, so that a multiprocessor is full for nearly all of the run.
CTAS_PER_MULTIPROCESSOR = 96
# With more, registers spill.
MOST_WORDS = 128


@dataclass
class Contest:
    pair: Json
    plans: dict[str, Json]
    kernels: dict[str, Compiled]


def plan_conversion(binary: str, pair: Json, *options: object) -> Json:
    shape = "x".join(map(str, pair["shape"]))
    command = [
        binary,
        "convert",
        pair["src"],
        pair["dst"],
        "--shape",
        shape,
        "--bits",
        pair["bits"],
    ]
    command += ["--arch", "sm_90", "--emit", "cuda", "--format", "json", *options]
    plan: Json = json.loads(subprocess.check_output([str(word) for word in command]))
    return plan


def fills_words(layout: Json, bits: int) -> bool:
    """Whether both compilers hold the layout in the same whole words, as the loop needs."""
    registers = layout["bases"]["register"]
    distinct = all(any(basis) for basis in registers)
    return (
        distinct
        and not layout["bases"].get("block")
        and 1 <= (bits << len(registers)) // 32 <= MOST_WORDS
    )


def triton_kernel(pair: Json, folder: Path | None) -> Compiled:
    if not folder:
        return compile_triton(pair)
    path = folder / (hashlib.sha256(json.dumps(pair).encode()).hexdigest()[:16] + ".pickle")
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(compile_triton(pair)))
    kernel: Compiled = pickle.loads(path.read_bytes())
    return kernel


def prepare(options: argparse.Namespace, pair: Json) -> Contest | None:
    """Nothing for a pair that the loop cannot time."""
    binary, methods = options.binary, options.methods
    if pair.get("target", "sm_90") != "sm_90" or pair["bits"] > 32:
        return None
    plans = {"any": plan_conversion(binary, pair, "--methods")}
    if not all(fills_words(plans["any"][side], pair["bits"]) for side in ("source", "destination")):
        return None
    pair = pair | {"warps": 1 << len(plans["any"]["source"]["bases"]["warp"])}
    triton = triton_kernel(pair, options.triton_kernels)
    if options.compile_only:
        return None
    plans["same"] = plan_conversion(binary, pair, "--max-shared", triton.shared_bytes)
    for number in range(2, min(methods, len(plans["any"]["methods"])) + 1):
        plans[f"method {number}"] = plan_conversion(binary, pair, "--method", number)
    ours = {name: compile_ours(plan, 32 * pair["warps"]) for name, plan in plans.items()}
    return Contest(pair, plans, {"triton": triton, **ours})


def held_elements(layout: Json) -> Any:
    """The row-major offset in each slot of each thread."""

    def sums(*inputs: str) -> Any:
        offsets = np.zeros(1, np.int64)
        for basis in (basis for name in inputs for basis in layout["bases"].get(name, [])):
            offsets = np.append(offsets, offsets ^ np.ravel_multi_index(basis, layout["shape"]))
        return offsets

    return np.bitwise_xor.outer(sums("lane", "warp"), sums("register"))


def expected_checksums(tensor: Any, plan: Json, iterations: int) -> Any:
    source, result = held_elements(plan["source"]), held_elements(plan["destination"])
    checksums, fresh = np.zeros(len(result), np.uint32), np.empty_like(tensor)
    for key in np.arange(iterations, dtype=np.uint32):
        fresh[source] = (tensor[source].view(np.uint32) * key + key).view(tensor.dtype)
        checksums ^= np.bitwise_xor.reduce(fresh[result].view(np.uint32), axis=1)
    return checksums


class Timer:
    """One compiled kernel, loaded, with its input."""

    def __init__(self, compiled: Compiled, data: Any, threads: int):
        import cupy

        with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
            Path(file.name).write_bytes(compiled.cubin)
            self.kernel = cupy.RawModule(path=file.name).get_function("timed")
            self.kernel.max_dynamic_shared_size_bytes = compiled.shared_bytes
        self.shared_bytes, self.data = compiled.shared_bytes, cupy.asarray(data)
        ctas = cupy.cuda.Device().attributes["MultiProcessorCount"] * CTAS_PER_MULTIPROCESSOR
        self.checksums = cupy.zeros((ctas, threads), np.uint32)
        self.clocks = cupy.zeros((ctas, 3), np.int64)

    def run(self, iterations: int) -> float:
        """The median over multiprocessors of their busy cycles for each conversion."""
        ctas, threads = self.checksums.shape
        # Triton's kernels end in two pointers to scratch that these do not use.
        arguments = (
            self.data,
            self.checksums,
            self.clocks,
            np.int32(iterations),
            *np.zeros(2, np.uint64),
        )
        self.kernel((ctas,), (threads,), arguments, shared_mem=self.shared_bytes)
        start, stop, owner = self.clocks.get().T
        owned = (owner == number for number in np.unique(owner))
        spans = [(stop[own].max() - start[own].min()) / own.sum() for own in owned]
        return float(np.median(spans)) / iterations


def measure(contest: Contest, repeats: int) -> Json:
    pair, plan = contest.pair, contest.plans["any"]
    size = int(np.prod(pair["shape"]))
    tensor = np.random.default_rng().integers(0, 1 << pair["bits"], size, f"u{pair['bits'] // 8}")
    by_thread = tensor[held_elements(plan["source"])].view(np.uint32).T.copy()
    timers = {
        name: Timer(kernel, tensor if name == "triton" else by_thread, 32 * pair["warps"])
        for name, kernel in contest.kernels.items()
    }
    expected = expected_checksums(tensor, plan, 5)
    for name, timer in timers.items():
        timer.run(5)
        if not (timer.checksums.get() == expected).all():
            raise SystemExit(f"{pair['name']}: wrong checksums from {name}")
    rounds = [
        {name: timer.run(ITERATIONS) for name, timer in timers.items()} for _ in range(repeats)
    ]
    return {"name": pair["name"]} | {
        name: {
            "cycles": statistics.median(cycles[name] for cycles in rounds),
            "estimate": contest.plans.get(name, {}).get("cycles"),
            "shared_bytes": kernel.shared_bytes,
            "registers": timers[name].kernel.num_regs,
            "method": kernel.method,
        }
        for name, kernel in contest.kernels.items()
    }


def ratio(result: Json, name: str) -> float:
    return float(result["triton"]["cycles"] / result[name]["cycles"])


def print_table(results: list[Json]) -> None:
    print("| Pair | Triton | Its bytes | Ours in those | Ratio | Ours | Ratio | Bytes | Method |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|---|")
    for result in results:
        triton, same, best = result["triton"], result["same"], result["any"]
        print(
            f"| {result['name']} | {triton['cycles']:.0f} | {triton['shared_bytes']} "
            f"| {same['cycles']:.0f} | {ratio(result, 'same'):.2f} | {best['cycles']:.0f} "
            f"| {ratio(result, 'any'):.2f} | {best['shared_bytes']} | {best['method']} |"
        )
    same, best = (
        statistics.geometric_mean(ratio(r, name) for r in results) for name in ("same", "any")
    )
    print(f"| Geometric mean | | | | **{same:.3f}** | | **{best:.3f}** | | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", metavar="PAIRS", type=Path)
    parser.add_argument("--binary", default="layout-check")
    parser.add_argument(
        "--repeats", type=int, default=5, help="timings of each kernel, interleaved"
    )
    parser.add_argument("--methods", type=int, default=1, help="also time the planner's runners-up")
    parser.add_argument("--out", type=Path, help="write every figure to this JSON file")
    parser.add_argument("--triton-kernels", type=Path, metavar="FOLDER")
    parser.add_argument("--compile-only", action="store_true")
    options = parser.parse_args()
    lines = enumerate(options.pairs.read_text(encoding="utf-8-sig").splitlines(), 1)
    pairs = [
        {"name": f"line {number}"} | json.loads(line) for number, line in lines if line.strip()
    ]
    with ProcessPoolExecutor() as pool:
        contests = list(pool.map(partial(prepare, options), pairs))
    if options.compile_only:
        return
    results = [measure(contest, options.repeats) for contest in contests if contest]
    if not results:
        raise SystemExit(f"{options.pairs} has no pair that can be timed")
    if options.out:
        options.out.write_text(json.dumps(results, indent=1))
    print_table(results)
    peer = results[0]["triton"]["method"]
    slower = sum(ratio(result, "any") < 1 / 1.03 for result in results)
    print(f"\n{len(results)} of {len(pairs)} pairs could be timed, against {peer}.")
    print(f"{slower} are more than 3% slower.")


if __name__ == "__main__":
    main()
