# The smallest margins grow, and the prediction error falls, long after the training error is 0.
# After Schapire, Freund, Bartlett and Lee, "Boosting the Margin", Annals of Statistics 26 (1998).
distribution: twonorm
hypotheses: {kind: trees, leaves: 32}
sample_sizes: 1000
rounds: 1000
replicates: 100
measures: [{kind: margins, rounds: [5, 100, 1000]}]
