kind: boosting
name: mease-wyner
seed: 0
replicates: 400
distribution:
  dimension: 20
  probability: "q + (1 - 2*q) * (sum(x[:5]) > 2.5)"
  parameters: {q: 0.1}
hypotheses: {kind: trees, depth: 1}
booster: {kind: adaboost, shrinkage: 1}
sample_sizes: [200]
rounds: 1000
population: {rounds: 1000}
scoring: {kind: auto}
diagnostics: false
measures: []
stopping: []
sweep:
  distribution.parameters.q: [0.1, 0]
  hypotheses.depth: [1, 3]
