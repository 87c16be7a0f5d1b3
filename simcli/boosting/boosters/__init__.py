"""The boosting loops. `settings` selects one from a config.

Each loop is a function `run_rounds`, which fills a `SegmentBuffers`. It returns the index of the
round in which the path ended, or else the number of rounds. "Cost" is the mean of exp(−zF).
"""
