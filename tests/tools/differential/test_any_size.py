"""Claims on products of variables: proved at full size, and held to CPython with faults put in."""

import random

import pytest
from cpython_oracle import truths
from mutants import mutants_of

FULL_SIZE = "TILES, STEPS, WORD = 4097, 2**24, 31"


@pytest.fixture
def spec(root):
    return (root / "docs/examples/any_size.layout").read_text()


def test_they_are_proved_at_full_size(check, spec):
    results = check(spec, "--timeout", 300)
    assert [result["verdict"] for result in results] == ["proved"] * spec.count("\nassert")


# With `smt`, small claims are not enumerated, and take the way of large ones.
@pytest.mark.parametrize("engine, count", [("auto", 60), ("smt", 6)])
def test_each_mutant_gets_the_verdict_of_brute_force(check, spec, engine, count):
    definitions, first, claims = spec.partition("\nassert")
    head, _, functions = definitions.partition(FULL_SIZE)
    assert functions, head
    for mutant in random.Random(17).sample(list(mutants_of(functions)), count):
        small = f"TILES, STEPS, WORD = 5, 12, 3\n{mutant}{first}{claims}"
        wanted = truths(small)
        results = check(small, "--engine", engine)
        got = {r["line"]: r["verdict"] for r in results}
        assert got == {line: "proved" if holds else "refuted" for line, holds in wanted.items()}, (
            mutant
        )


def test_a_wrong_guess_changes_no_verdict(check):
    """The witness is no digit, comes after an exception, or depends on an inner scan."""
    spec = """
assert all(any(k * k == x * x for k in range(100)) for x in range(100))
assert all(any(k * k == x for k in range(100)) for x in range(100))
assert all(any(5 // (k - 70) < 9 and k == x for k in range(100)) for x in range(70))
assert all(any(5 // (k - 70) < 9 and k == x for k in range(100)) for x in range(100))
assert all(any(all(k == x + j for j in range(2)) for k in range(100)) for x in range(50))
assert all(any(k == x for k in range(x % 90)) or x < 90 for x in range(100))
assert all(any(k == x + 100 for k in range(100)) == (x < 0) for x in range(-100, 100))
assert all(not any(3 * k <= x < 3 * k + 2 for k in range(100)) for x in range(2, 300, 3))
assert all(any(3 * k <= x < 3 * k + 2 for k in range(100)) for x in range(300))
assert all(injective(lambda p: divmod(2 * p + 1, n), (m,)) for m in range(99) for n in range(1, 70))
assert all(injective(lambda p: divmod(p // 2, n), (m,)) for m in range(99) for n in range(1, 70))
"""
    wanted = truths(spec)
    assert [r["verdict"] == "proved" for r in check(spec)] == list(wanted.values())
    assert {r["verdict"] for r in check(spec)} == {"proved", "refuted"}


def test_many_copies_are_counted_axis_by_axis(check):
    results = check("""
        assert covers(lambda h, s, d: (s, h // 70), (140, 40000, 3), (40000, 2), copies=210)
        assert covers(lambda h, s: (s, h // 71), (140, 40000), (40000, 2), copies=70)
    """)
    assert results[0]["verdict"] == "proved" != results[1]["verdict"]
