"""A program with one constant or operator changed, in every such way."""

import ast
import copy
import itertools

OPERATORS = [ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.Mod, ast.BitAnd, ast.BitOr, ast.BitXor]


def mutants_of(source):
    tree = ast.parse(source)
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
