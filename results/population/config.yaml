kind: boosting
name: population
seed: 0
replicates: 400
distribution:
  dimension: 1
  parameters: {}
  log_odds: "2*sin(7*x1) + x1 - 0.3"
  features: {kind: uniform}
hypotheses: {kind: stumps}
booster: {kind: adaboost, shrinkage: 1}
sample_sizes: [100, 1000, 10000, 100000, .inf]
rounds: 1000
population: {rounds: 1000}
scoring: {kind: auto}
diagnostics: true
measures: []
stopping: []
