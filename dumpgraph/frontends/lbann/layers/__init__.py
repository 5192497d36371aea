"""One rule for each layer type, by family. Importing this package registers them all."""

from dumpgraph.frontends.lbann.layers import (
    activations,
    combining,
    generators,
    images,
    indexing,
    learning,
    losses,
    normalization,
    operators,
    reductions,
    windows,
)

__all__ = [
    "activations",
    "combining",
    "generators",
    "images",
    "indexing",
    "learning",
    "losses",
    "normalization",
    "operators",
    "reductions",
    "windows",
]
