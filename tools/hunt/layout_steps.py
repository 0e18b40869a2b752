"""Ops that move a tile `x` between layouts, in Triton and in Gluon."""

import math

from kernel_text import KernelText

LARGEST = 1 << 12
GLUON_PREAMBLE = """\
from triton.experimental import gluon
from triton.experimental.gluon import language as tl


@gluon.jit
def add(a, b):
    return a + b


@gluon.jit
"""


def factors(rng, product, count):
    sizes = [1] * count
    for _ in range(product.bit_length() - 1):
        sizes[rng.randrange(count)] *= 2
    return sizes


class Tiles(KernelText):
    kinds = (
        *("permute", "permute", "reshape", "reshape", "join", "split", "reduce", "reduce"),
        *("scan", "gather", "broadcast", "narrow", "dot", "dot", "dot"),
    )

    @classmethod
    def plan(cls, rng):
        return rng.choices(cls.kinds, k=rng.randint(2, 5))

    def __init__(self, rng, warps, release, target):
        super().__init__(warps, release, target)
        self.wide = rng.choice(["float32", "float32", "int32"])
        self.type = rng.choice([self.wide, self.narrow_type(rng)])
        self.shape = factors(rng, 1 << rng.randint(5, 11), rng.randint(1, 3))
        self.add(f"x = {self.load(rng, self.shape, self.type)}")

    @property
    def size(self):
        return math.prod(self.shape)

    def narrow_type(self, rng):
        if self.wide == "int32":
            return rng.choice(["int8", "int16"])
        has_fp8 = self.target not in ("sm_75", "sm_80", "sm_86") and self.target.startswith("sm")
        return rng.choice(["float16", "bfloat16", *["float8e4nv", "float8e5"] * has_fp8])

    def offsets(self, rng, shape):
        """Of a dense tensor whose axes lie in any order."""
        order = rng.sample(range(len(shape)), len(shape))
        terms = []
        for place, axis in enumerate(order):
            index = ", ".join(":" if other == axis else "None" for other in range(len(shape)))
            stride = math.prod(shape[faster] for faster in order[:place])
            terms.append(f"tl.arange(0, {shape[axis]})[{index}] * {stride}")
        return f"({' + '.join(terms)})"

    def load(self, rng, shape, type_, copies=1, more=""):
        x = self.tensor("x", type_, math.prod(shape) * copies)
        return f"tl.load({x}{more} + {self.offsets(rng, shape)})"

    def like_x(self, value):
        return value

    def widen(self):
        if self.type != self.wide:
            self.type = self.wide
            self.add(f"x = x.to(tl.{self.wide})")

    def become(self, shape):
        if shape != self.shape:
            self.shape = shape
            self.add(f"x = tl.reshape(x, {shape})")

    def finish(self):
        y = self.tensor("y", self.type, self.size)
        self.add(f"tl.store({y} + {self.like_x(self.offsets(InOrder(), self.shape))}, x)")

    def permute(self, rng):
        order = rng.sample(range(len(self.shape)), len(self.shape))
        if order != sorted(order):
            self.shape = [self.shape[axis] for axis in order]
            self.add(f"x = tl.permute(x, {order})")

    def reshape(self, rng):
        self.become(factors(rng, self.size, rng.randint(1, 4)))

    def join(self, rng):
        if self.size < LARGEST and len(self.shape) < 5:
            self.add(f"x = tl.join(x, {self.like_x(self.load(rng, self.shape, self.type))})")
            self.shape = [*self.shape, 2]

    def split(self, rng):
        if self.size >= 4:
            self.widen()
            self.become([*factors(rng, self.size // 2, rng.randint(1, 2)), 2])
            self.before_split(rng)
            self.shape = self.shape[:-1]
            self.add("a, b = tl.split(x)", "x = a - 2 * b")

    def before_split(self, rng):
        pass

    def reduce(self, rng):
        if len(self.shape) > 1:
            self.widen()
            axis, name = rng.randrange(len(self.shape)), rng.choice(["sum", "sum", "max"])
            self.add(f"x = tl.{name}(x, {axis})")
            self.shape = self.shape[:axis] + self.shape[axis + 1 :]

    def scan(self, rng):
        axis = rng.randrange(len(self.shape))
        if self.shape[axis] <= 256:
            self.widen()
            self.add(f"x = {self.prefix_sums(axis, rng.random() < 0.3)}")

    def prefix_sums(self, axis, reverse):
        return f"tl.cumsum(x, {axis}, reverse={reverse})"

    def gather(self, rng):
        if self.release >= (3, 3):
            axis, factor = rng.randrange(len(self.shape)), rng.choice([3, 5, 7])
            index = f"({self.offsets(rng, self.shape)} * {factor} // 2 % {self.shape[axis]})"
            self.add(f"x = tl.gather(x, {self.like_x(index)}, {axis})")

    def broadcast(self, rng):
        self.widen()
        shape = [size if rng.random() < 0.5 else 1 for size in self.shape]
        self.add(f"x = x + {self.like_x(self.load(rng, shape, self.wide))}")

    def narrow(self, rng):
        self.widen()
        self.type = self.narrow_type(rng)
        self.add(f"x = x.to(tl.{self.type})")

    def dot(self, rng):
        """x is either operand, perhaps transposed, and perhaps of several products in a loop."""
        type_ = "int8" if self.wide == "int32" else rng.choice([self.narrow_type(rng), "float32"])
        least = 32 if "8" in type_ else 16
        if self.size < 16 * least:
            return
        extra, more_k = factors(rng, self.size // (16 * least), 2)
        outer, k, other = 16 * extra, least * more_k, rng.choice([16, 32, 64])
        other = max(16, min(other, LARGEST // outer))
        is_left, transposed = rng.random() < 0.6, rng.random() < 0.3
        if type_ != self.type:
            self.widen()
            self.add(f"x = x.to(tl.{type_})")
        self.become([outer, k] if is_left != transposed else [k, outer])
        if transposed:
            self.add("x = tl.trans(x)")
        self.shape, self.type = [outer, other] if is_left else [other, outer], self.wide
        shape, loops = [k, other] if is_left else [other, k], rng.random() < 0.5
        more = f" + step * {k * other}" if loops else ""
        loaded = self.load(rng, shape, type_, 4 if loops else 1, more)
        operands = f"x, {loaded}" if is_left else f"{loaded}, x"
        if not loops:
            self.add(f"x = tl.dot({operands})")
            return
        self.add(f"total = tl.zeros({self.shape}, tl.{self.wide})", "for step in range(2 * two):")
        self.add(f"    total += tl.dot({operands})", "x = total")


class InOrder:
    """Stands for a random source, and puts the last axis first in memory."""

    def sample(self, axes, count):
        return list(axes)[::-1]


class Gluon(Tiles):
    preamble = GLUON_PREAMBLE
    kinds = (
        *("permute", "reshape", "join", "split", "reduce", "reduce", "scan", "gather", "narrow"),
        *("convert", "convert", "convert", "through_shared", "through_shared"),
    )

    @property
    def lanes(self):
        return 64 if self.target.startswith("gfx9") else 32

    def blocked(self, rng, rank):
        each, order = factors(rng, 1 << rng.randrange(4), rank), rng.sample(range(rank), rank)
        lanes, warps = factors(rng, self.lanes, rank), factors(rng, self.warps, rank)
        return f"tl.BlockedLayout({each}, {lanes}, {warps}, {order})"

    def layout(self, rng, rank):
        kind = rng.randrange(5)
        if kind == 0 and rank < 3:
            return f"tl.SliceLayout({rng.randint(0, rank)}, {self.layout(rng, rank + 1)})"
        if kind < 3 or rank != 2:
            return self.blocked(rng, rank)
        warps = factors(rng, self.warps, 2)
        matrix = f"tl.NVMMADistributedLayout([2, 0], {warps}, [16, 8])"
        if self.lanes == 64:
            tile = rng.choice([[16, 16, 16], [32, 32, 8]])[: 2 if self.release < (3, 6) else 3]
            matrix = f"tl.amd.AMDMFMALayout(3, {tile}, {rng.random() < 0.5}, {warps})"
        operand = f"tl.DotOperandLayout({rng.randrange(2)}, {matrix}, {rng.choice([2, 4, 8])})"
        return matrix if kind == 3 else operand

    def offsets(self, rng, shape):
        layout = f"tl.BlockedLayout([4], [{self.lanes}], [{self.warps}], [0])"
        flat = f"tl.reshape(tl.arange(0, {math.prod(shape)}, {layout}), {shape})"
        if isinstance(rng, InOrder):
            return flat
        return f"tl.convert_layout({flat}, {self.layout(rng, len(shape))})"

    def like_x(self, value):
        return f"tl.convert_layout({value}, x.type.layout)"

    def prefix_sums(self, axis, reverse):
        self.add(f"x = tl.convert_layout(x, {self.scanned})")
        return f"tl.associative_scan(x, {axis}, add, {reverse})"

    def scan(self, rng):
        self.scanned = self.blocked(rng, len(self.shape))
        super().scan(rng)

    def before_split(self, rng):
        rank = len(self.shape) - 1
        each, order = [*factors(rng, 2, rank), 2], [rank, *rng.sample(range(rank), rank)]
        lanes, warps = ([*factors(rng, count, rank), 1] for count in (self.lanes, self.warps))
        self.add(f"x = tl.convert_layout(x, tl.BlockedLayout({each}, {lanes}, {warps}, {order}))")

    def convert(self, rng):
        self.add(f"x = tl.convert_layout(x, {self.layout(rng, len(self.shape))})")

    def through_shared(self, rng):
        rank = len(self.shape)
        vector, per_phase, phases = (1 << rng.randrange(4) for _ in range(3))
        order = rng.sample(range(rank), rank)
        swizzle = f"tl.SwizzledSharedLayout({vector}, {per_phase}, {phases}, {order})"
        self.add(f"memory = tl.allocate_shared_memory(x.dtype, {self.shape}, {swizzle}, x)")
        axis, view = rng.randrange(rank), "memory"
        if self.shape[axis] > 1 and rng.random() < 0.4:
            self.shape = [size // (2 if d == axis else 1) for d, size in enumerate(self.shape)]
            view += f".slice({self.shape[axis]}, {self.shape[axis]}, {axis})"
        if rank == 2 and rng.random() < 0.4:
            self.shape, view = self.shape[::-1], view + ".permute([1, 0])"
        self.add(f"x = {view}.load({self.layout(rng, rank)})")
