kind: boosting
name: bias-variance
seed: 0
replicates: 300
distribution:
  dimension: 2
  parameters: {}
  log_odds: "16*(0.16 - sum((x-0.5)**2))"
  features: {kind: uniform}
  label_noise: 0
booster: {kind: adaboost, shrinkage: 0.2}
sample_sizes: [200]
rounds: 3000
population: {rounds: 1000}
scoring: {kind: auto}
diagnostics: false
measures:
- kind: bias_variance
  rounds: [1, 3, 10, 30, 100, 300, 1000, 3000]
stopping: []
comparison: {measure: pe}
sweep:
  case:
    Stumps: {}
    8 leaves:
      hypotheses: {kind: trees, leaves: 8}
