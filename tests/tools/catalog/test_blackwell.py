"""Tensor memory, descriptors and scales, as the commands and specs show them."""

import pytest

F16 = "tcgen05.mma.cta_group::1.kind::f16"
HALF = f"{F16}.m64n8k16.f32.f16.f16"
SCALED = "mma.m16n8k64.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0"
BYTES = "mma.m16n8k32.s32.s8.s8.s32"


def test_an_element_has_a_cta_a_lane_and_a_column(cli):
    name = "tcgen05.mma.cta_group::2.kind::f16.m128n32k16.f32.f16.f16:D"
    done = cli("catalog", name, "--element", "70,19", "--format", "json")
    [place] = done.json["placements"]
    assert [place[key] for key in ("cta", "lane", "column")] == [1, 70, 3]


def test_a_picture_leaves_out_the_unused_lanes(cli):
    text = cli("show", f"{HALF}:D", "--view", "tensor").stdout
    assert "L15:7" in text and "L32:0" in text and "L16:0" not in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([F16, "--descriptor", "0x8210050"], "bit 6 is set"),
        ([F16, "--descriptor", "0x8210010", "--arch", "sm_120"], "sm_120 has no tcgen05"),
        (["wgmma.m64n8k16.f32.f16.f16", "--arch", "sm_100"], "sm_90"),
        ([f"{SCALED}:scale_A", "--scale-selector", "1,0"], "selector"),
    ],
)
def test_bad_input(cli, arguments, message):
    done = cli("catalog", *arguments)
    assert done.returncode == 2 and message in done.stderr


@pytest.mark.parametrize(("access", "operand"), [("ldmatrix", "A"), ("stmatrix", "D")])
def test_the_search_suits_a_copy_of_bytes(cli, access, operand):
    arguments = ("--bits", 8, "--access", f"{access}.trans.b8", "--arch", "sm_120")
    done = cli("banks", f"{BYTES}:{operand}", *arguments, "--format", "json")
    assert done.returncode == 0, done.stderr
    assert done.json["bank_conflicts"] == 1


def test_claims_on_descriptors_and_selectors(cli):
    spec = f"""
read = instruction_descriptor("{F16}", 0x8210010)
assert (read.instruction.n, read.transpose_b) == (128, True)
assert described_offset(0x4000404000000000, 1, 0, 16) == 72

D = instruction("{HALF}").D
assert all(D.holds(lane, 0) == (lane % 32 < 16) for lane in range(128))
assert all(D.holder(m, n) == (m // 16 * 32 + m % 16, n) for m, n in grid(64, 8))

def scales_fit(mma, chosen):
    x = load("A", mma.A.element, scales=chosen)
    return matmul(mma, x, load("B", mma.B.element, scales=mma.scale_B.element), mma.D.element)

mma = instruction("{SCALED}", scale_a=(2, 1))
assert scales_fit(mma, mma.scale_A.element)
assert scales_fit(mma, lambda thread, slot: (thread // 4 + thread % 2 * 8, slot // 2))
"""
    results = cli("check", "-", "--format", "json", stdin=spec).json["results"]
    assert [result["verdict"] for result in results] == ["proved"] * 5 + ["refuted"], results
