"""Changes one constant or operator of a proved spec. Each verdict must be that of brute force."""

import ast
import copy
import itertools
import random

import pytest
from cpython_oracle import truths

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
OPERATORS = [ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.Mod, ast.BitAnd, ast.BitOr, ast.BitXor]


def mutants():
    tree = ast.parse(PROVED)
    for place, node in enumerate(ast.walk(tree)):
        changes = []
        if isinstance(node, ast.Constant):
            changes = [
                ("value", value) for value in (node.value + 1, node.value - 1, node.value * 2)
            ]
        elif isinstance(node, (ast.BinOp, ast.AugAssign)):
            changes = [("op", kind()) for kind in OPERATORS if not isinstance(node.op, kind)]
        for field, value in changes:
            mutant = copy.deepcopy(tree)
            setattr(next(itertools.islice(ast.walk(mutant), place, None)), field, value)
            yield ast.unparse(mutant)


@pytest.mark.parametrize("engine, count", [("auto", 200), ("smt", 4)])
def test_each_mutant_gets_the_verdict_of_brute_force(check, engine, count):
    assert all(truths(PROVED).values())
    spec = "\n".join(random.Random(3).sample(list(mutants()), count))
    wanted = truths(spec)
    results = check(spec, "--engine", engine)
    assert [
        r for r in results if r["verdict"] != ("proved" if wanted[r["line"]] else "refuted")
    ] == []
    assert len(results) == len(wanted) and list(wanted.values()).count(False) > count // 2
