"""Pair the layers of two graphs, and report what differs."""
