# Routing with low congestion: 40 random pairs on a grid, by both methods on the same instances.
kind: routing
network: {kind: grid, rows: 6, columns: 6}
demands: {kind: random, pairs: 40}
replicates: 20                # each draws new pairs
roundings: 5000               # of each replicate's flow to one path per pair
sweep:
  case:
    paths: {method: paths, epsilon: 0.001}     # stops at a certified gap of 0.1%
    experts: {method: experts, epsilon: 0.1}   # runs k ln m / epsilon^2 rounds, as in Claim 2
