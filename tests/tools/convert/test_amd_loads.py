"""`banks` for gfx1250, and for AMD's transposing and direct-to-LDS loads."""

from collections.abc import Callable
from typing import Any

import pytest

Banks = Callable[..., Any]

WMMA = "v_wmma_f32_16x16x32_f16"
ROWS = (
    "#ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [8, 8], warpsPerCTA = [4, 1], "
    "order = [1, 0]}>"
)
OPERAND = (
    "#ttg.dot_op<{opIdx = 1, parent = #ttg.amd_mfma<{version = 4, warpsPerCTA = [2, 2], "
    "instrShape = [16, 16, 32], isTransposed = true}>, kWidth = 8}>"
)


@pytest.fixture
def banks(cli: Callable[..., Any]) -> Banks:
    """Gives the ways of the conflict, or the error."""

    def run(*words: object, bits: int = 16) -> Any:
        done = cli("banks", *words, "--bits", bits, "--format", "json")
        return done.json["bank_conflicts"] if done.returncode == 0 else done.stderr

    return run


def test_the_padding_that_triton_gives_gfx1250_has_no_conflict(banks: Banks) -> None:
    """It pads a row by 16 bytes, or for transposing loads by twice the bytes of a lane."""
    plain = [banks(f"{WMMA}:A", f"(16,128):({pitch},1)") for pitch in (128, 136, 144)]
    assert plain == [16, 1, 2]
    access = ("--access", "ds_load_tr")
    halves = [banks(f"{WMMA}:B", f"(32,128):({pitch},1)", *access) for pitch in (128, 136, 144)]
    assert halves == [8, 2, 1]
    of_bytes = "v_wmma_i32_16x16x64_iu8:B"
    assert [banks(of_bytes, f"(64,256):({p},1)", *access, bits=8) for p in (256, 272)] == [16, 1]


def test_gfx950_serves_a_transposing_load_in_halves_of_the_wave(banks: Banks) -> None:
    # Lanes 0 to 31 read rows 0 to 7, and 32 bytes of each.
    access = ("--access", "ds_read_tr")
    counts = [banks("ds_read_b64_tr_b16:R", f"(16,16):({p},1)", *access) for p in (16, 32, 64, 128)]
    assert counts == [1, 2, 4, 8]


def test_the_search_takes_both(banks: Banks) -> None:
    search = (OPERAND, "--shape", "64x64", "--access", "ds_read_tr", "--also")
    assert banks(*search, f"store={ROWS}") == 1
    # These lanes fetch whole rows in order, which leaves a swizzle no room.
    assert banks(*search, f"load_lds={ROWS}") == 4


@pytest.mark.parametrize(
    ("layout", "memory", "access", "arch", "said"),
    [
        (OPERAND, "(64,64):(1,64)", "ds_read_tr", "gfx950", "4 lanes must hold neighbours"),
        (OPERAND, "(64,64):(66,1)", "ds_read_tr", "gfx950", "not aligned to 8 bytes"),
        (OPERAND, "(64,64):(64,1)", "ds_read_tr", "gfx942", "gfx942 has no ds_read_tr"),
        (
            ROWS,
            "(64,64):(72,1)",
            "load_lds",
            "gfx950",
            "thread 8 has (1, 0) in slot 0, at offset 72",
        ),
        # This swizzle leaves the first wave's rows as they are.
        (ROWS, "Sw<1,3,6> o _0 o (64,64):(64,1)", "load_lds", "gfx950", "must follow those"),
        (ROWS, "(64,64):(64,1)", "load_lds", "gfx942", "it moves 4 bytes a lane"),
        (ROWS, "(64,64):(64,1)", "load", "gfx1250", "a warp of gfx1250 has 32"),
    ],
)
def test_an_impossible_access_is_an_error(
    banks: Banks, layout: str, memory: str, access: str, arch: str, said: str
) -> None:
    assert said in banks(layout, memory, "--access", access, "--arch", arch)


def test_a_direct_load_allows_padding_between_waves(banks: Banks) -> None:
    assert banks(ROWS, "((8,8),64):((64,528),1)", "--access", "load_lds", "--arch", "gfx950") == 1
