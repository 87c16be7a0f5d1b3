"""The registry of users' Python functions, which formulas may call by name.

Only Python code can register one. A formula's text never imports or loads anything.
"""

import functools
import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np

from simcli import plugins
from simcli.arrays import Floats
from simcli.errors import InputError
from simcli.formula.functions import ALIASES, FUNCTIONS, Operation

REGISTERED: dict[str, Callable[..., Any]] = {}  # those registered outside a plug-in


def register_function[Function: Callable[..., Any]](function: Function) -> Function:
    """Let formulas call a function by its name.

    A study uses it only if a plug-in registers it. If it is registered elsewhere, `Distribution`
    can use it, until another function of that name replaces it.

    Parameters
    ----------
    function : callable
        Maps X, of shape (n, d), to n values. `terrain(x[:2])` passes it two columns.

    Returns
    -------
    callable
        The same function, so that this can be a decorator.

    Examples
    --------
    >>> import simcli
    >>> @register_function
    ... def row_max(X):
    ...     return X.max(axis=1)
    >>> simcli.Distribution(dimension=2, probability="row_max(x)/2").probability([[0.2, 0.6]])
    array([0.3])
    """
    name = getattr(function, "__name__", "")
    if name in FUNCTIONS or name in ALIASES:
        raise InputError(f"formulas have a function {name} already; rename yours, as in {name}_")
    if not plugins.register_entry("function", function):
        REGISTERED[name] = function
    return function


def get_registered_functions() -> dict[str, Callable[..., Any]]:
    """Return the functions registered directly or by the active plug-ins, by name."""
    return {**REGISTERED, **plugins.get_entries("function")}


def find_registered_functions(value: Any) -> tuple[str, ...]:
    """Return the registered names called by `value`, a formula or nested containers of them."""
    names: set[str] = set()
    if isinstance(value, str):
        # Python's parser normalizes identifiers to NFKC.
        names.update(re.findall(r"(\w+)[\s)]*\(", unicodedata.normalize("NFKC", value)))
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            names.update(find_registered_functions(item))
    return tuple(sorted(names & get_registered_functions().keys()))


def call_on_rows(name: str, function: Callable[..., Any], columns: Floats) -> Floats:
    """Return the n values of `function` at `columns` (d, n). It may modify its copy X (n, d)."""
    n = columns.shape[1]
    with np.errstate(all="ignore"):
        result = function(columns.T.copy(order="F"))
    try:
        values: Floats = np.ma.array(result, dtype=float, copy=True).filled(np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must return numbers: {error}") from None
    if result is None or values.shape not in ((), (n,), (n, 1)):
        actual = "None" if result is None else f"shape {values.shape}"
        raise InputError(
            f"{name} must return a value for each row of X, "
            f"got {actual} for X of shape {columns.T.shape}"
        )
    return values.ravel() if values.ndim else np.full(n, values)


def create_operation(name: str) -> Operation:
    """Return an operation bound to the function that is currently registered as `name`."""
    apply = functools.partial(call_on_rows, name, get_registered_functions()[name])
    return Operation(apply, event=apply, jumps=True, bends=True, reduces=True, is_opaque=True)
