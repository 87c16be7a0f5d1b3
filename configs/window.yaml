# Remark 4: the window of near-optimal stopping times. Its upper end grows much faster than n.
distribution: {dimension: 1, log_odds: 2*sin(4*pi*x1)}
sample_sizes: [100, 200, 500, 1e3, 2e3, 5e3, 1e4, 3e4]
rounds: min(n^2/4, 7e6)
replicates: 12
sweep:
  case:
    Stumps on a line: {}
    4-leaf trees on a disc:
      distribution: {dimension: 2, log_odds: 16*(0.16 - sum((x-0.5)^2))}
      hypotheses: {kind: trees, leaves: 4}
      sample_sizes: [100, 200, 500, 1e3, 2e3, 5e3]
      rounds: min(n^2/4, 3e4)
      replicates: 24
