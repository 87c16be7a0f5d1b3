"""The histogram-based learner of stumps and of greedy trees, with exact splits.

X has n samples and d features. `weights` (n,) have the sign of the label, or of the response in a
regression. A sample's rank is its index in a feature's sort order. A split is a feature and a rank:
the samples of lower rank go left. Start reading at `grower`.
"""
