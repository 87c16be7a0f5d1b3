"""Compilation of a syntax tree to a stack-machine program, through a whitelist of node types.

Subexpressions without x are folded in floating point, so no formula can cause unbounded work.
"""

import ast
import functools
import keyword
import math
import re
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from simcli.arrays import Floats
from simcli.errors import InputError
from simcli.formula.functions import ALIASES, FUNCTIONS, OPERATORS, PAIRWISE, Operation
from simcli.formula.registry import create_operation, get_registered_functions
from simcli.formula.source import Source
from simcli.plugins import PLUGIN_HINT
from simcli.validation_messages import suggest_name

MAX_COST = 500_000  # 50 operations on each coordinate, at the maximum dimension
MIN_OPERATION_COST = 25  # the interpreter's overhead; a longer vector costs its length
CONSTANTS = {"pi": math.pi, "e": math.e}
COORDINATE = re.compile(r"x(\d{1,9})")
_OVERFLOW_MESSAGE = "this number is too large for floating point"

# Push a constant, push one coordinate, push a vector of coordinates, or apply an operation.
type Instruction = Floats | int | slice | Operation


class Term(NamedTuple):
    """A compiled subexpression, whose value at a point is a scalar or a vector."""

    instructions: list[Instruction]
    # Python ints of shape () or (length,), whose bit j is set if the value depends on axis j.
    axis_mask: Any
    cost: int = 0  # per point

    @property
    def constant(self) -> Floats | None:
        return self.instructions[-1] if isinstance(self.instructions[-1], np.ndarray) else None

    @property
    def length(self) -> int | None:
        return len(self.axis_mask) if np.ndim(self.axis_mask) else None


def _create_constant(value: Any) -> Term:
    array = np.asarray(value, dtype=float)
    if array.ndim:
        return Term([array.reshape(-1, 1)], np.zeros(len(array), dtype=object))
    return Term([array], np.array(0, dtype=object))


class Compiler:
    """Compiles one formula. If `dimension` is 0, the formula has no x and is a constant."""

    def __init__(self, source: Source, dimension: int, variables: Mapping[str, Any]) -> None:
        self.raise_error = source.raise_error
        self.dimension = dimension
        self.variables = {**CONSTANTS, **variables}
        if dimension:
            self.variables |= {"d": dimension, "j": np.arange(1, dimension + 1)}

    def compile_scalar(self, node: ast.expr) -> Term:
        """Compile an expression that must have one value at each point."""
        term = self.compile_term(node)
        if term.length == 1:
            return self._apply_operation(node, FUNCTIONS["sum"], term)
        if term.length is not None:
            message = f"expected a scalar, got a vector of {term.length} entries"
            self.raise_error(node, f"{message}; reduce it, as with sum(...)")
        return term

    def compile_term(self, node: ast.expr) -> Term:
        match node:
            case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
                if value > sys.float_info.max:
                    self.raise_error(node, _OVERFLOW_MESSAGE)
                return _create_constant(value)
            case ast.Name():
                return self._compile_name(node)
            case ast.UnaryOp():
                operation = self._get_operator(node, node.op)
                return self._apply_operation(node, operation, self.compile_term(node.operand))
            case ast.BinOp():
                return self._compile_arithmetic(node)
            case ast.Compare():
                return self._compile_comparison(node)
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                return self._compile_call(node, ALIASES.get(name, name))
            case ast.Subscript(ast.Name() as name, ast.Slice(None, ast.expr() as upper, None)):
                return self._compile_slice(name, upper)
            case ast.Subscript():
                message = "write x1, x2, … for one coordinate, and x[:J] for the first J"
            case ast.Attribute(attr=name) | ast.Call(func=ast.Attribute(attr=name)):
                hint = f"; write {name} alone" if name in FUNCTIONS | CONSTANTS else ""
                message = f"a formula has no attributes or modules{hint}"
            case ast.Tuple():
                message = "a comma only separates arguments; write decimals with a point"
            case ast.List():
                message = "group with parentheses, and define a list under `parameters`"
            case _:
                message = "a formula may contain only numbers, names, operators and function calls"
        self.raise_error(node, message)

    def _compile_name(self, node: ast.Name) -> Term:
        name = node.id
        dimension = self.dimension
        if name in self.variables:
            return _create_constant(self.variables[name])
        if dimension and name == "x":
            axis_mask = np.array([1 << axis for axis in range(dimension)], dtype=object)
            return Term([slice(dimension)], axis_mask)
        if dimension and COORDINATE.fullmatch(name):
            axis = int(name[1:]) - 1
            if not 0 <= axis < dimension:
                hint = "use x1" if dimension == 1 else f"use x1 to x{dimension}"
                if axis > 0:
                    hint += ", or increase `dimension`"
                self.raise_error(node, f"there is no {name} in dimension {dimension}; {hint}")
            return Term([axis], np.array(1 << axis, dtype=object))
        if name in FUNCTIONS or name in get_registered_functions():
            self.raise_error(node, f"{name} is a function; write {name}(...)")
        coordinates = [f"x{axis + 1}" for axis in range(min(dimension, 9))]
        valid_names = [*coordinates, "x", *self.variables] if dimension else self.variables
        hint = suggest_name(name.replace("_", ""), valid_names)
        self.raise_error(node, f"{name} is not a variable or one of the `parameters`; {hint}")

    def _get_operator(self, node: ast.expr, operator: ast.AST) -> Operation:
        if type(operator).__name__ not in OPERATORS:
            self.raise_error(node, "unsupported operator; use + - * / % ** ^ < <= > >= == !=")
        return OPERATORS[type(operator).__name__]

    def _compile_arithmetic(self, node: ast.expr) -> Term:
        """Iterate over the left operands, since a long sum is deeper than the recursion limit."""
        chain = []
        while isinstance(node, ast.BinOp):
            chain.append(node)
            node = node.left
        term = self.compile_term(node)
        for parent in reversed(chain):
            operation = self._get_operator(parent, parent.op)
            term = self._apply_operation(parent, operation, term, self.compile_term(parent.right))
        return term

    def _compile_comparison(self, node: ast.Compare) -> Term:
        """Compile a < b < c as (a < b)*(b < c)."""
        operands = [self.compile_term(operand) for operand in (node.left, *node.comparators)]
        comparisons = [
            self._apply_operation(node, self._get_operator(node, operator), left, right)
            for operator, left, right in zip(node.ops, operands, operands[1:], strict=False)
        ]
        return self._reduce_terms(node, OPERATORS["Mult"], comparisons)

    def _compile_call(self, node: ast.Call, name: str) -> Term:
        if name not in FUNCTIONS and name not in get_registered_functions():
            if name in self.variables or name == "x" or COORDINATE.fullmatch(name):
                self.raise_error(node, f"an operator is missing; did you mean {name}*(...)?")
            hint = suggest_name(name, [*FUNCTIONS, *get_registered_functions()])
            self.raise_error(node, f"there is no function {name}; {hint} ({PLUGIN_HINT})")
        operation = FUNCTIONS.get(name) or create_operation(name)
        terms = [self.compile_term(argument) for argument in node.args]
        if name in PAIRWISE and len(terms) > 1:
            return self._reduce_terms(node, PAIRWISE[name], terms)
        if len(terms) != operation.arity:
            noun = "argument" if operation.arity == 1 else "arguments"
            self.raise_error(node, f"{name} takes {operation.arity} {noun}, got {len(terms)}")
        if operation.reduces and terms[0].length is None:
            self.raise_error(node, f"{name} needs a vector, such as x or x[:2], got a scalar")
        return self._apply_operation(node, operation, *terms)

    def _compile_slice(self, name: ast.Name, upper: ast.expr) -> Term:
        vector = self._compile_name(name)
        stop = self.compile_scalar(upper).constant
        if vector.length is None:
            self.raise_error(name, f"{name.id} is not a vector")
        if stop is None or float(stop) not in range(1, vector.length + 1):
            message = f"J in {name.id}[:J] must be an integer from 1 to {vector.length}"
            self.raise_error(upper, f"{message}, got {ast.unparse(upper):.60}")
        prefix = slice(int(stop))
        if vector.constant is not None:
            return _create_constant(vector.constant[prefix])
        return Term([prefix], vector.axis_mask[prefix])

    def _reduce_terms(self, node: ast.expr, operation: Operation, terms: list[Term]) -> Term:
        return functools.reduce(functools.partial(self._apply_operation, node, operation), terms)

    def _apply_operation(self, node: ast.expr, operation: Operation, *terms: Term) -> Term:
        lengths = sorted({term.length for term in terms if term.length is not None})
        if len(lengths) > 1:
            self.raise_error(node, f"vector lengths must match, got {lengths[0]} and {lengths[1]}")
        constants = [term.constant for term in terms]
        if all(constant is not None for constant in constants):
            return self._fold_constants(node, operation, constants)
        axis_mask = np.array(0, dtype=object)
        for term in terms:
            axis_mask = np.asarray(axis_mask | term.axis_mask, dtype=object)
        if operation.reduces:
            axis_mask = np.array(np.bitwise_or.reduce(axis_mask), dtype=object)
        if operation is OPERATORS["Mult"]:  # a zero factor removes the dependence on x
            for factor in constants:
                if factor is not None:
                    axis_mask = np.where(factor.squeeze() == 0, 0, axis_mask)
            if not any(axis_mask.flat):
                return _create_constant(np.zeros(axis_mask.shape))
        cost = sum(term.cost for term in terms) + max([MIN_OPERATION_COST, *lengths])
        if cost > MAX_COST:
            self.raise_error(node, f"this exceeds the limit of {MAX_COST:,} operations per point")
        if operation.arity == 2 and constants[1] is not None and (constants[1] > 0).all():
            operation = operation._replace(pole=None)  # a positive constant divisor or exponent
        instructions = [instruction for term in terms for instruction in term.instructions]
        return Term([*instructions, operation], axis_mask, cost)

    def _fold_constants(self, node: ast.expr, operation: Operation, constants: list[Any]) -> Term:
        try:
            with np.errstate(all="ignore", over="raise"):
                value = operation.apply(*constants)
        except FloatingPointError:
            self.raise_error(node, _OVERFLOW_MESSAGE)
        return _create_constant(value[0] if operation.reduces else value)


def check_parameter_name(name: str) -> str:
    """Return `name`, or raise `InputError` if it is not an identifier or is reserved."""
    if not name.isidentifier():
        raise InputError(f"a parameter name must be letters, digits and underscores, got {name!r}")
    is_predefined = name in {"x", "j", "d", "n", "π", *CONSTANTS} or COORDINATE.fullmatch(name)
    if is_predefined or keyword.iskeyword(name):
        raise InputError(f"{name} is reserved in formulas; rename the parameter, as in {name}_")
    return name
