"""Index arithmetic, which Triton's analysis of contiguity, divisibility and constancy must follow.

The chain changes a vector `e`, and uses it in addresses, masks and values. Each vector has a line
of its own, and its numbers are worked out here too. They keep addresses in bounds, and show which
of the analysis's beliefs is false. No verdict rests on them.
"""

import operator
from dataclasses import dataclass

from kernel_text import KernelText, bits_of
from known_faults import MASKED_HALVES

ARITHMETIC = [
    *(
        "shift",
        "shift",
        "shift",
        "negate",
        "multiply",
        "divide",
        "divide",
        "remainder",
        "remainder",
    ),
    *("bits", "bit_shift", "combine", "combine", "extreme", "choose", "count", "retype", "retype"),
    *("loop", "induction", "branch", "transpose", "spread", "interleave"),
]
USES = [
    *("as_address", "as_address", "as_value", "as_value", "as_mask", "as_mask", "as_store_mask"),
    *("as_rows", "as_rows", "as_columns", "as_destination", "as_stride", "as_choice", "as_atomic"),
] * 4 + ["as_other", "as_recast", *["as_offsets"] * 4]  # Most releases get the rarest two wrong.
TYPES = ["float32", "float32", "float16", "int8", "int64"]
OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "//": lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
    "%": lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1),
    "maximum": max,
    "minimum": min,
}
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
LARGEST_OFFSET = 1 << 13


@dataclass(frozen=True)
class Vector:
    name: str
    type: str
    values: list[int]
    op: str
    operands: tuple["Vector", ...] = ()
    unit: int = 1
    """Of pointers, the bytes of an element."""
    wraps: bool = False

    def __str__(self):
        return self.name

    @property
    def circumstance(self) -> str:
        """What is unusual here, if a rule for this op may have overlooked it."""
        is_negative = any(min(operand.values) < 0 for operand in self.operands)
        if self.op in ("//", "%", ">>", "cast") and is_negative and not self.wraps:
            return " of negative numbers"
        return " that wraps" * self.wraps


def wrapped(values, type_):
    bits = bits_of(type_)
    least = 0 if type_[0] == "u" or bits == 1 else -(1 << bits - 1)
    return [(value - least) % (1 << bits) + least for value in values]


class Indices(KernelText):
    warp_counts = (1, 1, 1, 2)

    @staticmethod
    def plan(rng):
        return rng.choices(ARITHMETIC, k=rng.randint(1, 4)) + rng.sample(USES, 2)

    def __init__(self, rng, case):
        super().__init__(case)
        self.size = self.threads * rng.choice([4, 4, 8])
        self.vectors: list[Vector] = []
        self.is_probed = case.is_probed
        self.i = self.e = self.range_from(0)
        if rng.random() < 0.15:
            self.e = self.range_from(rng.choice([2, 16, 48]))

    def define(self, op, text, type_, values, *operands, unit=1):
        name = f"v{len(self.vectors)}"
        exact = list(values)
        values = exact if type_ == "pointer" else wrapped(exact, type_)
        self.vectors.append(Vector(name, type_, values, op, operands, unit, values != exact))
        self.add(f"{name} = {text}")
        if name in self.avoided:
            zeros = f"tl.arange(0, {self.size}) * (two - 2)"
            self.add(
                f"{name} += {zeros}"
                if type_ == "pointer"
                else f"{name} ^= ({zeros}).to(tl.{type_})"
            )
        if self.is_probed:
            self.add(f'tl.device_print("{name}", {name})')
        return self.vectors[-1]

    def range_from(self, start):
        end = start + self.size
        return self.define("range", f"tl.arange({start}, {end})", "int32", range(start, end))

    def constant(self, value, type_):
        (value,) = wrapped([value], type_)
        text = f"tl.full([{self.size}], {value}, tl.{type_})"
        return self.define("constant", text, type_, [value] * self.size)

    def cast(self, vector, type_):
        if vector.type == type_:
            return vector
        return self.define("cast", f"{vector}.to(tl.{type_})", type_, vector.values, vector)

    def binary(self, symbol, a, b):
        """A number takes the other's type, and the second vector that of the first."""
        a = self.constant(a, b.type) if isinstance(a, int) else a
        b = self.constant(b, a.type) if isinstance(b, int) else self.cast(b, a.type)
        text = f"tl.{symbol}({a}, {b})" if symbol.isalpha() else f"{a} {symbol} {b}"
        values = map((OPERATORS | COMPARISONS)[symbol], a.values, b.values)
        return self.define(symbol, text, "int1" if symbol in COMPARISONS else a.type, values, a, b)

    def operand(self, rng, constants):
        """A constant, or a vector that is that constant and its double in pieces."""
        constant, piece = rng.choice(constants), rng.choice([2, 4, 16, 64])
        if rng.random() < 0.75 or constant > 32:
            return constant
        steps = self.binary("&", self.binary("//", self.i, piece), 1)
        return self.binary("*", self.binary("+", steps, 1), constant)

    def vector(self, rng):
        symbol = rng.choice(["+", "//", "%", "*"])
        return self.cast(self.binary(symbol, self.i, rng.choice([2, 4, 8, 16, 64])), self.e.type)

    def condition(self, rng):
        symbol = rng.choice([*COMPARISONS, "<", "<=", ">", ">="])
        bound = rng.choice(self.e.values) // 16 * 16 + rng.choice([0, 0, 0, 0, -1, 2])
        other = bound if rng.random() < 0.75 else self.vector(rng)
        test = self.binary(symbol, *rng.sample([self.e, other], 2))
        if rng.random() < 0.2:
            return self.binary(rng.choice("&|^"), test, self.binary("<", self.i, 80))
        return test

    def where(self, test, a, b):
        values = [x if t else y for t, x, y in zip(test.values, a.values, b.values, strict=True)]
        text = f"tl.where({test}, {a}, {b})"
        return self.define("where", text, a.type, values, test, a, b, unit=a.unit)

    def shift(self, rng):
        self.e = self.binary(rng.choice("+-"), self.e, self.operand(rng, [1, 2, 4, 16, 64, 64]))

    def negate(self, rng):
        self.e = self.binary("-", rng.choice([0, 15, 64, 1024]), self.e)

    def multiply(self, rng):
        self.e = self.binary("*", self.e, self.operand(rng, [2, 3, 4, 16, -1, 1 << 26]))

    def divide(self, rng):
        self.e = self.binary("//", self.e, self.operand(rng, [1, 2, 3, 4, 8, 12, 32, -4]))

    def remainder(self, rng):
        self.e = self.binary("%", self.e, self.operand(rng, [4, 6, 8, 16, 24, 64, -8]))

    def bits(self, rng):
        self.e = self.binary(rng.choice("&|^"), self.e, self.operand(rng, [1, 3, 12, 16, 63, -4]))

    def bit_shift(self, rng):
        self.e = self.binary(rng.choice(["<<", ">>"]), self.e, self.operand(rng, [0, 1, 2, 3]))

    def combine(self, rng):
        symbol, other = rng.choice([*"++--*&|^", "//", "%"]), self.vector(rng)
        operands = rng.sample([self.e, other], 2)
        if symbol in ("//", "%") and {0, -1} & set(operands[1].values):
            operands[1] = self.binary("+", self.binary("%", self.i, 64), 16)
        self.e = self.binary(symbol, *operands)

    def extreme(self, rng):
        other = self.vector(rng) if rng.random() < 0.6 else rng.choice([0, 6, 64])
        self.e = self.binary(rng.choice(["maximum", "minimum"]), self.e, other)

    def choose(self, rng):
        self.e = self.where(self.condition(rng), self.e, self.vector(rng))

    def count(self, rng):
        self.e = self.binary(rng.choice("+-*"), self.e, self.condition(rng))

    def retype(self, rng):
        self.e = self.cast(
            self.e, rng.choice(["int8", "uint8", "int16", "uint32", "int64", "int32"])
        )

    def carried(self, op, values, *operands):
        """What the variable `t` holds after a loop or a branch."""
        return self.define(op, "t", self.e.type, values, *operands)

    def loop(self, rng):
        other, step = self.vector(rng), self.constant(rng.choice([1, 4, 16]), self.e.type)
        self.add(f"t = {self.e}", "for _ in range(two):")
        if rng.random() < 0.5:
            self.add(f"    t = {other}")
            self.e = self.carried("loop", other.values, self.e, other)
        else:
            self.add(f"    t += {step}")
            self.e = self.carried("loop", [v + 2 * step.values[0] for v in self.e.values], self.e)

    def induction(self, rng):
        start, step = rng.choice([0, 2, 16, 64]), rng.choice([1, 2, 16, -2, -16])
        self.add(f"t = {self.constant(0, self.e.type)}")
        with self.block(f"for k in range({start}, {start} + {step} * two, {step})"):
            self.add(f"t = (tl.zeros([{self.size}], tl.int32) + k).to(tl.{self.e.type})")
        self.e = self.binary("+", self.e, self.carried("induction", [start + step] * self.size))

    def branch(self, rng):
        other, bound = self.vector(rng), rng.choice([1, 3])
        self.add(f"t = {self.e}", f"if two > {bound}:", f"    t = {other}")
        self.e = self.carried("branch", (other if bound < 2 else self.e).values, self.e, other)

    def rearranged(self, op, text, values, *operands):
        self.e = self.define(
            op, f"tl.reshape({text}, [{self.size}])", self.e.type, values, *operands
        )

    def transpose(self, rng):
        rows = rng.choice([2, 4, 16, 32])
        columns, old = self.size // rows, self.e.values
        values = [old[i % rows * columns + i // rows] for i in range(self.size)]
        self.rearranged(
            "transpose", f"tl.trans(tl.reshape({self.e}, [{rows}, {columns}]))", values, self.e
        )

    def spread(self, rng):
        """An extreme of each row, plus the column."""
        width, old, step = rng.choice([2, 4, 16]), self.e.values, rng.randrange(2)
        rows = f"tl.max(tl.reshape({self.e}, [{self.size // width}, {width}]), 1)[:, None]"
        text = f"({rows} + {step} * tl.arange(0, {width})[None, :]).to(tl.{self.e.type})"
        tops = [max(old[i : i + width]) for i in range(0, self.size, width)]
        self.rearranged(
            "spread", text, [top + step * c for top in tops for c in range(width)], self.e
        )

    def interleave(self, rng):
        self.add(f"even, odd = tl.split(tl.reshape({self.e}, [{self.size // 2}, 2]))")
        first, second, old = rng.randrange(2), rng.randrange(2), self.e.values
        values = [old[i // 2 * 2 + (first, second)[i % 2]] for i in range(self.size)]
        names = ("even", "odd")
        self.rearranged("join", f"tl.join({names[first]}, {names[second]})", values, self.e)

    def offsets(self):
        """`e`, as a signed integer that is small enough."""
        e = self.e if self.e.type == "int64" else self.cast(self.e, "int32")
        return e if max(map(abs, e.values)) <= LARGEST_OFFSET else self.binary("&", e, 1023)

    def table(self, type_, reach, prefix="x"):
        """Pointers to one place, from which all the offsets in `reach` are in bounds."""
        start = -min(0, *reach) // 64 * 64 + 64
        x = self.tensor(prefix, type_, start + max(0, *reach) + 64)
        text = f"{x} + {start} + tl.zeros([{self.size}], tl.int32)"
        return self.define("table", text, "pointer", [start] * self.size, unit=bits_of(type_) // 8)

    def advanced(self, pointers, by):
        values = list(map(operator.add, pointers.values, by.values))
        return self.define(
            "addptr", f"{pointers} + {by}", "pointer", values, pointers, by, unit=pointers.unit
        )

    def pointers(self, type_, prefix="x"):
        e = self.offsets()
        return self.advanced(self.table(type_, e.values, prefix), e)

    def dense(self, prefix, type_):
        return f"{self.tensor(prefix, type_, self.size)} + {self.i}"

    def store(self, type_, value):
        self.add(f"tl.store({self.dense('y', type_)}, {value})")

    def as_address(self, rng):
        type_ = rng.choice(TYPES)
        self.store(type_, f"tl.load({self.pointers(type_)})")

    def as_value(self, rng):
        value = self.e if rng.random() < 0.6 else self.condition(rng)
        self.store("int32", self.binary("+", self.cast(value, "int32"), 1))

    def as_mask(self, rng):
        type_ = rng.choice(TYPES)
        self.store(type_, f"tl.load({self.dense('x', type_)}, {self.condition(rng)}, 0)")

    def as_store_mask(self, rng):
        type_ = rng.choice(TYPES)
        self.store(type_, f"tl.load({self.dense('x', type_)}), {self.condition(rng)}")

    def as_rows(self, rng, turn="{}"):
        type_, width, e = (
            rng.choice(["float32", "float16", "int64"]),
            rng.choice([2, 4]),
            self.offsets(),
        )
        start = -min(0, *e.values) // 64 * 64 + 64
        x = self.tensor("x", type_, start + max(0, *e.values) + 64)
        y, columns = self.tensor("y", type_, self.size * width), f"tl.arange(0, {width})[None, :]"
        sources, places = (
            f"({e}[:, None] + {columns})",
            f"({self.i}[:, None] * {width} + {columns})",
        )
        self.add(f"rows = tl.load({x} + {start} + {turn.format(sources)})")
        self.add(f"tl.store({y} + {turn.format(places)}, rows)")

    def as_columns(self, rng):
        self.as_rows(rng, "tl.trans{}")

    def as_destination(self, rng):
        type_ = rng.choice(TYPES)
        places = self.pointers(type_, "y")
        is_distinct = len(set(places.values)) == self.size
        value = f"tl.load({self.dense('x', type_)})" if is_distinct else "two"
        self.add(f"tl.store({places}, {value})")

    def as_stride(self, rng):
        """Pointers that a loop moves."""
        type_, e, stride = rng.choice(TYPES), self.offsets(), rng.choice([1, 16, -16, -64])
        start = self.table(type_, [v + k * stride for v in e.values for k in (0, 2)])
        first = self.advanced(start, e)
        self.add(f"p = {first}", "for _ in range(two):", f"    p += {stride}")
        values = [value + 2 * stride for value in first.values]
        last = self.define("loop", "p", "pointer", values, first, unit=first.unit)
        self.store(type_, f"tl.load({last})")

    def as_choice(self, rng):
        type_, e = rng.choice(TYPES), self.offsets()
        start = self.table(type_, [*e.values, self.size])
        test = self.binary("<", self.i, rng.choice([6, 64]))
        chosen = self.where(test, self.advanced(start, e), self.advanced(start, self.i))
        self.store(type_, f"tl.load({chosen})")

    def as_atomic(self, rng):
        type_ = rng.choice(["float32", "float16", "int32"])
        mask = f", {self.condition(rng)}" * (rng.random() < 0.5)
        if mask and type_ == "float16" and self.avoids(MASKED_HALVES):
            type_ = "float32"
        places, x = self.pointers(type_, "y"), self.dense("x", type_)
        self.add(f'tl.atomic_add({places}, tl.load({x}){mask}, sem="relaxed")')

    def as_other(self, rng):
        pieces, other = self.binary("//", self.i, rng.choice([4, 16])), self.cast(self.e, "int32")
        x, mask = self.tensor("x", "int32", self.size), self.binary("<", self.i, self.size // 2)
        # Odd numbers that are far apart stand for the data.
        data = zip(pieces.values, mask.values, other.values, strict=True)
        values = [1001 + 10 * piece if is_loaded else fill for piece, is_loaded, fill in data]
        text = f"tl.load({x} + {pieces}, {mask}, {other})"
        self.store(
            "int32", f"{self.define('load', text, 'int32', values, pieces, mask, other)} + 1"
        )

    def as_offsets(self, rng):
        """Two offsets of a narrow type, one after the other."""
        type_ = rng.choice(["int8", "int16", "int32"])
        e, step = self.cast(self.offsets(), type_), rng.choice([16, 64, 96])
        first = self.advanced(self.table("float32", [*e.values, max(e.values) + step]), e)
        self.store("float32", f"tl.load({self.advanced(first, self.constant(step, type_))})")

    def as_recast(self, rng):
        """The first half of each element."""
        whole, half = rng.choice([("int32", "int16"), ("int16", "int8")])
        old = self.pointers(whole)
        text, values = f"{old}.to(tl.pointer_type(tl.{half}))", [2 * value for value in old.values]
        self.store(
            half,
            f"tl.load({self.define('recast', text, 'pointer', values, old, unit=old.unit // 2)})",
        )
