"""Conversion of a config's formulas to matplotlib's mathtext, which is a subset of TeX."""

import ast
import re

# An operand is parenthesized if its precedence is below the one that its context requires.
COMPARISON, SUM, PRODUCT, POWER, ATOM = range(5)
OPERATORS = {
    ast.Add: (" + ", SUM),
    ast.Sub: (" - ", SUM),
    ast.Mult: (r"\,", PRODUCT),
    ast.Div: ("/", PRODUCT),
}
RELATIONS = {ast.Lt: "<", ast.LtE: r"\leq", ast.Gt: ">", ast.GtE: r"\geq", ast.Eq: "="}
GREEK_LETTERS = {"pi": r"\pi", "γ": r"\gamma", "ε": r"\epsilon"}


def convert_to_mathtext(formula: str) -> str | None:
    """Return `formula` as mathtext without dollar signs, or None if its syntax is unsupported."""
    try:
        return _convert_node(ast.parse(formula.replace("^", "**"), mode="eval").body)
    except SyntaxError, KeyError, ValueError, RecursionError:
        return None


def _convert_node(node: ast.expr, min_precedence: int = COMPARISON) -> str:
    precedence = ATOM
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            text = f"{value:,.10g}".replace(",", "{,}")
        case ast.Name(id=name) if name in GREEK_LETTERS or re.fullmatch(r"[A-Za-z]\d*", name):
            text = GREEK_LETTERS.get(name) or re.sub(r"(\d+)", r"_{\1}", name)
        case ast.UnaryOp(op=ast.USub()):
            text = f"-{_convert_node(node.operand, PRODUCT)}"
            precedence = SUM
        case ast.BinOp(op=ast.Pow()):
            text = f"{_convert_node(node.left, ATOM)}^{{{_convert_node(node.right)}}}"
            precedence = POWER
        case ast.BinOp():
            symbol, precedence = OPERATORS[type(node.op)]
            is_product = isinstance(node.op, ast.Mult)
            # `a/b c` is ambiguous, and subtraction and division are not associative.
            follows_quotient = is_product and "/" in ast.unparse(node.left)
            left = _convert_node(node.left, precedence + follows_quotient)
            right = _convert_node(node.right, precedence + isinstance(node.op, ast.Sub | ast.Div))
            text = left + (r" \cdot " if is_product and right[0].isdigit() else symbol) + right
        case ast.Compare(ops=[relation], comparators=[operand]):
            left = _convert_node(node.left, SUM)
            text = f"{left} {RELATIONS[type(relation)]} {_convert_node(operand, SUM)}"
            precedence = COMPARISON
        case ast.Call(func=ast.Name(id="sqrt"), args=[argument]):
            text = rf"\sqrt{{{_convert_node(argument)}}}"
        case ast.Call(func=ast.Name(id=name)) if name.isascii() and name.isalnum():
            text = rf"\mathrm{{{name}}}({', '.join(map(_convert_node, node.args))})"
        case _:
            raise ValueError(node)
    return f"({text})" if precedence < min_precedence else text
