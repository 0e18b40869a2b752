"""The same ops in Gluon, where the kernel chooses its layouts and its shared memory."""

import math

from kernel_text import bits_of, factors
from known_faults import UNEVEN_PADDING
from tile_steps import Tiles

PREAMBLE = (
    "from triton.experimental import gluon\nfrom triton.experimental.gluon import language as tl\n"
)


def unit_bases(shape):
    axes = range(len(shape))
    return [
        [1 << bit if d == axis else 0 for d in axes]
        for axis in axes
        for bit in range(shape[axis].bit_length() - 1)
    ]


class Gluon(Tiles):
    preamble, decorator = PREAMBLE, "@gluon.jit"
    warp_counts = (1, 1, 2, 2, 4, 4, 8)
    kinds = (
        *("permute", "reshape", "join", "split", "reduce", "reduce", "scan", "gather", "narrow"),
        *("select", "convert", "convert", "convert", "through_shared", "through_shared"),
        *("through_shared", "patch_shared"),
    )

    @classmethod
    def plan(cls, rng):
        return rng.choices(cls.kinds, k=rng.randint(1, 3))

    def blocked(self, rng, shape):
        """Lanes and warps mostly fit the shape, since each copy costs registers elsewhere."""
        rank, room = len(shape), list(shape)
        levels = []
        for count in (1 << rng.randrange(3), self.lanes, self.warps):
            levels.append([1] * rank)
            for _ in range(count.bit_length() - 1):
                open_axes = [axis for axis in range(rank) if room[axis] > 1]
                axis = rng.choice(open_axes if open_axes and rng.random() < 0.9 else range(rank))
                levels[-1][axis] *= 2
                room[axis] //= 2
        return "tl.BlockedLayout({}, {}, {}, {})".format(*levels, rng.sample(range(rank), rank))

    def linear(self, rng, shape):
        bases = unit_bases(shape)
        lane_bits, warp_bits = self.lanes.bit_length() - 1, self.warps.bit_length() - 1
        copies = max(lane_bits + warp_bits + rng.randrange(2) - len(bases), rng.choice([0, 0, 1]))
        bases += [[0] * len(shape)] * copies
        rng.shuffle(bases)
        lanes, warps, registers = (
            bases[:lane_bits],
            bases[lane_bits:][:warp_bits],
            bases[lane_bits + warp_bits :],
        )
        registers = list(filter(any, registers))
        return f"tl.DistributedLinearLayout({registers}, {lanes}, {warps}, [], {shape})"

    def matrix(self, rng):
        warps = factors(rng, self.warps, 2)
        if self.target.startswith("gfx9"):
            tile = rng.choice([[16, 16, 16], [32, 32, 8]])[: 2 if self.release < (3, 6) else 3]
            version = {"gfx908": 1, "gfx90a": 2, "gfx942": 3, "gfx950": 4}[self.target]
            return f"tl.amd.AMDMFMALayout({version}, {tile}, {rng.random() < 0.5}, {warps})"
        if self.target == "sm_90" and self.warps >= 4 and rng.random() < 0.5:
            tile = [16, rng.choice([8, 16]), 16]
            return f"tl.NVMMADistributedLayout([3, 0], [{self.warps}, 1], {tile})"
        return f"tl.NVMMADistributedLayout([2, 0], {warps}, [16, 8])"

    def layout(self, rng, shape):
        kind = rng.choice(["slice", "blocked", "blocked", "linear", "linear", "matrix", "operand"])
        if kind == "slice" and len(shape) < 3:
            axis = rng.randint(0, len(shape))
            return f"tl.SliceLayout({axis}, {self.layout(rng, [*shape[:axis], 2, *shape[axis:]])})"
        has_matrices = self.release >= (3, 5) and not self.target.startswith("gfx1")
        if kind in ("matrix", "operand") and len(shape) == 2 and has_matrices:
            matrix = self.matrix(rng)
            if kind == "matrix" or "[3, 0]" in matrix:
                return matrix
            side, k_width = rng.randrange(2), rng.choice([4, 8] if self.is_amd else [1, 2, 4])
            return f"tl.DotOperandLayout({side}, {matrix}, {k_width})"
        return self.linear(rng, shape) if kind == "linear" else self.blocked(rng, shape)

    def offsets(self, rng, shape):
        layout = f"tl.BlockedLayout([2], [{self.lanes}], [{self.warps}], [0])"
        flat = f"tl.reshape(tl.arange(0, {math.prod(shape)}, {layout}), {shape})"
        return (
            f"tl.convert_layout({flat}, {self.blocked(rng, shape)})"
            if rng and rng.random() < 0.3
            else flat
        )

    def like_x(self, value):
        return f"tl.convert_layout({value}, x.type.layout)"

    def plain(self, value, shape, type_):
        return f"tl.convert_layout({value}, {self.plain_layout(shape)})"

    def plain_layout(self, shape):
        ones = [1] * (len(shape) - 1)
        order = list(range(len(shape)))[::-1]
        return (
            f"tl.BlockedLayout({[*ones, 1]}, {[*ones, self.lanes]}, {[self.warps, *ones]}, {order})"
        )

    def before_scan(self, rng):
        self.add(f"x = tl.convert_layout(x, {self.blocked(rng, self.shape)})")

    def before_split(self, rng):
        rank = len(self.shape) - 1
        each, order = [*factors(rng, 2, rank), 2], [rank, *rng.sample(range(rank), rank)]
        lanes, warps = ([*factors(rng, count, rank), 1] for count in (self.lanes, self.warps))
        self.add(f"x = tl.convert_layout(x, tl.BlockedLayout({each}, {lanes}, {warps}, {order}))")

    def gather(self, rng):
        if self.release >= (3, 6):
            super().gather(rng)

    def convert(self, rng):
        self.add(f"x = tl.convert_layout(x, {self.layout(rng, self.shape)})")

    def shared_layout(self, rng):
        rank, bits = len(self.shape), bits_of(self.type)
        kind, order = (
            rng.choice(["swizzled", "swizzled", "matrix", "padded", "linear"]),
            rng.sample(range(rank), rank),
        )
        is_turned, width = rng.random() < 0.3, rng.choice([32, 64, 128])
        if kind == "matrix" and rank == 2 and not self.is_amd and bits <= 32:
            rows, columns = self.shape[::-1] if is_turned else self.shape
            width = min(width, columns * bits // 8)
            if rows >= 8 and width >= 32:
                return f"tl.NVMMASharedLayout({width}, {bits}, 2, {is_turned})"
        if kind == "padded" and self.release >= (3, 5):
            pairs = [[rng.choice([4, 16, 32]), rng.choice([1, 2, 4, 8])]]
            if self.avoids(UNEVEN_PADDING):
                pairs[0][1] = 16
            if self.release == (3, 5):
                return f"tl.PaddedSharedLayout({pairs}, {order})"
            return f"tl.PaddedSharedLayout.with_identity_for({pairs}, {self.shape}, {order})"
        if kind == "linear" and self.release >= (3, 6) and self.size > 2:
            bases = unit_bases(self.shape)
            rng.shuffle(bases)
            low, high = sorted(rng.sample(range(len(bases)), 2))
            bases[high] = [a ^ b for a, b in zip(bases[high], bases[low], strict=True)]
            return f"tl.SharedLinearLayout({bases})"
        vector, per_phase, phases = (1 << rng.randrange(4) for _ in range(3))
        return f"tl.SwizzledSharedLayout({vector}, {per_phase}, {phases}, {order})"

    def allocated(self, rng):
        """A view that holds x."""
        name, layout = f"memory{len(self.lines)}", self.shared_layout(rng)
        if rng.random() < 0.7:
            self.add(f"{name} = tl.allocate_shared_memory(x.dtype, {self.shape}, {layout}, x)")
        else:
            stages = f"tl.allocate_shared_memory(x.dtype, {[3, *self.shape]}, {layout})"
            self.add(f"{name} = {stages}.index({rng.choice(['1', 'two'])})", f"{name}.store(x)")
        return name

    def sliced(self, rng, shape):
        axis = rng.randrange(len(shape))
        length = max(1, shape[axis] // rng.choice([2, 2, 4]))
        start = rng.randrange(shape[axis] // length) * length
        return f".slice({start}, {length}, {axis})", [*shape[:axis], length, *shape[axis + 1 :]]

    def through_shared(self, rng):
        view = self.allocated(rng)
        for change in rng.choices(
            ["slice", "slice", "permute", "reshape"], k=rng.choice([0, 1, 1, 2])
        ):
            if change == "slice":
                text, self.shape = self.sliced(rng, self.shape)
                view += text
            elif change == "permute" and len(self.shape) > 1:
                order = rng.sample(range(len(self.shape)), len(self.shape))
                self.shape, view = [self.shape[axis] for axis in order], f"{view}.permute({order})"
            elif change == "reshape" and self.release >= (3, 6) and ".slice" not in view:
                self.shape = factors(rng, self.size, rng.randint(1, 3))
                view += f".reshape({self.shape})"
        self.add(f"x = {view}.load({self.layout(rng, self.shape)})")

    def patch_shared(self, rng):
        """Overwrites a part. Triton has to put the barriers between the views."""
        memory, (part, shape) = self.allocated(rng), self.sliced(rng, self.shape)
        self.add(f"{memory}{part}.store({self.load(rng, shape, self.type)})")
        self.add(f"x = {memory}.load({self.layout(rng, self.shape)})")
