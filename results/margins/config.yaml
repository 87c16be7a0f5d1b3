kind: boosting
name: margins
seed: 0
replicates: 100
distribution:
  dimension: 20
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
hypotheses: {kind: trees, leaves: 32}
booster: {kind: adaboost, shrinkage: 1}
sample_sizes: [1000]
rounds: 1000
population: {rounds: 1000}
scoring: {kind: auto}
diagnostics: false
measures:
- kind: margins
  rounds: [5, 100, 1000]
stopping: []
