"""Random functions of LLVM IR give the same bits in the executor as when Clang runs them here."""

import random
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

THREADS, FUNCTIONS, STEPS = 8, 24, 14
WIDTHS = [1, 4, 8, 16, 24, 32, 32, 48, 64, 64]
BINARY = ["add", "sub", "mul", "and", "or", "xor"]
PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
FLOAT_PREDICATES = ["oeq", "one", "olt", "ole", "ogt", "oge", "ueq", "une", "ult", "uge", "ord"]
EDGES = [0, 1, -1, 127, 128, 2**15, 2**31 - 1, 2**31, 2**32, 2**63 - 1, 2**63]


class Writer:
    """Each step takes earlier i64s, and gives one. No step makes poison."""

    def __init__(self, draw: random.Random, declared: set[str]) -> None:
        self.draw, self.declared = draw, declared
        self.lines: list[str] = []
        self.values = ["%a", "%b"]
        self.block = "start"

    def emit(self, text: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    def any(self, width: int = 64) -> str:
        value = self.draw.choice(self.values)
        return value if width == 64 else self.emit(f"trunc i64 {value} to i{width}")

    def widen(self, value: str, width: int) -> str:
        cast = self.draw.choice(["zext", "sext"])
        return value if width == 64 else self.emit(f"{cast} i{width} {value} to i64")

    def call(self, name: str, result: str, arguments: list[str]) -> str:
        types = ", ".join(argument.rsplit(" ", 1)[0] for argument in arguments)
        self.declared.add(f"declare {result} @llvm.{name}({types})")
        return self.emit(f"call {result} @llvm.{name}({', '.join(arguments)})")

    def scalar(self) -> str:
        width = self.draw.choice(WIDTHS)
        t, x, y = f"i{width}", self.any(width), self.any(width)
        kind = self.draw.randrange(4) if width > 1 else 0
        operation = self.draw.choice(BINARY)
        if kind == 1:
            operation = self.draw.choice(["shl", "lshr", "ashr"])
            fixed = str(self.draw.randrange(width))
            y = self.draw.choice([fixed, self.emit(f"urem {t} {y}, {width}")])
        elif kind == 2:
            operation = self.draw.choice(["udiv", "sdiv", "urem", "srem"])
            y = self.emit(f"or {t} {self.emit(f'lshr {t} {y}, {width // 2}')}, 1")
        elif kind == 3:
            test = self.emit(f"icmp {self.draw.choice(PREDICATES)} {t} {x}, {y}")
            return self.widen(self.emit(f"select i1 {test}, {t} {x}, {t} {self.any(width)}"), width)
        return self.widen(self.emit(f"{operation} {t} {x}, {y}"), width)

    def intrinsic(self) -> str:
        width = self.draw.choice([16, 32, 64])
        t = f"i{width}"
        counts = {"ctpop": 1, "bswap": 1, "bitreverse": 1, "fshl": 3, "fshr": 3}
        flagged = ["abs", "ctlz", "cttz"]
        pairs = ["smin", "smax", "umin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"]
        checked = [f"{s}{op}.with.overflow" for s in "su" for op in ("add", "sub", "mul")]
        name = self.draw.choice([*counts, *flagged, *pairs, *checked])
        count = 1 if name in flagged else counts.get(name, 2)
        arguments = [f"{t} {self.any(width)}" for _ in range(count)]
        if name in checked:
            pair = self.call(f"{name}.{t}", f"{{{t}, i1}}", arguments)
            field = self.draw.randrange(2)
            part = self.emit(f"extractvalue {{{t}, i1}} {pair}, {field}")
            return self.widen(part, 1 if field else width)
        arguments += ["i1 false"] * (name in flagged)
        return self.widen(self.call(f"{name}.{t}", t, arguments), width)

    def vector(self) -> str:
        width = self.draw.choice([4, 8, 16, 32])
        count = 64 // width
        t = f"<{count} x i{width}>"
        x, y = (self.emit(f"bitcast i64 {self.any()} to {t}") for _ in range(2))
        kind = self.draw.randrange(4)
        if kind == 0:
            mask = ", ".join(f"i32 {self.draw.randrange(2 * count)}" for _ in range(count))
            result = self.emit(f"shufflevector {t} {x}, {t} {y}, <{count} x i32> <{mask}>")
        elif kind == 1:
            i, j = (self.emit(f"and i32 {self.any(32)}, {count - 1}") for _ in range(2))
            element = self.emit(f"extractelement {t} {x}, i32 {i}")
            result = self.emit(f"insertelement {t} {y}, i{width} {element}, i32 {j}")
        elif kind == 2:
            test = self.emit(f"icmp {self.draw.choice(PREDICATES)} {t} {x}, {y}")
            result = self.emit(f"select <{count} x i1> {test}, {t} {x}, {t} {y}")
        else:
            result = self.emit(f"{self.draw.choice(BINARY)} {t} {x}, {y}")
        return self.emit(f"bitcast {t} {result} to i64")

    def real(self) -> str:
        t, suffix = self.draw.choice([("float", "f32"), ("double", "f64")])
        casts = ["sitofp", "uitofp"]
        x, y = (self.emit(f"{self.draw.choice(casts)} i8 {self.any(8)} to {t}") for _ in range(2))
        x = self.emit(f"fmul {t} {x}, 0.25")
        name = self.draw.choice(["floor", "ceil", "trunc", "round", "rint", "fabs"])
        rounded = self.call(f"{name}.{suffix}", t, [f"{t} {x}"])
        name = self.draw.choice(["minnum", "maxnum", "copysign"])
        other = self.call(f"{name}.{suffix}", t, [f"{t} {x}", f"{t} {y}"])
        z = self.emit(f"{self.draw.choice(['fadd', 'fsub', 'fmul'])} {t} {rounded}, {other}")
        test = self.emit(f"fcmp {self.draw.choice(FLOAT_PREDICATES)} {t} {rounded}, {x}")
        chosen = self.emit(f"select i1 {test}, {t} {z}, {t} {self.emit(f'fneg {t} {z}')}")
        return self.widen(self.emit(f"fptosi {t} {chosen} to i32"), 32)

    def loop(self) -> str:
        """Two phis change places, for as many turns as each lane likes."""
        turns, first, second = self.any(2), self.any(), self.any()
        n, before = len(self.lines), self.block
        self.block = f"done{n}"
        self.lines += [
            f"br label %loop{n}\nloop{n}:",
            f"%x{n} = phi i64 [{first}, %{before}], [%y{n}, %loop{n}], [%s{n}, %odd{n}]",
            f"%y{n} = phi i64 [{second}, %{before}], [%x{n}, %loop{n}], [%x{n}, %odd{n}]",
            f"%i{n} = phi i2 [{turns}, %{before}], [%j{n}, %loop{n}], [%j{n}, %odd{n}]",
            f"%j{n} = sub i2 %i{n}, 1",
            f"switch i2 %i{n}, label %loop{n} [\ni2 0, label %done{n}\ni2 -2, label %odd{n} ]",
            f"odd{n}:\n%s{n} = add i64 %x{n}, %y{n}\nbr label %loop{n}\ndone{n}:",
        ]
        return self.emit(f"sub i64 %x{n}, %y{n}")

    def function(self, name: str) -> str:
        kinds = [self.scalar, self.scalar, self.intrinsic, self.vector, self.real, self.loop]
        total = "0"
        for _ in range(STEPS):
            self.values.append(self.draw.choice(kinds)())
            total = self.emit(f"add i64 {self.emit(f'mul i64 {total}, 3')}, {self.values[-1]}")
        body = "\n".join(self.lines)
        return f"define i64 @{name}(i64 %a, i64 %b) {{\nstart:\n{body}\nret i64 {total}\n}}\n"


def signed(number: int) -> int:
    return (number + 2**63) % 2**64 - 2**63


def results_on_this_machine(folder: Path, module: str, inputs: list[int]) -> list[int]:
    calls = [
        f'printf("%lld\\n", f{f}({inputs[2 * t] % 2**64}u, {inputs[2 * t + 1] % 2**64}u));'
        for t in range(THREADS)
        for f in range(FUNCTIONS)
    ]
    declared = [f"long long f{f}(long long, long long);" for f in range(FUNCTIONS)]
    main = "\n".join(["#include <stdio.h>", *declared, "int main() {", *calls, "}"])
    (folder / "main.c").write_text(main)
    (folder / "host.ll").write_text(module)
    subprocess.run(["clang", "-w", "main.c", "host.ll", "-lm"], cwd=folder, check=True)
    return [int(line) for line in subprocess.check_output([folder / "a.out"]).split()]


def kernel_that_calls_all() -> str:
    at = "getelementptr i64, ptr addrspace(1)"
    lines = [
        "define amdgpu_kernel void @all(ptr addrspace(1) %in, ptr addrspace(1) %out) {",
        "%t = call i32 @llvm.amdgcn.workitem.id.x()",
        "%p = getelementptr {i64, i64}, ptr addrspace(1) %in, i32 %t",
        "%pair = load {i64, i64}, ptr addrspace(1) %p",
        "%a = extractvalue {i64, i64} %pair, 0\n%b = extractvalue {i64, i64} %pair, 1",
        f"%row = getelementptr [{FUNCTIONS} x i64], ptr addrspace(1) %out, i32 %t",
    ]
    for f in range(FUNCTIONS):
        lines.append(f"%r{f} = call i64 @f{f}(i64 %a, i64 %b)\n%q{f} = {at} %row, i32 {f}")
        lines.append(f"store i64 %r{f}, ptr addrspace(1) %q{f}")
    return "\n".join([*lines, "ret void", "}"])


@pytest.mark.parametrize("seed", range(3))
def test_random_functions(
    check: Callable[..., Any], skip: Callable[[str], None], tmp_path: Path, seed: int
) -> None:
    if not shutil.which("clang"):
        skip("clang")
    draw, declared = random.Random(seed), set[str]()
    functions = [Writer(draw, declared).function(f"f{f}") for f in range(FUNCTIONS)]
    module = "\n".join([*functions, *sorted(declared), ""])
    inputs = [
        signed(draw.choice([draw.choice(EDGES), draw.getrandbits(64)])) for _ in range(2 * THREADS)
    ]
    expected = results_on_this_machine(tmp_path, module, inputs)
    (tmp_path / "all.ll").write_text(module + kernel_that_calls_all())
    (result,) = check(
        f"X = tensor('i64', ({THREADS}, 2), values={inputs})\n"
        f"Y = output('i64', ({THREADS}, {FUNCTIONS}))\n"
        f"E = tensor('i64', ({THREADS}, {FUNCTIONS}), values={expected})\n"
        f"run = launch('all.ll', (X, Y), grid=1, block={THREADS}, arch='gfx1100')\n"
        "assert computes(run, Y, E)\n"
    )
    assert result["verdict"] == "proved", result.get("message")
