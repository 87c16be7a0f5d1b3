# Sample paths converge to the population path (Proposition 2), with Lemma 1's bound.
distribution:
  dimension: 1
  log_odds: 2*sin(7*x1) + x1 - 0.3    # no symmetry, so the population's best stump is unique
sample_sizes: [100, 1e3, 1e4, 1e5, inf]
rounds: 1000
population: {rounds: 1000}
replicates: 400
diagnostics: true
