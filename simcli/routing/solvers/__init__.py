"""Solvers for the fractional flow, each of which certifies lower and upper bounds on C*."""
