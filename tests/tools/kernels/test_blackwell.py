"""What NVIDIA's own compilers emit for Blackwell is proved, and is not once it is changed."""

import shutil
from pathlib import Path

import pytest

KERNELS = Path(__file__).resolve().parents[2] / "reference/kernels/blackwell"
# A kernel, the first place to change in its PTX, what to put there, and the fault.
CHANGES = [
    ("row_maxima", ".max.abs.", ".max.", "wrong-value"),
    ("load_16x256b_f32_64", "16x256b.x4", "16x128b.x8", "wrong-value"),
    ("load_16x128b_f16_128", ".unpack::16b", "", "uninitialised"),
    ("load_16x64b_f16_64", "tcgen05.wait::st.sync.aligned;", "", "race"),
    ("copied_32", "fence.proxy.async.shared::cta;", "", "race"),
    ("paired_128_on_2", "2d.cta_group::2.", "2d.", "out-of-bounds"),
    ("paired_256_on_4", "::bytes.multicast::cluster", "::bytes.L2::cache_hint", "deadlock"),
    ("sm120_nvfp4", ".ue4m3", ".ue8m0", "wrong-value"),
    ("mixed_tma", "warpx4.32x128b", "warpx2::02_13.64x128b", "race"),
    ("byte_matrices", "b6x16_p32", "b4x16_p64", "wrong-value"),
]


def test_right_kernels_are_proved(cli):
    results = cli("check", *KERNELS.glob("*.layout"), "--format", "json").json["results"]
    assert len(results) == 14
    assert [result for result in results if result["verdict"] != "proved"] == []


@pytest.mark.parametrize(("name", "old", "new", "fault"), CHANGES, ids=[row[0] for row in CHANGES])
def test_a_changed_kernel_is_refuted(cli, tmp_path, name, old, new, fault):
    for path in KERNELS.glob(f"{name}.*"):
        shutil.copy(path, tmp_path)
    code = tmp_path / f"{name}.ptx"
    code.write_text(code.read_text().replace(old, new, 1))
    result = cli("check", tmp_path / f"{name}.layout", "--format", "json").json["results"][0]
    assert (result["verdict"], result.get("fault")) == ("refuted", fault), result.get("message")


@pytest.mark.parametrize(
    ("described", "arch", "message"),
    [
        ('tensor("f16", (8, 128)), (8, 64), padded=True', "sm_100", "no padded type f16"),
        ('tensor("e2m3", (8, 128)), (8, 128)', "sm_100", "no unpadded type e2m3"),
        ('tensor("e2m1", (8, 128)), (8, 64), padded=True', "sm_100", "a box 128 wide"),
        ('tensor("f32", (8, 32)), (8, 16), 64, atom=32', "sm_100", "under a swizzle of 128"),
        ('tensor("f32", (8, 32)), (8, 32), 128, atom=32', "sm_90", "needs sm_100 or later"),
    ],
)
def test_a_map_that_the_driver_would_refuse_is_an_error(claims, described, arch, message):
    arguments = f"(tensor_map({described}), Y, 0)"
    done = claims(f'assert safe(launch("copy.ptx", {arguments}, 1, 32, arch="{arch}"))')
    assert message in str(done)
