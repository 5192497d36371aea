"""The frontend for LBANN experiments."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from dumpgraph.diagnostics import Diagnostic, DumpgraphError, Severity, SourceLocation, create_error
from dumpgraph.frontends.base import Frontend
from dumpgraph.frontends.inputs import InputSpec
from dumpgraph.frontends.lbann.data_readers import DataDims, read_data_dims
from dumpgraph.frontends.lbann.evaluator import InvalidGuessError
from dumpgraph.frontends.lbann.experiment import Experiment
from dumpgraph.frontends.lbann.grids import assign_grids
from dumpgraph.frontends.lbann.implicit_layers import insert_implicit_layers
from dumpgraph.frontends.lbann.inference import GraphInference
from dumpgraph.frontends.lbann.legacy_upgrade import apply_reader_sizes, split_legacy_inputs
from dumpgraph.frontends.lbann.objective import build_objective, read_layer_terms
from dumpgraph.frontends.lbann.reading import get_stem, read_experiment
from dumpgraph.frontends.lbann.shape_heuristics import generate_guesses
from dumpgraph.frontends.lbann.sizes import Shape, format_shape
from dumpgraph.frontends.lbann.topology import Topology
from dumpgraph.ir.graph import Graph
from dumpgraph.text import format_suggestion, quote_text


class LbannFrontend(Frontend):
    """Reads `path`, merged with `extra_paths`. `inputs` override the dims that the data reader states."""

    topology: Topology
    inference: GraphInference
    data_dims: DataDims
    """These three are set by `build_graph`."""

    def __init__(self, path: Path, extra_paths: Sequence[Path] = (), inputs: Sequence[InputSpec] = ()) -> None:
        super().__init__(get_stem(path), [path, *extra_paths])
        self._inputs = inputs
        self.experiment = read_experiment(path)
        for extra_path in extra_paths:
            self.experiment.merge(read_experiment(extra_path))
        self.diagnostics = self.experiment.diagnostics
        self.callback_messages = self.experiment.get_callback_messages()
        if not self.experiment.layers.names:
            raise DumpgraphError([*self.diagnostics, _diagnose_missing_model(self.experiment)])

    def build_graph(self) -> Graph:
        experiment = self.experiment
        table = experiment.layers
        if not all(table.names):
            table.names[:] = [name or f"layer{row}" for row, name in enumerate(table.names)]
        split_legacy_inputs(table, self.diagnostics)
        layer_terms = list(read_layer_terms(experiment, self.diagnostics))
        self.topology = Topology(table, layer_terms, self.diagnostics)

        fields: dict[str, list[int]] = defaultdict(list)
        for row in self.topology.input_rows:
            fields[table.specs[row].params.data_field].append(row)
        specified_dims = self._resolve_input_specs(list(fields))
        self.data_dims = read_data_dims(
            experiment, [name for name in fields if name not in specified_dims], self.diagnostics
        )
        self.data_dims.fields |= specified_dims
        apply_reader_sizes(table, self.data_dims)

        unknown_fields = self._find_unknown_fields(fields)
        for guesses in generate_guesses(self.topology, unknown_fields):
            with suppress(InvalidGuessError):
                self.inference = GraphInference(experiment, self.topology, self.data_dims, guesses)
                break
        self.diagnostics += self.inference.diagnostics
        if unknown_fields:
            self.diagnostics.append(_create_input_note(unknown_fields, guesses, experiment.file))
        graph = self.inference.graph
        assign_grids(self.topology, graph.layers, self.diagnostics)
        graph.name = experiment.message.model.name or self.stem
        graph.file = Path(experiment.file).name
        evaluated_layers = {table.names[row]: self.inference.layer_indices[row] for row in self.topology.evaluated_rows}
        graph.objective = build_objective(experiment, layer_terms, evaluated_layers, graph.weights)
        return graph

    def insert_implicit_layers(self, graph: Graph) -> Graph:
        return insert_implicit_layers(graph, self.topology, self.inference.layer_indices)

    def _resolve_input_specs(self, fields: list[str]) -> dict[str, Shape]:
        specified_dims: dict[str, Shape] = {}
        for input_spec in self._inputs:
            name = input_spec.field or (fields[0] if len(fields) == 1 else "samples")
            if name in specified_dims:
                raise create_error(
                    f"--input gives {quote_text(name)} twice", SourceLocation(), "name each field: --input labels=10"
                )
            if input_spec.dtype:
                raise create_error(
                    f"--input gives {quote_text(name)} a dtype, but an LBANN input takes its layer's datatype"
                )
            if name not in fields and not (name == "samples" and "label_reconstruction" in fields):
                message = (
                    f"no input layer reads {quote_text(name)}, which --input gives{format_suggestion(name, fields)}"
                )
                self.diagnostics.append(Diagnostic(Severity.WARNING, message, SourceLocation(self.experiment.file)))
            specified_dims[name] = input_spec.dims
        return specified_dims

    def _find_unknown_fields(self, fields: dict[str, list[int]]) -> dict[str, list[int]]:
        unknown_fields: dict[str, list[int]] = {}
        for name, rows in fields.items():
            if self.data_dims.get_shape(name) is None and not self.data_dims.lacks_field(name):
                unknown_fields.setdefault("samples" if name == "label_reconstruction" else name, []).extend(rows)
        return unknown_fields


def _diagnose_missing_model(experiment: Experiment) -> Diagnostic:
    message = experiment.message
    location = SourceLocation(experiment.file)
    if message.HasField("model"):
        return Diagnostic(Severity.ERROR, "the model has no layers", location)
    for field_name, option in (
        ("data_reader", "reader"),
        ("optimizer", "optimizer"),
        ("data_set_metadata", "metadata"),
    ):
        if any(field_descriptor.name == field_name for field_descriptor, _ in message.ListFields()):
            hint = f"name the model's file, and give this one with --{option}"
            return Diagnostic(Severity.ERROR, f"the file has {field_name} {{ ... }} but no model", location, (hint,))
    return Diagnostic(Severity.ERROR, "the file has no model { ... }", location)


def _create_input_note(unknown_fields: dict[str, list[int]], guesses: dict[str, Shape], file: str) -> Diagnostic:
    descriptions = [f"{name} is assumed to be {format_shape(shape)} (marked ~)" for name, shape in guesses.items()]
    descriptions += [f"{name} is unknown (marked ?)" for name in unknown_fields if name not in guesses]
    options = " ".join(
        f"--input {name}={format_shape(guesses[name]) if name in guesses else 'DIMS'}" for name in unknown_fields
    )
    message = f"the file does not state its input dims: {'; '.join(descriptions)}"
    return Diagnostic(Severity.NOTE, message, SourceLocation(file), (f"specify them with {options}",))
