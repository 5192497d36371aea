"""Convert the nodes of an ONNX graph to layers, and its subgraphs to bodies."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import onnx_ir as ir

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.frontends.onnx.attributes import collect_settings
from dumpgraph.frontends.onnx.constants import ConstantTable
from dumpgraph.frontends.onnx.control_flow import count_iterations, find_live_branches
from dumpgraph.frontends.onnx.costs import NodeDescription, describe_node
from dumpgraph.frontends.onnx.evaluation import ConstantEvaluator
from dumpgraph.frontends.onnx.nodes import get_data_inputs, get_input, get_subgraphs
from dumpgraph.frontends.onnx.shapes import get_tensor_type
from dumpgraph.ir.builder import OpTable
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.layers import Body, Layer, Op, Port
from dumpgraph.ir.names import UniqueNames
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.operands import Constant, Operand
from dumpgraph.ir.shapes import count_elements, sum_if_known
from dumpgraph.text import quote_text

_VIEW_OP_TYPES = ("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity")
_DEFAULT_OPERANDS = {"Pad": (2, 0), "Slice": (4, 1), "Trilu": (1, 0), "Dropout": (2, False)}
"""The index of an optional input, and the value of its elements that equals omitting it."""


@dataclass
class _Block:
    """The layers of the main graph or of a subgraph."""

    layers: list[Layer] = field(default_factory=list)
    ports: dict[ir.Value, Port] = field(default_factory=dict)
    names: UniqueNames = field(default_factory=UniqueNames)


class LayerBuilder:
    """Builds the layers of `model`, whose shapes are inferred."""

    def __init__(self, model: ir.Model, evaluator: ConstantEvaluator, location: SourceLocation) -> None:
        self.ops = OpTable()
        self.constants = ConstantTable(model, evaluator)
        self.node_layers: dict[ir.Node, Layer] = {}
        """For the nodes of the main graph."""
        self.branch_macs: dict[ir.Node, list[int | None]] = {}
        """For each If whose MACs depend on its condition."""
        self._model = model
        self._evaluator = evaluator
        self._location = location
        self._get_free_values = cache(self._find_free_values)
        self._sort_nodes = cache(self._sort_canonically)

    def build_layers(self) -> tuple[list[Layer], list[Port]]:
        """Return the layers of the main graph, and the ports of its outputs."""
        graph = self._model.graph
        block = _Block()
        self.constants.add_initializers(graph)
        for value in get_data_inputs(graph):
            op = self.ops.get_op("input", OpCode.INPUT, traits=OpTraits(str(value.name)))
            self._add_layer(block, str(value.name), op, [], [value])
        for node in graph:
            if not self.constants.fold_node(node):
                self.node_layers[node] = self._add_node(block, node)
        return block.layers, self._add_results(block, graph)

    def _add_results(self, block: _Block, graph: ir.Graph) -> list[Port]:
        for value in graph.outputs:
            if value not in block.ports:
                if value not in self.constants.operands:
                    raise create_error(f"nothing computes the output {quote_text(str(value.name))}", self._location)
                self._add_layer(block, str(value.name), self.ops.get_op("Constant", OpCode.CONSTANT), [value], [value])
        return [block.ports[value] for value in graph.outputs]

    def _add_layer(
        self, block: _Block, name: str, op: Op, arguments: Sequence[ir.Value | None], outputs: Sequence[ir.Value]
    ) -> Layer:
        inputs: list[Port] = []
        operands: list[Operand] = []
        weights: list[str] = []
        for value in arguments:
            if value is None:
                operands.append(None)
            elif value in self.constants.operands:
                operands.append(self.constants.operands[value])
                weights += self.constants.weights_names[value]
            elif value in block.ports:
                operands.append(len(inputs))
                inputs.append(block.ports[value])
            else:
                message = f"{quote_text(name)} reads {quote_text(str(value.name))}, which nothing computes"
                raise create_error(message, self._location)
        for index, value in enumerate(outputs):
            block.ports[value] = (len(block.layers), index)
        output_types = list(map(get_tensor_type, outputs))
        layer = Layer(block.names.claim(name), op, inputs, output_types, tuple(dict.fromkeys(weights)))
        if len(operands) != len(inputs):
            layer.operands = operands
        block.layers.append(layer)
        return layer

    def _add_node(self, block: _Block, node: ir.Node) -> Layer:
        subgraphs = get_subgraphs(node)
        captured = list(dict.fromkeys(value for graph in subgraphs.values() for value in self._get_free_values(graph)))
        outputs = [value for value in node.outputs if value.name]
        placeholder_op = self.ops.get_op("", OpCode.UNKNOWN)  # the bodies of the real one refer to the layer's inputs
        layer = self._add_layer(block, str(node.name), placeholder_op, [*node.inputs, *captured], outputs)
        description = describe_node(node, self.constants.is_parameter)
        bodies: dict[str, Body] = {}
        if subgraphs:
            bodies = self._build_bodies(layer, subgraphs, captured)
            description = self._describe_bodies(node, description, bodies)
        settings, default_names = collect_settings(node, self._model.opset_imports.get(node.domain, 1))
        layer.op = self.ops.get_op(
            node.op_type,
            description.opcode,
            settings,
            kind=description.kind,
            default_names=default_names,
            traits=description.traits,
            bodies=tuple(bodies.values()),
        )
        layer.macs = description.macs
        _omit_default_operand(node, layer)
        if _is_view(node, layer) and get_input(node, 0) not in self.constants.operands and layer.inputs:
            layer.aliases = [0 if value is node.outputs[0] else None for value in outputs]
        return layer

    def _sort_canonically(self, graph: ir.Graph) -> list[ir.Node]:
        """Fold the constants of a subgraph, and return its other nodes in depth-first order from its outputs."""
        self.constants.add_initializers(graph)
        unvisited = {node: None for node in graph if not self.constants.fold_node(node)}
        sinks_first = sorted(unvisited, key=lambda node: (bool(node.successors()), node.op_type))  # for dead code
        roots = [*(value.producer() for value in graph.outputs), *sinks_first]
        pending = [(node, False) for node in reversed(roots)]
        nodes = []
        while pending:
            node, has_inputs = pending.pop()
            if node is not None and has_inputs:
                nodes.append(node)
            elif node is not None and node in unvisited:
                del unvisited[node]
                pending.append((node, True))
                pending += [(value.producer(), False) for value in reversed(self._collect_arguments([node]))]
        return nodes

    def _collect_arguments(self, nodes: Iterable[ir.Node]) -> list[ir.Value]:
        arguments: list[ir.Value] = []
        for node in nodes:
            arguments += filter(None, node.inputs)
            arguments += [value for graph in get_subgraphs(node).values() for value in self._get_free_values(graph)]
        return arguments

    def _find_free_values(self, graph: ir.Graph) -> list[ir.Value]:
        """Return the stored tensors that a subgraph reads, and the values that it captures from outer graphs."""
        values = dict.fromkeys((*self._collect_arguments(self._sort_nodes(graph)), *graph.outputs))
        return [value for value in values if value.graph is not graph or value in self.constants.operands]

    def _build_bodies(
        self, outer: Layer, subgraphs: Mapping[str, ir.Graph], captured: list[ir.Value]
    ) -> dict[str, Body]:
        """Return the bodies of `outer`, whose last operands are `captured`."""
        operands = list(outer.get_operands())
        own_count = len(operands) - len(captured)
        captured_operands = dict(zip(captured, operands[own_count:], strict=True))
        # Bodies number the weights, so a fixed tensor that is listed only because it is an initializer comes last.
        outer.weights = tuple(sorted(outer.weights, key=lambda name: self.constants.weights[name].constant is not None))
        outer.operands = [
            *operands[:own_count],
            *(each for each in operands[own_count:] if not isinstance(each, Constant)),
        ]
        bodies = {}
        for name, graph in subgraphs.items():
            block = _Block()
            for index, value in enumerate(get_data_inputs(graph)):
                self._add_layer(block, "input", self.ops.get_placeholder("parameter", index), [], [value])
            for value in self._get_free_values(graph):
                if isinstance(input_index := captured_operands[value], int):
                    self._add_layer(block, "input", self.ops.get_placeholder("input", input_index), [], [value])
            for node in self._sort_nodes(graph):
                self._add_node(block, node)
            results = self._add_results(block, graph)
            bodies[name] = self.ops.get_body(name, block.layers, results, outer.weights)
        return bodies

    def _describe_bodies(self, node: ir.Node, own: NodeDescription, bodies: Mapping[str, Body]) -> NodeDescription:
        """Return `own` with the MACs and the kind of the `bodies` of `node`."""
        costs = {name: sum_if_known(layer.macs for layer in body.layers) for name, body in bodies.items()}
        if own.opcode is OpCode.IF:
            live_costs = [costs[name] for name in find_live_branches(node, self._evaluator)]
            macs = live_costs[0] if len(set(live_costs)) == 1 else None
            if macs is None and None not in live_costs:
                self.branch_macs[node] = live_costs
        elif own.opcode is OpCode.LOOP:
            iteration_count = count_iterations(node, next(iter(get_subgraphs(node).values())), self._evaluator)
            body_macs = sum_if_known(costs.values())
            macs = 0 if body_macs == 0 else count_elements((iteration_count, body_macs))
            if iteration_count is not None:
                own = own._replace(traits=own.traits._replace(qualifiers=(f"{iteration_count} times",)))
        else:  # it applies its bodies to intermediate tensors, as a loop does
            traits = OpTraits(own.traits.title or own.opcode.descriptor.title)
            macs = own.macs if set(costs.values()) == {0} else None
            return NodeDescription(OpCode.LOOP, traits, macs, own.opcode.descriptor.kind)
        kinds = {layer.op.kind for body in bodies.values() for layer in body.layers} - {Kind.INPUT, Kind.CONSTANT}
        default_kind = Kind.DATA_MOVEMENT if kinds <= {Kind.DATA_MOVEMENT} else Kind.MATH
        kind = next((kind for kind in (Kind.UNKNOWN, Kind.LEARNING, Kind.PRODUCT) if kind in kinds), default_kind)
        return own._replace(macs=macs, kind=kind)


def _omit_default_operand(node: ir.Node, layer: Layer) -> None:
    """Replace an operand of `layer` that only restates its default by None."""
    index, default = _DEFAULT_OPERANDS.get(node.op_type, (0, None))
    if default is not None and layer.operands and index < len(layer.operands):
        operand = layer.operands[index]
        value = operand.value if isinstance(operand, Constant) else None
        if set(value if isinstance(value, tuple) else (value,)) == {default}:
            layer.operands = [*layer.operands[:index], None, *layer.operands[index + 1 :]]


def _is_view(node: ir.Node, layer: Layer) -> bool:
    """Return whether the first output of `node` shares the storage of its first input."""
    if layer.op.opcode is OpCode.DROPOUT:
        return all(operand is None for operand in layer.get_operands()[2:])  # training_mode
    if layer.op.opcode is OpCode.CAST:
        source = get_input(node, 0)
        return (
            source is not None and source.dtype is not None and all(source.dtype == each.dtype for each in node.outputs)
        )
    return layer.op.opcode is not OpCode.UNKNOWN and node.op_type in _VIEW_OP_TYPES
