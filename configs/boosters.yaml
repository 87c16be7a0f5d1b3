# Five boosters on the same samples. comparisons.csv has their paired differences.
distribution:
  dimension: 2
  log_odds: 16*(0.16 - sum((x-0.5)**2))
sample_sizes: [200, 2000]
rounds: 3000
replicates: 400
sweep:
  case:
    AdaBoost: {}
    Shrinkage 0.1: {booster.shrinkage: 0.1}
    Logistic loss: {booster: logistic}
    Squared loss: {booster: squared}
    Majority vote: {booster: {kind: hedge, gamma: 0.1}}
