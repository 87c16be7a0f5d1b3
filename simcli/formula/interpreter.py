"""The stack machine that evaluates a compiled formula on NumPy arrays."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, override

import numpy as np

from simcli.arrays import Floats
from simcli.errors import InputError
from simcli.formula.compiler import Compiler, Term
from simcli.formula.functions import LOGIT_OF, Operation
from simcli.formula.source import Source

BLOCK_SIZE = 2**15  # floats in a block of points, so that it fits in the CPU cache

type Axes = Sequence[int] | None


def _compile_text(
    text: str, dimension: int, variables: Mapping[str, Any], compile_root: Callable[..., Term]
) -> Term:
    source = Source(text)
    try:
        return compile_root(Compiler(source, dimension, variables), source.parse_expression())
    except RecursionError, MemoryError:
        raise InputError("the formula has too many chained or nested operators") from None


class Formula:
    """A function on [0,1]^dimension that depends on the zero-based coordinates `self.axes`.

    Methods take points as `columns`, of shape (dimension, n). If their argument `axes` is given,
    `columns` has only those coordinates, in ascending order, and they must include `self.axes`.
    """

    def __init__(self, text: str, dimension: int, variables: Mapping[str, Any]) -> None:
        term = _compile_text(text, dimension, variables, Compiler.compile_scalar)
        self._pickle_call: tuple[Any, ...] = Formula, (text, dimension, variables)
        self._program = term.instructions
        self.dimension = dimension
        self.axes = tuple(axis for axis in range(dimension) if int(term.axis_mask) >> axis & 1)
        operations = [item for item in self._program if isinstance(item, Operation)]
        self.may_jump = any(operation.jumps for operation in operations)
        self.may_bend = any(operation.bends for operation in operations)
        self.is_opaque = any(operation.is_opaque for operation in operations)
        self.may_have_poles = self.is_opaque or any(operation.pole for operation in operations)
        vector_lengths = [item.stop for item in self._program if isinstance(item, slice)]
        vector_lengths += [item.size for item in self._program if isinstance(item, np.ndarray)]
        self._points_per_block = max(BLOCK_SIZE // max([2, *vector_lengths]), 64)

    @override
    def __reduce__(self) -> tuple[Any, ...]:
        return self._pickle_call

    def __call__(self, columns: Floats, axes: Axes = None) -> Floats:
        values = np.empty(columns.shape[1])
        for start in range(0, len(values), self._points_per_block):
            block = slice(start, start + self._points_per_block)
            values[block] = self._run_program(columns[:, block], axes)[-1]
        return values

    def remove_link(self) -> Formula | None:
        """Return the log-odds if this is a probability of the form expit(…) or ndtr(…)."""
        *argument, link = self._program
        if not (isinstance(link, Operation) and link in LOGIT_OF):
            return None
        formula = copy.copy(self)
        formula._program = [*argument, LOGIT_OF[link]]
        formula._pickle_call = Formula.remove_link, (self,)
        return formula

    def evaluate_events(self, columns: Floats, axes: Axes = None) -> list[Floats]:
        """Return arrays (n,) that change sign at each jump or kink, then the formula's values."""
        return _split_rows(self._run_program(columns, axes, "event"), columns.shape[1])

    def compute_pole_distance(self, columns: Floats, axes: Axes = None) -> Floats:
        """Return the smallest magnitude, up to 1, of a divisor, logarithm argument or the like."""
        rows = _split_rows(self._run_program(columns, axes, "pole")[:-1], columns.shape[1])
        return np.asarray(np.fmin.reduce(np.abs([np.ones(columns.shape[1]), *rows])))

    @np.errstate(all="ignore")
    def _run_program(
        self, columns: Floats, axes: Axes, traced_field: Literal["event", "pole"] | None = None
    ) -> list[Any]:
        """Return the value of each operation's `traced_field` function, then the formula's."""
        row_by_axis = None
        if axes is not None and len(axes) < self.dimension:
            # An omitted coordinate has no effect, so it can read any row.
            row_by_axis = np.searchsorted(axes, np.arange(self.dimension)) % len(axes)
        trace = []
        stack: list[Any] = []
        for instruction in self._program:
            if isinstance(instruction, Operation):
                arguments = stack[-instruction.arity :]
                stack[-instruction.arity :] = [instruction.apply(*arguments)]
                traced = getattr(instruction, traced_field) if traced_field else None
                if traced:
                    trace.append(stack[-1] if traced is instruction.apply else traced(*arguments))
            elif isinstance(instruction, np.ndarray):
                stack.append(instruction)
            else:
                rows = instruction if row_by_axis is None else row_by_axis[instruction]
                stack.append(columns[rows])
        return [*trace, stack[0]]


def _split_rows(values: list[Any], n: int) -> list[Floats]:
    """Return an array (n,) for each scalar, and each entry of each vector, in `values`."""
    rows = [row for value in values for row in np.atleast_2d(value)]
    return [row if row.size > 1 else np.repeat(row, n) for row in rows]


def evaluate_number(text: str, variables: Mapping[str, Any]) -> float:
    """Evaluate a formula without x, such as a number of rounds."""
    value = float(Formula(text, 0, variables)(np.empty((0, 1)))[0])
    if not math.isfinite(value):
        context = f" where n is {variables['n']}" if "n" in variables else ""
        raise InputError(f"{text!r} must be a finite number, got {value}{context}")
    return value


def evaluate_vector(text: str, dimension: int, variables: Mapping[str, Any]) -> Floats:
    """Evaluate a formula in j and d but not x, such as a mean, to a 0-d or 1-d array."""
    variables = {**variables, "d": dimension, "j": np.arange(1, dimension + 1)}
    values = np.asarray(_compile_text(text, 0, variables, Compiler.compile_term).constant, float)
    if not np.isfinite(values).all():
        index = int(np.isfinite(values).argmin())
        context = f" where j is {index + 1}" if values.ndim else ""
        raise InputError(f"{text!r} must be a finite number, got {values.flat[index]}{context}")
    return values.ravel() if values.ndim else values
