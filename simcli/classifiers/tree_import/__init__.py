"""Conversion of other libraries' fitted trees to our representation."""
