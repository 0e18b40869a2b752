"""Triton's ops that move a tile `x` between layouts."""

import math

from kernel_text import KernelText, factors
from known_faults import FP8_SUBNORMALS, ODD_REDUCTION, REPEATED_ATOMIC, SMALL_SCAN


class Tiles(KernelText):
    warp_counts = (1, 1, 2, 2, 4, 4, 8, 16)
    kinds = (
        *(
            "permute",
            "permute",
            "reshape",
            "reshape",
            "join",
            "split",
            "reduce",
            "reduce",
            "reduce",
        ),
        *("scan", "scan", "gather", "gather", "broadcast", "narrow", "narrow", "select", "centre"),
        *("flip", "histogram", "total", "outer_sum", "locate"),
    )

    @classmethod
    def plan(cls, rng):
        return rng.choices(cls.kinds, k=rng.randint(2, 4))

    def __init__(self, rng, case):
        super().__init__(case)
        self.largest = min(16 * self.threads, 2048)
        self.ending = rng.choice(["store"] * 6 + ["masked", "atomic"])
        self.start(rng)
        self.add(f"x = {self.load(rng, self.shape, self.type)}")

    def start(self, rng):
        """Many tiles are smaller than their block, so that threads hold copies."""
        self.wide = rng.choice(["float32"] * 5 + ["int32"] * 3 + ["int64", "float64"])
        self.type = rng.choice([self.wide, self.narrow_type(rng)])
        bits = rng.randint(3, self.largest.bit_length() - 2)
        self.shape = factors(rng, 1 << bits, rng.choice([1, 2, 2, 3, 3, 4]))

    @property
    def size(self):
        return math.prod(self.shape)

    @property
    def is_integer(self):
        return self.wide.startswith("int")

    @property
    def fp8_types(self):
        """Those that the target converts by an instruction."""
        if self.target == "gfx942":
            return ["float8e4b8", "float8e5b16"]
        has_them = self.target == "gfx950" if self.is_amd else int(self.target[3:]) >= 89
        return ["float8e4nv", "float8e5"] * has_them

    def narrow_type(self, rng):
        if self.is_integer:
            return rng.choice(["int8", "uint8", "int16"])
        if self.wide == "float64":
            return "float32"
        type_ = rng.choice(
            ["float16", "float16", *["bfloat16"] * (self.target != "sm_75"), *self.fp8_types]
        )
        return "float16" if type_ == "float8e4b8" and self.avoids(FP8_SUBNORMALS) else type_

    def along(self, axis, shape):
        index = ", ".join(":" if other == axis else "None" for other in range(len(shape)))
        return f"tl.arange(0, {shape[axis]})[{index}]"

    def offsets(self, rng, shape):
        """Of a dense tensor. Its axes lie in a random order, or with no `rng` in C's."""
        axes = range(len(shape))
        order = rng.sample(axes, len(shape)) if rng else axes[::-1]
        strides = [math.prod(shape[axis] for axis in order[:place]) for place in axes]
        terms = [f"{self.along(a, shape)} * {s}" for a, s in zip(order, strides, strict=True)]
        return f"({' + '.join(terms)})"

    def load(self, rng, shape, type_):
        return f"tl.load({self.tensor('x', type_, math.prod(shape))} + {self.offsets(rng, shape)})"

    def like_x(self, value):
        return value

    def widen(self):
        if self.type != self.wide:
            self.type = self.wide
            self.add(f"x = x.to(tl.{self.wide})")

    def plain(self, value, shape, type_):
        """The same in a blocked layout, which a way through memory gives it."""
        name, places = f"plain{len(self.lines)}", self.offsets(None, shape)
        y = self.tensor("y", type_, math.prod(shape))
        self.add(f"tl.store({y} + {places}, {value})", "tl.debug_barrier()")
        self.add(f"{name} = tl.load({y} + {places}, volatile=True)", "tl.debug_barrier()")
        return name

    def make_plain_for(self, cause):
        if self.avoids(cause):
            self.add(f"x = {self.plain('x', self.shape, self.type)}")

    def become(self, shape):
        if shape != self.shape:
            self.shape = shape
            self.add(f"x = tl.reshape(x, {shape})")

    def finish(self):
        if self.ending == "atomic":
            self.widen()
            self.make_plain_for(REPEATED_ATOMIC)
        y = self.tensor("y", self.type, self.size)
        self.add(f"places = {self.like_x(self.offsets(None, self.shape))}")
        if self.ending == "atomic":
            self.add(f'tl.atomic_add({y} + places, x, sem="relaxed")')
        else:
            self.add(
                f"tl.store({y} + places, x{', places % 7 != two' * (self.ending == 'masked')})"
            )

    def permute(self, rng):
        order = rng.sample(range(len(self.shape)), len(self.shape))
        order = order[::-1] if order == sorted(order) else order
        if len(order) > 1:
            self.shape = [self.shape[axis] for axis in order]
            self.add(f"x = tl.permute(x, {order})")

    def reshape(self, rng):
        self.become(factors(rng, self.size, rng.randint(1, 4)))

    def join(self, rng):
        if self.size < self.largest and len(self.shape) < 5:
            self.add(f"x = tl.join(x, {self.like_x(self.load(rng, self.shape, self.type))})")
            self.shape = [*self.shape, 2]

    def split(self, rng):
        if self.size >= 4:
            self.become([*factors(rng, self.size // 2, rng.randint(1, 2)), 2])
            self.before_split(rng)
            self.shape, self.type = self.shape[:-1], self.wide
            self.add("a, b = tl.split(x)", f"x = a.to(tl.{self.wide}) - 2 * b.to(tl.{self.wide})")

    def before_split(self, rng):
        pass

    def removed_axis(self, rng):
        """Leaves at least one."""
        if len(self.shape) == 1:
            self.become(factors(rng, self.size, 2))
        self.make_plain_for(ODD_REDUCTION)
        axis = rng.randrange(len(self.shape))
        self.shape = self.shape[:axis] + self.shape[axis + 1 :]
        return axis

    def reduce(self, rng):
        if "float8" in self.type or rng.random() < 0.7:
            self.widen()
        axis, kind = self.removed_axis(rng), rng.choice(["sum", "sum", "max", "own", "pair"])
        if kind == "pair":
            both = self.helper("both", "a, b, c, d", "a + c, tl.maximum(b, d)")
            self.add(f"a, b = tl.reduce((x, x.to(tl.{self.wide})), {axis}, {both})")
            self.add(f"x = a.to(tl.{self.wide}) - 2 * b")
        elif kind == "own":
            own = self.helper("own", "a, b", "a ^ b" if self.is_integer else "a + b")
            self.add(f"x = tl.reduce(x, {axis}, {own}).to(tl.{self.wide})")
        else:
            self.add(f"x = tl.{kind}(x.to(tl.{self.wide}), {axis})")
        self.type = self.wide

    def locate(self, rng):
        """An argmax, for an output of its own."""
        self.widen()
        self.make_plain_for(ODD_REDUCTION)
        axis = rng.randrange(len(self.shape))
        rest = self.shape[:axis] + self.shape[axis + 1 :]
        y = self.tensor("y", "int32", math.prod(rest))
        self.add(f"tl.store({y} + {self.offsets(None, rest) if rest else 0}, tl.argmax(x, {axis}))")

    def centre(self, rng):
        self.widen()
        self.make_plain_for(ODD_REDUCTION)
        axis, name = rng.randrange(len(self.shape)), rng.choice(["sum", "max"])
        self.add(f"x = x - tl.{name}(x, {axis}, keep_dims=True)")

    def total(self, rng):
        """Of elements that may come in any order."""
        self.widen()
        self.make_plain_for(ODD_REDUCTION)
        flat = f"tl.reshape(x, [{self.size}], can_reorder=True)"
        if rng.random() < 0.6:
            flat = f"tl.cat({flat}, {self.load(rng, [self.size], self.wide)}, can_reorder=True)"
        self.add(f"x = x + tl.sum({flat}, 0)")

    def scan(self, rng):
        axis, is_reversed = rng.randrange(len(self.shape)), rng.random() < 0.4
        if self.shape[axis] <= 256:
            self.widen()
            name, result = rng.choice([("add", "a + b"), ("add", "a + b"), ("first", "a")])
            if self.size < self.threads and self.avoids(SMALL_SCAN):
                return
            self.before_scan(rng)
            helper = self.helper(name, "a, b", result)
            self.add(f"x = tl.associative_scan(x, {axis}, {helper}, {is_reversed})")

    def before_scan(self, rng):
        pass

    def gather(self, rng):
        if self.release >= (3, 3):
            axis, factor, shape = (
                rng.randrange(len(self.shape)),
                rng.choice([3, 5, 7]),
                list(self.shape),
            )
            shape[axis] = max(
                1, shape[axis] * rng.choice([1, 2, 2, 4 if self.size < self.largest else 2]) // 2
            )
            index = f"({self.offsets(rng, shape)} * {factor} // 2 % {self.shape[axis]})"
            self.shape = shape
            self.add(f"x = tl.gather(x, {index}, {axis})")

    def broadcast(self, rng):
        self.widen()
        shape = [size if rng.random() < 0.5 else 1 for size in self.shape]
        self.add(f"x = x + {self.like_x(self.load(rng, shape, self.wide))}")

    def select(self, rng):
        """By a mask that was made in another layout."""
        self.widen()
        turned = self.shape[::-1]
        mask = f"({self.load(rng, turned, 'int32')} > 0)"
        if len(turned) > 1:
            mask = f"tl.permute({mask}, {list(range(len(turned)))[::-1]})"
        self.add(f"x = tl.where({self.like_x(mask)}, x, 3)")

    def narrow(self, rng):
        self.widen()
        self.type = self.narrow_type(rng)
        self.add(f"x = x.to(tl.{self.type})")

    def flip(self, rng):
        if 1 < self.shape[-1] <= 32 and self.size <= 4 * self.threads:
            self.widen()
            self.make_plain_for(ODD_REDUCTION)
            self.add(f"x = tl.flip(x, {len(self.shape) - 1})")

    def histogram(self, rng):
        bins, count = self.shape[-1], rng.choice([8, 32, self.threads, 2 * self.threads])
        if 1 < bins <= 64:
            self.widen()
            self.add(f"i = tl.arange(0, {count})")
            mask = ", i % 3 != two" * (self.release >= (3, 5) and rng.random() < 0.3)
            self.add(f"counts = tl.histogram((i * i + two) // 3 % {bins}, {bins}{mask})")
            self.add(f"x += tl.reshape(counts, {[1] * (len(self.shape) - 1) + [bins]})")

    def outer_sum(self, rng):
        """A product by broadcasting, which Triton may turn into a dot."""
        if 16 <= self.size <= self.largest // 4:
            self.widen()
            (rows, k), axis = factors(rng, self.size, 2), rng.choice([0, 1, 1, 2])
            columns = min(rng.choice([4, 16]), 32 * self.threads // self.size)
            self.become([rows, k])
            other = self.load(rng, [k, columns], self.wide)
            product = f"x[:, :, None] * {other}[None, :, :]"
            if self.avoids(ODD_REDUCTION):
                product = self.plain(product, [rows, k, columns], self.wide)
            self.add(f"x = tl.sum({product}, {axis})")
            self.shape = [size for d, size in enumerate([rows, k, columns]) if d != axis]
