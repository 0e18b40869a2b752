"""Loops, branches and memory round a tile `x`: work for the passes that pipeline or move ops."""

from kernel_text import factors
from known_faults import LOAD_FOR_BRANCH, MIXED_ROWS, OTHER_UPDATE, PARTIAL_RESULT, TINY_PIPELINE
from tile_steps import Tiles

# The arguments of `range`. Each counts within 0 to 7, and some are shorter than a pipeline.
RANGES = [
    *("0, 2 * two", "0, two + 3", "0, two", "0, two - 1", "0, two - 2", "two, 1"),
    *("1, 4 * two, 3", "0, two + 3, two", "0, 3", "2 * two, 0, -1", "two + 3, 0, -2"),
]
MOST_STEPS = 8


class Loops(Tiles):
    warp_counts = (1, 1, 2, 4)
    loops = (
        *("accumulate", "accumulate", "delay", "reduce_in_loop", "reduce_in_loop", "nest"),
        *("repeat", "branch", "through_memory", "overwrite", "stream"),
    )

    @classmethod
    def plan(cls, rng):
        kinds = rng.choices(cls.loops, k=rng.choice([1, 1, 2]))
        kinds += rng.choices(["permute", "reshape", "reduce", "centre"], k=rng.randrange(2))
        return rng.sample(kinds, len(kinds))

    def start(self, rng):
        self.wide = self.type = rng.choice(["float32", "float32", "int32"])
        self.shape = factors(rng, self.threads << rng.randrange(5) >> 2, rng.choice([1, 2, 2]))

    def loop(self, rng, variable="step", more=""):
        more += f", num_stages={rng.randint(2, 5)}" * (rng.random() < 0.75)
        if rng.random() < 0.2 and self.release >= (3, 2):
            more += f", loop_unroll_factor={rng.choice([2, 3])}"
        return self.block(f"for {variable} in tl.range({rng.choice(RANGES)}{more})")

    def streamed(self, rng, shape, step="step"):
        """A load of another tile at each step."""
        type_ = rng.choice([self.wide, self.wide, "int8" if self.is_integer else "float16"])
        size = shape[0] * (shape[1] if len(shape) > 1 else 1)
        if size < self.threads and not self.is_amd:
            self.triggers.add(TINY_PIPELINE)
        x, offsets = self.tensor("x", type_, size * MOST_STEPS), self.offsets(rng, shape)
        mask = rng.choice(["", "", f", {offsets} < {size} - 16 * {step}", f", {step} != two"])
        mask += f", {rng.choice([0, 0, 3])}" * bool(mask)
        return f"tl.load({x} + {step} * {size} + {offsets}{mask}).to(tl.{self.wide})"

    def turned(self, rng, value):
        rows, columns = factors(rng, self.size, 2)
        return f"tl.reshape(tl.trans(tl.reshape({value}, [{rows}, {columns}])), {self.shape})"

    def flatten(self):
        self.widen()
        if len(self.shape) > 2:
            self.become([self.shape[0], self.size // self.shape[0]])

    def accumulate(self, rng):
        self.flatten()
        with self.loop(rng):
            old = rng.choice(["x", "2 * x", self.turned(rng, "x")])
            self.add(f"x = {old} + {self.streamed(rng, self.shape)}")

    def delay(self, rng):
        """A value, or an index, that comes from an earlier step."""
        self.flatten()
        self.add("before, last, earlier = x, two - 2, two - 1")
        with self.loop(rng):
            self.add(
                f"new = {self.streamed(rng, self.shape, rng.choice(['step', 'last', 'earlier']))}"
            )
            self.add(rng.choice(["x, before = before + 2 * new, x", "x, before = x + before, new"]))
            self.add("last, earlier = step, last")
        self.add("x = x + 3 * before + last")

    def reduce_in_loop(self, rng):
        """Triton may keep a partial result in each thread, and reduce once after the loop."""
        self.widen()
        rows = min(self.size, rng.choice([2, 8, 16]))
        width = self.threads * rng.choice([1, 2, 4, 8]) // rng.choice([1, rows, rows])
        self.become([rows, self.size // rows])
        start = rng.choice(
            ["tl.sum(x, 1)", *(f"tl.full([{rows}], {v}, tl.{self.wide})" for v in (0, 3))]
        )
        self.add(f"kept = {start}")
        name = rng.choice(["sum", "sum", "max"])
        same = "kept + part" if name == "sum" else "tl.maximum(kept, part)"
        with self.loop(rng) if rng.random() < 0.3 else self.block("for step in range(two + 1)"):
            tile = self.streamed(rng, [rows, min(width, 8 * self.threads // rows)])
            self.add(f"part = tl.{name}({tile}, 1)")
            others = ["kept + part", "kept - part", "tl.minimum(kept, part)", "2 * kept + part"]
            is_used, update = rng.random() < 0.15, rng.choice([same, same, same, *others])
            self.add(*["x += kept[:, None]"] * is_used, f"kept = {update}")
        self.triggers.add(
            OTHER_UPDATE if update != same else PARTIAL_RESULT if is_used else MIXED_ROWS
        )
        self.add("x += kept[:, None]")

    def nest(self, rng):
        self.flatten()
        with self.loop(
            rng, "outer", ", flatten=True" * (self.release >= (3, 3) and rng.random() < 0.8)
        ):
            self.add(f"inner = {rng.choice(['x * 0', self.streamed(rng, self.shape, 'outer')])}")
            with self.block(
                f"for step in range({rng.choice([*RANGES, '0, outer', 'outer, two'])})"
            ):
                self.add(f"inner = 2 * inner + {self.streamed(rng, self.shape)}")
            self.add("x = 3 * x + inner")

    def repeat(self, rng):
        self.flatten()
        self.add("count = two - 2")
        with self.block(f"while count < two + {rng.choice([-2, 0, 1])}"):
            self.add(f"x = {self.turned(rng, 'x')} + {self.streamed(rng, self.shape, 'count')}")
            self.add("count += 1")

    def branch(self, rng):
        self.triggers.add(LOAD_FOR_BRANCH)
        self.flatten()
        with self.loop(rng):
            self.add(f"new = {self.streamed(rng, self.shape)}")
            with self.block(f"if step % 2 == {rng.randrange(2)}"):
                self.add(f"x = {self.turned(rng, 'x')} + new")
            with self.block("else"):
                self.add(f"x = 2 * x - {rng.choice(['new', self.streamed(rng, self.shape)])}")

    def through_memory(self, rng):
        """Each step reads what the one before it wrote."""
        self.flatten()
        y = self.tensor("y", self.wide, self.size)
        with self.block(f"for step in range({rng.choice(RANGES)})"):
            self.add(f"tl.store({y} + {self.offsets(rng, self.shape)}, x)", "tl.debug_barrier()")
            self.add(
                f"x = 2 * x + tl.load({y} + {self.offsets(rng, self.shape)})", "tl.debug_barrier()"
            )

    def overwrite(self, rng):
        """The old values are used after the store, so the load must not move."""
        self.flatten()
        y, shape = self.tensor("y", self.wide, self.size), [rng.choice([1, n]) for n in self.shape]
        self.add(f"old = tl.load({y} + {self.offsets(rng, shape)})", "tl.debug_barrier()")
        self.add(f"tl.store({y} + {self.offsets(rng, self.shape)}, x)", "tl.debug_barrier()")
        self.add(f"x = {rng.choice(['x', self.turned(rng, 'x')])} + old")

    def stream(self, rng):
        self.flatten()
        y = self.tensor("y", self.wide, self.size * MOST_STEPS)
        with self.loop(rng):
            new = self.streamed(rng, self.shape)
            self.add(f"x += {rng.choice([new, self.turned(rng, new)])}")
            self.add(f"tl.store({y} + step * {self.size} + {self.offsets(rng, self.shape)}, x)")
