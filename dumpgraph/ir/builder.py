"""Create shared operations and bodies, and derive one graph from another."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

from dumpgraph.ir.graph import Graph
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.layers import Body, Layer, Op, Port
from dumpgraph.ir.names import UniqueNames
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.operands import Operand, Setting, WeightsOperand


class OpTable:
    """Interns operations and bodies, so that all layers that do the same share one."""

    def __init__(self) -> None:
        self._ops: dict[Hashable, Op] = {}
        self._variants: dict[Hashable, Op] = {}
        self._bodies: dict[Hashable, Body] = {}

    def get_op(
        self,
        type_name: str,
        opcode: OpCode,
        settings: Mapping[str, Setting] = frozendict(),
        *,
        kind: Kind | None = None,
        default_names: frozenset[str] = frozenset(),
        traits: OpTraits = OpTraits(),
        pattern: OpCode | None = None,
        bodies: tuple[Body, ...] = (),
        display_type: str = "",
        spellings: Mapping[str, Setting] = frozendict(),
    ) -> Op:
        """Return the `Op` with these fields. `kind` defaults to that of `pattern`, or else of `opcode`."""
        kind = kind or (pattern or opcode).descriptor.kind
        # repr tells 1, 1.0 and True apart.
        key = type_name, opcode, kind, repr(settings) if settings else "", default_names, traits, pattern, display_type
        op = self._ops.get(full_key := (key, repr(spellings) if spellings else "", *map(id, bodies)))
        if op is None:
            op = Op(type_name, opcode, kind, settings, default_names, traits, pattern, bodies, display_type, spellings)
            self._ops[full_key] = op
        return op

    def get_variant(self, op: Op, kind: Kind, pattern: OpCode | None = None, traits: OpTraits = OpTraits()) -> Op:
        """Return `op` as it acts in its context: with another `kind`, `pattern` and `traits`."""
        key = op, kind, pattern, traits
        if key not in self._variants:
            self._variants[key] = replace(op, kind=kind, pattern=pattern, traits=traits)
        return self._variants[key]

    def get_placeholder(self, setting_name: str, index: int) -> Op:
        """Return the operation of a body's input. `setting_name` is `input` or `parameter`; see `Body`."""
        return self.get_op("input", OpCode.INPUT, {setting_name: index})

    def get_body(self, name: str, layers: Sequence[Layer], results: Iterable[Port], weights: Sequence[str]) -> Body:
        """Return the `Body` of `layers`, whose ports count among themselves. `weights` are the outer layer's."""
        local_names = {weights_name: str(index) for index, weights_name in enumerate(weights)}
        rows = tuple(
            (
                layer.op,
                tuple(layer.inputs),
                tuple(layer.outputs),
                tuple([local_names[weights_name] for weights_name in layer.weights]),
                layer.macs,
                None,
                tuple(layer.aliases),
                None if layer.operands is None else tuple(rename_weights(layer.operands, local_names)),
                (),
                (),
                layer.role,
            )
            for layer in layers
        )
        key = name, rows, tuple(results)
        body = self._bodies.get(key)
        if body is None:
            names = UniqueNames()
            body = self._bodies[key] = Body(name, tuple(Layer(names.claim(row[0].type), *row) for row in rows), key[2])
        return body


def rename_weights(operands: Iterable[Operand], new_names: Mapping[str, str]) -> list[Operand]:
    """Return `operands` with each weights name replaced by its value in `new_names`."""
    return [
        WeightsOperand(tuple([new_names[name] for name in operand.names]), operand.expression)
        if isinstance(operand, WeightsOperand)
        else operand
        for operand in operands
    ]


class GraphRewriter:
    """Builds a graph from `source` in execution order, and tracks where each tensor of `source` went."""

    def __init__(self, source: Graph) -> None:
        self.source = source
        self.layers: list[Layer] = []
        self._layer_indices: dict[int, int] = {}
        self._replaced_ports: dict[Port, Port] = {}

    def map_port(self, port: Port) -> Port:
        """Return the new address of the tensor at `port` of the source."""
        return self._replaced_ports.get(port) or (self._layer_indices[port[0]], port[1])

    def add_layer(self, layer: Layer, replaces: Iterable[int] = ()) -> int:
        """Append `layer`, whose inputs are new ports, in place of the source layers `replaces`. Return its index."""
        new_index = len(self.layers)
        self.layers.append(layer)
        for layer_index in replaces:
            self._layer_indices[layer_index] = new_index
        return new_index

    def copy_layer(self, layer_index: int) -> Layer:
        """Append a copy of the source layer at `layer_index`, and return it."""
        original = self.source.layers[layer_index]
        layer = original.copy_with_inputs([self.map_port(port) for port in original.inputs])
        self.add_layer(layer, (layer_index,))
        return layer

    def replace_all_uses(self, port: Port, new_port: Port) -> None:
        """Make the layers that are copied from now on, and the results, read `new_port` for the source's `port`."""
        self._replaced_ports[port] = new_port

    def finish(self, results: Iterable[Port] | None = None) -> Graph:
        """Return the new graph. `results` are ports of the source; terms on removed layers are dropped."""
        objective = [
            term if term.layer is None else term._replace(layer=self._layer_indices[term.layer])
            for term in self.source.objective
            if term.layer is None or term.layer in self._layer_indices
        ]
        new_results = list(map(self.map_port, self.source.results if results is None else results))
        result_keys = self.source.result_keys if results is None else ()
        return replace(
            self.source, layers=self.layers, results=new_results, result_keys=result_keys, objective=objective
        )
