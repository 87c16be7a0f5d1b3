kind: boosting
name: boosters
seed: 0
replicates: 400
distribution:
  dimension: 2
  parameters: {}
  log_odds: "16*(0.16 - sum((x-0.5)**2))"
  features: {kind: uniform}
hypotheses: {kind: stumps}
sample_sizes: [200, 2000]
rounds: 3000
population: {rounds: 1000}
scoring: {kind: auto}
diagnostics: false
measures: []
stopping: []
sweep:
  case:
    AdaBoost: {}
    Shrinkage 0.1: {booster.shrinkage: 0.1}
    Logistic loss: {booster: logistic}
    Squared loss: {booster: squared}
    Majority vote:
      booster: {kind: hedge, gamma: 0.1}
