"""Small random kernels, as chains of steps.

A step is a kind and a seed, and fits itself to whatever came before it. So a case is still a
kernel without any of its steps, which is all that shrinking needs.
"""

import random
from dataclasses import dataclass, replace

import index_steps
import layout_steps

FAMILIES = {"index": index_steps.Indices, "triton": layout_steps.Tiles, "gluon": layout_steps.Gluon}


@dataclass(frozen=True)
class Case:
    family: str
    seed: int
    steps: tuple[tuple[str, int], ...]
    warps: int
    stages: int

    def kernel(self, release: tuple[int, int], target: str):
        kernel = FAMILIES[self.family](random.Random(self.seed), self.warps, release, target)
        for kind, seed in self.steps:
            getattr(kernel, kind)(random.Random(seed))
        kernel.finish()
        return kernel

    def simpler(self):
        for index in reversed(range(len(self.steps))):
            yield replace(self, steps=self.steps[:index] + self.steps[index + 1 :])
        if self.stages > 1:
            yield replace(self, stages=1)


def random_case(seed: int, families: list[str]) -> Case:
    rng = random.Random(seed)
    family = rng.choice(families)
    steps = tuple((kind, rng.getrandbits(24)) for kind in FAMILIES[family].plan(rng))
    return Case(family, seed, steps, rng.choice([1, 2, 4, 4, 8]), rng.randint(1, 5))


def shrunk(case: Case, still_fails) -> Case:
    """One from which nothing more can be taken."""
    while smaller := next(filter(still_fails, case.simpler()), None):
        case = smaller
    return case
