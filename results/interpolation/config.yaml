kind: boosting
name: interpolation
seed: 0
replicates: 50
distribution:
  dimension: 10
  parameters: {}
  probability: "x1 + x2 > 1"
  features: {kind: uniform}
  label_noise: 0.2
hypotheses: {kind: trees, depth: 8}
booster: {kind: adaboost, shrinkage: 1}
classifiers:
  random forest: {kind: RandomForestClassifier, n_estimators: 500}
  one tree: DecisionTreeClassifier
  nearest neighbour: {kind: KNeighborsClassifier, n_neighbors: 1}
sample_sizes: [1000]
rounds: 1000
population: {rounds: 1000}
scoring: {kind: auto}
diagnostics: false
measures: []
stopping: []
