"""Build the graph of an ONNX file, and report what could not be determined."""

from pathlib import Path

import onnx_ir as ir

from dumpgraph.diagnostics import Diagnostic, Severity, SourceLocation
from dumpgraph.frontends.base import Frontend
from dumpgraph.frontends.inputs import InputSpec
from dumpgraph.frontends.onnx.evaluation import ConstantEvaluator
from dumpgraph.frontends.onnx.inference import InferenceFailure, infer_shapes
from dumpgraph.frontends.onnx.layers import LayerBuilder
from dumpgraph.frontends.onnx.operators import find_schema, get_operator
from dumpgraph.frontends.onnx.reading import read_model
from dumpgraph.frontends.onnx.scopes import assign_scopes, dissolve_leaf_scopes
from dumpgraph.frontends.onnx.shapes import apply_input_specs, get_dims
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.shapes import count_elements, format_dims
from dumpgraph.passes.roles import assign_roles
from dumpgraph.text import quote_text


class OnnxFrontend(Frontend):
    """Reads the file at `path`. `inputs` give sizes to the model's symbolic dims."""

    def __init__(self, path: Path, inputs: list[InputSpec]) -> None:
        super().__init__(path.stem, [path])
        self._location = SourceLocation(str(path))
        self._inputs = inputs
        self._model = read_model(path)

    def build_graph(self) -> Graph:
        """Infer the dims, convert the nodes to layers and assign their scopes and roles."""
        model = self._model
        symbol_sizes = apply_input_specs(model.graph, self._inputs, self._location)
        evaluator = ConstantEvaluator(model.opset_imports)
        failures = infer_shapes(model, symbol_sizes, evaluator)
        builder = LayerBuilder(model, evaluator, self._location)
        layers, results = builder.build_layers()
        for failure in failures:
            if failure.node in builder.node_layers:
                builder.node_layers[failure.node].faulty = True
        scope_types = assign_scopes(builder.node_layers)
        graph = Graph(self.stem, layers, builder.constants.weights, results, scope_types=scope_types, framework="onnx")
        assign_roles(graph, builder.ops)
        dissolve_leaf_scopes(layers)
        if failures:  # later ones may only be consequences
            self._report_failure(failures[0])
        self._report_unknown_operators(graph)
        self._report_unknown_macs(graph, builder.branch_macs)
        return graph

    def _add_diagnostic(self, severity: Severity, message: str, *details: str) -> None:
        self.diagnostics.append(Diagnostic(severity, message, self._location, details))

    def _report_failure(self, failure: InferenceFailure) -> None:
        node = failure.node
        details = [
            f"{format_dims(get_dims(each))} from {quote_text(str(each.name))}" for each in filter(None, node.inputs)
        ]
        # A subgraph may never run with these dims.
        severity = Severity.ERROR if next(self._model.graph.subgraphs(), None) is None else Severity.WARNING
        self._add_diagnostic(severity, f"{node.op_type} {quote_text(str(node.name))}: {failure.message}", *details)

    def _report_unknown_operators(self, graph: Graph) -> None:
        if not any(layer.op.kind is Kind.UNKNOWN for layer in graph.layers):
            return
        op_types = dict.fromkeys(
            node.op_type
            for node in self._model.graph.all_nodes()
            if get_operator(node).opcode is OpCode.UNKNOWN
            and find_schema(node.domain, node.op_type, self._model.opset_imports.get(node.domain, 1)) is None
        )
        if op_types:
            message = f"unknown operators, whose MACs and dims may be missing: {', '.join(op_types)}"
            self._add_diagnostic(Severity.WARNING, message)

    def _report_unknown_macs(self, graph: Graph, branch_macs: dict[ir.Node, list[int | None]]) -> None:
        if branch_macs:
            node, costs = next(iter(branch_macs.items()))
            alternatives = " or ".join(f"{macs:,}" for macs in costs)
            message = f"the MACs of If {quote_text(str(node.name))} depend on its condition: {alternatives}"
            self._add_diagnostic(Severity.NOTE, message)
        inputs = (layer for layer in graph.layers if layer.op.kind is Kind.INPUT)
        symbolic_input = next((layer for layer in inputs if count_elements(layer.outputs[0].dims) is None), None)
        if symbolic_input is not None and not graph.macs().complete:
            dims = symbolic_input.outputs[0].format_dims()
            message = f"to count MACs, pass --input {symbolic_input.name}=DIMS with numbers for {dims}"
            self._add_diagnostic(Severity.NOTE, message)
