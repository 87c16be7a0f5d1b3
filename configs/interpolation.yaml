# Boosted deep trees and forests interpolate noisy labels, and still predict well.
# One tree and the nearest neighbour also interpolate, and predict badly.
# After Wyner, Olson, Bleich and Mease (2017).
distribution:
  dimension: 10
  probability: x1 + x2 > 1
  label_noise: 0.2
hypotheses: {kind: trees, depth: 8}
sample_sizes: 1000
rounds: 1000
replicates: 50
classifiers:
  random forest: {kind: RandomForestClassifier, n_estimators: 500}
  one tree: DecisionTreeClassifier
  nearest neighbour: {kind: KNeighborsClassifier, n_neighbors: 1}
