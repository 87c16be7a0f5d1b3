# Four hypothesis spaces on an interaction, which no sum of stumps can represent.
# Condition IIa fails for stumps. Perceptrons approach it as their directions increase with n.
distribution:
  dimension: 2
  log_odds: 24*(x1-0.5)*(x2-0.5)
sample_sizes: [100, 1e3, 1e4]
rounds: 1000
replicates: 100
sweep:
  case:
    Stumps: {hypotheses: stumps}
    Optimal 3-leaf trees: {hypotheses: {kind: optimal_trees, leaves: 3}}
    Rectangles: {hypotheses: rectangles}
    Perceptrons: {hypotheses: perceptrons}
