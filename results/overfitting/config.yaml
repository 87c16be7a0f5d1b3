kind: boosting
name: overfitting
seed: 0
replicates: 20
distribution:
  dimension: 1
  parameters: {}
  log_odds: "2*sin(4*pi*x1)"
  features: {kind: uniform}
hypotheses: {kind: stumps}
booster: {kind: adaboost, shrinkage: 1}
sample_sizes: [100, 1000, 10000]
rounds: 10000000
population: {rounds: 1000}
scoring: {kind: auto}
diagnostics: false
measures: []
stopping: []
