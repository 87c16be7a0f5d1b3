"""Whether Jiang's theorem applies to a cell, and how `simcli check` prints that.

The five conditions concern the distribution and the hypothesis space. The theorem also assumes the
algorithm: AdaBoost with no shrinkage, and a learner that finds the best hypothesis in each round.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from simcli.boosting.boosters.settings import AdaBoost
from simcli.report.formatting import format_count, format_number, format_to_tolerance
from simcli.studies.boosting.experiment import Experiment
from simcli.studies.boosting.methods.boosting import BoostingMethod
from simcli.studies.boosting.methods.tuned import TunedMethod

APPLIES = "applies"
DOES_NOT_APPLY = "does not apply"
MAY_APPLY = "may apply"


class TheoremVerdict(NamedTuple):
    verdict: str
    reason: str


def assess_theorem(experiment: Experiment) -> TheoremVerdict:
    """Return `APPLIES`, `DOES_NOT_APPLY` or `MAY_APPLY`, with every reason for that verdict."""
    conditions = experiment.check_conditions().items()
    violations = [f"{name} fails" for name, (verdict, _) in conditions if verdict == "fails"]
    violations += _list_algorithm_violations(experiment)
    if violations:
        return TheoremVerdict(DOES_NOT_APPLY, "; ".join(violations))
    unknown = [f"{name} is unknown" for name, (verdict, _) in conditions if verdict == "unknown"]
    if unknown:
        return TheoremVerdict(MAY_APPLY, "; ".join(unknown))
    return TheoremVerdict(
        APPLIES, "for this fixed space, the minimum excess error tends to 0 as n grows"
    )


def _list_algorithm_violations(experiment: Experiment) -> list[str]:
    method = experiment.method
    if isinstance(method, TunedMethod):
        return ["it requires one fixed booster and space, not tuned ones"]
    if not isinstance(method, BoostingMethod):
        return ["it requires booster: adaboost, not an entry of classifiers"]
    booster = method.booster
    violations = []
    if not isinstance(booster, AdaBoost):
        violations.append(f"it requires booster: adaboost, not {booster.kind}")
    elif booster.shrinkage != 1:
        violations.append(f"it requires shrinkage: 1, not {booster.shrinkage:g}")
    if booster.class_weight_ratio != 1:
        violations.append("it requires equal initial weights, not class_weight")
    if not method.is_exact(experiment.dimension):
        violations.append(
            "it requires the hypothesis of minimum weighted error in each round, which the learner "
            f"of {method.space.kind} may miss"
        )
    return violations


def format_check(check: Mapping[str, Any]) -> tuple[Mapping[str, str], Sequence[str]]:
    """Return the terminal's columns and notes for the result of `build_check_record`."""
    verdicts = check["conditions"]
    columns = {
        "rounds": format_number(check["rounds"]),
        "scoring": check["scoring"],
        "Bayes error": format_to_tolerance(check["bayes_error"], check["bayes_error_tolerance"]),
        "learner": {True: "exact", False: "not exact", None: ""}[check["exact_learner"]],
        "theorem": check["theorem"],
    }
    notes = [f"{name} {verdicts[name]}: {reason}" for name, reason in check["reasons"].items()]
    notes.append(f"The theorem {check['theorem']}: {check['theorem_reason']}")
    if candidate_count := check.get("candidates"):
        notes.append(
            f"Tuning chooses among {format_count(candidate_count, 'candidate')}. It needs a sample,"
            " so a tuned method has no cell at n = inf"
        )
    if space := check["exact_alternative"]:
        notes.append(f"To satisfy IIa with an exact learner, use hypotheses: {space}")
    return columns, notes
