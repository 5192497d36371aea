"""Which layers read each layer's outputs."""

from collections.abc import Iterable, Sequence

from dumpgraph.ir.layers import Layer, Port

type Use = tuple[int, int, int]
"""The consumer's layer index, the index of the output that it reads, and the index among its inputs."""


def index_uses(inputs_by_layer: Sequence[Iterable[Port]]) -> list[list[Use]]:
    """Return the uses of each layer's outputs, in execution order."""
    uses: list[list[Use]] = [[] for _ in inputs_by_layer]
    for consumer, ports in enumerate(inputs_by_layer):
        for input_index, (producer, output_index) in enumerate(ports):
            uses[producer].append((consumer, output_index, input_index))
    return uses


def index_consumers(layers: Sequence[Layer]) -> list[list[int]]:
    """Return the indices of the layers that read each of `layers`, once for each use."""
    return [[use[0] for use in uses] for uses in index_uses([layer.inputs for layer in layers])]
