"""Compiles right kernels for Blackwell with the installed Triton, and writes a spec for each.

    python3 tests/oracles/blackwell_launches FOLDER [PATTERN]
    layout-check check FOLDER/*.layout

No GPU is needed. We have none of these, so that NVIDIA's own compiler's code is proved is the main
evidence that the executor has the instructions right.
"""

import json
import re
import sys
from pathlib import Path

import triton
import triton_kernels as kernels
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

TYPES = {"f32": "fp32", "f16": "fp16", "bf16": "bf16", "e4m3": "fp8e4nv", "e5m2": "fp8e5"}
TYPES |= {"i8": "i8", "i32": "i32", "e2m1": "u8", "e8m0": "u8", "ue4m3": "fp8e4nv"}


class Buffer:
    """A pointer, or with a box a descriptor."""

    def __init__(self, element, shape, box=None, layout=None, maker="tensor", values=None):
        extra = f", values={values}" if values else ""
        self.text = f'{maker}("{element}", {tuple(shape)}{extra})'
        inner = (
            f"{TYPES[element]}[{','.join(map(str, box or ()))}]{f',{layout!r}' if layout else ''}"
        )
        self.type = f"tensordesc<{inner}>" if box else "*" + TYPES[element]


def result(*arguments):
    return Buffer(*arguments, maker="output")


class Case:
    def __init__(
        self, kernel, arguments, constants, claim, arch=100, grid=1, prelude="", **options
    ):
        self.kernel, self.constants, self.claim, self.prelude = kernel, constants, claim, prelude
        self.arguments = dict(zip(kernel.arg_names, arguments, strict=False))
        self.arch, self.grid, self.options = arch, grid, options

    def compile(self):
        types = {name: getattr(value, "type", "i32") for name, value in self.arguments.items()}
        aligned = {
            (i,): [["tt.divisibility", 16]] for i, t in enumerate(types.values()) if t[0] != "t"
        }
        source = ASTSource
        if getattr(self.kernel, "is_gluon", bool)():
            from triton.experimental.gluon._runtime import GluonASTSource as source
        signature = types | dict.fromkeys(self.constants, "constexpr")
        target = GPUTarget("cuda", self.arch, 32)
        return triton.compile(
            source(self.kernel, signature, self.constants, aligned), target, self.options
        )

    def write(self, folder, name):
        built = self.compile()
        (folder / f"{name}.ptx").write_text(without_paths(built.asm["ptx"]))
        stage = "ttir" if "ttir" in built.asm else "ttgir"
        (folder / f"{name}.{stage}").write_text(without_paths(built.asm[stage]))
        facts = {
            key: value for key, value in built.metadata._asdict().items() if key != "extern_libs"
        }
        (folder / f"{name}.json").write_text(json.dumps(facts, default=vars) + "\n")
        lines = [
            f"{key} = {getattr(value, 'text', value)}" for key, value in self.arguments.items()
        ]
        given = ", ".join(f"{key}={key}" for key in self.arguments)
        lines += [f'run = launch("{name}.ptx", dict({given}), grid={self.grid})', self.prelude]
        (folder / f"{name}.layout").write_text(
            "import numpy as np\n\n" + "\n".join(lines) + f"\nassert computes(run, {self.claim})\n"
        )


def without_paths(text):
    text = re.sub(r"\t\.section\t\.debug_\w+\s*\{[^}]*\}\n?", "", text)
    for folder in Path(__file__).resolve().parent, Path(triton.__file__).parents[1]:
        text = text.replace(f"{folder}/", "")
    return text


def matmul(element, total, tiles, ta=False, tb=False, **options):
    tm, tn, tk = tiles
    m, n, k = tm + 16, tn, 3 * tk + 16
    a, b = Buffer(element, (k, m) if ta else (m, k)), Buffer(element, (n, k) if tb else (k, n))
    constants = dict(TM=tm, TN=tn, TK=tk, TA=ta, TB=tb)
    claim = f"c, a{'.T' * ta} @ b{'.T' * tb}"
    return Case(
        kernels.matmul, (a, b, result(total, (m, n)), m, n, k), constants, claim, grid=2, **options
    )


def persistent(element, specialise, **options):
    m, n, k = 144, 80, 96
    arguments = Buffer(element, (m, k)), Buffer(element, (n, k)), result(element, (m, n)), m, n, k
    constants = dict(TM=128, TN=32, TK=32, SPECIALISE=specialise)
    return Case(kernels.persistent, arguments, constants, "c, a @ b.T", grid=2, **options)


def gathered(**options):
    rows = Buffer("i32", (128,), values="[i * 37 % 200 for i in range(128)]")
    a, b = Buffer("f16", (200, 96), (1, 32)), Buffer("f16", (96, 32), (32, 32))
    claim = "c, np.flip(np.stack([a[i * 37 % 200] for i in range(128)]) @ b, 0)"
    arguments = a, rows, b, result("f16", (128, 32), (1, 32)), 96
    return Case(kernels.gathered, arguments, dict(TM=128, TN=32, TK=32), claim, **options)


def scaled(fa, fb, scale="e8m0", tma=False, m=128, n=128, **options):
    """On any elements and any scales."""
    block = 32 if scale == "e8m0" else 16
    tk = 256 if fa == fb == "e2m1" else 128
    k = 2 * tk
    arguments, sides = [], []
    for name, element, rows in ("a", fa, m), ("b", fb, n):
        box = (rows, tk // 2 if element == "e2m1" else tk)
        arguments.append(Buffer(element, (rows, k), box if tma else None))
        tiles = (1, rows // 128, k // block // 4, 2, 256)
        arguments.append(
            Buffer(scale, tiles, (*tiles[:2], tk // block // 4, 2, 256))
            if tma
            else Buffer(scale, (rows, k // block))
        )
        scales = (
            f"s{name}.reshape({rows // 128}, -1, 32, 4, 4).transpose(0, 3, 2, 1, 4)"
            if tma
            else f"s{name}"
        )
        blocks = f"{name}.reshape({rows}, -1, {block}) * {scales}.reshape({rows}, -1, 1)"
        sides.append(f"({blocks}).reshape({rows}, {k})")
    constants = dict(K=k, M=m, N=n, TK=tk, FA=fa, FB=fb, BLOCK=block)
    kernel = kernels.scaled_tma if tma else kernels.scaled
    return Case(
        kernel,
        (*arguments, result("f32", (m, n))),
        constants,
        f"c, {sides[0]} @ {sides[1]}.T",
        **options,
    )


def attention(queries, specialise, **options):
    q, k = Buffer("f16", (queries, 16), (queries, 16)), Buffer("f16", (64, 16), (16, 16))
    arguments = q, k, k, result("f16", (queries, 16), (queries, 16)), 64
    constants = dict(TQ=queries, TK=16, D=16, SPECIALISE=specialise)
    claim = "o, p @ v / p.sum(axis=1, keepdims=True)"
    return Case(
        kernels.attention, arguments, constants, claim, prelude="p = 2 ** (q @ k.T)", **options
    )


def triton_cases():
    yield "f16_128", matmul("f16", "f32", (128, 32, 32))
    yield "f16_64_transposed", matmul("f16", "f32", (64, 32, 32), True, True)
    yield "f16_in_f16", matmul("f16", "f16", (128, 16, 16))
    yield "bf16_256_on_8_warps", matmul("bf16", "f32", (256, 32, 64), num_warps=8)
    yield "bf16_64_on_8_warps", matmul("bf16", "f32", (64, 256, 16), num_warps=8)
    yield "tf32", matmul("f32", "f32", (128, 32, 16), tb=True)
    yield "tf32_transposed", matmul("f32", "f32", (64, 32, 32), ta=True)
    yield "e4m3_transposed", matmul("e4m3", "f32", (128, 64, 32), ta=True)
    yield "e5m2_sm103", matmul("e5m2", "f32", (64, 16, 64), tb=True, arch=103)
    yield "i8", matmul("i8", "i32", (128, 32, 64))
    yield "f16_on_2_blocks", matmul("f16", "f32", (256, 64, 32), num_ctas=2)
    yield "sm120_e4m3_transposed", matmul("e4m3", "f32", (32, 64, 64), ta=True, arch=120)
    yield "persistent", persistent("f16", False)
    yield "persistent_tf32", persistent("f32", False)
    yield "persistent_specialised", persistent("bf16", True)
    yield "gathered", gathered()
    for name, formats in {
        "mxfp8": ("e4m3", "e5m2"),
        "mxfp4": ("e2m1", "e2m1"),
        "nvfp4": ("e2m1", "e2m1", "ue4m3"),
        "mixed": ("e4m3", "e2m1"),
    }.items():
        yield name, scaled(*formats, n=32)
        yield f"{name}_tma", scaled(*formats, tma=True, n=256 if name == "mxfp8" else 128)
        yield f"sm120_{name}", scaled(*formats, m=32, n=32, arch=120)
    yield "attention_64", attention(64, False)
    yield "attention_sm103", attention(128, False, arch=103)
    yield "attention_specialised", attention(128, True)
    x, y = Buffer("f32", (256,)), result("f32", (1,))
    yield (
        "row_extremes",
        Case(kernels.row_extremes, (x, y), dict(N=256), "y, (abs(x).max() + x.min()).reshape(1)"),
    )
    x, y = Buffer("i8", (64, 128)), result("i8", (128, 64))
    yield "transpose_bytes", Case(kernels.transpose, (x, y), dict(M=64, N=128), "y, x.T")


def gluon_cases():
    import gluon_kernels
    from triton.experimental.gluon import language as gl

    for element, rows, stride, shape in [
        ("f32", 128, 1, "16x64b"),
        ("f32", 128, 1, "16x128b"),
        ("f32", 128, 1, "16x256b"),
        ("f32", 64, 1, "16x256b"),
        ("f16", 128, 2, "16x128b"),
        ("f16", 64, 1, "16x64b"),
    ]:
        x, y = Buffer(element, (rows, 32)), result(element, (rows, 32))
        constants = dict(M=rows, N=32, STRIDE=stride, IN="32x32b", OUT=shape)
        yield (
            f"load_{shape}_{element}_{rows}",
            Case(gluon_kernels.round_trip, (x, y), constants, "y, x"),
        )
    x, y = Buffer("f32", (128, 32)), result("f32", (128,))
    yield (
        "row_maxima",
        Case(gluon_kernels.row_maxima, (x, y), dict(M=128, N=32), "y, abs(x).max(axis=1)", 103),
    )
    for swizzle in 32, 128:
        constants = dict(M=128, N=32, SWIZZLE=swizzle)
        yield (
            f"copied_{swizzle}",
            Case(gluon_kernels.copied, (x, result("f32", (128, 32))), constants, "y, x"),
        )
    for m, blocks in (256, 2), (128, 2), (256, 4):
        n, more = 32 * blocks, blocks // 4
        ofa, ofb = [[1, 0]] + [[0, 0]] * more, [[0, 1]] + [[0, 2]] * more
        a = Buffer("f16", (m, 96), (m, 32), gl.NVMMASharedLayout(64, 16, cga_layout=ofa))
        b = Buffer("f16", (96, n), (32, n), gl.NVMMASharedLayout(64, 16, cga_layout=ofb))
        constants = dict(SPLIT=((1, 0),) + ((0, 1),) * more, MULTICAST=blocks == 4)
        arguments = a, b, result("f32", (m, n)), 96
        yield (
            f"paired_{m}_on_{blocks}",
            Case(gluon_kernels.paired, arguments, constants, "c, a @ b", num_ctas=blocks),
        )


def main():
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    newest = tuple(map(int, triton.__version__.split(".")[:2])) >= (3, 9)
    for name, case in [*triton_cases(), *(gluon_cases() if newest else ())]:
        if re.search("".join(sys.argv[2:]), name):
            try:
                case.write(folder, name)
            except Exception as error:  # An older release lacks some of these.
                print(f"{name} does not compile: {str(error)[-300:]}")


main()
