"""Guess the size of an input that the file does not state, from the layers that read it."""

import math
from collections.abc import Iterator, Mapping

from dumpgraph.frontends.lbann import limits
from dumpgraph.frontends.lbann.sizes import Shape
from dumpgraph.frontends.lbann.topology import Topology


def generate_guesses(topology: Topology, unknown_fields: Mapping[str, list[int]]) -> Iterator[dict[str, Shape]]:
    """Yield shapes for `unknown_fields`, the most likely first. The last set is empty, so it cannot be rejected."""
    shapes = {name: shape for name, rows in unknown_fields.items() if (shape := _guess_shape(topology, rows))}
    flat_shapes: dict[str, Shape] = {name: (math.prod(shape),) for name, shape in shapes.items()}
    if flat_shapes:
        yield flat_shapes
    if flat_shapes != shapes:
        yield dict(shapes)
    yield {}


def _guess_shape(topology: Topology, input_rows: list[int]) -> tuple[int, ...] | None:
    """A reshape gives the exact size, so it takes precedence over a slice, which gives a lower bound."""
    min_size = 0
    queue = list(input_rows)
    visited = set(input_rows)
    for row in queue:
        for child in topology.children[row]:
            if child >= topology.declared_count or child in visited:
                continue
            visited.add(child)
            spec = topology.table.specs[child]
            if spec.type in ("identity", "split"):
                queue.append(child)
            elif spec.type == "reshape" and child not in topology.hints:
                if 0 < len(spec.params.dims) <= limits.MAX_RANK and min(spec.params.dims) > 0:
                    return tuple(spec.params.dims)
            elif spec.type == "slice" and spec.params.axis == 0:
                min_size = max(min_size, *spec.params.slice_points[-1:], 0)
    return (min_size,) if min_size else None
