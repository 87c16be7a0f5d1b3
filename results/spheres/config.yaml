kind: boosting
name: spheres
seed: 0
replicates: 200
distribution:
  dimension: 10
  parameters: {}
  probability: "sum(x^2) > chi2inv(0.5, d)"
  features: {mean: 0, sd: 1, correlation: 0, kind: normal}
hypotheses: {kind: stumps}
sample_sizes: [2000]
rounds: 400
population: {rounds: 1000}
scoring: {kind: auto}
diagnostics: false
measures: []
stopping: []
sweep:
  case:
    AdaBoost: {}
    Real AdaBoost: {booster: real_adaboost}
    Gentle AdaBoost: {booster: gentle_adaboost}
    LogitBoost: {booster: logitboost}
    Gradient boosting: {booster: gradient_boosting}
