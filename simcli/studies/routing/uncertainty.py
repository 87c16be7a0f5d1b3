"""The errors of a routing cell's means, which determine its printed digits and its precision.

A congestion changes in discrete increments, when one more route uses an edge, so many replicates
may be equal. An outcome absent from n replicates may still have a probability of 3/n (the 95% upper
confidence limit). An increment with that probability gives the mean a standard error of
increment * sqrt(3) / n, which is therefore the minimum error of a random value.

`values` maps column names to arrays of shape (replicates,), and `max_increment` is the maximum
that one route can add to an edge's utilisation.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from simcli.arrays import Floats
from simcli.report.formatting import format_number, format_with_error
from simcli.routing.solvers.linear_program import OPTIMUM_RTOL
from simcli.studies.estimates import compute_standard_error

# A smaller relative error does not affect the four digits of a number printed without its error.
MIN_PRINTED_RELATIVE_ERROR = 5e-5
CONGESTION_COLUMNS = {
    "Optimum": "optimum",
    "Lower bound": "lower_bound",
    "Congestion": "congestion",
    "Rounded": "rounded_congestion",
    "Repaired": "repaired_congestion",
}


def compute_fixed_instance_errors(
    values: Mapping[str, Floats], max_increment: float, rounding_count: int
) -> dict[str, float]:
    """Only the roundings are random. Repair ends between the optimum and the best rounding."""
    lower_bounds = np.fmax(values["optimum"], values["lower_bound"])
    repair_range = float((values["best_rounded_congestion"] - lower_bounds).max())
    increments = {
        "rounded_congestion": max_increment / rounding_count,
        "repaired_congestion": min(max_increment, repair_range),
    }
    return _compute_errors(values, increments, default_increment=0)


def compute_random_instance_errors(
    values: Mapping[str, Floats], max_increment: float, rounding_count: int, min_capacity: float
) -> dict[str, float]:
    """A low-capacity detour causes large increments only in roundings: flow and repair avoid it.

    If all instances' bounds overlap, the replicates do not show how large an increment can be.
    """
    if values["lower_bound"].max() <= values["congestion"].min() * (1 + OPTIMUM_RTOL):
        increment = max(max_increment, 1 / min_capacity)
    else:
        increment = min(max_increment, float(values["repaired_congestion"].max()))
    increments = {"rounded_congestion": max(increment, max_increment / rounding_count)}
    return _compute_errors(values, increments, default_increment=increment)


def _compute_errors(
    values: Mapping[str, Floats], increments: Mapping[str, float], default_increment: float
) -> dict[str, float]:
    errors = {}
    for name in CONGESTION_COLUMNS.values():
        column = values[name]
        rare_event_error = increments.get(name, default_increment) * math.sqrt(3) / len(column)
        solver_error = OPTIMUM_RTOL * column.mean()
        errors[name] = float(
            np.max([compute_standard_error(column), rare_event_error, solver_error])
        )
    return errors


def format_estimate(name: str, row: Mapping[Any, Any]) -> str:
    """Format the column `name` of a `row` of summary.csv, with its error."""
    value = row.get(name)
    error = row.get(f"{name}_error", row.get(f"{name}_se"))
    if name == "gap" and value is not None and value < OPTIMUM_RTOL:
        return "0"  # the bounds are equal, up to rounding error
    if value is None or (error is not None and error < MIN_PRINTED_RELATIVE_ERROR * value):
        return format_number(value)
    return format_with_error(value, error)
