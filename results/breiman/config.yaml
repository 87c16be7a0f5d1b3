kind: boosting
name: breiman
seed: 0
replicates: 100
distribution: twonorm
hypotheses: {kind: trees, leaves: 2}
booster: {kind: adaboost, shrinkage: 1}
sample_sizes: [300]
rounds: 1000
population: {rounds: 1000}
scoring: {kind: auto}
diagnostics: false
measures: []
stopping: []
sweep:
  distribution: [twonorm, threenorm, ringnorm]
  hypotheses.leaves: [2, 4, 16]
