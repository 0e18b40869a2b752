"""Counts the accesses of patterns.py and kernels.cu with Nsight Compute, on a Hopper GPU.

usage: record.py FOLDER [PATTERNS_OF_EACH_KIND]

Needs nvcc, ncu and CuPy. It writes drawn_patterns.jsonl, kernel_counters.jsonl and kernels.ptx.
"""

import csv
import itertools
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from patterns import MEMORY_BYTES, batches, kernel_of, lanes_of

SOURCE = Path(__file__).with_name("kernels.cu")
COLUMNS = {
    "wavefronts": "memory_l1_wavefronts_shared",
    "least_wavefronts": "memory_l1_wavefronts_shared_ideal",
    "sectors": "memory_l2_theoretical_sectors_global",
    "least_sectors": "memory_l2_theoretical_sectors_global_ideal",
}


def launches():
    found = re.findall(r"// grid (\S+), block (\S+), n (\d+)\nKERNEL\((\w+)", SOURCE.read_text())
    for grid, block, n, kernel in found:
        grid, block = ([int(size) for size in text.split("x")] for text in (grid, block))
        yield {"kernel": kernel, "grid": grid, "block": block, "n": int(n)}


def assemble(folder, name):
    command = ["ptxas", "-arch=sm_90", f"{name}.ptx", "-o", f"{name}.cubin"]
    subprocess.run(command, cwd=folder, check=True)


def launch_all(folder, scale):
    import cupy
    import numpy

    def run(name, kernel, grid, block, *arguments):
        module = cupy.RawModule(path=str(folder / f"{name}.cubin"))
        module.get_function(kernel)(tuple(grid), tuple(block), arguments)
        cupy.cuda.runtime.deviceSynchronize()

    def device(values):
        return cupy.asarray(numpy.array(values, "i4"))

    x, y = device([0] * MEMORY_BYTES), device([0] * MEMORY_BYTES)
    index = device([(7 * i * i + i) % 64 for i in range(1024)])
    for each in launches():
        arguments = x, y, index, numpy.int32(each["n"])
        run("kernels", each["kernel"], each["grid"], each["block"], *arguments)
    for i, batch in enumerate(batches(scale)):
        lanes = device([word for pattern in batch for word in lanes_of(pattern)])
        run(str(i), "patterns", [1], [32], lanes, x, y)


def listings(text):
    """For each launch, a dict for each of its instructions. ncu lists some launches twice."""
    for part, _ in itertools.groupby(text.split('"Kernel Name"')[1:]):
        yield list(csv.DictReader(part.splitlines()[1:]))


def counts_of(rows):
    return {name: sum(int(row.get(title, 0)) for row in rows) for name, title in COLUMNS.items()}


def between_barriers(rows):
    """The instructions of each pattern, without the load of its addresses."""
    parts = [[]]
    for row in rows:
        if "BAR.SYNC" in row["Source"]:
            parts.append([])
        elif ".CONSTANT" not in row["Source"]:
            parts[-1].append(row)
    return parts[1:-1]


def write_tables(folder, scale):
    counted = listings((folder / "source.csv").read_text())
    kernels = [each | counts_of(next(counted)) for each in launches()]
    patterns = [
        pattern | {"counts": counts_of(rows)}
        for batch, listing in zip(batches(scale), counted, strict=True)
        for pattern, rows in zip(batch, between_barriers(listing), strict=True)
    ]
    for name, table in ("kernel_counters", kernels), ("drawn_patterns", patterns):
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in table))


def record(folder, scale):
    compiler = ["nvcc", "-ptx", "-arch=sm_90", SOURCE, "-o", folder / "kernels.ptx"]
    subprocess.run(compiler, check=True)
    names = ["kernels"]
    for i, batch in enumerate(batches(scale)):
        (folder / f"{i}.ptx").write_text(kernel_of(batch, on_device=True))
        names.append(str(i))
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: assemble(folder, name), names))
    report = folder / "report.ncu-rep"
    metrics = ",".join(COLUMNS.values())
    profiler = ["ncu", "--clock-control=none", "--metrics", metrics, "-f", "-o", report]
    subprocess.run([*profiler, sys.executable, __file__, folder, str(scale), "launch"], check=True)
    with (folder / "source.csv").open("w") as table:
        subprocess.run(["ncu", "-i", report, "--page=source", "--csv"], stdout=table, check=True)
    write_tables(folder, scale)


if __name__ == "__main__":
    action = launch_all if sys.argv[3:] == ["launch"] else record
    action(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 96)
