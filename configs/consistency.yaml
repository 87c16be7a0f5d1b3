# Jiang's theorem up to n = 10^6, with the convergence rate of the minimum excess error.
distribution:
  dimension: 1
  log_odds: 2*sin(4*pi*x1)
sample_sizes: [100, 1e3, 1e4, 1e5, 1e6]
rounds: 1e5
replicates: 200
