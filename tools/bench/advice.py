"""Times a kernel of the manual as written, and with the remedy that `layout-check kernel` gives.

usage: advice.py BINARY     It needs a GPU, nvcc and CuPy.
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path

import cupy
import numpy

SOURCE = Path(__file__).resolve().parents[2] / "docs/examples/kernels/covariance.cu"
SIZE, RUNS = 2048, 30


def remedy_of(binary: str) -> str:
    launch = ["--grid", "2x2", "--block", "32x32", "--arg", "X=f32[64,64]", "--arg", "Y=f32[64,64]"]
    words = [binary, "kernel", SOURCE, *launch, "--arg", "64", "--format", "json"]
    result = json.loads(subprocess.run(words, capture_output=True, check=True).stdout)["results"][0]
    return result["buffers"][0]["remedies"][0]["expression"]


def milliseconds_of(place: str, x) -> float:
    kernel = cupy.RawKernel(f"#define PLACE {place}\n{SOURCE.read_text()}", "covariance")
    y, start, end, times = cupy.empty_like(x), cupy.cuda.Event(), cupy.cuda.Event(), []
    for _ in range(RUNS):
        start.record()
        kernel((SIZE // 32, SIZE // 32), (32, 32), (x, y, numpy.int32(SIZE)))
        end.record()
        end.synchronize()
        times.append(cupy.cuda.get_elapsed_time(start, end))
    cupy.testing.assert_allclose(y, x @ x.T, rtol=1e-3)
    return statistics.median(times)


if __name__ == "__main__":
    data = cupy.random.rand(SIZE, SIZE, dtype="f4")
    for each in ("row * 32 + column", remedy_of(sys.argv[1])):
        print(f"{each}: {milliseconds_of(each, data):.2f} ms")
