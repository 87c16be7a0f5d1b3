"""The prediction error of a path at every round, integrated against a distribution."""

from simcli.scoring.fits import prediction_error
from simcli.scoring.methods import Scoring
from simcli.scoring.pointwise import Scorer, create_sample_scorer

__all__ = ["Scorer", "Scoring", "create_sample_scorer", "prediction_error"]
