"""The advice on shared buffers, followed: the kernel stays right, and costs what was promised."""

import pytest

# Each is stored along rows of WIDTH, and read down its columns.
SOURCE = """
template <class T> __device__ T& at(T* tile, int row, int column) { return tile[PLACE]; }
extern "C" __global__ void turn(const UNIT* x, UNIT* y) {
  DECLARATION;
  for (int i = threadIdx.x; i < 32 * WIDTH; i += 32) at(tile, i / WIDTH, i % WIDTH) = x[i];
  __syncthreads();
  for (int i = 0; i < WIDTH; ++i) y[threadIdx.x * WIDTH + i] = at(tile, threadIdx.x, i);
}
"""


@pytest.fixture
def counted(cli, tmp_path, nvcc):
    def run(unit, width, place, declaration):
        source = f"#define UNIT {unit}\n#define WIDTH {width}\n#define PLACE {place}\n"
        (tmp_path / "turn.cu").write_text(source + SOURCE.replace("DECLARATION", declaration))
        size = 32 * width * (4 if unit == "float4" else 1)
        words = ["--arg", f"X=f32[{size}]", "--arg", f"Y=out f32[{size}]", "--computes", "Y = X"]
        launch = ["--grid", 1, "--block", 32, "--shared", 12800 * ("extern" in declaration)]
        results = cli("kernel", tmp_path / "turn.cu", *launch, *words, "--format", "json").json
        assert {result["verdict"] for result in results["results"]} == {"proved"}
        return results["results"][-1]["buffers"]

    return run


@pytest.mark.parametrize(
    ("unit", "width", "place", "declaration", "layout"),
    [
        ("float4", 8, "row * 8 + column", "__shared__ UNIT tile[32 * 24]", "(96,8):(8,1)"),
        ("float4", 12, "row * 12 + column", "extern __shared__ UNIT tile[]", "(32,12):(12,1)"),
        ("float4", 8, "row * 8 + (column ^ row % 2)", "__shared__ UNIT tile[32 * 24]", "Sw<1,0,3>"),
        ("float", 32, "row * 32 + column", "__shared__ UNIT tile[32 * 40]", "(40,32):(32,1)"),
    ],
)
def test_each_remedy_removes_the_conflicts(counted, unit, width, place, declaration, layout):
    (buffer,) = counted(unit, width, place, declaration)
    assert buffer["conflicts"] and buffer["layout"].startswith(layout)
    remedy = buffer["remedies"][0]
    assert not remedy["conflicts"] and remedy["wavefronts"] < buffer["wavefronts"]
    (mended,) = counted(unit, width, remedy["expression"], declaration)
    assert (mended["conflicts"], mended["wavefronts"]) == (False, remedy["wavefronts"])


def test_what_a_descriptor_reads_gets_no_remedy(cli, all_cases):
    words = [
        "check",
        "tilelang_matmul_0.layout",
        "triton_matmul90.layout",
        "-v",
        "--format",
        "json",
    ]
    results = cli(*words, cwd=all_cases / "nvidia").json["results"]
    buffers = [buffer for result in results for buffer in result.get("buffers", [])]
    assert buffers and not any(buffer["remedies"] for buffer in buffers)
