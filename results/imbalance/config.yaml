kind: boosting
name: imbalance
seed: 0
replicates: 200
distribution:
  dimension: 10
  parameters: {}
  prior: 0.1
  label_noise: 0
  classes:
    positive:
    - mean: "2/sqrt(d)"
      sd: 1
      correlation: 0
      weight: 1
    negative:
    - mean: "-2/sqrt(d)"
      sd: 1
      correlation: 0
      weight: 1
hypotheses: {kind: stumps}
booster: {kind: adaboost, shrinkage: 0.1}
sample_sizes: [3000]
rounds: 1000
population: {rounds: 1000}
scoring: {kind: auto}
diagnostics: false
measures:
- auc
- {kind: cost, false_negative: 9, threshold: 0.5}
stopping: []
comparison: {measure: cost}
sweep:
  case:
    Neither: {}
    Threshold 0.1:
      measures:
      - auc
      - {kind: cost, false_negative: 9}
    Class weight 9:
      booster.class_weight:
        "1": 9
