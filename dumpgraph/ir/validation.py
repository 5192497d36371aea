"""Check the invariants of a graph, which every frontend and pass must keep."""

from collections.abc import Container, Iterable, Sequence

from dumpgraph.ir.graph import Graph
from dumpgraph.ir.layers import Body, Layer, Port
from dumpgraph.ir.opcodes import Kind
from dumpgraph.ir.operands import WeightsOperand
from dumpgraph.text import quote_text


class GraphValidationError(ValueError):
    """A graph breaks an invariant of the IR."""


def validate_graph(graph: Graph) -> None:
    """Raise GraphValidationError unless names are unique, layers are sorted and every reference resolves."""
    _validate_layers(graph.layers, graph.results, graph.weights, set())
    if graph.result_keys and len(graph.result_keys) != len(graph.results):
        raise GraphValidationError(f"it has {len(graph.result_keys)} result keys for {len(graph.results)} results")
    for term in graph.objective:
        if term.layer is not None and not 0 <= term.layer < len(graph.layers):
            raise GraphValidationError(f"an objective term reads layer {term.layer}, which does not exist")


def _validate_layers(
    layers: Sequence[Layer], results: Iterable[Port], weights: Container[str], validated: set[tuple[int, int, int]]
) -> None:
    names: set[str] = set()
    for layer_index, layer in enumerate(layers):
        try:
            if layer.name in names:
                raise GraphValidationError("its name is not unique")
            names.add(layer.name)
            _validate_ports(layer.inputs, layers, layer_index)
            _validate_references(layer, weights)
            for body in layer.op.bodies:
                if (key := (id(body), len(layer.inputs), len(layer.weights))) not in validated:
                    validated.add(key)
                    _validate_body(body, layer, validated)
        except GraphValidationError as error:
            raise GraphValidationError(f"layer {quote_text(layer.name)}: {error}") from None
    _validate_ports(results, layers, len(layers))


def _validate_ports(ports: Iterable[Port], layers: Sequence[Layer], end: int) -> None:
    for producer, output_index in ports:
        if not 0 <= producer < end:
            raise GraphValidationError(f"it reads layer {producer}, which does not precede it")
        if not 0 <= output_index < len(layers[producer].outputs):
            raise GraphValidationError(f"{quote_text(layers[producer].name)} has no output {output_index}")


def _validate_references(layer: Layer, weights: Container[str]) -> None:
    operands = layer.operands or ()
    operand_names = (name for operand in operands if isinstance(operand, WeightsOperand) for name in operand.names)
    for name in (*layer.weights, *operand_names):
        if name not in weights:
            raise GraphValidationError(f"the weights {quote_text(name)} are missing")
    input_indices = set(range(len(layer.inputs)))
    if layer.operands is not None and {operand for operand in operands if type(operand) is int} != input_indices:
        raise GraphValidationError(f"its operands do not match its {len(layer.inputs)} inputs")
    if layer.aliases and (len(layer.aliases) != len(layer.outputs) or set(layer.aliases) - {None} - input_indices):
        raise GraphValidationError(f"the aliases {layer.aliases} do not match its inputs and outputs")
    if layer.call and len(layer.call) != len(layer.scope):
        raise GraphValidationError(f"the call {layer.call} does not match its scope")


def _validate_body(body: Body, outer: Layer, validated: set[tuple[int, int, int]]) -> None:
    _validate_layers(body.layers, body.results, set(map(str, range(len(outer.weights)))), validated)
    for layer in body.layers:
        input_index = layer.op.settings.get("input") if layer.op.kind is Kind.INPUT else None
        if input_index is not None and input_index not in range(len(outer.inputs)):
            raise GraphValidationError(f"its body reads input {input_index}, which it does not have")
