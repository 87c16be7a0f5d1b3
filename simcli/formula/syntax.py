"""Static analysis of a formula's syntax tree, to infer the type of its value."""

import ast
from typing import NamedTuple

from simcli.formula.source import Source

ROUNDING_FUNCTIONS = ("ceil", "floor", "round")
# These return an integer if all their arguments are integers.
INTEGER_FUNCTIONS = ("min", "max", "minimum", "maximum", "abs", "mod", "where")


class Syntax(NamedTuple):
    names: frozenset[str]  # of variables and functions
    float_literals: frozenset[float]
    is_integer: bool  # whether the value is an integer for every n, d and parameter value


def analyze_syntax(text: str) -> Syntax:
    """Parse the formula `text`, which `evaluate_number` accepts."""
    root = Source(text).parse_expression()
    nodes = list(ast.walk(root))
    literals = [node.value for node in nodes if isinstance(node, ast.Constant)]
    return Syntax(
        names=frozenset(node.id for node in nodes if isinstance(node, ast.Name)),
        float_literals=frozenset(value for value in literals if isinstance(value, float)),
        is_integer=_is_integer(root),
    )


def _is_integer(root: ast.expr) -> bool:
    """Iterative, since a long sum is deeper than the recursion limit."""
    stack = [root]
    while stack:
        match stack.pop():
            case ast.Constant(value=int()) | ast.Name(id="n" | "d") | ast.Compare():
                pass
            case ast.Call(func=ast.Name(id=name)) if name in ROUNDING_FUNCTIONS:
                pass
            case ast.Call(func=ast.Name(id=name), args=arguments) if name in INTEGER_FUNCTIONS:
                stack += arguments
            case ast.UnaryOp(operand=operand):
                stack.append(operand)
            case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Mod(), right):
                stack += [left, right]
            case _:
                return False
    return True
