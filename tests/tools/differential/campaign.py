"""Compares layout-check with CPython on random claims.

    python3 tests/tools/differential/campaign.py --claims 1000000

A claim that is false at many points is refuted even by a faulty checker, so most claims here are
false at exactly one point, and are "proved" unless the value there is computed exactly.
"""

import argparse
import json
import random
import subprocess
import warnings
from collections import Counter
from dataclasses import dataclass

from cpython_oracle import RAISED, holds, vocabulary
from random_code import Names, Writer

XY = Names(integers=("x", "y"))


@dataclass
class Claim:
    definitions: str
    text: str
    true: bool
    scope: dict
    at_point: str = ""  # What must hold at each (x, y), if the claim is one `all` over them.


def linear_function(rng, name):
    def part():
        shifted = f"({rng.choice('xy')} {rng.choice(['<<', '>>'])} {rng.randrange(3)})"
        return f"({shifted} & {rng.randrange(1, 16)})"

    return [f"def {name}(x, y):", f"    return {' ^ '.join(part() for _ in range(3))}"]


def claims_about_one_function(writer):
    rng = writer.rng
    name = writer.fresh("f")
    linear = rng.random() < 0.1
    lines = linear_function(rng, name) if linear else writer.function(name, ("x", "y"), Names(), 2)
    xs = range(4) if linear else range(rng.randint(-4, 0), rng.randint(1, 4), rng.choice([1, 1, 2]))
    ys = range(4) if linear else range(rng.randint(-2, 0), rng.randint(2, 3))
    definitions = "\n".join(lines) + "\n"
    scope = vocabulary()
    exec(definitions, scope)
    values, raising = {}, []
    for point in ((x, y) for x in xs for y in ys):
        try:
            values[point] = scope[name](*point)
        except RAISED:
            raising.append(point)

    call, loops = f"{name}(x, y)", f"for x in {xs} for y in {ys}"
    safe = f"(x, y) not in {raising}" if raising else "True"

    def forall(body, admits=safe):
        text = f"all({body} {loops} if {admits})"
        at_point = f"x not in {xs} or y not in {ys} or not ({admits}) or {body}"
        return Claim(definitions, text, holds(text, scope), scope, at_point)

    def other(text):
        return Claim(definitions, text, holds(text, scope), scope)

    for (x, y), value in rng.sample(sorted(values.items()), min(len(values), 3)):
        hit = f"({call} == {value} and x == {x} and y == {y})"
        yield writer.one_of(
            lambda hit=hit: forall(f"not {hit}"),
            lambda hit=hit: forall(f"not {hit}"),
            lambda hit=hit: other(f"not any({hit} {loops} if {safe})"),
            lambda hit=hit: other(f"any({hit} {loops})"),
            lambda hit=hit: other(f"all(not any({hit} for y in {ys} if {safe}) for x in {xs})"),
            lambda hit=hit: other(f"any(any({hit} for y in {ys}) for x in {xs})"),
        )
    if raising:
        allowed = rng.sample(raising, len(raising) - 1)
        yield forall(f"{call} is not None", f"(x, y) not in {allowed}")
    if values:
        yield forall(f"{call} <= {max(values.values())}")
    names = XY.plus(functions=((name, 2),))
    body = writer.boolean(names, 3)
    yield forall(body, writer.boolean(names, 0))
    # The same expression, pinned to its value at one point.
    x, y = rng.choice(xs), rng.choice(ys)
    seen = holds(body, scope | {"x": x, "y": y})
    yield forall(f"({body}) != {seen}", f"x == {x} and y == {y}")
    outer, inner = rng.choice(["all", "any", "not all"]), rng.choice(["all", "any"])
    body = writer.one_of(lambda: writer.boolean(names, 2), lambda: writer.map_claim(names, 1))
    yield other(f"{outer}({inner}({body} for y in {ys}) for x in {xs})")


def draw(seed, count):
    writer = Writer(random.Random(seed))
    claims = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # CPython dislikes ~True, but computes it.
        while len(claims) < count:
            claims += claims_about_one_function(writer)
    return claims


def disagreements(binary, claims, engine, tally):
    source, last = [], None
    for claim in claims:
        source += [claim.definitions] * (claim.definitions is not last)
        source.append(f"assert {claim.text}\n")
        last = claim.definitions
    command = [binary, "check", "-", "--format", "json", "--engine", engine, "--timeout", "120"]
    done = subprocess.run(command, input="".join(source), capture_output=True, text=True)
    assert done.returncode in (0, 1, 2, 3), done.stderr
    for claim, result in zip(claims, json.loads(done.stdout)["results"], strict=True):
        verdict = result["verdict"]
        tally[verdict] += 1
        tally[result.get("engine")] += 1
        right = verdict in (("proved", "vacuous") if claim.true else ("refuted",))
        if right and verdict == "refuted" and claim.at_point:
            point = result["counterexample"]
            right = set(point) == {"x", "y"} and not holds(claim.at_point, claim.scope | point)
        if not right:
            yield f"{claim.definitions}assert {claim.text}\n# CPython: {claim.true}; {result}\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="build/bin/layout-check")
    parser.add_argument("--claims", type=int, default=10000)
    parser.add_argument("--engine", default="auto")
    parser.add_argument("--seed", type=int, default=1000, help="of the first batch")
    options = parser.parse_args()
    tally, drawn, faults, seed = Counter(), 0, 0, options.seed
    while drawn < options.claims:
        claims = draw(seed, min(5000, options.claims - drawn))
        for fault in disagreements(options.binary, claims, options.engine, tally):
            faults += 1
            print(fault)
        drawn += len(claims)
        print(f"# seed {seed}: {drawn} claims, {faults} disagreements, {dict(tally)}", flush=True)
        seed += 1
    return int(faults > 0)


if __name__ == "__main__":
    raise SystemExit(main())
