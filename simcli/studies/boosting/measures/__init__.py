"""The quantities that are measured along a path. `base.Measure` is the contract."""
