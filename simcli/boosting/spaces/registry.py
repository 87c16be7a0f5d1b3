"""The spaces that a config can name. Importing a `Space` subclass here registers it."""

from simcli.boosting.spaces.greedy_trees import GreedyTrees
from simcli.boosting.spaces.optimal_trees import OptimalTrees
from simcli.boosting.spaces.perceptrons import Perceptrons
from simcli.boosting.spaces.rectangles import Rectangles
from simcli.boosting.spaces.stumps import Stumps
