"""Upgrade the legacy forms that depend on the model's edges or reader. `text/legacy_schema.py` does the others."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from dumpgraph.diagnostics import Diagnostic, Severity
from dumpgraph.frontends.lbann.data_readers import DataDims
from dumpgraph.frontends.lbann.experiment import LayerSpec, LayerTable
from dumpgraph.frontends.lbann.rules import InferenceContext, Rule
from dumpgraph.frontends.lbann.sizes import (
    UNKNOWN,
    UNRANKED,
    Shape,
    Size,
    is_ranked,
    multiply_sizes,
    shapes_differ,
    sizes_differ,
)
from dumpgraph.ir.names import UniqueNames
from dumpgraph.schema import layer_pb2
from dumpgraph.text import quote_text

_TARGET_FIELDS = {
    "classification": "labels",
    "regression": "responses",
    "reconstruction": "label_reconstruction",
    "label_reconstruction": "label_reconstruction",
    **dict.fromkeys(("N/A", "NA", "na"), ""),
}


def split_legacy_inputs(table: LayerTable, diagnostics: list[Diagnostic]) -> None:
    """Split each input layer from before v0.103, whose first child read the samples and whose second the target."""
    legacy_specs = {spec for spec in set(table.specs) if spec.type == "input" and not spec.message.input.data_field}
    if not legacy_specs:
        return
    for spec in set(table.specs):
        spec.is_lenient = spec.type in LENIENT_RULES
    rows = {name: row for row, name in enumerate(table.names)}
    children = {name: list(table.children[row]) for name, row in rows.items() if table.specs[row] in legacy_specs}
    for name, parents in zip(table.names, table.parents, strict=True):
        for parent in parents:
            if parent in children:
                children[parent].append(name)

    names = UniqueNames(rows, separator="")
    new_rows = {}
    for name, child_names in children.items():
        row = rows[name]
        consumers = [child for child in dict.fromkeys(child_names) if child != name]
        legacy_spec = table.specs[row]
        mode = legacy_spec.message.input.target_mode or ("classification" if len(consumers) == 2 else "N/A")
        target = _TARGET_FIELDS.get(mode)
        table.specs[row] = _create_input_spec(legacy_spec, "samples")
        if target is None or (target and len(consumers) > 2):
            message = (
                f"has {len(consumers)} children, but 2 outputs"
                if target
                else f"has the unknown target_mode {quote_text(mode)}"
            )
            diagnostics.append(
                Diagnostic(Severity.ERROR, f"input {quote_text(name)} {message}", table.get_location(row))
            )
        elif target and len(consumers) == 2:
            target_consumer = consumers[1]
            new_name = names.claim(f"{name}_{target}")
            table.children[row] = consumers[:1]
            if target_consumer in rows:
                table.parents[rows[target_consumer]] = [
                    new_name if parent == name else parent for parent in table.parents[rows[target_consumer]]
                ]
            new_rows[row] = (
                new_name,
                (),
                [target_consumer],
                (),
                _create_input_spec(legacy_spec, target),
                table.lines[row],
            )
    for row in sorted(new_rows, reverse=True):
        for column, cell in zip(table.get_columns(), new_rows[row], strict=True):
            column.insert(row + 1, cell)


def _create_input_spec(legacy_spec: LayerSpec, data_field: str) -> LayerSpec:
    message = layer_pb2.Layer()
    message.CopyFrom(legacy_spec.message)
    message.input.Clear()
    message.input.data_field = data_field
    return replace(legacy_spec, message=message)


def apply_reader_sizes(table: LayerTable, data: DataDims) -> None:
    """Resolve the legacy fields that take a layer's size from the data reader."""
    samples = multiply_sizes(data.get_shape("samples") or UNRANKED)
    for spec in table.distinct_specs:
        linear = spec.message.fully_connected
        if linear.num_neurons_is_num_labels:
            spec.reader_shape = (multiply_sizes(data.get_shape("labels") or UNRANKED),)
        elif linear.get_num_neurons_of_slice_from_reader:
            points = data.slice_points.get(linear.get_slice_points_from_reader.lower(), UNRANKED)
            spec.reader_shape = (
                sum((_get_slice_size(points, n) for n in linear.get_num_neurons_of_slice_from_reader), 0),
            )
        elif spec.message.num_neurons_from_data_reader:
            if spec.type in ("fully_connected", "reshape"):
                spec.reader_shape = (samples,)
            elif spec.type == "deconvolution" and isinstance(samples, int):
                spec.message.deconvolution.out_channels = min(samples, 2**62)
            elif spec.type == "deconvolution":
                spec.reader_shape = UNRANKED


def _get_slice_size(points: Shape, slice_number: int) -> Size:
    return points[slice_number] - points[slice_number - 1] if 0 < slice_number < len(points) else UNKNOWN


def _infer_legacy_gru(rule: Rule, params: Any, context: InferenceContext) -> Shape | list[Shape]:
    """The initial state could have any dims with `hidden_size` elements."""
    if not params.HasField("num_layers") and not sizes_differ(context.count_elements(1), params.hidden_size):
        context.inputs = [context.inputs[0], (1, params.hidden_size)]
    return rule(params, context)


def _infer_legacy_gather(rule: Rule, params: Any, context: InferenceContext) -> Shape | list[Shape]:
    """Without an axis, the output had the dims of the indices."""
    return rule(params, context) if params.HasField("axis") or not is_ranked(context.inputs[1]) else context.inputs[1]


def _infer_legacy_cross_entropy(rule: Rule, params: Any, context: InferenceContext) -> Shape | list[Shape]:
    """`use_labels` took inputs of equal dims too."""
    return rule(params, context) if shapes_differ(*context.inputs) else (1,)


LENIENT_RULES: dict[str, Callable[[Rule, Any, InferenceContext], Shape | list[Shape]]] = {
    "gru": _infer_legacy_gru,
    "gather": _infer_legacy_gather,
    "cross_entropy": _infer_legacy_cross_entropy,
}
"""For files from before v0.103: these wrap the current rule."""
