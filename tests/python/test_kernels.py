"""Launches from Python. The executor itself is tested through specs."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

import layout_check as lc
import numpy as np
import pytest

KERNELS = """
struct Affine { float scale; short shift; };

extern "C" __global__ void affine(const float* x, float* y, Affine f, const float* unused) {
  y[threadIdx.x] = x[threadIdx.x] * f.scale + f.shift;
}
extern "C" __global__ void gather(const int* rows, const float* table, float* y) {
  y[blockIdx.x * 32 + threadIdx.x] = table[rows[blockIdx.x] * 32 + threadIdx.x];
}
extern "C" __global__ void transpose(const float* x, float* y) {
  __shared__ float tile[32][32];
  for (int i = 0; i < 32; ++i) tile[i][threadIdx.x] = x[i * 32 + threadIdx.x];
  __syncthreads();
  for (int i = 0; i < 32; ++i) y[i * 32 + threadIdx.x] = tile[threadIdx.x][i];
}
extern "C" __global__ void spin(int* y, unsigned long long step) {
  int total = 0;
  for (unsigned long long i = 1; i != 0; i = i * 5 + step) total += i >> 7;
  *y = total;
}
"""


@pytest.fixture(scope="module")
def ptx(tmp_path_factory: pytest.TempPathFactory) -> Path:
    source = tmp_path_factory.mktemp("kernels") / "kernels.cu"
    source.write_text(KERNELS)
    path = source.with_suffix(".ptx")
    subprocess.run(["nvcc", "-ptx", "-lineinfo", "-arch=sm_80", source, "-o", path], check=True)
    return path


def transposing(ptx: Path, source: lc.Tensor, target: lc.Tensor) -> lc.Run:
    return lc.launch(ptx, (source, target), 1, 32, kernel="transpose")


def test_every_kind_of_argument(ptx: Path) -> None:
    X, Y = lc.tensor(np.float32, 32), lc.output(np.dtype("f4"), (32,))
    for fields in [
        (0.5, lc.scalar("i16", -3)),
        [np.float32(0.5), lc.scalar(np.int16, np.int8(-3))],
    ]:
        run = lc.launch(ptx, (X, Y, fields, None), grid=1, block=np.int64(32), kernel="affine")
        assert lc.safe(run)
        assert lc.computes(run, Y, X / 2 - 3)
        assert lc.computes(run, Y, X / 2 + 3).fault == "wrong-value"


def test_a_refutation_speaks_of_the_callers_variables(ptx: Path) -> None:
    rows = np.array([4, 0, 4])
    Rows, Table = lc.tensor("i32", 3, values=rows), lc.tensor("f32", (5, 32))
    Out = lc.output("f32", (3, 32), name="picked")
    run = lc.launch(ptx, (Rows, Table, Out), 3, 32, kernel="gather")
    assert lc.computes(run, Out, Table[Rows])
    assert lc.computes(run, Out, np.take(Table, rows, axis=0))
    result = lc.computes(run, Out, Table[[4, 1, 4]])
    assert result.refuted and result.file == __file__
    assert "picked[1, " in result.message and "Table[0, " in result.message
    assert "picked[1, 0] is at fault" in result.picture().html()


def test_a_fault_names_its_source_line(ptx: Path) -> None:
    run = transposing(ptx, lc.tensor("f32", (31, 32)), lc.output("f32", (32, 32)))
    result = lc.safe(run)
    assert result.fault == "out-of-bounds"
    assert "kernels.cu:12: ld.global" in str(result)
    with pytest.raises(lc.Error, match="not safe"):
        assert run.accesses
    with pytest.raises(AssertionError, match="refuted"):
        lc.safe(run)


def test_results_feed_formulas_and_launches(ptx: Path) -> None:
    X, Y, Z = lc.tensor("f32", (32, 32)), lc.output("f32", (32, 32)), lc.output("f32", (32, 32))
    first = transposing(ptx, X, Y)
    assert lc.computes(transposing(ptx, X, Z), Z, first.result(Y))
    assert lc.computes(transposing(ptx, first.result(Y), Z), Z, X)
    assert lc.computes(transposing(ptx, first.result(Y), Z), Z, X.T).refuted


def test_accesses(ptx: Path) -> None:
    run = transposing(ptx, lc.tensor("f32", (32, 32)), lc.output("f32", (32, 32)))
    shared = {access.line: access for access in run.accesses if access.space == "shared"}
    assert shared[12].cost == shared[12].least == 32
    # ptxas makes eight vectors of a row's loads.
    assert (shared[14].cost, shared[14].least) == (8 * 32, 32)
    assert shared[14].file.endswith("kernels.cu") and shared[14].instruction.startswith("ld.shared")


def endless(ptx: Path) -> lc.Run:
    return lc.launch(ptx, (lc.output("i32", 1), 2**64 - 2), 1, 1, kernel="spin")


def test_a_time_out_is_neither_proved_nor_refuted(ptx: Path) -> None:
    assert lc.safe(endless(ptx), timeout=0.2).verdict == "unknown"


def test_ctrl_c_stops_a_claim(ptx: Path) -> None:
    run = endless(ptx)
    # A shell's background job starts with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            assert lc.safe(run, timeout=60)
    finally:
        signal.signal(signal.SIGINT, before)


def test_progress_is_told_on_the_callers_thread(ptx: Path) -> None:
    arguments = lc.tensor("i32", 9, values=[0] * 9), lc.tensor("f32", 32), lc.output("f32", (9, 32))
    told = []
    run = lc.launch(ptx, arguments, 9, 32, kernel="gather")
    assert lc.safe(run, progress=lambda *blocks: told.append((threading.get_ident(), *blocks)))
    assert told[-1] == (threading.get_ident(), 9, 9)


def test_a_file_is_found_beside_the_caller_and_numpy_is_not_needed(ptx: Path) -> None:
    script = ptx.with_name("script.py")
    script.write_text("""
import sys
sys.modules["numpy"] = None
import layout_check as lc
X, Y = lc.tensor("f32", (32, 32)), lc.output("f32", (32, 32))
assert lc.computes(lc.launch("kernels.ptx", (X, Y), 1, 32, kernel="transpose"), Y, X.T)
""")
    subprocess.run(
        [sys.executable, "-c", f"import runpy; runpy.run_path({str(script)!r})"], check=True
    )


@pytest.mark.parametrize(
    "text, words",
    [
        ("launch(X)", "a tuple of arguments"),
        ("launch((X,))", "transpose("),
        ("launch((X.T, Y))", "give it strides"),
        ("launch((np.ones(3), Y))", "expected a tensor()"),
        ("launch(('X', Y))", "not a str"),
        ("launch((X, Y), flags='-O3')", "a tuple of flags"),
        ("launch((X, Y), shared=1.5)", "expected an integer"),
        ("lc.launch('absent.ptx', (), 1)", "no file 'absent.ptx'"),
        ("lc.tensor('f17', 3)", "no type 'f17'"),
        ("lc.tensor('f32', 3, values=[1, 2])", "2 values"),
        ("lc.tensor('f32', 2**70)", "too large"),
        ("lc.tensor_map(X, (8, 8), swizzle=48)", "48"),
        ("Y + 1", "is an output"),
        ("bool(X[0, 0] > 0)", "np.where"),
        ("np.array([X[0], X[1]])", "np.stack"),
        ("X[lc.tensor('i32', 3)]", "values="),
        ("lc.computes(launch((X, Y)), X, X)", "writable"),
        ("lc.computes(launch((X, Y)), Y, X[:5])", "does not fit"),
        ("lc.safe(launch((X, Y)), timeout=0)", "no time"),
        ("lc.safe(X)", "expected a launch"),
    ],
)
def test_bad_input(ptx: Path, text: str, words: str) -> None:
    def launch(arguments: Any, **more: Any) -> lc.Run:
        return lc.launch(ptx, arguments, 1, 32, kernel="transpose", **more)

    tensors = {"X": lc.tensor("f32", (32, 32)), "Y": lc.output("f32", (32, 32))}
    with pytest.raises(lc.Error) as refusal:
        eval(text, {"lc": lc, "np": np, "launch": launch, **tensors})
    assert words in str(refusal.value)
