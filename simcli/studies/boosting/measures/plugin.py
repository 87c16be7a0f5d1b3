"""A measure that a plug-in registers, and the validation of an item of `measures`."""

import re
import zlib
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, override

import numpy as np
from pydantic import Field, InstanceOf, ValidationError

from simcli import plugins
from simcli.arrays import Floats
from simcli.classifiers.seeding import seed_global_generators
from simcli.errors import InputError
from simcli.studies.boosting.experiment import Experiment
from simcli.studies.boosting.measures.base import CurveMeasure
from simcli.studies.boosting.measures.integrals import IntegralMeasure, StagedFit
from simcli.validation_messages import suggest_name

# The names of path.csv's columns and of stored arrays, and the patterns that future ones follow.
RESERVED_NAMES = re.compile(
    r"cell|case|classifier|distribution|hypotheses|booster|population|seed|sample_sizes|n|rounds?"
    r"|measures|diagnostics|stopping|alpha|tie|nodes|first_cut|point_mass|surest|excess|warnings"
    r"|log_loss(_clip)?|brier|calibration|margins|min_margin|log_(population_)?cost|file"
    r"|(min_)?pe|pe_q\d+|(bayes|bin|stop|ended|distance_to)_.*|best_round|premise_rounds"
    r"|.*_(se|tolerance|node_error)|(train|weighted|excess|scoring|log_loss|brier)_error"
    r"|(min_)?population_error|allow_pickle|chosen_candidate"
    r"|vote_(pe|sets|set_lengths|group_masses|point_mass)"
)


class PluginMeasure(IntegralMeasure, CurveMeasure):
    function: InstanceOf[plugins.PluginEntry] = Field(exclude=True)

    @property
    @override
    def greater_is_better(self) -> bool:  # type: ignore[override]
        return bool(self.function.load_object().greater_is_better)

    @override
    def get_cache_key_fields(self) -> Mapping[str, Any]:
        return {f"measure {self.kind}": {"plugin": self.function.digest}}

    @override
    def get_report_table_name(self) -> tuple[str, str]:
        return "Plug-in measures", "plugins"

    @override
    def is_defined(self, experiment: Experiment) -> bool:
        return True

    @override
    def compute_values(self, fit: StagedFit) -> Mapping[str, Floats]:
        function = self.function.load_object()
        points = fit.points
        values = []
        with seed_global_generators(zlib.crc32(fit.F[0].tobytes())):
            for F in fit.F:
                # Each call gets copies, which it may modify.
                p = points.probabilities[0].copy()
                value = function(F.take(points.region_indices), p, points.weights.copy())
                values.append(self._convert_to_float(value))
        return {self.kind: np.array(values)}

    def _convert_to_float(self, value: Any) -> float:
        if isinstance(value, np.ndarray | np.bool_) and value.size == 1:
            value = value.item()
        if isinstance(value, Real):
            return float(value)
        actual = f"{value!r:.60}"
        if hasattr(value, "shape"):
            actual = f"shape {value.shape}; for a mean over X, return weights @ values"
        raise InputError(f"{self.kind} must return one number, but gave {actual}")


def validate_measure(raw_value: Any, validate_built_in: Callable[[Any], Any]) -> Any:
    """Return the plug-in's measure that `raw_value` names, or else the built-in one."""
    kind = raw_value.get("kind") if isinstance(raw_value, Mapping) else raw_value
    entries = plugins.get_entries("measure")
    if not (isinstance(kind, str) and kind in entries):
        try:
            return validate_built_in(raw_value)
        except ValidationError as error:
            details = error.errors()[0]
            if details["type"] != "union_tag_invalid":
                raise
            built_in_kinds = re.findall("'(.*?)'", details["ctx"]["expected_tags"])
            hint = suggest_name(str(kind), [*built_in_kinds, *entries])
            raise ValueError(f"unknown kind {kind!r}; {hint} ({plugins.PLUGIN_HINT})") from None
    if RESERVED_NAMES.fullmatch(kind):
        path = entries[kind].plugin.path
        raise ValueError(f"simcli uses the name {kind} already; rename the measure in {path}")
    if isinstance(raw_value, Mapping) and len(raw_value) > 1:
        extra_keys = ", ".join(str(key) for key in raw_value if key != "kind")
        raise ValueError(f"the kind {kind} takes no further keys, got {extra_keys}")
    return PluginMeasure(kind=kind, function=entries[kind])
