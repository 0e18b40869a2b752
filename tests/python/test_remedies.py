"""Remedies of `why`, applied in Gluon: Triton then compiles no conversion."""

import re

import layout_check as lc
import pytest
from captured_kernels import zeros as tensor
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

ROWS = gl.constexpr(gl.BlockedLayout([1, 4], [2, 16], [4, 1], [1, 0]))
OTHER_ROWS = gl.BlockedLayout([1, 4], [4, 8], [2, 2], [1, 0])
SQUARE = gl.NVMMADistributedLayout([2, 0], [2, 2], [16, 8])


@gluon.jit
def places(layout: gl.constexpr):
    row, column = (
        gl.arange(0, 64, gl.SliceLayout(1, layout)),
        gl.arange(0, 64, gl.SliceLayout(0, layout)),
    )
    return row[:, None] * 64 + column[None, :]


@gluon.jit
def copy(x, y, STORE: gl.constexpr):
    gl.store(y + places(STORE), gl.convert_layout(gl.load(x + places(ROWS)), STORE))


@gluon.jit
def add(x, y, LOAD: gl.constexpr):
    other = gl.convert_layout(gl.load(x + places(LOAD)), ROWS)
    gl.store(y + places(ROWS), gl.load(y + places(ROWS)) + other)


@gluon.jit
def chain(x, y, DOT: gl.constexpr):
    shared: gl.constexpr = gl.SwizzledSharedLayout(8, 1, 8, [1, 0])
    left: gl.constexpr = gl.DotOperandLayout(0, DOT, 2)
    tile = gl.allocate_shared_memory(
        gl.float16, [64, 64], shared, gl.load(x + places(ROWS)).to(gl.float16)
    )
    right, zeros = tile.load(gl.DotOperandLayout(1, DOT, 2)), gl.zeros([64, 64], gl.float32, DOT)
    once = gl.nvidia.ampere.mma_v2(tile.load(left), right, zeros)
    twice = gl.nvidia.ampere.mma_v2(gl.convert_layout(once.to(gl.float16), left), right, zeros)
    gl.store(y + places(DOT), twice)


@pytest.mark.parametrize(
    ("kernel", "first", "op"),
    [
        (copy, OTHER_ROWS, "tt.store"),
        (add, gl.BlockedLayout([1, 4], [8, 4], [1, 4], [1, 0]), "tt.load"),
        (chain, SQUARE, "tt.dot"),
    ],
)
def test_a_remedy_removes_its_conversion(cli, tmp_path, kernel, first, op):
    def compiled(layout):
        with lc.capture("sm_80") as launches:
            kernel[(1,)](tensor(4096), tensor(4096), layout)
        (tmp_path / "k.ttgir").write_text(launches[0].kernel.files["ttgir"])
        conversions = cli("why", tmp_path / "k.ttgir", "--format", "json").json["kernels"][0][
            "conversions"
        ]
        exchanges = re.findall(r"shfl|bar\.|st\.shared|stmatrix", launches[0].kernel.files["ptx"])
        assert lc.check(launches).results[0].verdict == "proved"
        return [each for each in conversions if each["cost"]["cycles"] > 0], len(exchanges)

    (conversion,), before = compiled(first)
    remedy = conversion["remedies"][0]
    assert (remedy["cycles"], remedy["saved_cycles"]) == (0, conversion["cost"]["cycles"])
    change = [each for each in remedy["changes"] if each["name"] == op][0]
    left, after = compiled(eval(change["gluon"]))
    assert left == [] and after < before
    assert after == 0 or kernel is chain
