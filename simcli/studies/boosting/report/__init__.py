"""The text and the tables of a boosting study's report."""
