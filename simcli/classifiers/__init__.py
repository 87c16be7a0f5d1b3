"""External classifiers: specified in a config, fitted, and converted to segments of a path.

No library is imported until one of its classifiers is validated or fitted.
"""

from simcli.boosting import Ensemble
from simcli.classifiers.predictions import Predictions
from simcli.classifiers.spec import EstimatorSpec

# Consecutive rounds of any method's path: trees, or a classifier that is evaluated at given points.
Segment = Ensemble | Predictions

__all__ = ["EstimatorSpec", "Predictions", "Segment"]
