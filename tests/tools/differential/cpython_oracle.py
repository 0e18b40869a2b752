"""What a spec means: CPython runs it, and the claim builtins visit every point."""

import ast
import itertools
from collections import Counter

RAISED = (ArithmeticError, LookupError, ValueError, AssertionError, NameError, TypeError)


def grid(*shape):
    return list(itertools.product(*map(range, shape)))


def table(f, shape):
    values = {point: f(*point) for point in grid(*shape)}
    return {p: tuple(v) if isinstance(v, (tuple, list)) else (v,) for p, v in values.items()}


def covers(f, shape, to, copies=1):
    return Counter(table(f, shape).values()) == Counter(dict.fromkeys(grid(*to), copies))


def injective(f, shape):
    values = table(f, shape)
    return len(set(values.values())) == len(values)


def inverse(f, g, shape, to):
    forth, back = table(f, shape), table(g, to)
    return all(back.get(v) == p for p, v in forth.items()) and all(
        forth.get(v) == p for p, v in back.items()
    )


def vocabulary():
    return {
        "grid": grid,
        "equal": lambda f, g, shape: table(f, shape) == table(g, shape),
        "injective": injective,
        "bijective": covers,
        "covers": covers,
        "inverse": inverse,
    }


def holds(claim, scope):
    try:
        return bool(eval(claim, scope))
    except RAISED:
        return False


def truths(source, scope=None):
    """Whether each top-level assert holds, by line."""
    scope = vocabulary() | (scope or {})
    found = {}
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Assert):
            claim = compile(ast.Expression(statement.test), "spec", "eval")
            found[statement.lineno] = holds(claim, scope)
        else:
            exec(compile(ast.Module([statement], []), "spec", "exec"), scope)
    return found
