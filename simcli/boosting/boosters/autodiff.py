"""A formula in the margin m, with its derivative by forward-mode automatic differentiation."""

import ast
import math
from collections.abc import Callable
from typing import Any, override

import numpy as np

from simcli.arrays import Floats
from simcli.errors import InputError
from simcli.formula.compiler import Compiler, Term
from simcli.formula.functions import FUNCTIONS, OPERATORS, PAIRWISE, Operation, expit
from simcli.formula.source import Source

# For each operation, its partial derivatives at its arguments. At a kink they are the mean of both
# one-sided derivatives. Comparisons and other piecewise constant operations have none.
PARTIALS_BY_NAME: dict[str, Callable[..., tuple[Any, ...]]] = {
    "UAdd": lambda a: (1,),
    "USub": lambda a: (-1,),
    "Add": lambda a, b: (1, 1),
    "Sub": lambda a, b: (1, -1),
    "Mult": lambda a, b: (b, a),
    "Div": lambda a, b: (1 / b, -a / b / b),
    "Pow": lambda a, b: (b * a ** (b - 1), a**b * np.log(a)),
    "exp": lambda a: (np.exp(a),),
    "expm1": lambda a: (np.exp(a),),
    "log": lambda a: (1 / a,),
    "log2": lambda a: (1 / (a * math.log(2)),),
    "log10": lambda a: (1 / (a * math.log(10)),),
    "log1p": lambda a: (1 / (1 + a),),
    "sqrt": lambda a: (0.5 / np.sqrt(a),),
    "hypot": lambda a, b: (a / np.hypot(a, b), b / np.hypot(a, b)),
    "atan": lambda a: (1 / (1 + a * a),),
    "sinh": lambda a: (np.cosh(a),),
    "cosh": lambda a: (np.sinh(a),),
    "tanh": lambda a: (np.cosh(a) ** -2,),
    "asinh": lambda a: (1 / np.hypot(1, a),),
    "expit": lambda a: (expit(a) * expit(-a),),
    "erf": lambda a: (np.exp(-a * a) * (2 / math.sqrt(math.pi)),),
    "ndtr": lambda a: (np.exp(-a * a / 2) / math.sqrt(2 * math.pi),),
    "abs": lambda a: (np.sign(a),),
    "max": lambda a, b: (np.heaviside(a - b, 0.5), np.heaviside(b - a, 0.5)),
    "min": lambda a, b: (np.heaviside(b - a, 0.5), np.heaviside(a - b, 0.5)),
    "clip": lambda a, low, high: ((low <= a) & (a <= high), a < low, a > high),
    "where": lambda condition, a, b: (0, condition != 0, condition == 0),
}
_OPERATIONS = FUNCTIONS | PAIRWISE | OPERATORS
PARTIALS = {_OPERATIONS[name].apply: partials for name, partials in PARTIALS_BY_NAME.items()}


class _MarginCompiler(Compiler):
    @override
    def compile_term(self, node: ast.expr) -> Term:
        if isinstance(node, ast.Name) and node.id == "m":
            return Term([0], np.array(1, dtype=object))
        term = super().compile_term(node)
        last_step = term.instructions[-1]
        if (
            isinstance(last_step, Operation)
            and last_step.apply not in PARTIALS
            and not last_step.jumps
        ):
            supported = ", ".join(name for name in PARTIALS_BY_NAME if name in FUNCTIONS)
            self.raise_error(node, f"a loss can apply only these functions to m: {supported}")
        return term


class MarginFormula:
    """A callable that maps an array of margins to the formula's values and derivatives."""

    def __init__(self, text: str) -> None:
        source = Source(text)
        compiler = _MarginCompiler(source, 0, {"m": 0})
        try:
            self._steps = compiler.compile_scalar(source.parse_expression()).instructions
        except RecursionError, MemoryError:
            raise InputError("the loss has too many chained or nested operators") from None

    @np.errstate(all="ignore")
    def __call__(self, margins: Floats) -> tuple[Floats, Floats]:
        stack: list[tuple[Any, Any]] = []  # values and slopes; a constant's slope is None
        for step in self._steps:
            if isinstance(step, Operation):
                values, slopes = zip(*stack[-step.arity :], strict=True)
                partials = PARTIALS[step.apply](*values) if step.apply in PARTIALS else ()
                slope = sum(
                    _multiply_derivatives(*pair) for pair in zip(partials, slopes, strict=False)
                )
                stack[-step.arity :] = [(step.apply(*values), slope)]
            else:
                stack.append((step, None) if isinstance(step, np.ndarray) else (margins, 1.0))
        value, slope = stack[0]
        zeros = np.zeros_like(margins)
        return zeros + value, zeros if slope is None else zeros + slope


def _multiply_derivatives(partial: Any, slope: Any) -> Any:
    """Multiply with 0·∞ = 0·NaN = 0, since a branch that is not selected may have overflowed."""
    if slope is None:
        return 0.0
    product = partial * slope
    if np.isnan(np.sum(product)):
        return np.where((partial == 0) | (slope == 0), 0.0, product)
    return product
