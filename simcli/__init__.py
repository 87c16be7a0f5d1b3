"""Monte Carlo studies of boosting, with exact prediction errors."""

from simcli.version import __version__ as __version__

# These imports are lazy so that the command starts without loading NumPy or numba.
lazy from simcli.api import load, run
lazy from simcli.boosting import boost
lazy from simcli.distribution import Distribution
lazy from simcli.errors import InputError, RunError
lazy from simcli.estimator import BoostingClassifier
lazy from simcli.formula import register_function
lazy from simcli.plugins import register_classifier, register_measure
lazy from simcli.runner.results import Results
lazy from simcli.scoring import prediction_error

__all__ = [
    "BoostingClassifier",
    "Distribution",
    "InputError",
    "Results",
    "RunError",
    "boost",
    "load",
    "prediction_error",
    "register_classifier",
    "register_function",
    "register_measure",
    "run",
]
