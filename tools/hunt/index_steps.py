"""Index arithmetic, which Triton's analysis of contiguity, divisibility and constancy must follow.

The chain changes an int32 vector `e`, and uses it in addresses, masks and values. Its numbers are
worked out here too, only so that every address is in bounds and no operation is undefined.
"""

import operator

from kernel_text import KernelText

ARITHMETIC = [
    *("shift", "shift", "negate", "multiply", "divide", "divide", "remainder", "remainder"),
    *("bits", "bit_shift", "add_vector", "extreme", "choose", "narrow", "loop", "branch"),
]
USES = ["as_address", "as_value", "as_mask", "as_rows", "as_other", "as_offsets", "as_recast"]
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
    "//": lambda a, b: int(a / b),
    "%": lambda a, b: a - int(a / b) * b,
}
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
LARGEST = 1 << 14


class Indices(KernelText):
    @staticmethod
    def plan(rng):
        return rng.choices(ARITHMETIC, k=rng.randint(1, 4)) + rng.sample(USES, 2)

    def __init__(self, rng, warps, release, target):
        super().__init__(warps, release, target)
        self.size = warps * rng.choice([128, 256])
        self.values = list(range(self.size))
        self.add(f"i = tl.arange(0, {self.size})", "e = i")

    def become(self, values, *lines):
        if max(map(abs, values)) <= LARGEST:
            self.values = values
            self.add(*lines)

    def operand(self, rng, constants):
        """A constant, or a vector of positive numbers that is constant in pieces."""
        constant, piece = rng.choice(constants), rng.choice([2, 4, 16, 64])
        if rng.random() < 0.75:
            return str(constant), [constant] * self.size
        values = [constant + i // piece % 2 * constant for i in range(self.size)]
        return f"({constant} + i // {piece} % 2 * {constant})", values

    def vector(self, rng):
        n = rng.choice([2, 4, 8, 16, 64])
        symbol = rng.choice(["+", "//", "%", "*"])
        return f"(i {symbol} {n})", [OPERATORS[symbol](i, n) for i in range(self.size)]

    def apply(self, symbol, operand):
        text, values = operand
        self.become(list(map(OPERATORS[symbol], self.values, values)), f"e = e {symbol} {text}")

    def condition(self, rng):
        symbol = rng.choice(list(COMPARISONS))
        bound = (
            rng.choice(self.values) // 16 * 16 if rng.random() < 0.8 else rng.choice(self.values)
        )
        test = COMPARISONS[symbol]
        if rng.random() < 0.5:
            return f"e {symbol} {bound}", [test(value, bound) for value in self.values]
        text = f"tl.full([{self.size}], {bound}, tl.int32) {symbol} e"
        return text, [test(bound, value) for value in self.values]

    def shift(self, rng):
        self.apply(rng.choice("+-"), self.operand(rng, [1, 2, 4, 16, 64, 64]))

    def negate(self, rng):
        start = rng.choice([0, 15, 64, 1024])
        self.become([start - value for value in self.values], f"e = {start} - e")

    def multiply(self, rng):
        self.apply("*", self.operand(rng, [2, 3, 4, 16]))

    def divide(self, rng):
        self.apply("//", self.operand(rng, [2, 3, 4, 8, 32]))

    def remainder(self, rng):
        self.apply("%", self.operand(rng, [4, 6, 8, 16, 64]))

    def bits(self, rng):
        self.apply(rng.choice("&|^"), self.operand(rng, [1, 3, 12, 16, 63]))

    def bit_shift(self, rng):
        self.apply(rng.choice(["<<", ">>"]), self.operand(rng, [1, 2]))

    def add_vector(self, rng):
        self.apply(rng.choice("+-"), self.vector(rng))

    def extreme(self, rng):
        text, values = self.vector(rng)
        name, choose = rng.choice([("maximum", max), ("minimum", min)])
        self.become(list(map(choose, self.values, values)), f"e = tl.{name}(e, {text})")

    def choose(self, rng):
        (test, holds), (text, others) = self.condition(rng), self.vector(rng)
        values = [a if h else b for h, a, b in zip(holds, self.values, others, strict=True)]
        self.become(values, f"e = tl.where({test}, e, {text})")

    def narrow(self, rng):
        type_, least = rng.choice([("int8", -128), ("uint8", 0)])
        values = [(value - least) % 256 + least for value in self.values]
        self.become(values, f"e = e.to(tl.{type_}).to(tl.int32)")

    def loop(self, rng):
        text, others = self.vector(rng) if rng.random() < 0.5 else self.operand(rng, [1, 4, 16])
        values = [a + 2 * b for a, b in zip(self.values, others, strict=True)]
        self.become(values, "for _ in range(two):", f"    e += {text}")

    def branch(self, rng):
        (text, others), bound = self.vector(rng), rng.choice([1, 3])
        self.become(others if bound < 2 else self.values, f"if two > {bound}:", f"    e = {text}")

    def table(self, type_, values, beyond=0):
        """A pointer that all these offsets can be added to."""
        start = -min(0, *values) // 64 * 64 + 64
        return f"{self.tensor('x', type_, start + max(0, *values) + beyond + 64)} + {start}"

    def store(self, type_, value):
        self.add(f"tl.store({self.tensor('y', type_, self.size)} + i, {value})")

    def as_address(self, rng):
        type_ = rng.choice(TYPES)
        self.store(type_, f"tl.load({self.table(type_, self.values)} + e)")

    def as_value(self, rng):
        self.store("int32", rng.choice(["e + 1", f"({self.condition(rng)[0]}).to(tl.int32)"]))

    def as_mask(self, rng):
        type_ = rng.choice(TYPES)
        x = self.tensor("x", type_, self.size)
        self.store(type_, f"tl.load({x} + i, {self.condition(rng)[0]}, 0)")

    def as_rows(self, rng):
        type_, width = rng.choice(TYPES), rng.choice([4, 8])
        x, y = self.table(type_, self.values, width), self.tensor("y", type_, self.size * width)
        columns = f"tl.arange(0, {width})[None, :]"
        rows = f"tl.load({x} + (e[:, None] + {columns}))"
        self.add(f"tl.store({y} + i[:, None] * {width} + {columns}, {rows})")

    def as_other(self, rng):
        piece, x = rng.choice([4, 16]), self.tensor("x", "int32", self.size)
        self.store("int32", f"tl.load({x} + i // {piece}, i < {self.size // 2}, e) + 1")

    def as_offsets(self, rng):
        """Two offsets of a narrow type, one after the other."""
        step, type_ = rng.choice([16, 64, 100]), rng.choice(["int8", "int16"])
        x = self.table("float32", [*self.values, -128, 127], step)
        self.store("float32", f"tl.load({x} + e.to(tl.{type_}) + tl.full([], {step}, tl.{type_}))")

    def as_recast(self, rng):
        """The first half of each element."""
        whole, half = rng.choice([("int32", "int16"), ("int16", "int8")])
        pointers = f"({self.table(whole, self.values)} + e).to(tl.pointer_type(tl.{half}))"
        self.store(half, f"tl.load({pointers})")
