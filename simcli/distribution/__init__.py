"""The distribution of (X, Z): samples, Sobol points, integrals and the Bayes error.

`Distribution` is the public class. Each of these imports only from those after it:
`integration`, `settings`, `models` (joint distributions), `features` (distributions of X),
`user_function` and `fields`, `numerics`.
"""

from simcli.distribution.distribution import Distribution
from simcli.distribution.integration.qmc_points import QmcPointSet
from simcli.distribution.settings import DistributionSettings

__all__ = ["Distribution", "DistributionSettings", "QmcPointSet"]
