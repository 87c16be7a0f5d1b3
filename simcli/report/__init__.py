"""Figures, HTML and LaTeX from result tables, for any study type. It computes no statistics."""
