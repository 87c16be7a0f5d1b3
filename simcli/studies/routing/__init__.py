"""Studies of `kind: routing`."""
