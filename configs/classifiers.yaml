# AdaBoost versus a forest, nearest neighbours, logistic regression and LightGBM, on the same samples.
# LightGBM is not installed with simcli: pip install lightgbm
distribution:
  dimension: 4
  log_odds: 12*x1*x2 - 2.5 + 2*sin(2*pi*x3)
hypotheses: {kind: trees, leaves: 4}
booster: {kind: adaboost, shrinkage: 0.1}
sample_sizes: [100, 300, 1e3, 3e3]
rounds: 2000
replicates: 40
classifiers:
  random forest: {kind: RandomForestClassifier, n_estimators: 200, min_samples_leaf: 5}
  nearest neighbours: {kind: KNeighborsClassifier, n_neighbors: ceil(sqrt(n))}
  logistic regression: LogisticRegression
  LightGBM: {kind: LGBMClassifier, num_leaves: 4, n_estimators: 1000, learning_rate: 0.05}
