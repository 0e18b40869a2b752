"""Finds the cause of an alarm by experiment: the kernel is proved once it goes round that cause.

For index arithmetic, the suspects are the vectors of which Triton's analysis believes something
false. For other kernels, they are the known faults that the generator noted on its way.
"""

from cases import Case
from index_steps import Vector


def _false_property(vector: Vector, belief: dict[str, int]) -> str | None:
    run, same = belief.get("contiguity", 1), belief.get("constancy", 1)
    values = vector.values
    if any(value != values[i - i % run] + i % run for i, value in enumerate(values)):
        return "contiguity"
    if any(value != values[i - i % same] for i, value in enumerate(values)):
        return "constancy"
    if any(value * vector.unit % belief.get("divisibility", 1) for value in values[::run]):
        return "divisibility"
    return None


def _first_false_belief(case: Case, beliefs) -> tuple[str, str] | None:
    """The vector's name, and the cause. All before it are right, so its own rule is at fault."""
    for vector in case.kernel().vectors:
        if wrong := _false_property(vector, beliefs.get(vector.name, {})):
            return vector.name, f"{wrong} of {vector.op}{vector.circumstance}"
    return None


def _going_round(case: Case, names) -> Case:
    """A vector is hidden with its operands, since a false belief changes how it is computed."""
    vectors = case.kernel().vectors if case.family == "index" else []
    operands = [each.name for vector in vectors if vector.name in names for each in vector.operands]
    return case.avoiding(*names, *operands)


def _suspects(case: Case, beliefs_of) -> dict[str, str]:
    suspects = {cause: cause for cause in sorted(case.kernel().triggers)}
    while case.family == "index":
        hidden = _going_round(case, suspects)
        found = _first_false_belief(hidden, beliefs_of(hidden))
        if not found or found[0] in suspects:
            break
        suspects[found[0]] = found[1]
    return suspects


def causes_of(case: Case, is_proved, beliefs_of) -> list[str]:
    """Those that must all be avoided. There are none if the alarm is unexplained."""
    suspects = _suspects(case, beliefs_of)
    for name, cause in suspects.items():
        if is_proved(_going_round(case, [name])):
            return [cause]
    needed = list(suspects)
    if len(needed) < 2 or not is_proved(_going_round(case, needed)):
        return []
    for name in reversed(suspects):
        others = [other for other in needed if other != name]
        if len(others) > 1 and is_proved(_going_round(case, others)):
            needed = others
    return sorted({suspects[name] for name in needed})
