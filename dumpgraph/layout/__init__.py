"""Diagram to geometry: text metrics, Graphviz in a child process, and adjustments to its result."""
