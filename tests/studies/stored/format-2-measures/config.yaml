kind: boosting
name: "format 2, with measures and a classifier"
seed: 0
replicates: 2
distribution:
  dimension: 2
  parameters: {}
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
booster: {kind: gentle_adaboost, shrinkage: 1}
classifiers: {tree: DecisionTreeClassifier}
sample_sizes: [30]
rounds: 3
population: {rounds: 1000}
scoring: {kind: auto}
diagnostics: false
measures:
- {kind: log_loss}
- {kind: brier}
- {kind: calibration, bins: 10}
- {kind: margins}
stopping: []
