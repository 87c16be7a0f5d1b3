# Mease and Wyner's stumps and larger trees in 20 dimensions, with and without label noise.
# Figures 1 and 2 of "Evidence Contrary to the Statistical View of Boosting", JMLR 9 (2008).
distribution:
  dimension: 20
  probability: q + (1 - 2*q) * (sum(x[:5]) > 2.5)
  parameters: {q: 0.1}
hypotheses: {kind: trees, depth: 1}
sample_sizes: 200
rounds: 1000
replicates: 400
sweep:
  distribution.parameters.q: [0.1, 0]
  hypotheses.depth: [1, 3]    # their "8 nodes", read as depth 3
