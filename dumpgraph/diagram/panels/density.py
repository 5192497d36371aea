"""How much a figure compresses a model to fit its page."""

from typing import NamedTuple


class Density(NamedTuple):
    """One way to divide a model into panels."""

    is_dense: bool
    """Nodes are narrower, only the overview shows dims, and minor blocks get panels of their own."""
    max_complexity: int
    """Of one panel; see `measure_complexity`. A block with more is cut into sections."""


DENSITIES = (
    Density(is_dense=False, max_complexity=110),
    *(Density(is_dense=True, max_complexity=each) for each in (110, 44, 20, 8, 3)),
)
"""In the order in which they are tried."""
