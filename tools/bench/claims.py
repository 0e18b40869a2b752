"""Times whole runs of `layout-check check` on generated specs, on one thread.

    python3 tools/bench/claims.py [BINARY]

The peer of the default engines is `--engine smt`, on the same file.
"""

import argparse
import ast
import random
import subprocess
import tempfile
import time
from pathlib import Path

from timing import run


def gather(word: str, places: list[int]) -> str:
    """An expression whose bit i is bit places[i] of `word`."""
    return " + ".join(f"{word} // {1 << old} % 2 * {1 << new}" for new, old in enumerate(places))


def inverse_claim(rng: random.Random, number: int) -> str:
    """A random swizzled fragment of a 16x16 tile over 64 threads, and its inverse."""
    forth = rng.sample(range(8), 8)
    back = [forth.index(bit) for bit in range(8)]
    mask = rng.randrange(16)
    return f"""
def to_thread{number}(i, j):
    x = i * 16 + (j ^ i & {mask})
    return divmod({gather("x", forth)}, 4)
def to_tile{number}(thread, slot):
    x = thread * 4 + slot
    i, j = divmod({gather("x", back)}, 16)
    return i, j ^ i & {mask}
assert inverse(to_thread{number}, to_tile{number}, (16, 16), (64, 4))
"""


def time_each(source: Path, spec: Path, command: list) -> None:
    statements = ast.parse(source.read_text()).body
    definitions = [each for each in statements if not isinstance(each, ast.Assert)]
    for claim in (each for each in statements if isinstance(each, ast.Assert)):
        spec.write_text(ast.unparse(ast.Module([*definitions, claim], [])))
        start = time.perf_counter()
        said = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
        print(f"{time.perf_counter() - start:6.2f} s {said.splitlines()[0].split(': ', 1)[1]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", nargs="?", default="build/bin/layout-check")
    parser.add_argument("--each", type=Path, metavar="SPEC", help="time each of its claims instead")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder) / "claims.layout"
        command = [options.binary, "check", "--jobs", "1", spec]
        if options.each:
            return time_each(options.each, spec, command)
        for count in (2_000, 10_000, 100_000):
            rng = random.Random(count)
            with spec.open("w") as file:
                file.writelines(inverse_claim(rng, number) for number in range(count))
            seconds, _, megabytes = run(command)
            print(f"{count:7} claims: {seconds:6.2f} s, {megabytes:4.0f} MB", end="")
            if count == 2_000:
                peer = run([*command, "--engine", "smt"]).seconds
                print(f"; --engine smt {peer:.2f} s, {peer / seconds:.1f} times as long", end="")
            print(flush=True)


if __name__ == "__main__":
    main()
