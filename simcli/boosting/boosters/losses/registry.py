"""The losses that a config can name. Importing a `Loss` subclass here registers it."""

from simcli.boosting.boosters.losses.exponential import Exponential
from simcli.boosting.boosters.losses.logistic import Logistic
from simcli.boosting.boosters.losses.squared import Squared
