"""The keys of a boosting config."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args, override

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    WrapValidator,
    field_serializer,
    field_validator,
    model_validator,
)

from simcli.boosting import Booster, Hypotheses
from simcli.config import Settings
from simcli.distribution import DistributionSettings
from simcli.errors import InputError, SettingError
from simcli.schema import (
    KIND_DISCRIMINATOR,
    KIND_SHORTHAND,
    Count,
    Integer,
    SettingsModel,
    coerce_to_list,
    create_kind_union,
    list_imported_classes,
    validate_settings,
)
from simcli.scoring import Scoring
from simcli.studies.boosting.comparison_settings import BOOSTING_SERIES, ComparisonSettings
from simcli.studies.boosting.grid import (
    SettingsGrid,
    contains_tune,
    list_grid_points,
    validate_tunable,
)
from simcli.studies.boosting.measures import registry
from simcli.studies.boosting.measures.base import Measure, ScalarMeasure
from simcli.studies.boosting.measures.diagnostics import DistanceDiagnostics
from simcli.studies.boosting.measures.integrals import IntegralMeasure
from simcli.studies.boosting.measures.plugin import validate_measure
from simcli.studies.boosting.stopping_rules import HeldOutRule, StoppingRule

# A type checker cannot evaluate a union that is built at run time.
if TYPE_CHECKING:
    MeasureSettings = Measure
else:
    MeasureSettings = Annotated[
        create_kind_union(list_imported_classes(registry, Measure)),
        WrapValidator(validate_measure),
        PlainSerializer(lambda measure: measure.model_dump(exclude_none=True)),
    ]
MAX_SAMPLE_SIZES = 1000
MAX_STOPPING_RULES = 100
TUNABLE_KEYS = ("hypotheses", "booster", "classifiers")


def _parse_sample_size(value: Any) -> int | float:
    try:
        size = math.nan if isinstance(value, bool) else float(value)
    except TypeError, ValueError, OverflowError:
        size = math.nan
    if size == math.inf:
        return size
    if not (size >= 1 and size.is_integer()):
        raise ValueError(f"a sample size must be an integer >= 1 or inf, got {value!r}")
    return int(size)


SampleSize = Annotated[Any, PlainValidator(_parse_sample_size)]


class PopulationSettings(SettingsModel):
    """The fit at n = inf. `nodes` is its resolution; the default depends on the dimension."""

    rounds: Count = 1000
    nodes: Annotated[Integer, Field(ge=2)] | None = None


class NoBooster(SettingsModel):
    """A study of `classifiers` alone."""

    kind: Literal["none"]


if TYPE_CHECKING:
    OptionalBooster = Booster | NoBooster
else:
    OptionalBooster = Annotated[
        get_args(Booster)[0] | NoBooster, KIND_DISCRIMINATOR, KIND_SHORTHAND
    ]


class _RuleMeasure(SettingsModel):
    """The key `measure` of a stopping rule, other than `pe`."""

    measure: MeasureSettings


def _is_cv_rule(raw_rule: Any) -> bool:
    kind = raw_rule.get("kind") if isinstance(raw_rule, Mapping) else raw_rule
    return str(kind).strip().lower() == "cv"


class BoostingSettings(Settings):
    summary_keys = ("replicates", "rounds", "scoring")
    passthrough_keys = ("classifiers",)

    distribution: DistributionSettings
    # Either of these two is a `SettingsGrid` if it is tuned, so use `list_grid_points`.
    hypotheses: Hypotheses = Field(default="stumps", validate_default=True)
    booster: OptionalBooster = Field(default="adaboost", validate_default=True)
    classifiers: dict[str, Any] | None = None  # by name; `EstimatorSpec` validates them
    sample_sizes: Annotated[
        list[SampleSize],
        Field(min_length=1, max_length=MAX_SAMPLE_SIZES),
        BeforeValidator(coerce_to_list),
    ]
    rounds: Count = Field(default="max(1000, n)", validate_default=True)
    population: PopulationSettings = Field(default_factory=PopulationSettings)
    scoring: Scoring = Field(default="auto", validate_default=True)
    diagnostics: bool = False
    measures: Annotated[list[MeasureSettings], BeforeValidator(coerce_to_list)] = Field([])
    stopping: Annotated[
        list[StoppingRule], Field(max_length=MAX_STOPPING_RULES), BeforeValidator(coerce_to_list)
    ] = Field([])
    comparison: ComparisonSettings = Field(default_factory=ComparisonSettings)

    @classmethod
    @override
    def add_implied_keys(cls, data: dict[str, Any]) -> dict[str, Any]:
        """A study that tunes has a `cv` rule in every cell, so that they compare under it."""
        rules = coerce_to_list(data.get("stopping"))
        if not contains_tune(data) or not isinstance(rules, list) or any(map(_is_cv_rule, rules)):
            return data
        return {**data, "stopping": [*rules, "cv"]}

    @model_validator(mode="before")
    @classmethod
    def _check_tuned_keys(cls, data: Any) -> Any:
        for key, value in data.items():
            if key not in TUNABLE_KEYS and key in cls.model_fields and contains_tune(value):
                raise SettingError(
                    key,
                    "tune applies only under hypotheses, booster and classifiers; a `cv` rule "
                    "chooses the round, and `sweep` varies any other key",
                )
        return cls.add_implied_keys(data)  # a sweep may have replaced `stopping`

    @field_validator("hypotheses", "booster", mode="wrap")
    @classmethod
    def _validate_grid(cls, value: Any, validate: Any, info: ValidationInfo) -> Any:
        return validate_tunable(value, validate, str(info.field_name))

    @field_serializer("hypotheses", "booster", mode="wrap")
    def _serialize_grid(self, value: Any, serialize: Callable[[Any], Any]) -> Any:
        return value.source if isinstance(value, SettingsGrid) else serialize(value)

    @field_validator("sample_sizes", "stopping", "measures")
    @classmethod
    def _check_unique(cls, items: list[Any]) -> list[Any]:
        names = (
            item.model_dump()["kind"] if isinstance(item, Measure) else getattr(item, "label", item)
            for item in items
        )
        for item, count in Counter(names).items():
            if count > 1:
                raise ValueError(f"{item} is listed {count} times")
        return items

    @model_validator(mode="after")
    def _check_methods(self) -> Self:
        if isinstance(self.booster, NoBooster) and not self.classifiers:
            raise SettingError("booster", "none leaves nothing to fit; add `classifiers`")
        for booster, choices in list_grid_points(self.booster):
            if choices and isinstance(booster, NoBooster):
                raise SettingError("booster", "tune must list only boosters, got none")
        for name in self.classifiers or ():
            if name == "kind":
                example = "knn: {kind: KNeighborsClassifier}"
                raise SettingError("classifiers", f"each needs a name of your own, as in {example}")
            if name == BOOSTING_SERIES or "." in name or not name.strip() or not name.isprintable():
                rule = f"a name must be one line of text with no dot, other than {BOOSTING_SERIES}"
                raise SettingError("classifiers", f"rename {name!r}: {rule}")
        return self

    def find_criterion(self, rule: HeldOutRule) -> IntegralMeasure | None:
        """Return the measure of `rule`, or None for `pe`. A bare name reuses `measures`."""
        if rule.measure in ("pe", {"kind": "pe"}):
            return None
        listed = (item for item in self.measures if item.model_dump()["kind"] == rule.measure)
        data = {"measure": rule.measure}
        measure = next(listed, None) or validate_settings(_RuleMeasure, data).measure
        if not (isinstance(measure, IntegralMeasure) and isinstance(measure, ScalarMeasure)):
            constraint = "measure must have one value for each round, as pe and log_loss do"
            raise InputError(f"{constraint}, got {rule.measure}")
        return measure

    def list_measures(self) -> list[Measure]:
        """Return `measures`, preceded by the diagnostics if the key `diagnostics` is true."""
        measures = [DistanceDiagnostics(), *self.measures] if self.diagnostics else self.measures
        return list({measure.model_dump()["kind"]: measure for measure in measures}.values())
