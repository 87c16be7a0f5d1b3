kind: boosting
name: window
seed: 0
replicates: 12
distribution:
  dimension: 1
  log_odds: "2*sin(4*pi*x1)"
booster: {kind: adaboost, shrinkage: 1}
sample_sizes: [100, 200, 500, 1000, 2000, 5000, 10000, 30000]
rounds: "min(n^2/4, 7e6)"
population: {rounds: 1000}
scoring: {kind: auto}
diagnostics: false
measures: []
stopping: []
sweep:
  case:
    Stumps on a line: {}
    4-leaf trees on a disc:
      distribution:
        dimension: 2
        log_odds: "16*(0.16 - sum((x-0.5)^2))"
      hypotheses: {kind: trees, leaves: 4}
      sample_sizes: [100, 200, 500, 1000, 2000, 5000]
      rounds: "min(n^2/4, 3e4)"
      replicates: 24
