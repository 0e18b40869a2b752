"""Draws single ops on tensor memory, and fails if layout-check passes one that Triton rejects.

    python3 random_tensor_ops.py build/bin/layout-check --count 500

Each op is drawn sound, and then often has one thing changed. The installed Triton, 3.6 or later,
verifies it and lowers it. Ops that only layout-check refutes are listed: Triton lets many through
that no instruction can serve. --record keeps a sample with Triton's answers, as JSON lines:
tests/reference/triton/tensor_ops.jsonl is made so.
"""

import argparse
import collections
import json
import random
import re
import subprocess
import sys
from typing import TypeVar

import triton
from triton_verifier import objection

MINOR = int(triton.__version__.split(".")[1])
BITS = {"f32": 32, "i32": 32, "f16": 16, "bf16": 16, "i8": 8, "f8E5M2": 8, "f8E4M3FN": 8}
# For each shape of tcgen05.ld, the steps of its lanes: down the rows, or along the words.
THREADS = ["r0 r1 r2 r3 r4", "r3 w0 r0 r1 r2", "w0 w1 r0 r1 r2", "w1 w2 r0 r1 r2", "r0 r1 r2 r3 w1"]

Bases = list[list[int]]
Choice = TypeVar("Choice")


def powers(first: int, end: int) -> list[int]:
    return [1 << bit for bit in range(end.bit_length()) if first <= 1 << bit < end]


def memdesc(shape: list[int], element: str, encoding: str, whole: list[int] | None = None) -> str:
    space = "#ttng.tensor_memory" if "tensor_memory" in encoding else "#ttg.shared_memory"
    view = f", {'x'.join(map(str, whole))}" if whole and whole != shape else ""
    return (
        f"!ttg.memdesc<{'x'.join(map(str, shape))}x{element}, {encoding}, {space}, mutable{view}>"
    )


def splits(cga: Bases) -> list[int]:
    return [1 << sum(basis[axis] != 0 for basis in cga) for axis in (0, 1)]


def split_fields(cga: Bases) -> list[str]:
    if MINOR >= 8:
        return [f"CGALayout = {cga}"] if cga else []
    return [f"CTASplit{axis} = {count}" for axis, count in zip("MN", splits(cga), strict=True)]


class Drawing:
    """One module. `usually` gives what is sound, but now and then something else."""

    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed)
        self.lines: list[str] = []
        self.warps = 4
        self.ctas = 1
        self.target = 100

    def pick(self, *choices: Choice) -> Choice:
        return self.random.choice(choices)

    def usually(self, sound: Choice, *others: Choice) -> Choice:
        return self.pick(*others) if self.random.random() < 0.04 else sound

    def size(self, sound: int) -> int:
        return self.usually(sound, 2 * sound, max(sound // 2, 1))

    def cga(self, sound: Bases) -> Bases:
        return self.usually(
            sound, sound[::-1], [basis[::-1] for basis in sound], [[0, 0]] * len(sound)
        )

    def blocks(self, block: list[int], stride: int, cga: Bases, *flags: str) -> str:
        fields = [
            f"blockM = {self.usually(block[0], 192 - block[0])}",
            f"blockN = {self.size(block[1])}",
        ]
        fields += [f"colStride = {self.size(stride)}", *split_fields(self.cga(cga))]
        fields += [f"{flag} = true" for flag in flags if flag and self.usually(True, False)]
        return f"#ttng.tensor_memory_encoding<{', '.join(fields)}>"

    def scales(self, cga: Bases) -> str:
        return f"#ttng.tensor_memory_scales_encoding<{', '.join(split_fields(self.cga(cga)))}>"

    def shared(
        self, row_bits: int, bits: int, transposed: bool, cga: Bases, padded: bool = False
    ) -> str:
        swizzle = self.pick(*[size for size in (32, 64, 128) if 8 * size <= row_bits] or [0])
        fields = f"swizzlingByteWidth = {self.usually(swizzle, 0, 128)}, "
        fields += f"transposed = {str(self.usually(transposed, not transposed)).lower()}, "
        fields += f"elementBitWidth = {self.size(bits)}"
        fields += ", fp4Padded = true" * self.usually(padded, not padded)
        return f"#ttg.nvmma_shared<{{{fields}{f', CGALayout = {self.cga(cga)}' * bool(cga)}}}>"

    def allocate(self, kind: str) -> str:
        name = f"%{len(self.lines)}"
        op = "ttng.tmem_alloc" if "tensor_memory" in kind else "ttg.local_alloc"
        self.lines.append(f"{name} = {op} : () -> {kind}")
        return name

    def registers(self, rows: Bases, columns: Bases, in_word: int, blocks: Bases) -> str:
        """A layout for the memory with these bases. The first `in_word` columns share a word."""
        places = {f"r{bit}": basis for bit, basis in enumerate(rows[:5])}
        places |= {f"w{bit}": basis for bit, basis in enumerate(columns[in_word:])}
        lanes = [places.pop(step, [0, 0]) for step in self.pick(*THREADS).split()]
        rest = sorted(
            places.values(), key=lambda basis: self.random.random() if self.usually(0, 1) else 0
        )
        rest = [basis for basis in rest[::-1] if any(basis)][:: self.pick(1, -1)]
        warps = rows[5:] + [rest.pop() if rest else [0, 0] for _ in powers(4, self.warps)]
        bases = [basis for basis in columns[:in_word] if any(basis)] + rest + lanes + warps
        if self.random.random() < 0.4:
            i, j = self.random.sample(range(len(bases)), 2)
            bases[i], bases[j] = bases[j], bases[i]
        count = len(bases) - 5 - len(warps)
        fields = f"register = {bases[:count]}, lane = {bases[count : count + 5]}"
        return f"#ttg.linear<{{{fields}, warp = {bases[count + 5 :]}, block = {blocks}}}>"

    def access(self) -> None:
        element = self.pick("f32", "f32", "f16", "i8")
        stride = self.pick(1, 32 // BITS[element])
        block = [self.pick(64, 128), self.pick(1, 2, 8, 32, 64)]
        share = [block[0] * self.pick(1, 1, 2), block[1] * self.pick(1, 1, 2)]
        cga = self.pick([], [], [[1, 0]], [[0, 1]])
        self.warps, self.ctas = self.pick(4, 4, 8, 16), 1 << len(cga)
        rows = [[m, 0] for m in powers(1, block[0])]
        further = [[m, 0] for m in powers(block[0], share[0])] + [
            [0, n] for n in powers(block[1], share[1])
        ]
        if block[0] == 64:
            rows.insert(4, further.pop(0) if further else [0, 0])
        columns = (
            [[0, 0] for _ in powers(1, stride)] + [[0, n] for n in powers(1, block[1])] + further
        )
        encoding = self.blocks(block, stride, cga)
        if element == "i8" and self.pick(True, False):
            share = [self.pick(16, 32, 64, 256), self.pick(1, 2, 4, 16)]
            rows = [[m % share[0], 0] for m in powers(1, 32)] + [[0, 0]] * 2
            columns = [[0, 1 % share[1]], [0, 2 % share[1]]] + [
                [m, 0] for m in powers(32, share[0])
            ]
            columns += [[0, n] for n in powers(4, share[1])]
            encoding = self.scales(cga)
        shape = [size * count for size, count in zip(share, splits(cga), strict=True)]
        blocks = [[size * step for size, step in zip(share, basis, strict=True)] for basis in cga]
        layout = self.registers(rows, columns, len(powers(BITS[element], 32)), blocks)
        memory, tensor = (
            memdesc(shape, element, encoding),
            f"tensor<{shape[0]}x{shape[1]}x{element}, {layout}>",
        )
        name = self.allocate(memory)
        if self.pick(True, False):
            self.lines.append(f"%x = ub.poison : {tensor}")
            self.lines.append(f"ttng.tmem_store %x, {name}, %true : {tensor} -> {memory}")
        elif MINOR >= 7 and self.pick(True, False):
            self.target = 103
            peaks = f"tensor<{shape[0]}x{element}, #ttg.slice<{{dim = 1, parent = {layout}}}>>"
            load = f"ttng.tmem_load {name} {{redOp = #ttng.redOp<max>}}"
            self.lines.append(f"%x, %y = {load} : {memory} -> {tensor}, {peaks}")
        else:
            self.lines.append(f"%x = ttng.tmem_load {name} : {memory} -> {tensor}")

    def product(self, scaled: bool = False) -> None:
        a, b, d = self.pick(
            "f16 f16 f32", "f16 f16 f16", "f32 f32 f32", "i8 i8 i32", "f8E5M2 f8E4M3FN f16"
        ).split()
        formats = ["", ""]
        if scaled:
            formats, (a, b, d) = [self.pick("e2m1", "e4m3") for _ in "ab"], ("i8", "i8", "f32")
        a, b, d = (self.usually(element, *BITS) for element in (a, b, d))
        of_a, of_b, of_d, paired = self.pick(
            *[([], [], [], False)] * 4,
            ([[1, 0]], [[0, 0]], [[1, 0]], False),
            ([[0, 0]], [[0, 1]], [[0, 1]], False),
            ([[1, 0]], [[0, 1]], [[1, 0]], True),
            ([[1, 0], [0, 0]], [[0, 1], [0, 2]], [[1, 0], [0, 1]], True),
        )
        self.ctas = 1 << len(of_d)
        block = [128 if scaled else self.pick(64, 128), self.pick(8, 16, 64, 128, 256)]
        m = block[0] * self.pick(1, 1, 2) * splits(of_d)[0]
        n = block[1] * self.pick(1, 1, 2) * splits(of_d)[1]
        k = self.pick(64, 128, 256) if scaled else self.pick(16, 32, 64)
        ka, kb = (k // 2 if name == "e2m1" else k for name in formats)
        a_padded, b_padded = (name == "e2m1" and "e4m3" in formats for name in formats)
        pair = "twoCTAs" * paired
        left = self.shared(ka * BITS[a] << a_padded, BITS[a], False, of_a, a_padded)
        if self.pick(True, False, False):
            left = self.blocks([block[0], ka], 1, of_a, pair, "fp4Padded" * a_padded)
        right = self.shared(kb * BITS[b] << b_padded, BITS[b], True, of_b, b_padded)
        if BITS[b] < 32 and formats[1] != "e2m1" and self.pick(True, False):
            right = self.shared(n // splits(of_b)[1] * BITS[b], BITS[b], False, of_b)
        kinds = [memdesc([self.size(m), ka], a, left), memdesc([self.size(kb), n], b, right)]
        kinds.append(memdesc([m, self.size(n)], d, self.blocks(block, 32 // BITS[d], of_d, pair)))
        tail = ""
        if scaled:
            scale = (
                self.pick("i8", "f8E4M3FN")
                if formats == ["e2m1"] * 2
                else self.usually("i8", "f8E4M3FN")
            )
            groups = self.size(k // (32 if scale == "i8" else 16))
            for axis, lines in enumerate((m, n)):
                encoding = self.scales([[basis[axis], 0] for basis in of_d])
                kinds.append(memdesc([self.size(lines), groups], scale, encoding))
            tail = f" lhs = {formats[0]} rhs = {formats[1]}"
        names = ", ".join(map(self.allocate, kinds))
        tail += " {two_ctas}" * self.usually(paired, not paired)
        self.lines.append(
            f"ttng.tc_gen5_mma{'_scaled' * scaled} {names}, %true, %true{tail} : {', '.join(kinds)}"
        )

    def scaled_product(self) -> None:
        self.product(scaled=True)

    def copy(self) -> None:
        if self.pick(True, False):
            element, shape = (
                self.pick("f32", "f32", "f16"),
                [self.pick(128, 256), self.pick(4, 16, 64)],
            )
            target = self.blocks([128, self.pick(4, 8, shape[1])], 1, [])
            source = self.shared(shape[1] * BITS[element], BITS[element], False, [])
        else:
            element, shape = "i8", [self.pick(32, 64, 128, 256), self.pick(4, 8, 16)]
            columns = (
                [[0, 1], [0, 2]]
                + [[m, 0] for m in powers(32, shape[0])]
                + [[0, n] for n in powers(4, shape[1])]
            )
            bases = columns[:4] + [[m, 0] for m in powers(1, 32)] + columns[4:]
            for _ in range(self.pick(0, 1, 1)):
                i, j = self.random.sample(range(len(bases)), 2)
                bases[i], bases[j] = bases[j], bases[i]
            alignment = self.usually(128, 16, 8)
            source, target = (
                f"#ttg.shared_linear<{{offset = {bases}}}, alignment = {alignment}>",
                self.scales([]),
            )
        kinds = [
            memdesc(shape, element, source),
            memdesc([shape[0], self.size(shape[1])], element, target),
        ]
        self.lines.append(
            f"ttng.tmem_copy {', '.join(map(self.allocate, kinds))} : {', '.join(kinds)}"
        )

    def view(self) -> None:
        element, shape = self.pick("f32", "f16", "i8"), [self.pick(128, 256), self.pick(32, 128)]
        block = [self.pick(64, 128), self.pick(16, shape[1])]
        encoding = self.blocks(block, 1, [])
        axis = self.pick(0, 1, 1) if MINOR >= 9 else 1
        part = list(shape)
        part[axis] = shape[axis] // self.pick(2, 2, 4, 32)
        start = self.usually(part[axis], 1, shape[axis]) if self.pick(0, 1, 1) else part[axis] // 2
        whole, view = memdesc(shape, element, encoding), memdesc(part, element, encoding, shape)
        fields = (
            f"offset = {start} : i32, dim = {axis} : i32" if MINOR >= 9 else f"N = {start} : i32"
        )
        self.lines.append(
            f"%part = ttng.tmem_subslice {self.allocate(whole)} {{{fields}}} : {whole} -> {view}"
        )
        if self.pick(True, False):
            other = self.pick("f32", "f16")
            sizes = [part[0], self.pick(1, 2, 4) * max(part[1] * BITS[element] // 64, 1)]
            result = memdesc(sizes, other, self.blocks([block[0], sizes[1]], 1, []))
            self.lines.append(f"%other = ttg.memdesc_reinterpret %part : {view} -> {result}")

    def module(self, kind: str) -> str:
        getattr(self, kind)()
        machine = f'"ttg.num-ctas" = {self.ctas} : i32, "ttg.num-warps" = {self.warps} : i32, '
        machine += f'ttg.target = "cuda:{self.target}", "ttg.threads-per-warp" = 32 : i32'
        machine += ', "ttng.two-ctas" = true' * ("{two_ctas}" in self.lines[-1])
        body = "\n".join(["%true = arith.constant true", *self.lines, "tt.return"])
        return f"module attributes {{{machine}}} {{\ntt.func public @k() {{\n{body}\n}}\n}}\n"


KINDS = ["access", "access", "product", "scaled_product", "copy", "view"]


def alarm(binary: str, text: str) -> str | None:
    command = [binary, "check", "--triton", f"3.{MINOR}", "--format", "json", "-"]
    run = subprocess.run(command, input=text, capture_output=True, text=True)
    results = json.loads(run.stdout)["results"]
    return next((each["message"] for each in results if each["verdict"] != "proved"), None)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("binary")
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", default="")
    parser.add_argument("--record", type=argparse.FileType("w"))
    options = parser.parse_args()
    counts: collections.Counter[str] = collections.Counter()
    told: collections.Counter[tuple[str, str]] = collections.Counter()
    for index in range(options.count):
        kind = KINDS[index % len(KINDS)]
        text = Drawing(f"{options.seed} {index}").module(kind)
        ours, theirs = alarm(options.binary, text), objection(text, lowering=True)
        outcome = [["both pass", "PASSED ONLY HERE"], ["refused only here", "both refuse"]][
            bool(ours)
        ][bool(theirs)]
        counts[outcome] += 1
        reason = re.sub(r"\d+|^.*?>:", "", ours or theirs or kind)[:40]
        told[outcome, reason] += 1
        if not outcome.startswith("both") and told[outcome, reason] == 1:
            print(f"{outcome}: {kind} {index}: {ours or theirs}", flush=True)
        if (
            options.record
            and outcome.startswith("both")
            and told[outcome, reason] <= (1 if ours else 2)
        ):
            line = {"release": f"3.{MINOR}", "objection": theirs and theirs[:80], "module": text}
            print(json.dumps(line), file=options.record)
    print(f"Triton 3.{MINOR}:", dict(counts))
    return int(counts["PASSED ONLY HERE"] > 0 or counts["both pass"] == 0)


if __name__ == "__main__":
    sys.exit(main())
