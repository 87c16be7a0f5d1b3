kind: boosting
name: dimension
seed: 0
replicates: 12
distribution:
  dimension: 3
  parameters: {}
  log_odds: "4*(x1-0.5) + 120*prod(x-0.5)"
  features: {kind: uniform}
booster: {kind: adaboost, shrinkage: 1}
sample_sizes: [100, 300, 1000, 3000]
rounds: 1000
population: {rounds: 1000}
scoring: {kind: auto}
diagnostics: false
measures: []
stopping: []
sweep:
  hypotheses:
  - stumps
  - {kind: optimal_trees, leaves: 3}
  - {kind: optimal_trees, leaves: 4}
  - {kind: rectangles, exact: true}
