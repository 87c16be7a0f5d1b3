# Boosting first removes bias, and then adds variance. The bias is the excess error of the
# replicates' majority vote, as in Kong and Dietterich (1995).
distribution:
  dimension: 2
  log_odds: 16*(0.16 - sum((x-0.5)**2))
booster: {kind: adaboost, shrinkage: 0.2}
sample_sizes: 200
rounds: 3000
replicates: 300
measures:
  - {kind: bias_variance, rounds: [1, 3, 10, 30, 100, 300, 1000, 3000]}
sweep:
  case:
    Stumps: {}
    8 leaves: {hypotheses: {kind: trees, leaves: 8}}
