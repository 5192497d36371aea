"""A model after setup, as a sequence of nodes to compute. This module does not import torch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

from dumpgraph.diagnostics import DumpgraphError, SourceLocation, create_error
from dumpgraph.frontends.lbann.frontend import LbannFrontend
from dumpgraph.frontends.lbann.layers.operators import unpack_operator
from dumpgraph.ir.graph import Graph, TermKind
from dumpgraph.ir.layers import Layer
from dumpgraph.ir.opcodes import Kind
from dumpgraph.ir.shapes import count_elements
from dumpgraph.runtime.weights import WeightsPlan, plan_weights
from dumpgraph.text import format_suggestion, quote_text
lazy from dumpgraph.model.core import Model

type OutputRef = tuple[str, int]
"""A layer's name, and the index of one of its outputs."""

_STANDARD_FIELDS = ("samples", "labels", "responses", "label_reconstruction")
_SINK_TYPES = ("evaluation", "dummy")
_MAX_DESCRIBED_INPUTS = 4


@dataclass(slots=True, eq=False)
class ProgramNode:
    """A layer, with what its kernel needs."""

    layer: Layer
    inputs: list[OutputRef]
    output_dims: list[tuple[int, ...]]
    location: SourceLocation
    params: Any = None
    released_layers: list[str] = field(default_factory=list)
    """The layers whose outputs nothing reads after this one."""

    @property
    def type(self) -> str:
        return self.layer.op.type


class ScaledResult(NamedTuple):
    """`scale` times the mini-batch mean of a result."""

    result: str
    scale: float


class ProgramMetric(NamedTuple):
    """A layer metric."""

    name: str
    unit: str
    term: ScaledResult


class L2Term(NamedTuple):
    """`scale` times half the sum of the squares of some weights."""

    weights: Sequence[str]
    scale: float


@dataclass(slots=True, eq=False)
class Program:
    """The nodes, weights and objective of a model."""

    nodes: dict[str, ProgramNode]
    """By name, in execution order."""
    weights: dict[str, WeightsPlan]
    location: SourceLocation
    mini_batch_size: int
    results: dict[str, OutputRef] = field(default_factory=dict)
    terms: list[ScaledResult] = field(default_factory=list)
    l2_penalties: list[L2Term] = field(default_factory=list)
    metrics: list[ProgramMetric] = field(default_factory=list)

    @classmethod
    def from_model(cls, model: Model, outputs: Sequence[str] = ()) -> Program:
        """Return the program of `model`, or with `outputs` the subgraph that computes those layers."""
        frontend = get_lbann_frontend(model)
        graph = model.full_graph
        experiment = frontend.experiment
        nodes = {node.layer.name: node for node in _create_nodes(frontend, graph)}
        weights = plan_weights(frontend, graph)
        program = cls(
            nodes, weights, SourceLocation(experiment.file), max(experiment.message.trainer.mini_batch_size, 0)
        )
        if outputs:
            program._select_outputs([outputs] if isinstance(outputs, str) else outputs)
        else:
            program._add_objective(frontend, graph)
        program._require_known_dims()
        program._plan_releases()
        return program

    def get_fields(self) -> dict[str, tuple[int, ...]]:
        """Return the dims of each data field that an input layer reads, the standard fields first."""
        dims_by_field = {
            node.params.data_field: node.output_dims[0] for node in self.nodes.values() if node.type == "input"
        }
        return {name: dims_by_field[name] for name in _STANDARD_FIELDS if name in dims_by_field} | dims_by_field

    def get_dims(self, output: OutputRef) -> tuple[int, ...]:
        """Return the dims of `output`."""
        return self.nodes[output[0]].output_dims[output[1]]

    def create_error(self, node: ProgramNode, text: str, *details: str) -> DumpgraphError:
        """Return an error about `node` that lists its inputs. `text` follows the layer's name."""
        inputs = (
            f"{self.nodes[name].layer.outputs[output_index].format_dims()} from {quote_text(name)}"
            for name, output_index in node.inputs[:_MAX_DESCRIBED_INPUTS]
        )
        return create_error(f"{node.type} {quote_text(node.layer.name)} {text}", node.location, *details, *inputs)

    def _add_objective(self, frontend: LbannFrontend, graph: Graph) -> None:
        topology = frontend.topology
        model = frontend.experiment.message.model
        result_names = {
            name: self._add_result(node, frontend) for name, node in self.nodes.items() if node.type in _SINK_TYPES
        }
        names = {row: layer.name for row, layer in zip(topology.order, graph.layers, strict=True)}
        implicit_rows = iter(range(topology.declared_count, len(names)))  # the evaluation layers come first
        evaluations = (
            names[row if topology.table.specs[row].type == "evaluation" else next(implicit_rows)]
            for row in topology.evaluated_rows
        )
        metrics = (metric.layer_metric for metric in model.metric if metric.HasField("layer_metric"))
        for term in graph.objective:
            if term.kind is TermKind.L2:
                self.l2_penalties.append(L2Term(term.weights or list(self.weights), term.scale))
                continue
            evaluation = next(evaluations)
            scaled_result = ScaledResult(result_names[evaluation], term.scale)
            if term.kind is TermKind.LOSS:
                self.terms.append(scaled_result)
            else:
                metric = next(metrics)
                self.metrics.append(ProgramMetric(metric.name or evaluation, metric.unit, scaled_result))

    def _add_result(self, sink: ProgramNode, frontend: LbannFrontend) -> str:
        """A result takes the name of the layer that computes it, or the sink's if that layer has several."""
        output = sink.inputs[0]
        if output[0] not in frontend.topology.rows:  # an inserted split
            output = self.nodes[output[0]].inputs[0]
        name = output[0] if len(self.nodes[output[0]].output_dims) == 1 else sink.layer.name
        self.results[name] = output
        return name

    def _select_outputs(self, outputs: Sequence[str]) -> None:
        for name in outputs:
            if name not in self.nodes or not self.nodes[name].output_dims:
                raise create_error(
                    f"no layer {quote_text(name)} has an output{format_suggestion(name, self.nodes)}", self.location
                )
        self.results = {name: (name, 0) for name in outputs}
        required_names = set(outputs)
        for name, node in reversed(self.nodes.items()):
            if name in required_names:
                required_names.update(parent for parent, _ in node.inputs)
        self.nodes = {name: node for name, node in self.nodes.items() if name in required_names}
        weight_names = {name for node in self.nodes.values() for name in node.layer.weights}
        self.weights = {name: plan for name, plan in self.weights.items() if name in weight_names}

    def _require_known_dims(self) -> None:
        unknown_nodes = [node for node in self.nodes.values() if None in map(count_elements, node.output_dims)]
        if fields := dict.fromkeys(node.params.data_field for node in unknown_nodes if node.type == "input"):
            hint = "give " + " ".join(f"--input {name}=DIMS" for name in fields)
            raise self.create_error(unknown_nodes[0], "cannot run, since the file does not state its dims", hint)
        if unknown_nodes and unknown_nodes[0].layer.op.kind is Kind.UNKNOWN:
            raise self.create_error(unknown_nodes[0], "cannot run, since dumpgraph has no kernel for this type")
        if unknown_nodes:
            raise self.create_error(unknown_nodes[0], "cannot run, since only the data reader knows its dims")
        for name, plan in self.weights.items():
            if count_elements(plan.dims) is None:
                raise create_error(f"the weights {quote_text(name)} have unknown dims", plan.location)

    def _plan_releases(self) -> None:
        last_consumers = {parent: node for node in self.nodes.values() for parent, _ in node.inputs}
        result_layers = {name for name, _ in self.results.values()}
        for name, node in last_consumers.items():
            if name not in result_layers:
                node.released_layers.append(name)


def get_lbann_frontend(model: Model) -> LbannFrontend:
    """Build the graph of `model` and return its frontend. Raise unless it is a valid LBANN model."""
    if not isinstance(model.frontend, LbannFrontend):
        reason = "a PyTorch or ONNX model states no objective, optimizer or data, and runs in its own framework"
        raise create_error("only an LBANN model can be run or turned into a torch module", SourceLocation(), reason)
    _ = model.graph
    if model.failed:  # despite keep_going
        raise DumpgraphError(model.problems)
    return model.frontend


def _create_nodes(frontend: LbannFrontend, graph: Graph) -> Iterator[ProgramNode]:
    topology = frontend.topology
    table = frontend.experiment.layers
    params = {
        spec: unpack_operator(spec.params)[1] if spec.type == "operator_layer" else spec.params
        for spec in table.distinct_specs
    }
    inputs = {
        layer.name: [(graph.layers[producer].name, output_index) for producer, output_index in layer.inputs]
        for layer in graph.layers
    }
    for row, layer in zip(topology.order, graph.layers, strict=True):
        dims = [cast("tuple[int, ...]", tensor.dims) for tensor in layer.outputs]  # see `_require_known_dims`
        if row >= topology.declared_count:
            yield ProgramNode(
                layer,
                inputs[layer.name],
                dims,
                table.get_location(topology.implicit_layers[row - topology.declared_count][1]),
            )
            continue
        spec = table.specs[row]
        node = ProgramNode(layer, inputs[layer.name], dims, table.get_location(row), params[spec])
        if spec.type == "unpooling":  # it finds the maxima again, so that pooling need not record them
            pooling_row = topology.hints[row]
            node.params = table.specs[pooling_row].params
            node.inputs = node.inputs + inputs[table.names[pooling_row]]
        yield node
