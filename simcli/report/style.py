"""The matplotlib style, colors and text formatting of all figures. A style file overrides them."""

import contextlib
import io
import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.typing import ColorType

from simcli.errors import InputError

BUILTIN_STYLES = {
    name: Path(__file__).with_name(f"{name}.mplstyle") for name in ("journal", "slides")
}
JOURNAL_LINE_WIDTH = 1.1  # `lines.linewidth` in journal.mplstyle
MARKERS = "osD^vPX*"
# For reference lines, such as the Bayes error or a bound.
REFERENCE_STYLE: dict[str, Any] = {"color": "0.35", "linewidth": 0.8, "linestyle": (0, (4, 2))}

# matplotlib's rcParams are global to the process, so only one thread may draw at a time.
_RC_PARAMS_LOCK = threading.RLock()


@contextlib.contextmanager
def styled(style: str | Path | None = None) -> Iterator[None]:
    """Draw in simcli's style within a `with` block, ignoring any matplotlibrc.

    Parameters
    ----------
    style : "slides" or path, optional
        A built-in style, or a matplotlib style sheet, that overrides the journal style.

    Returns
    -------
    A context manager.

    Examples
    --------
    >>> with styled():
    ...     results.plot("paths").savefig("paths.pdf")
    """
    with _RC_PARAMS_LOCK, matplotlib.style.context(["default", BUILTIN_STYLES["journal"]]):
        try:
            overrides = _load_style(BUILTIN_STYLES.get(str(style), style)) if style else {}
        except (OSError, ValueError, KeyError, RuntimeError) as error:
            reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise InputError(f"cannot use the style file {style}: {reason}") from error
        with matplotlib.style.context(overrides):
            yield


def _load_style(path: str | Path) -> Any:
    """Return the rcParams in the file `path`, validated by rendering a test figure.

    matplotlib looks up colormaps, fonts and TeX only when it draws.
    """
    rc_params: Any = mpl.rc_params_from_file(path, fail_on_error=True, use_default_template=False)
    with matplotlib.style.context(rc_params):
        families = mpl.rcParams["font.family"]
        installed_families = list(filter(_is_font_installed, families))
        if not installed_families:
            raise ValueError(f"font.family must name an installed font, got {', '.join(families)}")
        rc_params["font.family"] = installed_families
        mpl.rcParams["font.family"] = installed_families
        figure = Figure()
        figure.text(0, 0, "$n$", color=get_sequential_colors(2)[0])
        figure.savefig(io.BytesIO(), format="png")
    return rc_params


def _is_font_installed(family: str) -> bool:
    try:
        return bool(findfont(FontProperties(family=[family]), fallback_to_default=False))
    except ValueError:
        return False


def scale_size(size: float) -> float:
    """Convert a line width or marker `size`, in points, from the journal to the active style."""
    return float(size * mpl.rcParams["lines.linewidth"] / JOURNAL_LINE_WIDTH)


def get_categorical_colors() -> list[ColorType]:
    """Return the active style's color cycle, for values that have no order."""
    return list(mpl.rcParams["axes.prop_cycle"].by_key().get("color", ["black"]))


def get_sequential_colors(count: int) -> list[ColorType]:
    """Return `count` colors from light to dark, omitting those too light to see on white."""
    if count == 1:
        return get_categorical_colors()[:1]
    colormap = mpl.colormaps[mpl.rcParams["image.cmap"]]
    return [colormap(position) for position in np.linspace(0.2 if count > 3 else 0.3, 0.98, count)]


def escape_mathtext(text: object) -> str:
    """Escape `text` against mathtext parsing. A character in no font becomes its code point."""
    families = mpl.rcParams["font.family"]
    fonts = [get_font(findfont(FontProperties(family=[family]))) for family in families]

    def escape_character(character: str) -> str:
        has_glyph = any(font.get_char_index(ord(character)) for font in fonts)
        return character if has_glyph or character == "\n" else f"U+{ord(character):04X}"

    return "".join(map(escape_character, str(text))).replace("$", r"\$")


def format_size_tex(n: float, all_sizes: Iterable[float] = ()) -> str:
    """Format a sample size or round `n` as TeX, without dollar signs.

    The form is `10^{k}` only if all finite sizes are powers of ten and one exceeds 1,000.
    """
    if math.isinf(n):
        return r"\infty"
    finite_sizes = [size for size in (n, *all_sizes) if size < math.inf]
    if all(math.log10(size).is_integer() for size in finite_sizes) and max(finite_sizes) > 1000:
        return f"10^{{{math.log10(n):.0f}}}"
    return f"{int(n):,}".replace(",", "{,}")


def format_tick_tex(tick: float, all_ticks: Sequence[float]) -> str:
    """Format `tick` as TeX, in scientific notation if any of `all_ticks` is very small or large."""
    if min(all_ticks) >= 1e-4 and max(all_ticks) < 1e6:
        return f"{tick:,.8g}".replace(",", "{,}")
    mantissa, exponent = f"{tick:.6e}".split("e")
    return rf"{float(mantissa):g} \times 10^{{{int(exponent)}}}".removeprefix(r"1 \times ")
