"""Synthetic data: one-hot labels, valid indices for the elements that a layer uses as such, and else U[0, 1)."""

import math
import zlib
from collections.abc import Iterator

import torch
from torch import Tensor

from dumpgraph.frontends.lbann.layers.indexing import get_indexed_axis
from dumpgraph.runtime.kernels.registry import KERNELS, KernelContext, MiniBatch, encode_one_hot
from dumpgraph.runtime.program import OutputRef, Program, ProgramNode

_DATA_MOVEMENT_TYPES = (
    "identity",
    "split",
    "stop_gradient",
    "reshape",
    "slice",
    "concatenation",
    "permute",
    "tessellate",
)
"""Their outputs hold elements of their inputs, unchanged."""


class SyntheticData:
    """Generates the data fields of `program`, deterministically for `seed`."""

    def __init__(self, program: Program, seed: int) -> None:
        self._fields = program.get_fields()
        self._bounds = _compute_index_bounds(program)
        self._seed = seed

    def generate_mini_batch(self, mode: str, iteration: int, size: int) -> dict[str, Tensor]:
        """Return `size` samples by field. They are equal in every epoch, so that the model can fit them."""
        generator = torch.Generator().manual_seed(zlib.crc32(f"{self._seed} {mode} {iteration}".encode()))
        data: dict[str, Tensor] = {}
        for name, dims in self._fields.items():
            if name == "label_reconstruction" and name not in self._bounds and self._fields.get("samples") == dims:
                data[name] = data["samples"]
                continue
            values = torch.rand(size, math.prod(dims), generator=generator)
            if name in self._bounds:
                bounds = self._bounds[name]
                values = torch.where(bounds.isfinite(), (values * bounds).floor(), values)
            elif name == "labels" and values.shape[1] > 1:
                values = encode_one_hot(values.argmax(1, keepdim=True), values)
            data[name] = values.reshape(size, *dims)
        return data


def _find_index_uses(program: Program) -> Iterator[tuple[OutputRef, int]]:
    """Yield each tensor that a layer reads as indices, with their exclusive upper bound."""
    for node in program.nodes.values():
        match node.type:
            case "embedding" | "dist_embedding":
                yield node.inputs[0], node.params.num_embeddings
            case "one_hot":
                yield node.inputs[0], math.prod(node.output_dims[0])
            case "gather" | "scatter":
                dims = program.get_dims(node.inputs[0]) if node.type == "gather" else node.output_dims[0]
                yield node.inputs[1], dims[get_indexed_axis(node.params, len(dims))]
            case "cross_entropy" if node.params.use_labels:
                yield node.inputs[1], program.get_dims(node.inputs[0])[0]


def _compute_index_bounds(program: Program) -> dict[str, Tensor]:
    """Return, for each field that holds indices, the upper bound of each element, or infinity.

    Models often slice one flat sample into features, tokens and edges. So each element gets an id, and the ids are
    propagated through the data movement layers to the layers that read indices.
    """
    uses = list(_find_index_uses(program))
    index_producers = {name for (name, _), _ in uses}
    for name, node in reversed(program.nodes.items()):
        if name in index_producers and node.type in _DATA_MOVEMENT_TYPES:
            index_producers.update(parent for parent, _ in node.inputs)

    element_ids: dict[OutputRef, Tensor] = {}
    spans: dict[str, slice] = {}
    id_count = 1  # 0 stands for an element that comes from no input
    for name, node in program.nodes.items():
        if name in index_producers and node.type == "input":
            span = spans.setdefault(node.params.data_field, slice(id_count, id_count + math.prod(node.output_dims[0])))
            id_count = max(id_count, span.stop)
            element_ids[name, 0] = torch.arange(span.start, span.stop).reshape(1, *node.output_dims[0])
        elif (
            name in index_producers
            and node.type in _DATA_MOVEMENT_TYPES
            and any(output in element_ids for output in node.inputs)
        ):
            element_ids.update(
                ((name, child), moved_ids)
                for child, moved_ids in enumerate(_move_element_ids(node, element_ids, program))
            )

    bounds = torch.full((id_count,), math.inf)
    for output, bound in uses:
        if output in element_ids:
            ids = element_ids[output].flatten()
            bounds[ids] = bounds[ids].clamp(max=bound)
    return {name: bounds[span] for name, span in spans.items() if bounds[span].isfinite().any()}


def _move_element_ids(node: ProgramNode, element_ids: dict[OutputRef, Tensor], program: Program) -> list[Tensor]:
    inputs = [
        element_ids[output] if output in element_ids else torch.zeros(1, *program.get_dims(output), dtype=torch.long)
        for output in node.inputs
    ]
    batch = MiniBatch(size=1, configured_size=1, is_training=False, data={}, device=inputs[0].device)
    context = KernelContext(inputs, (), node.output_dims, torch.long, node.layer.op.settings, batch)
    moved_ids = KERNELS[node.type](node.params, context)
    return [moved_ids] if isinstance(moved_ids, Tensor) else list(moved_ids)
