kind: boosting
name: stopping
seed: 0
replicates: 200
distribution:
  dimension: 1
  parameters: {}
  log_odds: "2*sin(4*pi*x1)"
  features: {kind: uniform}
hypotheses: {kind: stumps}
booster: {kind: adaboost, shrinkage: 1}
sample_sizes: [100, 300, 1000, 3000, 10000, 30000, 100000]
rounds: "max(1000, n)"
population: {rounds: 1000}
scoring: {kind: auto}
diagnostics: false
measures: []
stopping:
- kind: schedule
  rounds: "sqrt(n)"
- {kind: schedule, rounds: n**0.7}
- {kind: cv, folds: 5}
