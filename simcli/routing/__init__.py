"""Minimum-congestion multicommodity routing, by multiplicative weights.

Each pair of nodes sends its demand through a network. An edge's utilisation is its load divided by
its capacity, and the congestion is the maximum utilisation. C* is the minimum congestion of any
fractional flow. Nodes, edges, pairs and paths are indexed from 0.
"""
