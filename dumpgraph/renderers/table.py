"""The summary table: a row for each layer, and then the totals."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby

from dumpgraph.diagram.numbers import format_bytes, format_exact_total, format_macs, format_number, mark_total
from dumpgraph.diagram.parameters import count_unused_parameters
from dumpgraph.ir.graph import Graph, compute_totals, count_parameters_by_layer
from dumpgraph.ir.layers import Layer
from dumpgraph.ir.shapes import Tensor, Total
from dumpgraph.renderers.columns import align_columns
from dumpgraph.text import escape_control_characters

LAYER_HEADER = ("Layer", "Type", "Input", "Output", "Parameters", "MACs")
INDENT = "  "

type Row = tuple[str, ...]


def list_layer_rows(graph: Graph) -> Iterator[Row]:
    """Yield the rows under `LAYER_HEADER`. Further inputs and outputs get their own rows, and scopes form a tree."""
    format_tensor = cache(lambda tensor: escape_control_characters(tensor.format_dims()))
    names = [escape_control_characters(layer.name) for layer in graph.layers]
    scope: tuple[str, ...] = ()
    for name, layer, parameters in zip(names, graph.layers, count_parameters_by_layer(graph), strict=True):
        if layer.scope != scope:
            yield from _list_scope_rows(graph, scope, layer.scope)
            scope = layer.scope
        inputs = [f"{format_tensor(graph.tensor(port))} ({names[port[0]]})" for port in layer.inputs] or [""]
        outputs = [format_tensor(layer.outputs[0])] if len(layer.outputs) == 1 else _format_outputs(layer.outputs)
        macs = format_exact_total(graph.macs([layer])) if layer.macs != 0 else ""
        count = _format_parameters(graph, layer, parameters) if layer.weights else ""
        yield INDENT * len(scope) + name, escape_control_characters(layer.op.type), inputs[0], outputs[0], count, macs
        for index in range(1, max(len(inputs), len(outputs))):
            yield "", "", "".join(inputs[index : index + 1]), "".join(outputs[index : index + 1]), "", ""


def _format_parameters(graph: Graph, layer: Layer, own_parameters: Total) -> str:
    return format_exact_total(own_parameters) or ("(shared)" if graph.parameters(layer.weights).value else "")


def _format_outputs(tensors: Sequence[Tensor]) -> list[str]:
    groups = ((escape_control_characters(tensor.format_dims()), len(list(equal))) for tensor, equal in groupby(tensors))
    return [text if count == 1 else f"{text} ({count} times)" for text, count in groups] or [""]


def _list_scope_rows(graph: Graph, previous_scope: tuple[str, ...], scope: tuple[str, ...]) -> Iterator[Row]:
    for depth in range(1, len(scope) + 1):
        if scope[:depth] != previous_scope[:depth]:
            path = INDENT * (depth - 1) + escape_control_characters(".".join(scope[:depth]))
            yield path, escape_control_characters(graph.scope_types.get(scope[:depth], "")), "", "", "", ""


def list_unused_rows(graph: Graph, column_count: int) -> list[Row]:
    """Return a row for the parameters that no layer uses, if there are any, so that the column adds up."""
    count = format_exact_total(count_unused_parameters(graph))
    return [("(unused weights)", *("" for _ in range(column_count - 3)), count, "")] if count else []


def list_total_rows(graph: Graph) -> list[tuple[str, str]]:
    """Return the label and the text of each total."""
    totals = compute_totals(graph)
    rows = [("Layers", f"{len(graph.layers):,}")]
    for label, key, format_value in (
        ("Parameters", "parameters", format_number),
        ("Trainable", "trainable_parameters", format_number),
        ("MACs", "macs", format_macs),
        ("Weight memory", "weight_bytes", format_bytes),
        ("Activation memory", "activation_bytes", format_bytes),
    ):
        total = totals.get(key, totals["parameters"])
        if key == "trainable_parameters" and total == totals["parameters"]:
            continue
        text = format_value(total.value)
        if format_value is not format_bytes and total.value >= 1000:
            text = f"{total.value:,} ({text})"
        caveats = [
            "" if total.complete else "incomplete: some dims or costs are unknown",
            "assumed" if total.assumed else "",
        ]
        suffix = f"  [{'; '.join(filter(None, caveats))}]" if any(caveats) else ""
        rows.append((label, mark_total(total, text) + suffix))
    return rows


def format_table(graph: Graph, header: Row, rows: Iterable[Row], width: int | None) -> str:
    """Return the name of `graph`, the table and the totals."""
    table = align_columns(header, [*rows, *list_unused_rows(graph, len(header))], 2, width)
    totals = [f"{label + ':':<19}{text}" for label, text in list_total_rows(graph)]
    return "\n".join([escape_control_characters(graph.name), "", *table, "", *totals, ""])
