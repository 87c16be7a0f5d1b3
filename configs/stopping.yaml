# Stopping rules: fixed schedules and cross-validation versus each replicate's best round.
distribution:
  dimension: 1
  log_odds: 2*sin(4*pi*x1)
sample_sizes: [100, 300, 1e3, 3e3, 1e4, 3e4, 1e5]
replicates: 200
stopping:
  - {kind: schedule, rounds: sqrt(n)}
  - {kind: schedule, rounds: n**0.7}
  - {kind: cv, folds: 5}
