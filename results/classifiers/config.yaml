kind: boosting
name: classifiers
seed: 0
replicates: 40
distribution:
  dimension: 4
  parameters: {}
  log_odds: "12*x1*x2 - 2.5 + 2*sin(2*pi*x3)"
  features: {kind: uniform}
hypotheses: {kind: trees, leaves: 4}
booster: {kind: adaboost, shrinkage: 0.1}
classifiers:
  random forest: {kind: RandomForestClassifier, n_estimators: 200, min_samples_leaf: 5}
  nearest neighbours:
    kind: KNeighborsClassifier
    n_neighbors: "ceil(sqrt(n))"
  logistic regression: LogisticRegression
  LightGBM: {kind: LGBMClassifier, num_leaves: 4, n_estimators: 1000, learning_rate: 0.05}
sample_sizes: [100, 300, 1000, 3000]
rounds: 2000
population: {rounds: 1000}
scoring: {kind: auto}
diagnostics: false
measures: []
stopping: []
