"""Changes one constant or operator of a proved spec. Each verdict must be that of brute force."""

import random

import pytest
from cpython_oracle import truths
from mutants import mutants_of

PROVED = """
def to_tile(thread, slot):
    return thread % 16, thread // 16 * 4 + slot

def to_thread(i, j):
    return i + 16 * (j // 4), j % 4

def swizzled(row, col):
    chunk, inside = divmod(col, 4)
    return row * 32 + (chunk ^ row >> 1 & 7) * 4 + inside

def from_bases(index, bases=(1, 6, 4, 24, 16)):
    value = 0
    for bit, basis in enumerate(bases):
        if index >> bit & 1:
            value ^= basis
    return value

def spread(blocks):
    return lambda b: b % 4 * (blocks // 4) + min(b % 4, blocks % 4) + b // 4

assert inverse(to_thread, to_tile, (16, 16), (64, 4))
assert bijective(swizzled, (16, 32), (512,))
assert covers(lambda x: from_bases(x) // 2, (32,), (16,), 2)
assert equal(lambda t, s: to_tile(t, s)[0], lambda t, s: t & 15, (64, 4))
assert all(bijective(spread(n), (n,), (n,)) for n in range(4, 20))
assert all(any(swizzled(r, c) % 32 == bank for c in range(32)) for r, bank in grid(4, 32))
"""


@pytest.mark.parametrize("engine, count", [("auto", 200), ("smt", 4)])
def test_each_mutant_gets_the_verdict_of_brute_force(check, engine, count):
    assert all(truths(PROVED).values())
    spec = "\n".join(random.Random(3).sample(list(mutants_of(PROVED)), count))
    wanted = truths(spec)
    results = check(spec, "--engine", engine)
    assert [
        r for r in results if r["verdict"] != ("proved" if wanted[r["line"]] else "refuted")
    ] == []
    assert len(results) == len(wanted) and list(wanted.values()).count(False) > count // 2
