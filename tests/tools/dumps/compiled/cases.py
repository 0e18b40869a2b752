"""The kernels that compile.py compiles, with their arguments and their targets."""

import re
from typing import NamedTuple

TARGETS = [
    *"sm_75 sm_80 sm_90 sm_100 sm_103 sm_120".split(),
    *"gfx90a gfx942 gfx950 gfx1100 gfx1201 gfx1250".split(),
]


class Case(NamedTuple):
    kernel: str
    pointees: str
    constants: tuple[object, ...] = ()
    options: dict[str, int] = {}

    @property
    def name(self) -> str:
        options = [f"{key}{value}" for key, value in self.options.items()]
        words = " ".join([self.kernel, self.pointees, *map(str, self.constants), *options])
        return "_".join(re.findall(r"[^\W_]+", words))


EVERYWHERE = [
    Case("matmul", "fp16 fp16 fp32", (128, 128, 64, 0)),
    Case("matmul", "fp16 fp16 fp16", (16, 16, 16, 1), {"num_warps": 8}),
    Case("matmul", "fp16 fp16 fp32", (256, 128, 32, 1), {"num_ctas": 2}),
    Case("matmul", "fp16 fp16 fp32", (256, 256, 64, 1), {"num_warps": 8, "num_stages": 2}),
    Case("matmul", "fp16 fp16 fp32", (64, 4, 64, 0), {"num_warps": 1}),
    Case("matmul", "fp16 fp16 fp32", (2, 64, 64, 0), {"num_warps": 2}),
    Case("matmul", "bf16 i8 fp32", (64, 32, 128, 0)),
    Case("matmul", "fp32 fp16 fp32", (64, 64, 32, 0)),
    Case("matmul", "fp32 fp32 fp32", (64, 16, 16, 1)),
    Case("matmul", "fp64 fp64 fp64", (32, 32, 32, 0)),
    Case("matmul", "fp8e5 fp8e5 fp32", (128, 64, 128, 0)),
    Case("matmul", "i8 i8 i32", (64, 128, 64, 1)),
    Case("batched", "fp16 fp16 fp32", (2, 32, 64, 32)),
    Case("batched", "fp32 fp32 fp32", (8, 16, 16, 16)),
    Case("attention", "fp16 fp16 fp16 fp32", (128, 64, 64)),
    Case("attention", "fp8e5 fp8e5 fp8e5 fp32", (64, 32, 128), {"num_warps": 8}),
    Case("gram_chain", "bf16 fp32", (128, 64)),
    Case("nibbles", "fp16 i8 fp32", (64, 64, 128)),
    Case("scaled", "u8 bf16 u8 fp32", (128, 128, 128, "e2m1", "bf16")),
    Case("scaled", "bf16 u8 u8 fp32", (32, 64, 64, "bf16", "e4m3")),
    Case("scaled", "u8 u8 u8 fp32", (128, 128, 256, "e2m1", "e2m1")),
    Case("scaled", "u8 u8 u8 fp32", (32, 32, 128, "e5m2", "e2m1")),
    Case("scaled", "u8 u8 u8 fp32", (128, 16, 128, "e4m3", "e4m3"), {"num_warps": 8}),
    Case("gated", "fp16 fp16 fp32", (128, 64)),
    Case("statistics", "fp32 fp32", (32, 128)),
    Case("statistics", "fp32 fp32", (2, 4), {"num_ctas": 2}),
    Case("shuffles", "fp16 fp16", (16, 64)),
    Case("described", "fp16 fp16 fp32", (128, 128, 64, 0)),
    Case("described", "fp16 fp16 fp32", (128, 128, 64, 1)),
]

EIGHT_WARPS = {"num_warps": 8}
TWO_CTAS = {"num_ctas": 2}
FOUR_CTAS = {"num_ctas": 4}

RECENT = [
    Case("matmul", "fp16 fp16 fp32", (64, 8, 16, 0)),
    Case("matmul", "fp16 fp16 fp32", (128, 8, 32, 1)),
    Case("matmul", "fp16 fp16 fp16", (128, 256, 64, 0), EIGHT_WARPS),
    Case("matmul", "bf16 bf16 fp32", (64, 512, 32, 1), EIGHT_WARPS),
    Case("matmul", "fp16 fp16 fp32", (256, 256, 64, 0), FOUR_CTAS),
    Case("matmul", "fp8e4nv fp8e5 fp32", (128, 128, 128, 1)),
    Case("attention", "bf16 bf16 bf16 fp32", (64, 128, 128)),
    Case("attention", "fp16 fp16 fp16 fp32", (256, 64, 128), EIGHT_WARPS),
    Case("scaled", "u8 u8 u8 fp32", (256, 128, 128, "e2m1", "e4m3")),
    Case("scaled", "u8 u8 u8 fp32", (128, 256, 128, "e4m3", "e5m2")),
    Case("scaled", "u8 u8 u8 fp32", (128, 64, 64, "e2m1", "e2m1")),
    Case("scaled", "u8 u8 u8 fp32", (128, 32, 32, "e4m3", "e4m3")),
    Case("described", "fp16 fp16 fp32", (256, 256, 64, 0), TWO_CTAS),
    Case("described", "fp16 fp16 fp32", (128, 128, 64, 0), TWO_CTAS),
    Case("described", "fp16 fp16 fp32", (128, 128, 64, 1), {"clc": True}),
    Case("described", "fp16 fp16 fp32", (128, 128, 64, 0), {"clc": True}),
    Case("persistent", "fp16 fp16 fp16", (128, 256, 64, True)),
    Case("persistent", "fp8e5 fp8e5 fp16", (128, 128, 128, False), EIGHT_WARPS),
    Case("described_attention", "fp16 fp16 fp16 fp32", (128, 64, 64, False)),
    Case("described_attention", "fp16 fp16 fp16 fp32", (128, 128, 128, True), {"num_stages": 2}),
    Case("routed", "fp16 fp16 i32 fp16", (128, 128, 64, False)),
    Case("routed", "fp16 fp16 i32 fp16", (64, 64, 64, True)),
    Case("block_scaled", "u8 u8 u8 fp32", (128, 256, 256, "e2m1", "e2m1", 32, True, False)),
    Case("block_scaled", "u8 u8 u8 fp32", (256, 128, 256, "e4m3", "e4m3", 32, False, False)),
    Case("block_scaled", "u8 u8 u8 fp32", (128, 128, 128, "e4m3", "e2m1", 32, True, True)),
    Case("block_scaled", "u8 u8 fp8e4nv fp32", (128, 128, 256, "e2m1", "e2m1", 16, True, False)),
    Case("packed_across", "u8 u8 u8 fp32", (256, 256, 128), EIGHT_WARPS),
    Case("accumulated", "fp32 fp32", (16, 64)),
]

BLACKWELL = [
    Case("round_trip", "fp32", (128, 64, (128, 64), 1, "16x256b")),
    Case("round_trip", "fp32", (256, 64, (128, 32), 1, "16x64b"), EIGHT_WARPS),
    Case("round_trip", "fp16", (64, 128, (64, 128), 1, "16x128b")),
    Case("round_trip", "fp16", (128, 64, (64, 32), 2, "32x32b"), EIGHT_WARPS),
    Case("round_trip", "i8", (64, 128, (64, 32), 1, "32x32b_splitn")),
    Case("round_trip", "fp16", (128, 1, (128, 1), 2, "32x32b"), EIGHT_WARPS),
    Case("sliced", "fp32 fp16", (128, 128, (128, 128), 32)),
    Case("sliced", "fp32 fp16", (256, 128, (128, 64), 16)),
    Case("sliced", "fp32 fp16", (64, 128, (64, 32), 32)),
    Case("borrowed", "fp32 fp16", (128,)),
    Case("staged", "fp32", (64,)),
    Case("copied", "fp32", (128, 128, 128, 128)),
    Case("copied", "fp32", (256, 64, 16, 32)),
    Case("product", "fp16 fp32", (128, 128, 64, (128, 128), "", False)),
    Case("product", "fp16 fp16", (128, 64, 64, (64, 32), "", False)),
    Case("product", "bf16 fp32", (64, 64, 64, (64, 64), "", True)),
    Case("product", "fp32 fp32", (256, 64, 32, (128, 64), "", True)),
    Case("product", "fp16 fp32", (256, 128, 64, (128, 128), "p", False), TWO_CTAS),
    Case("product", "fp16 fp32", (256, 128, 64, (128, 128), "p", True), TWO_CTAS),
    Case("product", "fp16 fp32", (128, 128, 64, (64, 128), "p", False), TWO_CTAS),
    Case("product", "fp16 fp32", (256, 256, 64, (128, 128), "pn", False), FOUR_CTAS),
    Case("product", "fp16 fp32", (256, 128, 64, (128, 64), "nm", False), FOUR_CTAS),
    Case("split_product", "fp16 fp32", (64, 32)),
    Case("scaled_product", "u8 u8 fp32", (128, 128, 256, "e2m1", "e2m1", 32, "", True)),
    Case("scaled_product", "u8 fp8e4nv fp32", (256, 64, 256, "e2m1", "e2m1", 16, "", False)),
    Case("scaled_product", "u8 u8 fp32", (128, 32, 128, "e2m1", "e4m3", 32, "", True)),
    Case("scaled_product", "u8 u8 fp32", (256, 256, 128, "e5m2", "e2m1", 32, "p", False), TWO_CTAS),
    Case("rows", "bf16 i32", (32, 128)),
    Case("convolved", "tensordesc_im2col<fp16[64,64],input_rank=4,NVMMASharedLayout(128,16)>"),
    Case("stealing", "i32"),
    Case("specialized", "fp32", (256,)),
]

BLACKWELL_ULTRA = [
    Case("reduced", "fp32", (128, 128)),
    Case("reduced", "fp32", (256, 64), EIGHT_WARPS),
]

CDNA4 = [
    Case("direct", "fp16 fp32", ("swizzled", False)),
    Case("direct", "fp16 fp32", ("spaced", True)),
    Case("scaled_mfma", "u8 fp32", (32, "e2m1", "e2m1", True)),
    Case("scaled_mfma", "u8 fp32", (16, "e4m3", "e2m1", False)),
    Case("scaled_mfma", "u8 fp32", (32, "e5m2", "e4m3", False)),
    Case("requantized", "bf16 u8 u8", (64, "e2m1")),
    Case("requantized", "bf16 u8 fp8e4nv", (64, "e4m3")),
]

GFX1250 = [
    Case("scaled_wmma", "u8 u8 fp32", (16, "e2m1", "e2m1", 32, True)),
    Case("scaled_wmma", "u8 u8 fp32", (16, "e4m3", "e2m1", 32, False)),
    Case("scaled_wmma", "u8 u8 fp32", (16, "e5m2", "e4m3", 16, False)),
    Case("scaled_wmma", "u8 fp8e4nv fp32", (32, "e2m1", "e2m1", 16, False)),
    Case("requantized", "bf16 u8 u8", (32, "e2m1")),
    Case("tensor_copies", "fp16 fp32", ("plain", None, True)),
    Case("tensor_copies", "fp16 fp32", ("padded", 0b0101, True)),
    Case("tensor_copies", "fp16 fp32", ("padded_0", 0b1111, False)),
    Case("tensor_copies", "fp16 fp32", ("plain_1", None, False)),
    Case("fused", "fp16", ("padded",)),
    Case("tensor_rows", "fp16 i32", ("padded",)),
    Case("tensor_rows", "fp32 i16", ("plain",)),
    Case("lane_copies", "fp16", ("swizzled",)),
    Case("lane_copies", "fp16", ("padded",)),
    Case("multicast", "fp16", (), FOUR_CTAS),
    Case("pipelined", "fp16 fp32"),
]

# The module that has the kernels, their targets, and the cases.
SWEEPS = [
    ("kernels", TARGETS, EVERYWHERE),
    ("kernels", "sm_100 sm_103 sm_120 gfx950 gfx1250".split(), RECENT),
    ("gluon_blackwell", ["sm_100", "sm_103"], BLACKWELL),
    (
        "gluon_blackwell",
        ["sm_100"],
        [Case("product", "i8 i32", (128, 64, 128, (128, 64), "", False))],
    ),
    ("gluon_blackwell", ["sm_103"], BLACKWELL_ULTRA),
    ("gluon_cdna", ["gfx950"], CDNA4),
    ("gluon_cdna", ["gfx1250"], GFX1250),
]
