"""Addresses for one warp, and a kernel that makes one access at each of them.

A pattern has an `instruction`, the `bytes` of a lane, and each lane's offset in `shared` or in
`global` memory, or -1 if it is idle. A copy has both, and the `sizes` that its lanes read.
"""

import random

MEMORY_BYTES = 16384
HEAD = """\
.version 8.0
.target sm_90
.address_size 64
.visible .entry patterns(.param .u64 lanes, .param .u64 data, .param .u64 sink) {
  .shared .align 1024 .b8 tile[16384];
  .reg .pred %on; .reg .b32 %t, %tile, %shared, %global, %size, %v, %r<4>;
  .reg .b64 %lane, %data, %at, %w;
  mov.u32 %t, %tid.x; mov.u32 %tile, tile; mov.u32 %v, %t; ld.param.u64 %data, [data];
  mov.u32 %r0, 0; mov.u32 %r1, 0; mov.u32 %r2, 0; mov.u32 %r3, 0;
  ld.param.u64 %lane, [lanes]; mad.wide.u32 %lane, %t, 16, %lane;
"""
SETUP = (
    "cp.async.wait_all; bar.sync 0; ld.global.nc.v4.b32 {{%shared, %global, %size, _}}, "
    "[%lane+{}]; setp.ge.s32 %on, %size, 0; add.u32 %shared, %shared, %tile; "
    "mad.wide.u32 %at, %global, 1, %data;"
)
# On a device the loads must reach a store, or ptxas drops them.
USE = " ".join(f"xor.b32 %v, %v, %r{i};" for i in range(4))
SINK = "cp.async.wait_all; bar.sync 0; ld.param.u64 %at, [sink]; st.global.b32 [%at], %v;"


def registers(count, name="%r{}"):
    return "{" + ", ".join(name.format(i) for i in range(count)) + "}"


def access_of(pattern):
    instruction, size = pattern["instruction"], pattern["bytes"]
    address = "[%at]" if "global" in instruction else "[%shared]"
    if instruction.startswith("cp"):
        return f"@%on {instruction}.shared.global [%shared], [%at], {size}, %size;"
    if "matrix" in instruction:
        name, count, *more = instruction.split(".")
        opcode = ".".join([name, "sync.aligned.m8n8", count, *more, "shared.b16"])
        if name == "ldmatrix":
            return f"{opcode} {registers(int(count[1]))}, {address};"
        return f"{opcode} {address}, {registers(int(count[1]), '%v')};"
    if instruction.startswith(("atom", "red")):
        operand = "1" if pattern.get("by_one") else "%lane" if size == 8 else "%v"
        result = ("%w, " if size == 8 else "%r0, ") * instruction.startswith("atom")
        return f"@%on {instruction} {result}{address}, {operand};"
    count = max(size // 4, 1)
    opcode = f"{instruction}{f'.v{count}' * (count > 1)}.b{8 * min(size, 4)}"
    if instruction.startswith("ld"):
        return f"@%on {opcode} {registers(count)}, {address};"
    return f"@%on {opcode} {address}, {registers(count, '%v')};"


def kernel_of(patterns, on_device):
    """Pattern i is on line `line_of(i)`. Off the device all store zeros, so that none races."""
    lines = []
    for i, pattern in enumerate(patterns):
        lines += [SETUP.format(512 * i), access_of(pattern) + USE * on_device]
    head = HEAD if on_device else HEAD.replace("%v, %t", "%v, 0")
    return head + "\n".join(lines) + "\n" + SINK * on_device + "\n}\n"


def line_of(index):
    return HEAD.count("\n") + 2 * index + 2


def lanes_of(pattern):
    """For each lane: its two offsets, the bytes that it reads or -1 if it is idle, and a 0."""
    shared = pattern.get("shared") or pattern["global"]
    rows = zip(shared, pattern.get("global", shared), pattern.get("sizes", [0] * 32), strict=True)
    return [word for s, g, size in rows for word in (s, g, size if s >= 0 else -1, 0)]


def offsets(rng, size, distinct):
    """Rows of some lanes each, with a pitch and perhaps a swizzle; or anything within a range."""
    units = MEMORY_BYTES // size
    while True:
        kind = rng.choice(["rows", "rows", "rows", "swizzled", "shared", "shuffled", "random"])
        width = rng.choice([1, 2, 3, 4, 4, 6, 8, 8, 16, 32])
        pitch = rng.choice([width, width + 1, width + 2, 128 // size, 128 // size + 1, 256 // size])
        start = rng.choice([0, 0, 0, 1, 2, 3, 4, rng.randrange(64)])
        places = [start + lane // width * pitch + lane % width for lane in range(32)]
        if kind == "swizzled":
            shift, mask = rng.choice([2, 3, 3, 4]), rng.choice([1, 3, 6, 7])
            places = [place ^ (place >> shift & mask) for place in places]
        elif kind == "shared":
            kept = rng.randrange(32)
            places = [places[lane & kept] for lane in range(32)]
        elif kind == "shuffled":
            rng.shuffle(places)
        elif kind == "random":
            places = rng.sample(range(rng.choice([40, 128, units])), 32)
        if max(places) < units and (not distinct or len(set(places)) == 32):
            return [size * place for place in places]


def mask(rng):
    kind = rng.choice(["all", "all", "all", "first", "last", "random", "bit"])
    count, bit = rng.randrange(1, 32), 1 << rng.randrange(5)
    tests = {
        "all": lambda lane: True,
        "first": lambda lane: lane < count,
        "last": lambda lane: lane >= count,
        "random": lambda lane: lane == count or rng.random() < 0.5,
        "bit": lambda lane: not lane & bit,
    }
    return [tests[kind](lane) for lane in range(32)]


def draw(rng, instruction, size, **more):
    active = [True] * 32 if "matrix" in instruction else mask(rng)

    def masked(distinct):
        return [
            at if on else -1 for at, on in zip(offsets(rng, size, distinct), active, strict=True)
        ]

    pattern = {"instruction": instruction, "bytes": size, **more}
    if not instruction.startswith("cp"):
        space = "global" if "global" in instruction else "shared"
        return pattern | {space: masked(instruction.startswith("stmatrix"))}
    sizes = [size] * 32
    if rng.random() < 0.25:
        sizes = [size if on else rng.choice([0, 0, 0, size // 2]) for on in mask(rng)]
    return pattern | {"shared": masked(True), "global": masked(False), "sizes": sizes}


def batches(scale):
    """Lists of patterns with one instruction each, of which there are `scale` or a multiple."""
    rng = random.Random(16)
    forms = [(f"{op}.shared", size, 2) for op in ("ld", "st") for size in (1, 2, 4, 8, 16)]
    forms += [(f"{op}.global", size, 1) for op in ("ld", "st") for size in (1, 4, 8, 16)]
    counts = ["x1", "x2", "x4", "x2.trans", "x4.trans"]
    forms += [(f"{op}matrix.{count}", 16, 1) for op in ("ld", "st") for count in counts]
    forms += [(f"atom.shared.{op}", 4, 1) for op in ("add.u32", "max.s32", "add.f32")]
    forms += [("red.shared.add.u32", 4, 1), ("red.shared.add.u64", 8, 1)]
    forms += [("atom.global.add.u32", 4, 1), ("red.global.add.f32", 4, 1)]
    forms += [("red.global.add.u64", 8, 1), ("cp.async.cg", 16, 12)]
    forms += [("cp.async.ca", size, 2) for size in (4, 8, 16)]
    for instruction, size, repeats in forms:
        for _ in range(repeats):
            yield [draw(rng, instruction, size) for _ in range(scale)]
    yield [draw(rng, "red.shared.add.u32", 4, by_one=True) for _ in range(scale)]
