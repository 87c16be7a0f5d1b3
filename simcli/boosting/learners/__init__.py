"""Weak learners: step 2(a) of Jiang's algorithm. `base` defines their interface."""
