"""The figures of a boosting study."""
