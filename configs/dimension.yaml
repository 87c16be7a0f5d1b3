# The theorem in three dimensions: exact learners approach the Bayes error, and smaller trees stall.
# The log-odds is a three-way interaction, which no sum of functions of two features can represent.
distribution:
  dimension: 3
  log_odds: 4*(x1-0.5) + 120*prod(x-0.5)
sample_sizes: [100, 300, 1e3, 3e3]
rounds: 1000
replicates: 12
sweep:
  hypotheses:
    - stumps
    - {kind: optimal_trees, leaves: 3}
    - {kind: optimal_trees, leaves: 4}
    - {kind: rectangles, exact: true}
