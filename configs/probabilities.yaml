# Boosting's probabilities converge to 0 and 1 while its prediction error stays constant.
# The model is Mease and Wyner's, from "Evidence Contrary to the Statistical View of Boosting".
distribution:
  dimension: 20
  probability: 0.1 + 0.8 * (sum(x[:5]) > 2.5)
hypotheses: {kind: trees, leaves: 8}
sample_sizes: 200
rounds: 1000
replicates: 200
measures: [log_loss, brier, calibration]
sweep:
  case:
    AdaBoost: {}
    Shrinkage 0.1: {booster.shrinkage: 0.1}
    LogitBoost: {booster: logitboost}
