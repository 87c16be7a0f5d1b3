"""A confidence interval for the excess error of the majority vote of infinitely many replicates.

That bias is the mass on which a replicate disagrees with the Bayes rule with probability q > ½. Of
R replicates, a Binomial(R, q) count disagrees at each point. A binomial test of q = ½ decides some
points. The interval runs from the mass decided as q > ½ to that plus the undecided mass.

If the counts at different points are nearly independent, every study has some false decisions. By
the monotone likelihood ratio, their expected mass is at most about 2·`TEST_LEVEL` times that of the
undecided points on the same side of R/2. So each end is extended by a fraction of that mass.
"""

import numpy as np
lazy from scipy.special import bdtr

from simcli.arrays import Floats
from simcli.studies.boosting.statistics.curves import Interval
from simcli.studies.estimates import compute_standard_error, compute_t_quantile

TEST_LEVEL = 0.01  # one-sided, at each point
FALSE_DECISION_ALLOWANCE = 0.25  # over 12 times the bound on their expected mass


def estimate_bias(masses: Floats, tolerance: float) -> Interval:
    """Return the excess error of the replicates' vote, and a 95% confidence interval for the bias.

    `masses` (scramble, k) is the mass on which exactly k replicates disagree with the Bayes rule,
    and `tolerance` bounds the integration error that the scrambles do not show. With so few
    replicates that no test can reject, there is no upper end, and it is infinite.
    """
    replicate_count = masses.shape[1] - 1
    counts = np.arange(replicate_count + 1)
    is_unbiased = bdtr(counts, replicate_count, 0.5) <= TEST_LEVEL
    is_biased = is_unbiased[::-1]
    vote_loss = (1 + np.sign(2 * counts - replicate_count)) / 2  # a tied vote is a coin toss
    allowance = FALSE_DECISION_ALLOWANCE * ~(is_biased | is_unbiased)
    low_values = (masses * (is_biased - allowance * vote_loss)).sum(axis=1)
    high_values = (masses * (~is_unbiased + allowance * (1 - vote_loss))).sum(axis=1)
    low = low_values.mean() - _compute_half_width(low_values) - tolerance
    high = high_values.mean() + _compute_half_width(high_values) + tolerance
    value = (masses * vote_loss).sum(axis=1).mean()
    return Interval(value, max(low, 0.0), high if is_unbiased[0] else np.inf)


def _compute_half_width(scramble_values: Floats) -> float:
    """Return the integration error of a mean over scrambles, which is 0 for one exact value."""
    standard_error = np.nan_to_num(compute_standard_error(scramble_values))
    return float(compute_t_quantile(len(scramble_values)) * standard_error)
