"""Estimates, intervals and tests, computed from stored replicates."""
