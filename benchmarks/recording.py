"""Writes benchmark rows to results.csv, and plots them for the manual."""

import datetime
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from simcli.report.style import get_categorical_colors, styled

RESULTS_PATH = Path(__file__).with_name("results.csv")
CHART_PATH = Path(__file__).parents[1] / "docs" / "performance.png"
ROW_COLUMNS = ["work", "against", "ours", "theirs", "target", "unit"]  # for the fields of `Row`
FAST_BASELINES = ("NumPy", "LightGBM", "HistGB")
# The chart omits the other sections, whose baselines are fixed limits or simcli itself.
SECTION_TITLES = {
    "fitting": "Fitting AdaBoost",
    "methods": "Fitting, other methods",
    "exact": "Exact learners",
    "scoring": "A whole replicate",
    "estimator": "Cross-validation",
    "routing": "Routing",
}


def record_section(section, rows):
    """Replace the rows of `section` in results.csv, and redraw the chart."""
    new = pd.DataFrame(rows, columns=ROW_COLUMNS).assign(ratio=[row.ratio for row in rows])
    new.insert(0, "section", section)
    old = pd.read_csv(RESULTS_PATH).query("section != @section") if RESULTS_PATH.exists() else None
    table = pd.concat([old, new.assign(date=datetime.date.today())])
    table.to_csv(RESULTS_PATH, index=False, float_format="%.4g")
    if groups := _group_rows(table):
        _draw_chart(groups)


def _classify_baseline(baseline):
    if baseline in FAST_BASELINES or baseline.startswith("LightGBM"):
        return "the fastest peer"
    return next((name for name in ("scikit-learn", "HiGHS") if baseline.startswith(name)), None)


def _group_rows(table):
    table = table.assign(baseline=table["against"].map(_classify_baseline))
    return {
        f"{title}, against {baseline}": rows
        for section, title in SECTION_TITLES.items()
        for baseline, rows in table[table["section"] == section].groupby("baseline")
    }


def _draw_chart(groups):
    with styled():
        figure = Figure((7.2, 0.8 + 0.27 * len(groups)), layout="constrained")
        ax = figure.subplots()
        blue, orange, *_ = get_categorical_colors()
        for index, rows in enumerate(groups.values()):
            y = index + np.linspace(-0.2, 0.2, len(rows) + 2)[1:-1]
            meets_target = (rows["ratio"] >= rows["target"]).to_numpy()
            for mask, color, label in [
                (meets_target, blue, "Meets its target"),
                (~meets_target, orange, "Misses it"),
            ]:
                ax.plot(rows["ratio"][mask], y[mask], "o", color=color, ms=3, label=label)
        ax.axvline(1, color="0.35", linewidth=0.8)
        ax.set(
            xscale="log", xlabel="How many times as fast simcli is", ylim=(len(groups) - 0.4, -0.6)
        )
        ax.set_yticks(range(len(groups)), list(groups))
        ax.xaxis.set_major_formatter("{x:,g}")
        ax.grid(axis="x", linewidth=0.3)
        ax.legend(handles=ax.lines[:2], loc="lower right")
        figure.savefig(CHART_PATH, dpi=150)
