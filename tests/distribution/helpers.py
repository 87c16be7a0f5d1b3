"""Inputs and reference formulas that several test modules share."""

import numpy as np
from scipy import special

CUTS = np.concatenate([[-np.inf, -1, 0], np.sort(np.random.default_rng(0).random(30)), [1, np.inf]])
CLIPPED_CUTS = CUTS.clip(0, 1)


def make_stream(index):
    return np.random.default_rng([7, index])


def compute_risk(log_odds):
    """Return min(p, 1 - p)."""
    return special.expit(-abs(log_odds))


def make_ar1_correlation(dimension, rho):
    return rho ** abs(np.subtract.outer(np.arange(dimension), np.arange(dimension)))
