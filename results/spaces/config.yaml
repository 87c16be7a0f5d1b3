kind: boosting
name: spaces
seed: 0
replicates: 100
distribution:
  dimension: 2
  parameters: {}
  log_odds: "24*(x1-0.5)*(x2-0.5)"
  features: {kind: uniform}
booster: {kind: adaboost, shrinkage: 1}
sample_sizes: [100, 1000, 10000]
rounds: 1000
population: {rounds: 1000}
scoring: {kind: auto}
diagnostics: false
measures: []
stopping: []
sweep:
  case:
    Stumps: {hypotheses: stumps}
    Optimal 3-leaf trees:
      hypotheses: {kind: optimal_trees, leaves: 3}
    Rectangles: {hypotheses: rectangles}
    Perceptrons: {hypotheses: perceptrons}
