kind: boosting
name: majority
seed: 0
replicates: 100
distribution:
  dimension: 1
  parameters: {}
  probability: "sin(6*pi*x1**2) > 0"
  features: {kind: uniform}
hypotheses: {kind: stumps}
booster: {kind: hedge, gamma: 0.1}
sample_sizes: [1000]
rounds: 20000
population: {rounds: 1000}
scoring: {kind: auto}
diagnostics: false
measures: []
stopping: []
sweep:
  booster.gamma: [0.025, 0.05, 0.1]
