"""Build the graph: visit the file's layers in execution order, and infer the dims and weights of each."""

from collections.abc import Mapping, Sequence
from functools import cache

from dumpgraph.diagnostics import Diagnostic, Severity
from dumpgraph.frontends.lbann.data_readers import DataDims
from dumpgraph.frontends.lbann.evaluator import InferenceResult, InferredTensor, LayerEnvironment, RuleEvaluator
from dumpgraph.frontends.lbann.experiment import Experiment, LayerSpec, PartialDiagnostic
from dumpgraph.frontends.lbann.rules import has_single_output
from dumpgraph.frontends.lbann.sizes import UNRANKED, Shape, multiply_sizes
from dumpgraph.frontends.lbann.topology import Topology
from dumpgraph.frontends.lbann.weights import WeightsRegistry
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.layers import Layer, Port
from dumpgraph.text import quote_text

_MAX_DESCRIBED_INPUTS = 8


def _needs_environment(spec: LayerSpec) -> bool:
    """Return whether the layer depends on more than its inputs and the length of its weights list."""
    return bool(spec.diagnostics) or not has_single_output(spec) or spec.type in ("input", "rowwise_weights_norms")


class GraphInference:
    """One pass over the layers. It raises InvalidGuessError if a layer rejects one of `guesses`."""

    def __init__(
        self, experiment: Experiment, topology: Topology, data_dims: DataDims, guesses: Mapping[str, Shape]
    ) -> None:
        self._table = experiment.layers
        self._topology = topology
        self._data_dims = data_dims
        self._guessed_dims = DataDims(dict(guesses))
        self._evaluator = RuleEvaluator(has_guesses=bool(guesses))
        self._infer_layer = cache(self._evaluator.infer_layer)
        self._single_outputs: list[tuple[tuple[Port], tuple[InferredTensor]] | None] = [None] * topology.declared_count
        """By row, the output that every child reads, in the form of the inputs of a child that has no other."""
        self._outputs_by_child: dict[int, dict[int, tuple[Port, InferredTensor]]] = {}

        self.diagnostics: list[Diagnostic] = []
        self.weights = WeightsRegistry(experiment, self.diagnostics)
        self.layer_indices: list[int] = [-1] * topology.declared_count
        """By row of the layer table, the index in the graph."""
        self.graph = Graph("", [], framework="lbann")
        self._add_layers()
        self.weights.mark_frozen(self._table, zip(topology.declared_order, self.graph.layers, strict=True))
        self.graph.weights = self.weights.finish()
        self._collect_results()

    def _add_layers(self) -> None:
        """This loop dominates the time for large models, so it handles the common case inline."""
        table = self._table
        topology = self._topology
        layers = self.graph.layers
        single_outputs = self._single_outputs
        special_specs = set(filter(_needs_environment, table.distinct_specs))
        special_rows = {*topology.hints, *topology.faulty_rows, *topology.unchecked_rows, *topology.repeated_parents}
        results: dict[
            tuple[LayerSpec, int, tuple[InferredTensor, ...]], tuple[InferenceResult, tuple[InferredTensor]]
        ] = {}
        get_environment = cache(lambda count: LayerEnvironment(listed_weight_count=count))
        ports: Sequence[Port]
        inputs: tuple[InferredTensor, ...]
        for layer_index, row in enumerate(topology.declared_order):
            spec = table.specs[row]
            parents = topology.parents[row]
            if len(parents) == 1 and (output := single_outputs[parents[0]]):
                ports, inputs = output
            else:
                ports, inputs = self._collect_inputs(row)
            self.layer_indices[row] = layer_index
            if spec in special_specs or row in special_rows or len(ports) != len(parents):
                layers.append(self._create_special_layer(row, ports, inputs))
                continue
            listed_count = len(table.weights[row])
            cached = results.get(key := (spec, listed_count, inputs))
            if cached is None:
                result = self._evaluator.infer_layer(spec, get_environment(listed_count), inputs)
                cached = results[key] = result, (result.outputs[0],)
            result, outputs = cached
            single_outputs[row] = ((layer_index, 0),), outputs
            op, _, tensors, macs, aliases, weight_specs, diagnostics, _ = result
            layers.append(layer := Layer(table.names[row], op, ports, tensors, (), macs, table.lines[row], aliases))
            if listed_count or weight_specs or diagnostics:
                self._finish_layer(row, layer, result, [])

    def _collect_inputs(self, row: int) -> tuple[list[Port], tuple[InferredTensor, ...]]:
        """An edge is missing only in an invalid model: it closes a cycle, or its parent has no output."""
        ports: list[Port] = []
        inputs: list[InferredTensor] = []
        for parent in self._topology.parents[row]:
            if single_output := self._single_outputs[parent]:
                ports += single_output[0]
                inputs += single_output[1]
            elif output := self._outputs_by_child.get(parent, {}).get(row):
                ports.append(output[0])
                inputs.append(output[1])
        return ports, tuple(inputs)

    def _create_special_layer(self, row: int, ports: Sequence[Port], inputs: tuple[InferredTensor, ...]) -> Layer:
        table = self._table
        topology = self._topology
        spec = table.specs[row]
        children = topology.children[row]
        parent_count = len(topology.parents[row])
        layer_index = self.layer_indices[row]
        # A shared spec has the line numbers of its first layer.
        diagnostics = [each if spec.line == table.lines[row] else each._replace(line=None) for each in spec.diagnostics]
        hint_output = self._get_hint_output(row, diagnostics)
        model_tensor = self._get_model_tensor(row, diagnostics)
        if spec.type == "input" and parent_count:  # it was ordered before its parents
            diagnostics.append(PartialDiagnostic(Severity.ERROR, f"takes 0 parents, but has {parent_count}"))
        is_faulty = row in topology.faulty_rows
        environment = LayerEnvironment(
            child_count=len(children),
            listed_weight_count=len(table.weights[row]),
            model_tensor=model_tensor,
            hint_output=hint_output,
            skip_rule=bool(diagnostics) or is_faulty or row in topology.unchecked_rows or len(ports) != parent_count,
        )
        if hint_output and spec.type == "unpooling":
            environment = self._add_pooling_hint(row, environment)
        result = self._infer_layer(spec, environment, inputs)
        if has_single_output(spec):
            self._single_outputs[row] = ((layer_index, 0),), (result.outputs[0],)
        else:
            self._outputs_by_child[row] = {
                child: ((layer_index, output_index), output)
                for output_index, (child, output) in enumerate(zip(children, result.outputs, strict=False))
            }
        if row in topology.repeated_parents:
            parent_name = quote_text(table.names[topology.repeated_parents[row]])
            message = f"lists the parent {parent_name} twice, which counts as once; put an identity layer on one branch"
            diagnostics.append(PartialDiagnostic(Severity.WARNING, message))
        layer = Layer(
            table.names[row], result.op, ports, result.tensors, (), result.macs, table.lines[row], result.aliases
        )
        layer.faulty = is_faulty
        self._finish_layer(row, layer, result, diagnostics)
        return layer

    def _get_output(self, row: int, child: int | None = None) -> tuple[Port, InferredTensor] | None:
        """Return the output of `row` that `child` reads, or without `child` its first output."""
        if single_output := self._single_outputs[row]:
            return single_output[0][0], single_output[1][0]
        outputs = self._outputs_by_child.get(row, {})
        return next(iter(outputs.values()), None) if child is None else outputs.get(child)

    def _get_hint_output(self, row: int, diagnostics: list[PartialDiagnostic]) -> InferredTensor | None:
        hint_row = self._topology.hints.get(row)
        if hint_row is None:
            return None
        if output := self._get_output(hint_row):
            return output[1]
        if row not in self._topology.faulty_rows:
            reason = "has no output" if self.layer_indices[hint_row] >= 0 else "is set up after it"
            message = f"has the hint_layer {quote_text(self._table.names[hint_row])}, which {reason}"
            diagnostics.append(PartialDiagnostic(Severity.ERROR, message))
        return None

    def _add_pooling_hint(self, row: int, environment: LayerEnvironment) -> LayerEnvironment:
        hint_row = self._topology.hints[row]
        hint_spec = self._table.specs[hint_row]
        is_valid = not self.graph.layers[self.layer_indices[hint_row]].faulty and not hint_spec.unknown_type
        return environment._replace(
            hint_input=next(iter(self._collect_inputs(hint_row)[1]), None),
            hint_spec=hint_spec if is_valid else None,
            hint_reference=self._topology.identify_hint(row),
        )

    def _get_model_tensor(self, row: int, diagnostics: list[PartialDiagnostic]) -> InferredTensor | None:
        """Return the value of `InferenceContext.model_shape`."""
        spec = self._table.specs[row]
        data_dims = self._data_dims
        get_tensor = self._evaluator.get_tensor
        if spec.type == "input":
            field = spec.params.data_field
            if shape := data_dims.get_shape(field):
                return get_tensor(shape, shape)
            if data_dims.lacks_field(field):
                message = f"reads {field}, which the {data_dims.reader} reader lacks; give --input {field}=DIMS"
                diagnostics.append(PartialDiagnostic(Severity.ERROR, message))
            return get_tensor(self._guessed_dims.get_shape(field) or UNRANKED, UNRANKED)
        if spec.type == "slice":
            points = data_dims.slice_points.get(spec.params.get_slice_points_from_reader.lower())
            return get_tensor(points, points) if points else None
        if spec.type == "rowwise_weights_norms" and (weight_names := self._table.weights[row]):
            state = self.weights.states.get(weight_names[0])
            if state is None:
                return get_tensor(UNRANKED, UNRANKED)
            if state.spec and state.known_spec:
                return get_tensor(state.spec.rows, state.known_spec.rows)
        return None

    def _finish_layer(
        self, row: int, layer: Layer, result: InferenceResult, diagnostics: list[PartialDiagnostic]
    ) -> None:
        layer.weights = self.weights.attach_layer(layer.name, self._table.weights[row], result, diagnostics)
        for diagnostic in diagnostics:
            self._report_diagnostic(row, layer, diagnostic)
        for diagnostic in result.diagnostics:
            self._report_diagnostic(row, layer, diagnostic, self._describe_inputs(layer.inputs))

    def _report_diagnostic(
        self, row: int, layer: Layer, diagnostic: PartialDiagnostic, details: Sequence[str] = ()
    ) -> None:
        layer.faulty |= diagnostic.severity is Severity.ERROR
        location = self._table.get_location(row)
        location = location._replace(line=diagnostic.line or location.line)
        message = f"{layer.op.type} {quote_text(layer.name)} {diagnostic.text}"
        self.diagnostics.append(Diagnostic(diagnostic.severity, message, location, tuple(details)))

    def _describe_inputs(self, ports: Sequence[Port]) -> list[str]:
        """Return a line for each input. Of many inputs, only the first with each type is listed."""
        listed_ports = ports
        if len(ports) > _MAX_DESCRIBED_INPUTS:
            first_ports = {self.graph.tensor(port): port for port in reversed(ports)}
            listed_ports = sorted(list(first_ports.values())[:_MAX_DESCRIBED_INPUTS])
        lines = []
        for port in listed_ports:
            producer = self.graph.layers[port[0]]
            suffix = f" (line {producer.line})" if producer.line else ""
            lines.append(f"{self.graph.tensor(port).format_dims()} from {quote_text(producer.name)}{suffix}")
        if len(listed_ports) < len(ports):
            lines.append(f"and {len(ports) - len(listed_ports)} more")
        return lines

    def _collect_results(self) -> None:
        """The results are the tensors that an implicit evaluation or dummy layer reads."""
        topology = self._topology
        results = set()
        for implicit_row, (type_name, row) in enumerate(topology.implicit_layers, topology.declared_count):
            if type_name == "split" or not (output := self._get_output(row, implicit_row)):
                continue
            port, inferred = output
            results.add(port)
            layer = self.graph.layers[port[0]]
            if type_name == "evaluation" and multiply_sizes(inferred.known_shape) > 1 and not layer.faulty:
                dims = inferred.tensor.format_dims()
                message = f"has the dims {dims}, but an objective term or a metric needs one element"
                self._report_diagnostic(row, layer, PartialDiagnostic(Severity.ERROR, message))
        self.graph.results = sorted(results)
