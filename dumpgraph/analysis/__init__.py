"""Metrics of a graph, and the comparison of two."""
