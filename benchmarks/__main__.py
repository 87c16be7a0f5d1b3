"""Run the benchmarks, and print and record their rows: `python -m benchmarks [SECTION]...`."""

import sys

from threadpoolctl import threadpool_limits

from benchmarks import (
    classifiers,
    estimates,
    estimator,
    exact,
    fitting,
    measures,
    methods,
    routing,
    scoring,
    study,
    tuning,
)
from benchmarks.recording import record_section

SECTIONS = {
    "fitting": fitting,
    "methods": methods,
    "exact": exact,
    "scoring": scoring,
    "measures": measures,
    "study": study,
    "classifiers": classifiers,
    "tuning": tuning,
    "estimator": estimator,
    "routing": routing,
    "estimates": estimates,
}


def format_value(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def format_cost(cost, unit):
    if unit != "s" or cost >= 1:
        return f"{format_value(cost)} {unit}"
    if cost < 0.9995e-3:
        return f"{format_value(cost * 1e6)} µs"
    return f"{format_value(cost * 1e3)} ms"


def format_row(row):
    costs = [format_cost(cost, row.unit) for cost in (row.cost, row.baseline_cost)]
    target = format_value(row.target_ratio)
    if row.misses_target:
        target += " **missed**"
    return (
        f"| {' | '.join([row.workload, row.baseline, *costs, format_value(row.ratio), target])} |"
    )


def main(section_names):
    miss_count = 0
    for name in section_names:
        section = SECTIONS[name]
        print(f"\n{section.__doc__.splitlines()[0]}\n")
        print("| Work | Against | Ours | Theirs | Ratio | Target |\n|---|---|--:|--:|--:|--:|")
        section_rows = []
        with threadpool_limits(1):
            for row in section.iter_rows():
                section_rows.append(row)
                print(format_row(row), flush=True)
        record_section(name, section_rows)
        miss_count += sum(row.misses_target for row in section_rows)
    print(f"\n{miss_count} targets missed")


if __name__ == "__main__":
    main(sys.argv[1:] or SECTIONS)
