# One case in ten is positive, and missing one costs nine times as much as a false alarm.
# Is it better to lower the threshold on p̂ to 0.1, or to give the positive class nine times the weight?
distribution: {kind: twonorm, dimension: 10, prior: 0.1}
booster: {kind: adaboost, shrinkage: 0.1}
sample_sizes: 3000
rounds: 1000
replicates: 200
measures: [auc, {kind: cost, false_negative: 9, threshold: 0.5}]
comparison: {measure: cost}
sweep:
  case:
    Neither: {}
    Threshold 0.1: {measures: [auc, {kind: cost, false_negative: 9}]}
    Class weight 9: {booster.class_weight: {1: 9}}
