"""Each translation is run by something else: CPython, the C++ compiler, or CuTe's definition."""

import functools
import itertools
import math
import operator
import os
import re
import subprocess

import pytest

MMA = "#ttg.nvidia_mma<{versionMajor = 2, warpsPerCTA = [2, 2], instrShape = [16, 8]}>"
SWIZZLED = "#ttg.swizzled_shared<{vec = 8, perPhase = 2, maxPhase = 4, order = [1, 0]}>"
ROTATING = "#ttg.amd_rotating_shared<{vec = 2, perPhase = 1, maxPhase = 4, order = [1, 0]}>"
PADDED = "#ttg.padded_shared<[16:+2, 64:+8] {order = [0, 1], shape = [16, 8]}>"

IN_REGISTERS = [
    [MMA, "--shape", "32x32"],
    [f"#ttg.dot_op<{{opIdx = 1, parent = {MMA}, kWidth = 4}}>", "--shape", "32x16"],
    [f"#ttg.slice<{{dim = 0, parent = {MMA}}}>", "--shape", "32"],
    ["#ttg.linear<{register = [[0, 3]], lane = [[0, 1], [1, 0]], warp = [], block = []}>"],
    ["v_mfma_f32_16x16x4_4b_f16:D", "--arch", "gfx942"],
    ["wgmma.m64n24k16.f32.f16.f16:D"],
]
IN_MEMORY = [
    [SWIZZLED, "--shape", "16x32"],
    [PADDED],
    ["Sw<2,1,-3> o _0 o ((_2,_4),_8):((_32,_1),_4)"],
    ["Sw<1,0,2> o _5 o ((3,2),5):((7,-1),40)"],
    ["(2,3):(4294967296,1)"],
]


def translated(cli, arguments, notation):
    done = cli("show", *arguments, "--format", notation)
    assert done.returncode == 0, done.stderr
    return done.json or done.stdout


def combine(bases, index, rank):
    chosen = [basis for bit, basis in enumerate(bases) if index >> bit & 1]
    return tuple(functools.reduce(operator.xor, (b[d] for b in chosen), 0) for d in range(rank))


def points(shape):
    """With the first coordinate fastest, as CuTe counts."""
    return [point[::-1] for point in itertools.product(*map(range, shape[::-1]))]


def table_of(cli, arguments):
    """{(thread, slot): element} or {element: (offset,)}, from the JSON alone."""
    shown = translated(cli, arguments, "json")
    shape, bases = shown["shape"], shown["bases"]
    if "offsets" in shown:
        return {p: (offset,) for p, offset in zip(points(shape), shown["offsets"], strict=True)}
    if "elements" in shown:
        threads = enumerate(shown["elements"])
        return {(t, s): tuple(point) for t, held in threads for s, point in enumerate(held)}
    if "offset" in bases:
        pads = shown.get("padding", [])
        return {
            combine(bases["offset"], offset, len(shape)): (
                offset + sum(offset // pad["interval"] * pad["elements"] for pad in pads),
            )
            for offset in range(math.prod(shape))
        }
    threads, slots = [b for n in bases if n != "register" for b in bases[n]], bases["register"]
    return {
        (t, s): combine(threads + slots, t | s << len(threads), len(shape))
        for t, s in points([2 ** len(threads), 2 ** len(slots)])
    }


def cute_function(text):
    """From a coordinate for each mode to the offset."""
    *swizzle, layout = text.replace("_", "").split(" o ")
    shape, stride = (eval(side) for side in layout.split(":"))
    bits, base, shift, start = map(int, re.findall(r"-?\d+", " ".join(swizzle)) or [0] * 4)

    def offset(*point):
        total = start
        for index, sizes, steps in zip(point, shape, stride, strict=True):
            digits = zip(sizes, steps, strict=True) if type(sizes) is tuple else [(sizes, steps)]
            for size, step in digits:
                index, digit = divmod(index, size)
                total += digit * step
            assert index == 0
        read = total & (2**bits - 1) << base + max(shift, 0)
        return total ^ (read >> shift if shift > 0 else read << -shift)

    return offset


@pytest.mark.parametrize("arguments", IN_REGISTERS + IN_MEMORY + [[ROTATING, "--shape", "32x8"]])
def test_python(cli, arguments):
    names = {}
    exec(translated(cli, arguments, "python"), names)
    function = names.get("offset_of", names.get("element"))
    for point, expected in table_of(cli, arguments).items():
        value = function(*point)
        assert (value if type(value) is tuple else (value,)) == expected
        if {"offset_of", "element"} <= names.keys():
            assert names["element"](value) == point


def test_cuda(cli, tmp_path):
    source = "#include <stdio.h>\n#define __host__\n#define __device__\n"
    calls, expected = "", []
    for number, arguments in enumerate(IN_REGISTERS + IN_MEMORY):
        source += f"namespace n{number} {{\n{translated(cli, arguments, 'cuda')}}}\n"
        table = table_of(cli, arguments)
        rank = len(table[0, 0])
        name = f"n{number}::{'offsetOf' if arguments in IN_MEMORY else 'element'}"
        outs = ", ".join(f"out[{dim}]" for dim in range(rank))
        call = f"{name}(i, j, {outs})" if rank > 1 else f"{name}(i, j)"
        value = "out[dim]" if rank > 1 else call
        rows, columns = max(table)
        calls += f"""for (int i = 0; i <= {rows}; ++i) for (int j = 0; j <= {columns}; ++j) {{
          {call}; for (int dim = 0; dim < {rank}; ++dim) printf("%lld ", (long long){value}); }}"""
        expected += [number for point in sorted(table) for number in table[point]]
    source += f"int main() {{ int out[3]; {calls} }}"
    program = tmp_path / "translations"
    compiler = [os.environ.get("CXX", "c++"), "-x", "c++", "-", "-o", program]
    subprocess.run(compiler, input=source, text=True, check=True)
    assert list(map(int, subprocess.check_output(program).split())) == expected


@pytest.mark.parametrize("arguments", IN_REGISTERS + IN_MEMORY)
def test_cute(cli, arguments):
    offset = cute_function(translated(cli, arguments, "cute"))
    shape = translated(cli, arguments, "json")["shape"]
    for point, value in table_of(cli, arguments).items():
        column_major = sum(x * math.prod(shape[:dim]) for dim, x in enumerate(value))
        assert offset(*point) == column_major


@pytest.mark.parametrize(
    "arguments, encoding",
    [
        (["Sw<2,4,3> o smem_ptr[16b](unset) o (_16,_32):(_32,_1)"], SWIZZLED),
        (["(16,(4,2)):(1,(18,80))"], PADDED),
        (
            ["((_4,_8),(_2,_2)):((_32,_1),(_16,_8))", "--shape", "16x8"],
            "#ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [8, 4], warpsPerCTA = [1, 1], "
            "order = [1, 0]}>",
        ),
        (
            ["(8,8):(1,8)", "--triton", "3.1"],
            "#triton_gpu.shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0, 1], "
            "hasLeadingOffset = false}>",
        ),
    ],
)
def test_triton(cli, arguments, encoding):
    assert translated(cli, arguments, "triton") == encoding + "\n"


def test_bases_that_overlap_are_generic_from_triton_3_8(cli):
    assert translated(cli, IN_REGISTERS[3], "triton").startswith("#ttg.linear<")
    copies = "#ttg.linear<{register = [[1]], lane = [[2]], warp = [[2]], block = []}>"
    assert translated(cli, [copies, "--triton", "3.8"], "triton").startswith("#ttg.generic_linear<")
    assert cli("show", copies, "--triton", "3.7", "--format", "triton").returncode == 2


@pytest.mark.parametrize(
    "arguments, notation, why",
    [
        ([ROTATING, "--shape", "32x8"], "cute", "no single swizzle separates them"),
        (["(8,32):(35,1)"], "triton", "padding in powers of two"),
        (["(4,4):(1,0)"], "triton", "its offsets repeat"),
        (["wgmma.m64n24k16.f32.f16.f16:D"], "triton", "12 elements, which is no power of two"),
        ([PADDED, "--triton", "3.4"], "triton", "Triton 3.4 cannot spell padded_shared"),
        (["(4097,4097):(4097,1)"], "python", "proved point by point"),
    ],
)
def test_what_a_notation_cannot_express(cli, arguments, notation, why):
    done = cli("show", *arguments, "--format", notation)
    assert (done.returncode, done.stdout) == (2, "")
    assert why in done.stderr
