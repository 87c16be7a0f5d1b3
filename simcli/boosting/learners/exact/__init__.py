"""Weak learners that find the optimal rectangle or the optimal small tree.

A *site* is a distinct row of X, whose weight is the sum of its points' signed weights. There are n
sites and d features. S is Σ weights (`half_sum` is S/2), and the *mass* is Σ |weights|. A learner
maximizes the *correlation* Σ weights·f over hypotheses f = ±1. If f separates one region from the
rest, that is twice the region's *score*, |Σ weights in the region − S/2|.
"""
