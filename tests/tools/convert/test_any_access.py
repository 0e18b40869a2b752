"""Accesses that are not linear, against a model that knows only addresses; and the search."""

import collections
import random

import pytest

WGMMA = "wgmma.m64n192k16.f32.f16.f16:D"
MMA = "mma.m16n8k16.f32.f16.f16.f32:A"


def requests_of(table, offset, size, vector):
    """For each warp, the byte addresses that each of its instructions has, by lane."""
    for first in range(0, len(table), 32):
        warp = table[first : first + 32]
        slots = range(0, len(table[0]), vector)
        rows = [{n: size * offset(*t[s]) for n, t in enumerate(warp) if t[s]} for s in slots]
        yield [row for row in rows if row]


def ways_of(request, width):
    banks = collections.defaultdict(set)
    for lane, address in request.items():
        banks[lane // (128 // max(width, 4)), address // 4 % 32].add(address // 4)
    return max(map(len, banks.values()))


def random_access(rng):
    """Each thread has some runs of a row, and perhaps the last threads are masked."""
    threads, runs, vector = (
        rng.choice([32, 48, 96, 160]),
        rng.choice([1, 3, 5]),
        rng.choice([1, 2, 4]),
    )
    across, active = rng.choice([1, 3, 6, 8]), rng.choice([threads, threads - 7])
    table = [
        [
            (t // across, (r * across + t % across) * vector + v) if t < active else None
            for r in range(runs)
            for v in range(vector)
        ]
        for t in range(threads)
    ]
    return table, vector, (runs * across + rng.choice([0, 1, 2, 8])) * vector


def test_conflicts_and_sectors_of_any_access_are_those_of_its_addresses(check):
    rng, claims = random.Random(16), []
    for _ in range(40):
        table, vector, pitch = random_access(rng)
        warps = list(requests_of(table, lambda r, c, pitch=pitch: pitch * r + c, 4, vector))
        ways = max(ways_of(request, 4 * vector) for warp in warps for request in warp)
        touched = [sum(len({a // 32 for a in each.values()}) for each in warp) for warp in warps]
        least = [sum(-(-len(each) * 4 * vector // 32) for each in warp) for warp in warps]
        waste, sectors = max((t - n, t) for t, n in zip(touched, least, strict=True))
        layout = f"fragment({table}, {len(table)}, {len(table[0])}, 32)"
        given = f"{layout}, lambda r, c: {pitch} * r + c, 32"
        claims.append(f'assert bank_conflicts({given}, "sm_90", "store", {vector}) == {ways}')
        claims.append(f"s = sectors({given}, {vector})")
        claims.append(f"assert (s.sectors, s.least_sectors) == {sectors, sectors - waste}")
    assert [r.get("message") for r in check("\n".join(claims)) if r["verdict"] != "proved"] == []


def test_a_vector_joins_any_slots_but_no_masked_one(check):
    results = check("""
        woven = fragment(lambda t, s: (3 * t + s % 3, s // 3), 32, 12, 32)
        assert sectors(woven, lambda r, c: 4 * r + c, 32).vector == 4
        ragged = fragment(lambda t, s: 4 * t + s if 4 * t + s < 126 else None, 32, 4, 32)
        assert sectors(ragged, lambda i: i, 32).vector == 2
        assert sectors(fragment(lambda t, s: 3 * t + s, 32, 3, 32), lambda i: i, 32).vector == 1
    """)
    assert [result["verdict"] for result in results] == ["proved"] * 3


def test_sixteen_elements_of_six_bits_are_three_words(cli):
    def access(pitch):
        words = ["(32,16):(1,32)", f"(32,16):({pitch},1)", "--shape", "32x16", "--bits", 6]
        return cli("banks", *words, "--format", "json").json["accesses"][0]

    assert [access(16)[key] for key in ("vector", "instructions", "wavefronts")] == [16, 3, 3]
    # Rows of 24 bytes start in every other bank.
    assert access(32)["bank_conflicts"] == 2


def test_stages_come_last_for_cute_and_first_for_triton(cli):
    def ways(memory):
        words = [MMA, memory, "--bits", 16, "--access", "ldmatrix", "--format", "json"]
        return cli("banks", *words).json["bank_conflicts"]

    assert (ways("(16,64,3):(72,1,1152)"), ways("(16,64,3):(64,1,1024)")) == (1, 8)
    swizzled = "#ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [2, 1, 0]}>"
    assert ways(f"tensor<2x16x64xf16, {swizzled}>") == 1


@pytest.mark.parametrize(
    ("layout", "shape", "options"),
    [
        (WGMMA, (64, 192), ["--access", "stmatrix"]),
        (WGMMA, (64, 192), ["--access", "stmatrix", "--addressed-by", "tma"]),
        (MMA, (48, 80), ["--access", "ldmatrix"]),
        (MMA, (32, 32), ["--access", "ldmatrix", "--addressed-by", "descriptor"]),
    ],
)
def test_what_the_search_prints_is_one_to_one_and_free_of_conflicts(cli, layout, shape, options):
    common = ["--bits", 16, "--format", "json", *options[:2]]
    found = cli("banks", layout, "--shape", "{}x{}".format(*shape), *common, *options[2:]).json
    memory = found["memory"]
    assert (found["bank_conflicts"], memory["best_possible"]) == (1, True)
    assert cli("banks", layout, memory["cute"], *common).json["bank_conflicts"] == 1
    code = compile(memory["offset"].replace("/", "//"), "offset", "eval")
    offsets = [eval(code, {"dim0": r, "dim1": c}) for c in range(shape[1]) for r in range(shape[0])]
    assert len(set(offsets)) == len(offsets)
    assert offsets == cli("show", memory["cute"], "--format", "json").json["offsets"]
    if options[2:]:
        assert memory["padding"] == 0 and ",3,3>" in memory["cute"]


def test_tma_may_leave_conflicts_that_threads_alone_would_not(cli):
    column = ["(32,1):(1,0)", "--shape", "32x1", "--bits", 32, "--format", "json"]
    rows = (
        "#ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [32, 1], "
        "warpsPerCTA = [1, 1], order = [0, 1]}>"
    )
    words = [rows, "--shape", "32x32", "--vector", 1, *column[3:]]
    assert cli("banks", *words).json["bank_conflicts"] == 1
    found = cli("banks", *words, "--addressed-by", "tma").json
    assert (found["bank_conflicts"], found["memory"]["best_possible"]) == (4, True)
    assert "pieces of 16 bytes" in cli("banks", *column[:5], "--addressed-by", "tma").stderr


def test_the_search_takes_many_accesses_and_says_what_it_cannot_promise(cli):
    rng = random.Random(1)

    def lanes():
        bases = [[1 << bit] for bit in range(10)]
        rng.shuffle(bases)
        bases[0] = [bases[0][0] ^ bases[9][0]]
        return f"#ttg.linear<{{register = [], lane = {bases[:5]}, warp = {bases[5:]}, block = []}}>"

    others = [word for _ in range(24) for word in ("--also", f"load={lanes()}")]
    found = cli("banks", lanes(), *others, "--bits", 32, "--format", "json").json
    assert len(found["accesses"]) == 25
    assert found["memory"]["best_possible"] == (found["bank_conflicts"] == 1)


def test_sectors_say_what_breaks_coalescing(cli):
    def text(memory):
        return cli("sectors", "(32,4):(4,1)", memory, "--shape", "128", "--bits", 32).stdout

    assert text("128:1").startswith(
        "coalesced\n  a warp takes 16 sectors and 4 lines for 1 request"
    )
    assert "is not aligned to 8 bytes" in text("gmem_ptr[32b](0x1004) o 128:1")
    assert "lane 0 starts 16 bytes into a sector" in text("gmem_ptr[32b](0x1010) o 128:1")
    assert "of lane 1, is 48 bytes further" in text("(4,32):(1,16)")


def test_a_descriptor_is_held_to_the_layout_that_filled_its_buffer(check):
    """CuTe gives this descriptor for the first tile, with 64 in its stride field."""
    right, second, stride, swizzle, none = check("""
        tile = cute("Sw<3,4,3> o smem_ptr[16b](unset) o (64,64):(64,1)")
        assert describes(0x4000004000010000, tile, (64, 16), 16, "sm_90")
        assert describes(0x4000004000010042, tile, (64, 16), 16, "sm_90", origin=(0, 16), base=1024)
        assert describes(0x4000002000010000, tile, (64, 16), 16, "sm_90")
        assert describes(0x8000004000010000, tile, (64, 16), 16, "sm_100")
        assert describes(0x4000004000010000, lambda m, k: 72 * m + k, (64, 16), 16, "sm_90")
    """)
    assert (right["verdict"], second["verdict"]) == ("proved", "proved")
    assert (
        "element (8, 0) lies at offset 512, but the descriptor reads it at 288" in stride["message"]
    )
    assert "a stride of 1024 and a swizzle of 128" in stride["message"]
    assert "a swizzle of 128" in swizzle["message"]
    assert none["verdict"] == "refuted" and "No other start" in none["message"]
