"""Fitting an ensemble to weighted points, independently of distributions, files and configs."""

from simcli.boosting.boosters.settings import Booster as Booster
from simcli.boosting.fit import boost as boost
from simcli.boosting.fit import iter_segments as iter_segments
from simcli.boosting.preprocessing import round_portably as round_portably
from simcli.boosting.spaces import Hypotheses as Hypotheses
from simcli.boosting.spaces import Space as Space
from simcli.boosting.trees.ensemble import Ensemble as Ensemble
from simcli.boosting.trees.tree import Trees as Trees
