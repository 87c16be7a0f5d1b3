"""A summary, for one run, of the library warnings that are stored with each replicate."""

import re
from collections import Counter, defaultdict

from simcli.report.formatting import format_count
from simcli.studies.boosting.cell import MAX_WARNINGS
from simcli.studies.boosting.results import BoostingResults


def summarize_warnings(results: BoostingResults) -> list[str]:
    """Return each classifier's most frequent warnings, ignoring differences in their numbers."""
    replicate_counts = Counter[str]()  # by classifier
    pattern_counts = defaultdict[str, Counter[str]](Counter)  # by classifier and pattern
    examples: dict[str, str] = {}  # by pattern, which is a message with its numbers removed
    for entry in results.entries:
        name = entry.cell.series
        if name and results.counts[entry.cell_index]:
            replicate_counts[name] += results.counts[entry.cell_index]
            logs = results.load_rows(entry.cell_index)["warnings"].tolist()
            for log, count in Counter(logs).items():
                messages = {re.sub(r"\d[\d.e+-]*", "", m): m for m in log.decode().splitlines()}
                pattern_counts[name].update(dict.fromkeys(messages, count))
                examples = messages | examples
    return [
        f"{name} warned in {count:,} of {format_count(replicate_counts[name], 'replicate')}: "
        f"{examples[pattern]}"
        for name, counts in pattern_counts.items()
        for pattern, count in counts.most_common(MAX_WARNINGS)
    ]
