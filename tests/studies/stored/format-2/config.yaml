kind: boosting
name: format 2
seed: 0
replicates: 3
distribution:
  dimension: 1
  parameters: {}
  log_odds: "2*sin(4*pi*x1)"
  features: {kind: uniform}
hypotheses: {kind: stumps}
sample_sizes: [30, 100]
rounds: 12
population: {rounds: 1000}
scoring: {kind: auto}
diagnostics: false
measures: []
stopping:
- kind: schedule
  rounds: "sqrt(n)"
sweep:
  case:
    plain: {}
    slow: {booster.shrinkage: 0.5}
