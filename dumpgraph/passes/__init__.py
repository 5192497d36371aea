"""Analyses and rewrites of a graph that frontends and exports share."""
