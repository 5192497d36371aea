"""Lay out the small graph of one panel, with a straight main path and orthogonal edges."""
