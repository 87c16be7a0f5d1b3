"""The measures that a config can name. Importing a `Measure` subclass here registers it."""

from simcli.studies.boosting.measures.auc import Auc
from simcli.studies.boosting.measures.bias_variance import BiasVariance
from simcli.studies.boosting.measures.calibration import Calibration
from simcli.studies.boosting.measures.cost import ExpectedCost
from simcli.studies.boosting.measures.diagnostics import DistanceDiagnostics
from simcli.studies.boosting.measures.margins import TrainingMargins
from simcli.studies.boosting.measures.proper_scores import Brier, LogLoss
