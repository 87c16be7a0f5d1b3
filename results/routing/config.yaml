kind: routing
name: routing
seed: 0
replicates: 20
network: {kind: grid, rows: 6, columns: 6}
demands: {kind: random, pairs: 40}
roundings: 5000
sweep:
  case:
    paths: {method: paths, epsilon: 0.001}
    experts: {method: experts, epsilon: 0.1}
