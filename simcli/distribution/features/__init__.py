"""Distributions of the features X. `base` defines their interface."""
