"""layout-check banks"""

import pytest


def blocked(per_thread, lanes, order):
    return (
        f"#ttg.blocked<{{sizePerThread = {per_thread}, threadsPerWarp = {lanes}, "
        f"warpsPerCTA = [1, 1], order = {order}}}>"
    )


COLUMN = blocked([1, 1], [32, 1], [0, 1])


@pytest.mark.parametrize(
    ("memory", "ways"),
    [
        ("(64,64):(64,1)", 8),
        ("(64,64):(72,1)", 1),
        ("Sw<2,3,3> o _0 o (64,64):(64,1)", 2),
        ("#ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 2, order = [1, 0]}>", 4),
        ("#ttg.padded_shared<[64:+8] {order = [1, 0], shape = [64, 64]}>", 1),
        ("#ttg.padded_shared<[128:+8] {order = [1, 0], shape = [64, 64]}>", 2),
    ],
)
def test_memory_can_be_swizzled_or_padded_in_either_notation(cli, tile, memory, ways):
    options = ("--bits", 16, "--access", "ldmatrix", "--format", "json")
    assert cli("banks", tile("operand"), memory, *options).json["bank_conflicts"] == ways


@pytest.mark.parametrize("pitch", [64, 66, 68, 72, 80])
def test_the_named_lanes_do_collide_under_a_users_function(cli, tile, pitch):
    memory = tile(f"lambda row, column: {pitch} * row + column")
    options = ("--shape", "32x32", "--bits", 32, "--vector", 1, "--format", "json")
    (access,) = cli("banks", COLUMN, memory, *options).json["accesses"]
    collision = access["collision"]
    assert collision["lanes"] == [lane for lane in range(32) if lane * pitch % 32 == 0]
    assert collision["addresses"] == [4 * pitch * lane for lane in collision["lanes"]]
    assert (collision["bank"], access["bank_conflicts"]) == (0, len(collision["lanes"]))


@pytest.mark.parametrize(("arch", "lanes"), [("sm_90", 32), ("gfx942", 64), ("gfx950", 64)])
def test_each_spelling_of_the_best_swizzle_is_free_of_conflicts(cli, tile, arch, lanes):
    rows, columns = blocked([1, 8], [lanes // 8, 8], [1, 0]), blocked([1, 8], [lanes, 1], [0, 1])
    options = ("--access", "store", "--also", f"load={columns}", "--shape", "64x64")
    options += ("--bits", 16, "--arch", arch, "--format", "json")
    assert cli("banks", rows, "(64,64):(64,1)", *options).json["bank_conflicts"] >= 4
    best = cli("banks", rows, *options).json
    assert [(each["bank_conflicts"], each["vector"]) for each in best["accesses"]] == [(1, 8)] * 2
    memory = best["memory"]
    for spelling in (
        memory["cute"],
        memory["triton"],
        tile(f"lambda dim0, dim1: {memory['offset']}"),
    ):
        assert cli("banks", rows, spelling, *options).json["accesses"] == best["accesses"]


@pytest.mark.parametrize(
    ("memory", "options", "message"),
    [
        ("plain", ("--access", "ldmatrx"), "did you mean"),
        ("plain", ("--vector", 4), "the widest has 2"),
        ("plain", ("--access", "stmatrix", "--arch", "sm_80"), "sm_80 has no stmatrix"),
        ("plain", ("--arch", "gfx942"), "a warp of gfx942 has 64"),
        ("plain", ("--also", COLUMN), "ACCESS=LAYOUT"),
        ("rows", (), "not a layout in shared memory"),
        ("absent", (), "no name 'absent'"),
        ("lambda r, c: (r, c)", (), "must give one offset"),
        ("lambda r, c: r // c", (), "division by zero"),
        ("lambda r, c: r - c", (), "outside memory"),
    ],
)
def test_bad_input_is_an_error(cli, tile, memory, options, message):
    done = cli("banks", tile("operand"), tile(memory), "--bits", 16, *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr.replace("Did", "did")
