"""Mutates dumps, and fails if layout-check passes a mutant that the installed Triton rejects.

    python3 mutate_dumps.py build/bin/layout-check tests/reference/triton/ttgir/v3.6_*.ttgir

The dumps must be that release's own. The same seed gives the same mutants.
"""

import argparse
import random
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import triton
from triton_verifier import objection

RELEASE = ".".join(triton.__version__.split(".")[:2])
ALIAS_DEFINITION = re.compile(r"^(#(?!loc)\w+) = (#\w+\.\w+<.*)$", re.MULTILINE)
ALIAS_USE = re.compile(r"(?<= )#(?!loc|smem)\w+[,>}]")
SHAPED_TYPE = re.compile(r"(?<=<)(?:\d+x)+(?:!tt\.ptr<\w+>|\w+), #\w+[,>]")
BASIS = re.compile(r"(?:(?<=\[)|(?<=\], ))\[[\d, ]+\]")
FIELD_VALUE = re.compile(r"\b\d+\b|\btrue\b|\bfalse\b")
LAYOUT_ATTRIBUTE = re.compile(
    r'(?:\baxis|\border|\boffset|\bN|\bdim|num-warps"|num-ctas"|threads-per-warp")'
    r" = (?:array<i32: [\d, ]+|\d+)"
)


class Mutant(NamedTuple):
    """Each `old` between `start` and `end` becomes `new`."""

    start: int
    end: int
    old: str
    new: str

    def of(self, text: str) -> str:
        changed = text[self.start : self.end].replace(self.old, self.new)
        return text[: self.start] + changed + text[self.end :]


class Mutator:
    def __init__(self, text: str, seed: str) -> None:
        self.text = text
        self.random = random.Random(seed)
        self.definitions = list(ALIAS_DEFINITION.finditer(text))
        self.body = self.definitions[-1].end()

    def pick(
        self, pattern: re.Pattern[str], start: int = 0, end: int = sys.maxsize
    ) -> re.Match[str]:
        return self.random.choice(list(pattern.finditer(self.text, start, end)))

    def spread(self, found: re.Match[str], new: str) -> Mutant:
        """Changes what was found there, in its line, in some lines around it, or in all ops."""
        start, end = found.span()
        reach = self.random.choice([None, 0, 300, 1500, len(self.text), len(self.text)])
        if reach is not None:
            start = max(self.text.rfind("\n", 0, max(start - reach, 0)), min(self.body, start))
            end = self.text.find("\n", min(end + reach, len(self.text) - 1)) % (len(self.text) + 1)
        return Mutant(start, end, found[0], new)

    def other_alias(self, found: re.Match[str]) -> Mutant:
        alias = self.random.choice(self.definitions)[1]
        return self.spread(found, re.sub(r"#\w+", alias, found[0]))

    def other_value(self, found: re.Match[str]) -> Mutant:
        old = found[0]
        if old.isdigit():
            new = str(self.random.choice([int(old) // 2, 2 * int(old), int(old) + 1]))
        else:
            new = "true" if old == "false" else "false"
        return Mutant(*found.span(), old, new)

    def swap_alias(self) -> Mutant:
        return self.other_alias(self.pick(ALIAS_USE))

    def swap_alias_of_type(self) -> Mutant:
        return self.other_alias(self.pick(SHAPED_TYPE))

    def change_field(self) -> Mutant:
        return self.other_value(
            self.pick(FIELD_VALUE, *self.random.choice(self.definitions).span(2))
        )

    def reverse_field(self) -> Mutant:
        found = self.pick(re.compile(r"(?<=\[)\d+(, \d+)+"), 0, self.body)
        return Mutant(*found.span(), found[0], ", ".join(reversed(found[0].split(", "))))

    def swap_bases(self) -> Mutant:
        definition = self.random.choice(self.definitions)
        bases = list(BASIS.finditer(self.text, *definition.span(2)))
        if len(bases) < 2:
            return self.change_field()
        one, other = sorted(self.random.sample(bases, 2), key=re.Match.start)
        between = self.text[one.end() : other.start()]
        return Mutant(
            one.start(), other.end(), one[0] + between + other[0], other[0] + between + one[0]
        )

    def change_attribute(self) -> Mutant:
        return self.other_value(self.pick(FIELD_VALUE, *self.pick(LAYOUT_ATTRIBUTE).span()))

    def change_size(self) -> Mutant:
        found = self.pick(SHAPED_TYPE)
        size = self.other_value(self.pick(re.compile(r"\d+(?=x)"), *found.span()))
        return self.spread(
            found,
            size.of(self.text)[found.start() :][: len(found[0]) + len(size.new) - len(size.old)],
        )

    def mutants(self, tries: int) -> Iterator[Mutant]:
        kinds = [self.swap_alias, self.swap_alias_of_type, self.change_field, self.swap_bases]
        kinds += [*kinds, self.reverse_field, self.change_attribute, self.change_size]
        tried = {self.text}
        for _ in range(tries):
            mutant = self.random.choice(kinds)()
            if (text := mutant.of(self.text)) not in tried:
                tried.add(text)
                yield mutant


def passes(binary: str, text: str) -> bool:
    command = [binary, "check", "--triton", RELEASE, "-"]
    return subprocess.run(command, input=text.encode(), capture_output=True).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("binary")
    parser.add_argument("dumps", nargs="+", type=Path)
    parser.add_argument("--tries", type=int, default=40, help="mutants of each dump")
    parser.add_argument("--seed", default="")
    parser.add_argument("--lower", action="store_true", help="ask Triton's lowering too")
    arguments = parser.parse_args()
    judged = missed = 0
    for path in arguments.dumps:
        text = path.read_text(encoding="utf-8")
        # Only a dump that passes can show that a change was noticed.
        if not ALIAS_DEFINITION.search(text) or not passes(arguments.binary, text):
            continue
        if reason := objection(text, arguments.lower):
            print(f"{path} is left out, since Triton {RELEASE} rejects it: {reason}")
            continue
        for mutant in Mutator(text, path.name + arguments.seed).mutants(arguments.tries):
            if not (reason := objection(mutant.of(text), arguments.lower)):
                continue
            judged += 1
            if passes(arguments.binary, mutant.of(text)):
                missed += 1
                print(f"{path}: {tuple(mutant)}: {reason}", flush=True)
    print(f"Triton {RELEASE} rejects {judged} mutants, and {missed} of them pass")
    return 1 if missed or not judged else 0


if __name__ == "__main__":
    sys.exit(main())
