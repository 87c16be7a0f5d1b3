"""Conversion and validation of the array arguments of the Python API. `name` is the parameter."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simcli.errors import InputError


def convert_to_array(values: ArrayLike, name: str) -> NDArray[Any]:
    """Convert `values` of any dtype, rejecting masked values and ragged rows."""
    if np.ma.isMaskedArray(values) and np.ma.is_masked(values):
        raise InputError(f"{name} has masked values; drop or fill them")
    try:
        return np.asarray(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array with rows of equal length: {error}") from None


def convert_to_finite_array(values: ArrayLike, name: str) -> NDArray[Any]:
    """Convert `values` to finite doubles. Booleans and integers keep their dtype."""
    array = convert_to_array(values, name)
    if array.dtype.kind in "biu":
        return array
    try:
        if array.dtype.kind in "cmM" or (array.dtype == object and array.ndim == 0):
            raise TypeError(f"got {array.dtype if array.ndim else type(values).__name__}")
        array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers, none missing: {error}") from None
    check_elements(array, np.isfinite(array), name, "finite")
    return array


def check_elements(array: NDArray[Any], is_valid: NDArray[Any], name: str, constraint: str) -> None:
    """Raise an `InputError` for the first element of `array` at which `is_valid` is false."""
    if not is_valid.all():
        index = np.argwhere(~is_valid)[0].tolist()
        element = f"{name}{index or ''} = {array[tuple(index)]}"
        raise InputError(f"{name} must be {constraint}, got {element}")
