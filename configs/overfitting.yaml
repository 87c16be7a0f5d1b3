# Overfitting: the error falls towards the Bayes error, then rises to the nearest-neighbour rule's.
distribution:
  dimension: 1
  log_odds: 2*sin(4*pi*x1)
sample_sizes: [100, 1e3, 1e4]
rounds: 1e7
replicates: 20
