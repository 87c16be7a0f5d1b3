# Jiang's theorem in one dimension: AdaBoost's minimum error converges to the Bayes error.
distribution:
  dimension: 1
  log_odds: 2*sin(4*pi*x1)    # log(p / (1 - p)), in x1 ... xd; or give `probability:`
  features: uniform           # or {kind: beta, a: 2, b: 5}
hypotheses: stumps            # or {kind: trees, leaves: 8}
booster: adaboost
sample_sizes: [100, 1e3, 1e4, 1e5]
rounds: max(1000, n)
replicates: 200
