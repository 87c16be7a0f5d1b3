kind: boosting
name: probabilities
seed: 0
replicates: 200
distribution:
  dimension: 20
  parameters: {}
  probability: "0.1 + 0.8 * (sum(x[:5]) > 2.5)"
  features: {kind: uniform}
hypotheses: {kind: trees, leaves: 8}
sample_sizes: [200]
rounds: 1000
population: {rounds: 1000}
scoring: {kind: auto}
diagnostics: false
measures:
- {kind: log_loss}
- {kind: brier}
- {kind: calibration, bins: 10}
stopping: []
sweep:
  case:
    AdaBoost: {}
    Shrinkage 0.1: {booster.shrinkage: 0.1}
    LogitBoost: {booster: logitboost}
