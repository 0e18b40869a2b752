"""Small random kernels, as chains of steps.

A step is a kind and a seed, and fits itself to whatever came before it. So a case is still a
kernel without any of its steps, which is all that shrinking needs.
"""

import random
from dataclasses import dataclass, replace

from gluon_steps import Gluon
from index_steps import Indices
from loop_steps import Loops
from product_steps import Products
from tile_steps import Tiles

FAMILIES = {"index": Indices, "tiles": Tiles, "loops": Loops, "dots": Products, "gluon": Gluon}
SHARES = {"index": 35, "tiles": 25, "loops": 12, "dots": 12, "gluon": 25}
RELEASES = [(3, minor) for minor in range(10)]
FIRST_WITH_GLUON = (3, 5)
# The first release that has each. The H100 counts thrice, since its findings can be confirmed.
TARGETS = {
    **dict.fromkeys(["sm_75", "sm_80", "sm_86", "sm_89", "sm_90"], (3, 0)),
    **{"sm_100": (3, 3), "sm_103": (3, 5), "sm_110": (3, 6), "sm_120": (3, 3)},
    **dict.fromkeys(["gfx908", "gfx90a", "gfx942", "gfx1100"], (3, 0)),
    **{"gfx950": (3, 3), "gfx1201": (3, 2), "gfx1250": (3, 6)},
}


@dataclass(frozen=True)
class Case:
    seed: int
    family: str
    release: tuple[int, int]
    target: str
    warps: int
    stages: int
    steps: tuple[tuple[str, int], ...]
    avoided: frozenset[str] = frozenset()
    """Known faults to go round, and vectors to hide from Triton's analysis."""
    is_probed: bool = False
    """Whether each vector is printed, so that it can be found in the IR."""

    def kernel(self):
        kernel = FAMILIES[self.family](random.Random(self.seed), self)
        for kind, seed in self.steps:
            getattr(kernel, kind)(random.Random(seed))
        kernel.finish()
        return kernel

    def avoiding(self, *names: str) -> "Case":
        return replace(self, avoided=self.avoided.union(names))

    def simpler(self):
        for index in reversed(range(len(self.steps))):
            yield replace(self, steps=self.steps[:index] + self.steps[index + 1 :])
        if self.stages > 1:
            yield replace(self, stages=1)


def release_of(seed: int) -> tuple[int, int]:
    return RELEASES[seed % len(RELEASES)]


def random_case(seed: int) -> Case:
    rng, release = random.Random(f"case {seed}"), release_of(seed)
    target = rng.choice(
        [name for name, first in TARGETS.items() if first <= release] + ["sm_90"] * 2
    )
    names = [name for name in FAMILIES if name != "gluon" or release >= FIRST_WITH_GLUON]
    (family,) = rng.choices(names, [SHARES[name] for name in names])
    steps = tuple((kind, rng.getrandbits(24)) for kind in FAMILIES[family].plan(rng))
    warps = rng.choice(FAMILIES[family].warp_counts)
    return Case(seed, family, release, target, warps, rng.randint(1, 5), steps)


def shrunk(case: Case, still_fails) -> Case:
    """One from which nothing more can be taken."""
    while smaller := next(filter(still_fails, case.simpler()), None):
        case = smaller
    return case
