kind: boosting
name: consistency
seed: 0
replicates: 200
distribution:
  dimension: 1
  parameters: {}
  log_odds: "2*sin(4*pi*x1)"
  features: {kind: uniform}
hypotheses: {kind: stumps}
booster: {kind: adaboost, shrinkage: 1}
sample_sizes: [100, 1000, 10000, 100000, 1000000]
rounds: 100000
population: {rounds: 1000}
scoring: {kind: auto}
diagnostics: false
measures: []
stopping: []
