"""One graph as the matching sees it: canonical layers, signatures, consumers and structural hashes."""

import re
from collections.abc import Hashable, Sequence
from functools import cached_property

from dumpgraph.analysis.diff.canonical import canonicalize_layers
from dumpgraph.ir.consumers import Use, index_uses
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.layers import Layer, Port
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.signatures import Interner, SignatureTable

_GENERATED_WEIGHTS_NAME = r"(layer|weights|[a-z]*module|parameter#|val_|onnx::\w+?_|_v_)?\d+(_.*)?"


def is_generated_weights_name(name: str) -> bool:
    """Return whether a front end or an exporter numbered the weights, so that `name` does not identify them."""
    return re.fullmatch(_GENERATED_WEIGHTS_NAME, name) is not None


class GraphIndex:
    """Lists are by layer index. The signatures of the two indices from `index_graphs` can be compared."""

    def __init__(
        self,
        graph: Graph,
        layers: list[Layer],
        signatures: list[int],
        input_keys: dict[int, Hashable],
        result_order: list[int],
    ) -> None:
        self.graph = graph
        self.layers = layers
        self.signatures = signatures
        self.input_keys = input_keys
        """What identifies each model input: its name if the other graph has it too, or else its rank."""
        self.results = [graph.results[index] for index in result_order]
        """The model's outputs: first those whose keys the other graph has too, by key, and then the rest in order."""
        self.result_keys = [graph.result_keys[index] for index in result_order] if graph.result_keys else []
        self.inputs: list[Sequence[Port]] = [layer.inputs for layer in layers]
        # Which copy of a tensor a layer reads depends only on the order of the file.
        forks = {i for i, layer in enumerate(layers) if len(layer.outputs) > 1 and _is_fork(layer)}
        if forks:
            self.inputs = [[(i, 0 if i in forks else output) for i, output in ports] for ports in self.inputs]

    def is_commutative(self, layer_index: int) -> bool:
        """Return whether the order of the layer's inputs is immaterial."""
        op = self.layers[layer_index].op
        return op.opcode.descriptor.is_commutative and not op.bodies

    @cached_property
    def uses(self) -> list[list[Use]]:
        """The uses of each layer's outputs, with an input index of 0 where the consumer is commutative."""
        commutative = set(filter(self.is_commutative, range(len(self.layers))))
        return [
            [(use[0], use[1], 0) if use[2] and use[0] in commutative else use for use in uses]
            for uses in index_uses(self.inputs)
        ]

    @cached_property
    def upstream_hashes(self) -> list[int]:
        """A hash of each layer's signature and of everything that leads to it."""
        return self.hash_upstream(self.signatures)

    @cached_property
    def downstream_hashes(self) -> list[int]:
        """A hash of each layer's signature and of everything that it leads to."""
        return self.hash_downstream(self.signatures)

    def hash_upstream(self, colors: Sequence[int]) -> list[int]:
        """Return a hash of the `colors` of each layer and its ancestors."""
        hashes: list[int] = []
        for layer_index, (color, ports) in enumerate(zip(colors, self.inputs, strict=True)):
            sources = [hashes[producer] + output_index for producer, output_index in ports]
            if len(sources) > 1 and self.is_commutative(layer_index):
                sources.sort()
            hashes.append(hash((color, *sources)))
        return hashes

    def hash_downstream(self, colors: Sequence[int]) -> list[int]:
        """Return a hash of the `colors` of each layer and its descendants."""
        hashes = [0] * len(colors)
        for layer_index in reversed(range(len(colors))):
            uses = sorted([hash((hashes[use[0]], use[1], use[2])) for use in self.uses[layer_index]])
            hashes[layer_index] = hash((colors[layer_index], *uses))
        return hashes


def index_graphs(old: Graph, new: Graph, table: SignatureTable) -> tuple[GraphIndex, GraphIndex]:
    """Return the indices of `old` and `new`. Against format version 1, a signature covers only type and label."""
    is_coarse = 1 in (old.recorded_version, new.recorded_version)
    numbers = Interner()
    input_names = [{layer.name for layer in graph.layers if layer.op.kind is Kind.INPUT} for graph in (old, new)]
    common_names = input_names[0] & input_names[1]
    common_keys = set(old.result_keys) & set(new.result_keys)
    is_lbann = "lbann" in (old.framework, new.framework) or not (old.framework or new.framework)

    def index_graph(graph: Graph) -> GraphIndex:
        if is_coarse:
            layers = graph.layers
            by_op = {op: numbers[op.type, op.label] for op in dict.fromkeys(layer.op for layer in layers)}
            signatures = [by_op[layer.op] for layer in layers]
        else:
            layers = canonicalize_layers(graph)
            signatures = [table.get_layer_signature(layer, graph.weights) for layer in layers]
        input_keys: dict[int, Hashable] = {}
        ranks = iter(range(len(layers)))
        for layer_index, layer in enumerate(layers):
            if layer.op.kind is Kind.INPUT and not is_lbann:  # there, the setting `data_field` identifies it
                input_keys[layer_index] = layer.name if layer.name in common_names else next(ranks)
                signatures[layer_index] = -2 - numbers["input", input_keys[layer_index]]  # apart from those of `table`
        return GraphIndex(graph, layers, signatures, input_keys, _order_results(graph, common_keys))

    return index_graph(old), index_graph(new)


def _order_results(graph: Graph, common_keys: set[str]) -> list[int]:
    keys = {index: key for index, key in enumerate(graph.result_keys) if key in common_keys}
    return [*sorted(keys, key=keys.__getitem__), *(index for index in range(len(graph.results)) if index not in keys)]


def _is_fork(layer: Layer) -> bool:
    return layer.op.opcode is OpCode.IDENTITY and len(layer.inputs) == 1 and not layer.op.bodies
