# Breiman's three problems with normal classes in 20 dimensions, from stumps to larger trees.
# They are from "Arcing Classifier", Annals of Statistics 26 (1998).
distribution: twonorm
hypotheses: {kind: trees, leaves: 2}
sample_sizes: 300
rounds: 1000
replicates: 100
sweep:
  distribution: [twonorm, threenorm, ringnorm]
  hypotheses.leaves: [2, 4, 16]
