# Discrete versus real-valued boosting of stumps, on ten-dimensional nested spheres.
# Example 10.2 of Hastie, Tibshirani and Friedman, "The Elements of Statistical Learning".
distribution: nested_spheres
sample_sizes: 2000
rounds: 400
replicates: 200
sweep:
  case:
    AdaBoost: {}
    Real AdaBoost: {booster: real_adaboost}
    Gentle AdaBoost: {booster: gentle_adaboost}
    LogitBoost: {booster: logitboost}
    Gradient boosting: {booster: gradient_boosting}
