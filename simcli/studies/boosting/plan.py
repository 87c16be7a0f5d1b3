"""Builds cells from a config: evaluates its count formulas, and rejects what cannot run."""

import math
from typing import Any

from simcli.classifiers import EstimatorSpec
from simcli.classifiers.families import FAMILIES
from simcli.config import attribute_errors_to
from simcli.distribution import Distribution
from simcli.errors import InputError, SettingError
from simcli.studies.boosting import population
from simcli.studies.boosting.cell import BoostingCell
from simcli.studies.boosting.experiment import Experiment
from simcli.studies.boosting.grid import SettingsGrid, combine_axes, expand_grid, list_grid_points
from simcli.studies.boosting.measures.base import Measure
from simcli.studies.boosting.measures.integrals import group_integrals
from simcli.studies.boosting.measures.prediction_error import PredictionError
from simcli.studies.boosting.measures.stopping import Stopping
from simcli.studies.boosting.measures.training import EdgePremise, TrainingErrors
from simcli.studies.boosting.measures.tuning import Tuning
from simcli.studies.boosting.methods.base import MAX_ROUNDS, Method, evaluate_round_count
from simcli.studies.boosting.methods.boosting import BoostingMethod
from simcli.studies.boosting.methods.external import ExternalClassifierMethod
from simcli.studies.boosting.methods.tuned import Candidate, TunedMethod
from simcli.studies.boosting.settings import BoostingSettings, NoBooster
from simcli.studies.boosting.stopping_rules import CrossValidationRule, HeldOutRule, StoppingRule

MAX_SAMPLE_VALUES = 10**9  # n·d


def plan_cells(settings: BoostingSettings) -> list[BoostingCell]:
    """Return the booster's cells, and then each classifier's. Only an untuned booster has one
    at n = inf, where there is no sample to hold out.
    """
    finite_sizes = [n for n in settings.sample_sizes if n < math.inf]
    cells = []
    if not isinstance(settings.booster, NoBooster):
        sizes = finite_sizes if _is_booster_tuned(settings) else settings.sample_sizes
        cells += [_build_cell(settings, n) for n in sizes]
    for classifier in settings.classifiers or ():
        cells += [_build_cell(settings, n, classifier) for n in finite_sizes]
    if not cells:
        subject = "tuning" if _is_booster_tuned(settings) else "a classifier"
        raise SettingError("sample_sizes", f"{subject} needs a finite sample size, got only inf")
    return cells


def _is_booster_tuned(settings: BoostingSettings) -> bool:
    return any(isinstance(item, SettingsGrid) for item in (settings.hypotheses, settings.booster))


def _build_cell(settings: BoostingSettings, n: float, classifier: str = "") -> BoostingCell:
    experiment = _build_experiment(settings, n, classifier)
    method = experiment.method
    requested = settings.list_measures()
    unsupported = [measure for measure in requested if not measure.supports_method(method)]
    with attribute_errors_to("measures"):
        supported = [
            measure.resolve_parameters(experiment)
            for measure in requested
            if measure.supports_method(method)
        ]
    measures: list[Measure] = [PredictionError(), TrainingErrors(), *group_integrals(supported)]
    if gamma := method.get_assumed_edge():
        measures.append(EdgePremise(gamma=gamma))
    if settings.stopping and not method.can_stop:
        unsupported.append(Stopping(rules={rule.label: rule for rule in settings.stopping}))
    elif settings.stopping and not experiment.is_population:
        rules = {
            rule.label: _resolve_rule(rule, settings, experiment) for rule in settings.stopping
        }
        measures.append(Stopping(rules=rules))
    if isinstance(method, TunedMethod):
        rule = next(rule for rule in settings.stopping if isinstance(rule, CrossValidationRule))
        choices = [candidate.choices for candidate in method.candidates]
        measures.append(Tuning(rule=_resolve_rule(rule, settings, experiment), choices=choices))
    replicates = 1 if experiment.is_population else settings.replicates
    return BoostingCell(experiment, measures, replicates, {"n": n}, classifier, unsupported)


def _resolve_rule(rule: StoppingRule, settings: BoostingSettings, experiment: Experiment) -> Any:
    """Return a rule of the same class, with its formulas and its measure resolved."""
    method = experiment.method
    horizon = method.rounds if method.has_configured_rounds else MAX_ROUNDS
    with attribute_errors_to("stopping"):
        if isinstance(rule, HeldOutRule) and (criterion := settings.find_criterion(rule)):
            rule = rule.with_criterion(criterion.resolve_parameters(experiment))
        return rule.resolve_parameters(_get_variables(settings, experiment.n), horizon)


def _get_variables(settings: BoostingSettings, n: float) -> dict[str, Any]:
    return {**settings.distribution.parameters, "n": n, "d": settings.distribution.dimension}


def _build_experiment(settings: BoostingSettings, n: float, classifier: str = "") -> Experiment:
    is_population = n == math.inf
    with attribute_errors_to("distribution"):
        distribution = Distribution.from_settings(settings.distribution)
        distribution.get_plugin_digests()  # raises for a function that no plug-in file defines
    d = distribution.dimension
    point_count = (settings.population.nodes or 0) if is_population else int(n)
    with attribute_errors_to("population.nodes" if is_population else "sample_sizes"):
        if point_count * d > MAX_SAMPLE_VALUES:
            size = f"{point_count:,} points in dimension {d}"
            raise InputError(f"{size} are over the limit of {MAX_SAMPLE_VALUES:,} for n·d")
    method: Method
    node_range = None
    population_experiment = None
    if classifier:
        method = _build_classifier_method(settings, classifier, distribution, int(n))
    elif _is_booster_tuned(settings):
        method = _build_tuned_booster(settings, n)
    elif is_population:
        method = _build_boosting_method(settings, n)
        with attribute_errors_to("population.nodes" if point_count else "hypotheses"):
            node_range = population.choose_node_range(method, d, point_count)
    else:
        method = _build_boosting_method(settings, n)
        population_experiment = _build_population_experiment(settings, n)
    with attribute_errors_to("scoring"):
        scoring = method.select_scoring(settings.scoring, distribution, n)
    return Experiment(
        distribution, n, settings.seed, method, scoring, node_range, population_experiment
    )


def _build_classifier_method(
    settings: BoostingSettings, name: str, distribution: Distribution, n: int
) -> Method:
    assert settings.classifiers
    key = f"classifiers.{name}"
    candidates = []
    for config, choices in expand_grid(settings.classifiers[name], key):
        spec = EstimatorSpec.from_config(config, _get_variables(settings, n), key)
        family = FAMILIES.get(spec.kind)
        has_tuned_rounds = family is not None and f"{key}.{family.round_parameter}" in choices
        method = ExternalClassifierMethod(spec, distribution, n)
        candidates.append(Candidate(method, choices, has_tuned_rounds))
    return TunedMethod(candidates) if candidates[0].choices else candidates[0].method


def _build_tuned_booster(settings: BoostingSettings, n: float) -> TunedMethod:
    axes = [list_grid_points(settings.booster), list_grid_points(settings.hypotheses)]
    candidates = []
    for (booster, hypotheses), choices in combine_axes(axes, "hypotheses"):
        untuned = settings.model_copy(update={"booster": booster, "hypotheses": hypotheses})
        candidates.append(Candidate(_build_boosting_method(untuned, n), choices))
    return TunedMethod(candidates)


def _build_boosting_method(settings: BoostingSettings, n: float) -> BoostingMethod:
    assert not isinstance(settings.booster, NoBooster)
    is_population = n == math.inf
    variables = _get_variables(settings, n)
    with attribute_errors_to("population.rounds" if is_population else "rounds"):
        horizon = settings.population.rounds if is_population else settings.rounds
        rounds = evaluate_round_count(horizon, variables)
    with attribute_errors_to("hypotheses"):
        space = settings.hypotheses.resolve_parameters(**variables)
    with attribute_errors_to("booster"):
        space.check_booster(settings.booster)
    return BoostingMethod(space, settings.booster.resolve_parameters(n), rounds)


def _build_population_experiment(settings: BoostingSettings, n: float) -> Experiment | None:
    """Return the experiment at n = inf, if a measure needs it and the space is independent of n."""
    if not any(measure.needs_population for measure in settings.list_measures()):
        return None
    try:
        return population.freeze_node_count(_build_experiment(settings, math.inf), n)
    except SettingError as error:
        if error.key == "hypotheses":
            return None
        raise
