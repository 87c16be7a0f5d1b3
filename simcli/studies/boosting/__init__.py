"""The boosting study: the prediction error along a method's path, by sample size."""
