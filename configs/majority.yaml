# Boosting by majority vote: the training error and the bound of Claim 1.
# As long as every round has a weighted accuracy of 1/2 + gamma, that bound is exp(-gamma^2 t / 2).
distribution:
  dimension: 1
  probability: sin(6*pi*x1**2) > 0    # no noise and five jumps: some stump always has an edge of 0.1
booster: {kind: hedge, gamma: 0.1}
sample_sizes: 1000
rounds: 2e4
replicates: 100
sweep:
  booster.gamma: [0.025, 0.05, 0.1]
