"""Dots: in loops and pipelines, chained, transposed and batched, with what follows them."""

import math

from kernel_text import bits_of, factors
from known_faults import (
    CHAINED_DOTS,
    EARLY_CONVERSION,
    EARLY_STORE,
    LARGE_KPACK,
    NARROW_OPERAND,
    PROXY_FENCE,
)
from tile_steps import Tiles

TRIPS = ["two + 1", "2 * two", "two + 1", "two", "two - 1", "two - 2", "3"]
MOST_TRIPS = 4
HAVE_TCGEN05 = ("sm_100", "sm_103", "sm_110")


class Products(Tiles):
    warp_counts = (1, 1, 2, 2, 4, 4, 4, 8)
    afterwards = (
        "permute",
        "reshape",
        "reduce",
        "centre",
        "scan",
        "split",
        "join",
        "narrow",
        "gather",
    )

    @classmethod
    def plan(cls, rng):
        first = rng.choice(
            [["matmul"], ["matmul"], ["matmul"], ["dot"], ["dot", "dot"], ["matmul", "dot"]]
        )
        return first + rng.choices(cls.afterwards, k=rng.randrange(2))

    def start(self, rng):
        self.wide = self.type = rng.choice(["float32"] * 5 + ["int32"])
        has_warpgroups = self.target in ("sm_90", *HAVE_TCGEN05) and self.warps >= 4
        rows = rng.choice([64, 64, 64, 128] if has_warpgroups else [16, 16, 32])
        self.shape = [rows, rng.choice([16, 16, 32])]
        if rng.random() < 0.1:
            self.shape = [2, 16, self.shape[1]]
        elif rng.random() < 0.1 and self.release >= (3, 5):
            self.shape[rng.randrange(2)] = rng.choice([2, 4, 8])
        if self.is_amd and rng.random() < 0.4:
            self.options |= {
                "matrix_instr_nonkdim": rng.choice([16, 16, 32]),
                "kpack": rng.choice([1, 2]),
            }
            if self.target == "gfx950" or (self.options["kpack"] > 1 and self.avoids(LARGE_KPACK)):
                del self.options["kpack"]
        if not self.is_amd and int(self.target[3:]) >= 90:
            self.triggers.add(PROXY_FENCE)

    def operand_type(self, rng):
        """With the length of a product, and the options of the dot."""
        type_ = (
            "int8" if self.is_integer else rng.choice([self.narrow_type(rng), "float16", "float32"])
        )
        precision = ', input_precision="ieee"' * (type_ == "float32" and rng.random() < 0.2)
        k = (32 if bits_of(type_) == 8 else 16) * rng.choice([1, 1, 1 if type_ == "float32" else 2])
        return type_, k, precision + f", out_dtype=tl.{self.wide}"

    def transposed(self, value, rank):
        return f"tl.permute({value}, {[*range(rank - 2), rank - 1, rank - 2]})"

    def operand(self, rng, shape, type_, step):
        """A tile of memory, fetched in one of the ways that kernels do."""
        kind = rng.choice(
            [
                *["plain"] * 4,
                "masked",
                "masked",
                "turned",
                "widened",
                "doubled",
                "fixed",
                "described",
                "pairs",
            ]
        )
        size, rank = math.prod(shape), len(shape)
        if kind == "turned":
            return self.transposed(
                self.operand(rng, [*shape[:-2], shape[-1], shape[-2]], type_, step), rank
            )
        if kind == "pairs" and shape[-1] >= 4:
            halves = [self.load(rng, [*shape[:-1], shape[-1] // 2], type_) for _ in range(2)]
            return f"tl.reshape(tl.join({', '.join(halves)}), {shape})"
        narrower = {"float32": "float16", "float16": "int8"}.get(type_, type_)
        x = self.tensor("x", narrower if kind == "widened" else type_, size * MOST_TRIPS)
        if kind == "described" and rank == 2 and self.release >= (3, 4) and shape[1] >= 16:
            whole = f"[{shape[0] * MOST_TRIPS - rng.choice([0, 20]) * (shape[0] > 8)}, {shape[1]}]"
            self.descriptors.append(
                f"    of_{x} = tl.make_tensor_descriptor({x}, {whole}, [{shape[1]}, 1], {shape})"
            )
            return f"of_{x}.load([{step} * {shape[0]}, 0])"
        place = f"{x} + {0 if kind == 'fixed' else step} * {size} + {self.offsets(rng, shape)}"
        if kind == "masked":
            axis, fill = (
                rng.choice([rank - 2, rank - 1]),
                rng.choice([0, 0, 1]) * ("float8" not in type_),
            )
            fill = float(fill) if "float" in type_ else fill
            mask = f"{self.along(axis, shape)} < {shape[axis]} - {rng.choice([5, 16])} * {step}"
            return f"tl.load({place}, {mask}, {fill})"
        if kind == "doubled" and "float8" not in type_:
            return f"(2 * tl.load({place})).to(tl.{type_})"
        return f"tl.load({place}).to(tl.{type_})"

    def __init__(self, rng, case):
        self.descriptors: list[str] = []
        super().__init__(rng, case)

    def finish(self):
        self.lines[:0] = self.descriptors
        super().finish()

    def matmul(self, rng):
        """x is the accumulator."""
        (*batch, rows, columns), (type_, k, options) = self.shape, self.operand_type(rng)
        zeros = f"tl.zeros({self.shape}, tl.{self.wide})"
        kind = rng.choice(
            [*["plain"] * 4, "added", "scaled", "reset", "skipped", "twice", "watched", "chained"]
        )
        self.add(f"x = {rng.choice(['x', zeros])}", f"seen = {zeros}")
        if self.target == "sm_90":
            self.triggers.add(EARLY_CONVERSION)

        def operands():
            left = self.operand(rng, [*batch, rows, k], type_, "step")
            return left, self.operand(rng, [*batch, k, columns], type_, "step")

        with self.block(f"for step in range({rng.choice(TRIPS)})"):
            self.add("left, right = {}, {}".format(*operands()))
            if kind == "chained":
                square = self.operand(rng, [*batch, k, k], type_, "step")
                self.add(f"left = tl.dot(left, {square}{options}).to(tl.{type_})")
                if self.target in HAVE_TCGEN05:
                    self.triggers.add(EARLY_STORE)
                if self.avoids(CHAINED_DOTS):
                    self.add(f"left = {self.plain('left', [*batch, rows, k], type_)}")
            self.add(
                *{"scaled": ["x *= 2"], "reset": ["if step == 1:", f"    x = {zeros}"]}.get(
                    kind, []
                )
            )
            product = f"x = tl.dot(left, right, x{options})"
            if kind == "added":
                self.add(f"x = 2 * x + tl.dot(left, right{options})")
            else:
                self.add(*(["if step != 1:", f"    {product}"] if kind == "skipped" else [product]))
            if kind == "twice":
                self.add("x = tl.dot({}, {}, x{})".format(*operands(), options))
            if kind == "watched":
                self.add("seen += x")
        if kind == "watched":
            self.add("x += seen")

    def dot(self, rng):
        """x is either operand, perhaps transposed."""
        type_, least, options = self.operand_type(rng)
        if self.size < 16 * least:
            type_, least, options = "float16", 16, ""
        if self.size < 16 * least or (self.is_integer and type_ != "int8"):
            return
        is_left, is_turned = rng.random() < 0.6, rng.random() < 0.3
        extra, more_k = factors(rng, self.size // (16 * least), 2)
        outer, k = 16 * extra, least * more_k
        if len(self.shape) == 2 and self.shape[is_left != is_turned] >= least <= min(self.shape):
            outer, k = self.shape if is_left != is_turned else self.shape[::-1]
        other = rng.choice([16, 32]) if is_left or self.warps < 4 or outer > 32 else 64
        is_narrow = "float8" in type_ and outer == 16 and self.target in HAVE_TCGEN05
        if is_narrow and self.avoids(NARROW_OPERAND):
            type_ = "float16"
        self.add(f"x = x.to(tl.{type_})")
        self.type = type_
        self.become([outer, k] if is_left != is_turned else [k, outer])
        if any("tl.dot" in line for line in self.lines):
            self.make_plain_for(CHAINED_DOTS)
        if is_turned:
            self.add("x = tl.trans(x)")
        loaded = self.operand(rng, [k, other] if is_left else [other, k], type_, "two")
        self.add(f"x = tl.dot({f'x, {loaded}' if is_left else f'{loaded}, x'}{options})")
        self.shape, self.type = [outer, other] if is_left else [other, outer], self.wide
