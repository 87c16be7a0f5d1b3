"""Integrals over a joint distribution: the Bayes error, and the tables and points for scoring."""
