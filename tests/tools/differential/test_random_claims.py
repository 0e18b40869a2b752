from collections import Counter

import pytest
from campaign import disagreements, draw


@pytest.mark.parametrize(
    "engine, count, deciders", [("auto", 3000, ["linear", "enumeration"]), ("smt", 300, ["smt"])]
)
def test_verdicts_and_counterexamples_are_cpythons(binary, engine, count, deciders):
    tally = Counter()
    faults = list(disagreements(binary, draw(1, count), engine, tally))
    assert not faults, min(faults, key=len)
    for seen in ["proved", "refuted", *deciders]:
        assert tally[seen] > count // 50, tally
