"""What is wrong with a launch is told at the call, with what is needed."""

import pytest


@pytest.mark.parametrize(
    "call, said",
    [
        ("launch('copy.ptx', (X, Y), 2, 32)", "copy(u64 x, u64 y, u32 n)"),
        ("launch('copy.ptx', (X, Y, X), 2, 32)", "parameter 3 of 3"),
        ("launch('copy.ptx', (X, Y, 2**32), 2, 32)", "does not fit its 32 bits"),
        ("launch('copy.ptx', (X, Y, 2**64), 2, 32)", "too large"),
        ("launch('copy.ptx', (X, Y, scalar('i16', 4)), 2, 32)", "of type i16"),
        ("launch('copy.ptx', (X[1:], Y, 4), 2, 32)", "not a formula or a slice"),
        ("launch('copy.ptx', X, 2, 32)", "as in (X,)"),
        ("launch('copy.ptx', {'a': X}, 2, 32)", "Triton's .ttir"),
        ("launch('copy.ptx', (X, Y, 4), 2)", "does not fix its block"),
        ("launch('copy.ptx', (X, Y, 4), (1, 1, 1, 1), 32)", "1 to 3 sizes"),
        ("launch('copy.ptx', (X, Y, 4), 0, 32)", "grid's x"),
        ("launch('copy.ptx', (X, Y, 4), 2, 32, cluster=2)", "need sm_90"),
        ("launch('copy.ptx', (X, Y, 4), 2, 32, shared=200_000)", "at most 166912 bytes"),
        ("launch('copy.ptx', (X, Y, 4), 2, 32, arch='sm_75')", "sm_75 cannot run"),
        ("launch('copy.ptx', (X, Y, 4), 2, 32, arch='gfx942')", "AMD's"),
        ("launch('copy.ptx', (X, Y, 4), 2, 32, flags=['-O3'])", "compiled already"),
        ("launch('copy.cu', (X, Y, 4), 2, 32, flags='-O3')", "a tuple of flags"),
        ("launch('copy.cu', (X, Y, 4), 2, 32, flags=['-ccbin=cc'])", "not passed on"),
        ("launch('copy.cu', (X, Y, 4), 2, 32, flags=['-DN=$HOME'])", "cannot be given"),
        ("launch('a.layout', (X, Y, 4), 2, 32)", "ends in one of .ptx"),
        ("copy(x=tensor('f17', 4))", "there is no type 'f17'"),
        ("copy(x=tensor('f32', (4, 0)))", "must be positive"),
        ("copy(x=tensor('f32', 4, values=[1, 2]))", "2 values were given"),
        ("copy(x=tensor('i8', 1, values=[128]))", "-128 to 127"),
        ("copy(x=tensor('i8', 1, values=[0.5]))", "holds integers"),
        ("copy(x=tensor('i8', 2, strides=[0], values=[1, 2]))", "two different values"),
        ("copy(x=tensor_map(X, 6))", "multiple of 16 bytes"),
    ],
)
def test_a_launch_that_cannot_be_made(claims, call, said):
    (result,) = claims(f"assert safe({call})")
    assert (result["verdict"], result["file"], result["line"]) == ("error", "a.layout", 3)
    assert said in result["message"]


def test_a_later_gpu_has_more_room(claims):
    (result,) = claims("assert safe(launch('copy.ptx', (X, Y, 4), 2, 32, 200_000, 2, arch='h100'))")
    assert result["launch"] == "copy, grid 2, block 32, cluster 2, shared 200000"


def test_cut_off_code_is_an_error_in_the_code(claims, folder):
    (folder / "cut.ptx").write_text((folder / "copy.ptx").read_text()[:300])
    (result,) = claims("assert safe(copy(file='cut.ptx'))")
    assert (result["verdict"], result["file"]) == ("error", "cut.ptx")


def test_check_refuses_code_without_a_launch(cli, folder):
    done = cli("check", "copy.ptx", cwd=folder)
    assert done.returncode == 2
    assert "layout-check kernel" in done.stdout
