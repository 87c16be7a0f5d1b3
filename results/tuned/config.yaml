kind: boosting
name: tuned
seed: 0
replicates: 24
distribution:
  dimension: 4
  parameters: {}
  log_odds: "12*x1*x2 - 2.5 + 2*sin(2*pi*x3)"
  features: {kind: uniform}
  label_noise: 0
hypotheses:
  kind: trees
  leaves:
    tune: [2, 4, 8]
booster:
  kind: adaboost
  shrinkage:
    tune: [0.1, 0.5]
classifiers:
  random forest:
    kind: RandomForestClassifier
    n_estimators: 50
    min_samples_leaf:
      tune: [1, 8]
  nearest neighbours:
    kind: KNeighborsClassifier
    n_neighbors:
      tune: [5, 15, 45]
    standardize: true
  support vectors:
    kind: SVC
    C:
      tune: [0.3, 3, 30]
    standardize: true
sample_sizes: [100, 300, 1000]
rounds: 500
population: {rounds: 1000}
scoring: {kind: sobol, points: 8192}
diagnostics: false
measures: []
stopping:
- {kind: cv, folds: 5}
comparison: {measure: pe}
