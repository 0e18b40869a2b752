"""The layout builtins. On variables they are terms, and on plain numbers the library, whose own
tests compare it with Triton, CuTe and the vendors' tables. Here the two are tied together."""

import random

import pytest

PRELUDE = """
rows = blocked([1, 4], [8, 4], [2, 1], [1, 0], (16, 32))
tile = linear(register=[[0, 1]], lane=[[1, 0], [2, 0]], shape=(4, 2))
mma = nvidia_mma(2, [2, 2], [16, 8])
atom = cute("Sw<3,3,3> o _0 o (_8,_64):(_64,_1)")
column = linear(lane=[[1, 0], [2, 0], [4, 0], [8, 0], [16, 0]], shape=(32, 32))
"""
BLOCKED = (
    "#ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [8, 4], warpsPerCTA = [2, 1], "
    "order = [1, 0]}>"
)
TRUE = [
    "tile(register=1, lane=3) == (3, 1) == tile.element(3, 1) and tile.holder(3, 1) == (3, 1)",
    "tile.bases == {'lane': [[1, 0], [2, 0]], 'register': [[0, 1]]} and tile.shape == (4, 2)",
    "tile == fragment(lambda t, s: (t, s), 4, 2, 4) != linear(lane=[[1, 0], [2, 1]])",
    "all(tile.compose(tile.invert())(register=r, lane=l) == (r, l) for r, l in grid(2, 4))",
    "linear(lane=[[1]]) * linear(register=[[1]]) == linear(register=[[2]], lane=[[1]])",
    f"rows == triton('{BLOCKED}', (16, 32)) == fragment(rows.element, 64, 8, 32)",
    "rows.bases['register'] == [[0, 1], [0, 2], [0, 16]] and (rows.threads, rows.slots) == (64, 8)",
    "sliced(1, rows, (16,)).bases['lane'] == [[0], [0], [1], [2], [4]]",
    "covers(dot_op(0, mma, 2, (32, 16)).element, (128, 8), (32, 16), copies=2)",
    "all(atom(r, c) == atom(r + 8 * c) == 64 * r + (c ^ 8 * r) for r, c in grid(8, 64))",
    "bijective(cute('(3,5):(5,1)'), (3, 5), (15,))",
    "in_thread_transpose(blocked([2, 2], [8, 4], [1, 1], [1, 0], (16, 8))).bases['register']"
    " == [[1, 0], [0, 1]]",
    "upcast_mxfp(dot_op(0, mma, 4, (32, 32)), 'e2m1') == dot_op(0, mma, 8, (32, 64))",
    "select_mfma('gfx942', (32, 32), 16, ('f16', 'f16')).instruction.k == 8",
    "all(warp_partition(128, 128, 1 << w, 'FullRow')[0] == 1 << w for w in range(4))",
    "all(bank_conflicts(column, lambda i, j: (32 + p) * i + j, 32, 'sm_90') == (32, 1, 2)[p]"
    " for p in range(3))",
    "bank_conflicts(column, padded_shared([(32, 1)], [1, 0], (32, 32)), 32, 'sm_90') == 1",
    "bank_conflicts(column, swizzled_shared(1, 1, 8, [1, 0], (32, 32)), 32, 'sm_90') == 4",
    "padded_shared([(32, 1)], [1, 0], (8, 8)) != padded_shared([(32, 2)], [1, 0], (8, 8))",
]
RAISING = [
    "all(tile.element(t, 0)[1] == 0 for t in range(5))",
    "all(tile(lane=l)[1] == 0 for l in range(-1, 4))",
    "all(column.holder(0, j)[0] >= 0 for j in range(2))",
    "all(atom(i) >= 0 for i in range(513))",
    "warp_partition(16, 8, 2)[0] > 0",
]


@pytest.mark.parametrize("engine", ["auto", "smt"])
def test_values(check, engine):
    claims = [*TRUE, *(f"not ({claim})" for claim in TRUE), *RAISING]
    results = check(PRELUDE + "".join(f"assert {claim}\n" for claim in claims), "--engine", engine)
    wanted = ["proved"] * len(TRUE) + ["refuted"] * (len(TRUE) + len(RAISING))
    assert [r for r, verdict in zip(results, wanted, strict=True) if r["verdict"] != verdict] == []


def test_a_conflict_names_its_lanes(check):
    claim = "assert bank_conflicts(column, lambda i, j: 2 * i + 64 * j, 32, 'sm_90') == 1"
    assert "lanes 0 and 16" in check(PRELUDE + claim)[0]["message"]


def some_instructions(cli, count):
    entries = cli("catalog", "--format", "json").json["instructions"]
    products = ("mfma", "wmma", "mma", "wgmma", "dot")
    entries = [e for e in entries if e["family"] in products and e["m"] * e["n"] < 3000]
    for entry in random.Random(5).sample(entries, count):
        yield entry, f"instruction('{entry['name']}', '{entry['arch']}', {entry['lanes']})"


def test_terms_give_the_librarys_elements_and_holders(cli, check):
    # Refuted only if the term has the library's value at that very point.
    spec = """
def pinned(f, shape, at):
    at = tuple(a % s for a, s in zip(at, shape))
    known = f(*at)
    return all(f(*p) != known or p != at for p in grid(*shape))
"""
    rng = random.Random(6)
    operands = [f"{text}.{name}" for _, text in some_instructions(cli, 150) for name in "AD"]
    operands += ["rows", "dot_op(1, mma, 4, (32, 8))", "sliced(0, mma, (64,))"] * 10
    for operand in operands:
        at = [rng.randrange(1 << 16) for _ in range(3)]
        spec += f"L = {operand}\n"
        spec += f"assert pinned(L.element, (L.threads, L.slots), {at})\n"
        spec += f"assert pinned(L.holder, L.shape, {at})\n"
    results = check(PRELUDE + spec)
    assert [r for r in results if r["verdict"] != "refuted" or "Error" in r["message"]] == []


def test_z3_and_the_direct_check_agree_on_matmul(cli, check):
    spec = """
def spoiled(f, mask):
    return lambda t, s: [c ^ (m if t == s == 0 else 0) for c, m in zip(f(t, s)[::-1], mask)][::-1]
"""
    rng = random.Random(7)
    wanted = []
    for entry, text in some_instructions(cli, 16):
        for wrong in (None, rng.choice("ABD")):
            maps = {
                n: f"spoiled(I.{n}.element, (1, 0, 0))" if n == wrong else f"I.{n}.element"
                for n in "ABD"
            }
            y = f"load('B', {maps['B']})"
            if entry["name"].startswith("wgmma"):
                y = f"shared('B', lambda k, n: (k, n ^ {int(wrong == 'B')} * (k == 0)))"
            sparse = any(word in entry["name"] for word in (".sp", "smfmac", "swmmac"))
            more = ", metadata=I.metadata.element" * sparse
            spec += (
                f"I = {text}\nassert matmul(I, load('A', {maps['A']}), {y}, {maps['D']}{more})\n"
            )
            wanted.append(("refuted" if wrong else "proved", "smt"))
    results = check(spec, "--engine", "smt")
    assert [(result["verdict"], result.get("engine")) for result in results] == wanted, results


@pytest.mark.parametrize("engine", ["auto", "smt"])
def test_thread_local_is_its_definition(check, engine):
    rng = random.Random(8)

    def element(bases, index):
        value = 0
        for bit, basis in enumerate(bases):
            value ^= basis * (index >> bit & 1)
        return value

    spec, wanted = "", []
    for _ in range(150):
        source = rng.sample([1, 2, 4, 8, 16, rng.randrange(32)], 5)
        lanes = source[3:] if rng.random() < 0.8 else rng.sample(source, 2)
        result = [element(source[:3], rng.randrange(8)), *lanes]
        offset = rng.choice([0, rng.randrange(-2, 32), source[0]])
        wanted.append(
            all(
                any(
                    all(
                        element(source, 8 * t + old) == element(result, 2 * t + new) + offset
                        for t in range(4)
                    )
                    for old in range(8)
                )
                for new in range(2)
            )
        )
        layouts = (
            f"linear(register={[[b] for b in bases[:-2]]}, "
            f"lane={[[b] for b in bases[-2:]]}, shape=(32,))"
            for bases in (source, result)
        )
        spec += f"assert thread_local({', '.join(layouts)}, ({offset},))\n"
    verdicts = [result["verdict"] for result in check(spec, "--engine", engine)]
    assert verdicts == ["proved" if holds else "refuted" for holds in wanted]
    assert 30 < sum(wanted) < 120


@pytest.mark.parametrize(
    "claim",
    [
        "padded(offset=12) == plain(offset=12)",
        "padded.invert() == plain.invert()",
        "padded * plain == plain * plain",
        "plain.invert().compose(padded) == plain.invert().compose(plain)",
    ],
)
def test_the_algebra_does_not_drop_padding(check, claim):
    (result,) = check(f"""
        padded = padded_shared([(8, 4)], [1, 0], (4, 8))
        plain = swizzled_shared(1, 1, 1, [1, 0], (4, 8))
        assert {claim}
    """)
    assert result["verdict"] == "error"
    assert "is padded" in result["message"]
