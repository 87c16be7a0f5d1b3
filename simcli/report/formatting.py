"""Formatting of numbers to the precision that their errors justify."""

import math

SIGNIFICANT_DIGITS = 4  # of a number that has no error estimate
MIN_RELATIVE_ERROR = 1e-10  # a smaller error is floating-point noise, and is omitted
FIXED_POINT_DECIMALS = range(-4, 11)  # other decimal counts use scientific notation


def is_missing(value: float | None) -> bool:
    return value is None or math.isnan(value)


def _get_exponent(value: float) -> int:
    """Return the base-10 exponent of `value` after rounding to two significant digits."""
    return int(f"{value:.1e}".partition("e")[2])


def get_decimal_count(error: float) -> int:
    """Return the decimal count that gives `error` two significant digits; negative from 100 up."""
    return 1 - _get_exponent(error)


def _format_fixed(value: float, decimal_count: int) -> str:
    return f"{round(float(value), decimal_count):z,.{max(decimal_count, 0)}f}"


def format_number(value: float | None) -> str:
    """Format an integer in full, another number to four digits, and a missing value as ""."""
    if value is None or math.isnan(value):
        return ""
    if math.isinf(value):
        return str(value)
    if abs(value) < 1e10 and (value == round(value) or abs(value) >= 10**SIGNIFICANT_DIGITS):
        return f"{round(value):,}"
    return f"{value:.{SIGNIFICANT_DIGITS}g}"


def format_count(count: int, noun: str) -> str:
    """Format as `1 cell` or `1,000 cells`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def format_ranges(integers: list[int]) -> str:
    """Format the sorted `integers` [0, 1, 2, 5] as `0–2, 5`."""
    members = set(integers)
    starts = [integer for integer in integers if integer - 1 not in members]
    ends = [integer for integer in integers if integer + 1 not in members]
    runs = zip(starts, ends, strict=True)
    return ", ".join(str(start) if start == end else f"{start}–{end}" for start, end in runs)


def format_with_error(value: float | None, error: float | None) -> str:
    """Format as `0.02431 ± 0.00052`, or `value` alone if `error` is missing or negligible."""
    if value is None or error is None or not MIN_RELATIVE_ERROR * abs(value) < error < math.inf:
        return format_number(value)
    decimal_count = get_decimal_count(error)
    if decimal_count in FIXED_POINT_DECIMALS:
        return f"{_format_fixed(value, decimal_count)} ± {_format_fixed(error, decimal_count)}"
    exponent = _get_exponent(max(abs(value), error))
    decimal_count += exponent
    mantissas = (_format_fixed(x / 10.0**exponent, decimal_count) for x in (value, error))
    return f"({' ± '.join(mantissas)})e{exponent}"


def format_to_tolerance(value: float, tolerance: float) -> str:
    """Round `value` to the last of 1 to 8 decimals where `tolerance` is at most half a unit."""
    return _format_fixed(value, max(1, math.floor(-math.log10(2 * max(tolerance, 5e-9)))))


def format_upper_bound(value: float) -> str:
    """Format as `below 0.0000011`, with `value` rounded up to two significant digits."""
    decimal_count = get_decimal_count(value)
    bound = math.ceil(value * 10**decimal_count) / 10**decimal_count
    if decimal_count in FIXED_POINT_DECIMALS:
        return f"below {_format_fixed(bound, decimal_count)}"
    return f"below {bound:.1e}"


def format_interval(value: float, low: float, high: float, max_decimals: int = 10) -> str:
    """Format as `0.0243 (0.0233 to 0.0256)`, with `low` rounded down and `high` rounded up."""
    decimal_count = min(get_decimal_count((high - low) / 2), max_decimals)
    low = math.floor(low * 10**decimal_count) / 10**decimal_count
    high = math.ceil(high * 10**decimal_count) / 10**decimal_count
    return "{} ({} to {})".format(*(_format_fixed(x, decimal_count) for x in (value, low, high)))
