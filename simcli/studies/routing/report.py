"""The text and tables of report.html for a routing study."""

import functools

from simcli.report.tables import ReportContents, build_report_table
from simcli.runner import Results
from simcli.studies.routing.cell import RoutingCell
from simcli.studies.routing.uncertainty import CONGESTION_COLUMNS, format_estimate

INTRODUCTION = """Each pair of nodes sends its demand through the network, and the aim is to
minimise the congestion: the maximum of load / capacity over the edges. The optimum is the minimum
congestion when demands may be split among paths. Multiplicative weights bound it from both sides:
the upper bound is the congestion of a flow, and the lower bound is certified by edge lengths."""
RESULTS_CAPTION = """Means over replicates ± one standard error, which allows for outcomes too rare
to have been sampled. The optimum comes from a linear program, on instances that are small enough.
Rounding gives each pair one of its paths at random, in proportion to its flow. Repair improves the
best rounding by local search."""
DETAILS_CAPTION = """The gap is upper bound / lower bound − 1. A rounding exceeds its bound with a
probability of at most 5%. Claim 2 bounds the congestion of the experts method by its average
gain."""
DETAIL_COLUMNS = {
    "Nodes": "nodes",
    "Edges": "edges",
    "Pairs": "pairs",
    "Rounds": "rounds",
    "Gap": "gap",
    "Rounding's bound": "rounding_bound",
    "Claim 2's bound": "congestion_bound",
}
SETTING_KEYS = ("network", "demands", "method", "epsilon", "roundings", "seed")


def build_contents(results: Results[RoutingCell]) -> ReportContents:
    dumps = [entry.settings.model_dump(mode="json", exclude_none=True) for entry in results.entries]
    settings = [{key.capitalize(): dump[key] for key in SETTING_KEYS} for dump in dumps]
    main_formatters, detail_formatters = (
        {header: functools.partial(format_estimate, name) for header, name in columns.items()}
        for columns in ({"Replicates": "replicates"} | CONGESTION_COLUMNS, DETAIL_COLUMNS)
    )
    build_table = functools.partial(build_report_table, results.swept_keys, results.summary)
    main_table = build_table("Results", RESULTS_CAPTION, main_formatters, "summary")
    detail_table = build_table("Instances and bounds", DETAILS_CAPTION, detail_formatters)
    return ReportContents(INTRODUCTION, settings, [main_table], [detail_table])
