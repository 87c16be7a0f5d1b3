"""Numerical routines on the unit cube, independent of any distribution."""
