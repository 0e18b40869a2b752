"""Compares `layout-check show` with the Triton that this Python has, on random encodings.

    python tests/oracles/compare_with_triton.py build/bin/layout-check --count 2000

Both must give the same bases. Triton must then read our translation of those bases, give them
again, and print the same text. Where Triton has none, we should have none either. --record keeps a
sample of its answers as JSON lines: tests/reference/triton/releases.jsonl is made so.
"""

import argparse
import collections
import json
import re
import subprocess
import sys

from random_encodings import Generator
from triton_library import MINOR, ask

# How many cases of each kind of encoding are recorded, by how their bases compare with 3.6's.
SAMPLE = {"same": 1, "other": 4, "none": 1}


def show(binary, case, form, minor=MINOR):
    words = [binary, "show", case["encoding"], "--shape", "x".join(map(str, case["shape"]))]
    words += ["--bits", str(case["bits"]), "--format", form, "--triton", f"3.{minor}"]
    return subprocess.run(words, capture_output=True, text=True)


def essential(case, bases):
    """Until 3.2, a slice ends with registers that only hold copies. We leave those out."""
    if MINOR > 2 or ".slice<" not in case["encoding"]:
        return bases
    return {**bases, "register": [basis for basis in bases["register"] if any(basis)]}


def answers_to(questions):
    """Until 3.7 Triton lays out no padded_shared, but prints its bases in short. We undo that."""
    answers = ask(questions)
    for (text, *_), answer in zip(questions, answers, strict=True):
        written = re.fullmatch(r"#ttg.padded_shared<.*offset = (.*), block = (.*)}>", text)
        if written and "encoding" in answer and MINOR <= 7:
            answer["bases"] = {"offset": json.loads(written[1]), "block": json.loads(written[2])}
        elif answer.get("bases") is not None:
            answer["bases"] = essential(answer, answer["bases"])
    return answers


def compare(binary, case):
    """The outcome, and what there is to say about it."""
    ours = show(binary, case, "json")
    if case["bases"] is None:
        return "same refusal" if ours.returncode else "bases only here", None
    if ours.returncode != 0:
        return "unknown" if ours.returncode == 3 else "REFUSED", ours.stderr.splitlines()[0]
    bases = json.loads(ours.stdout)["bases"]
    if bases != case["bases"]:
        return "WRONG BASES", bases
    translated = show(binary, case, "triton")
    if translated.returncode != 0:
        return "NO TRANSLATION", translated.stderr.splitlines()[0]
    case["translation"] = translated.stdout.strip()
    return "same bases", None


def judge_translation(case, answer):
    if "encoding" not in answer:
        return "TRANSLATION REFUSED", None
    if answer["encoding"] == case["translation"] == case["encoding"]:
        return "same translation", None
    if answer.get("bases") is None:
        return "translation has no bases in Triton", None
    if answer["bases"] != case["bases"]:
        return "WRONG TRANSLATION", answer["bases"]
    # Triton leaves out the rank of amd_wmma, but needs it to read the text.
    if answer["encoding"] != case["translation"].replace("rank = 3, ctaLayout", "ctaLayout"):
        return "translation is printed otherwise", answer["encoding"]
    return "same translation", None


def sample(binary, cases):
    """Some cases of each kind of encoding, and more of those that have other bases in 3.6."""
    taken = collections.Counter()
    for case in cases:
        names = re.findall(r"#\w+\.(\w+)", case["encoding"])
        kind = "slice" if names[0] == "slice" else " ".join(names)
        likeness = "none" if case["bases"] is None else "same"
        if case["bases"] and MINOR != 6:
            usual = show(binary, case, "json", minor=6)
            if usual.returncode != 0 or json.loads(usual.stdout)["bases"] != case["bases"]:
                likeness = "other"
        taken[kind, likeness] += 1
        if taken[kind, likeness] <= SAMPLE[likeness]:
            yield {key: case[key] for key in ("release", "encoding", "shape", "bits", "bases")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tensor-memory", action="store_true", help="draw those encodings instead")
    parser.add_argument("--record", type=argparse.FileType("w"))
    options = parser.parse_args()

    generator = Generator(MINOR, 100 * options.seed + MINOR, options.tensor_memory)
    drawn = [generator.case() for _ in range(options.count)]
    cases = [
        {"release": f"3.{MINOR}", "shape": shape, "bits": bits, "bases": None, **answer}
        for (_, shape, bits), answer in zip(drawn, answers_to(drawn), strict=True)
        if "encoding" in answer
    ]
    outcomes = [(case, *compare(options.binary, case)) for case in cases]
    translated = [case for case in cases if "translation" in case]
    answers = answers_to(
        [(case["translation"], case["shape"], case["bits"]) for case in translated]
    )
    for case, answer in zip(translated, answers, strict=True):
        outcomes.append((case, *judge_translation(case, answer)))

    if options.record:
        known = [case for case, outcome, _ in outcomes[: len(cases)] if outcome.startswith("same")]
        for case in sample(options.binary, known):
            print(json.dumps(case, separators=(",", ":")), file=options.record)
    for case, outcome, detail in outcomes:
        if not outcome.startswith("same"):
            print(json.dumps({"outcome": outcome, "detail": detail, **case}))
    counts = collections.Counter(outcome for _, outcome, _ in outcomes)
    print(f"Triton 3.{MINOR} read {len(cases)} of {len(drawn)}:", dict(counts), file=sys.stderr)
    return not cases or any(outcome.isupper() for outcome in counts)


if __name__ == "__main__":
    sys.exit(main())
