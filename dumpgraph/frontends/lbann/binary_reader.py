"""Read an experiment from a `.protobin` file."""

from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from dumpgraph.diagnostics import Severity, SourceLocation, create_error
from dumpgraph.frontends.lbann import limits
from dumpgraph.frontends.lbann.experiment import Experiment, LayerSpec, PartialDiagnostic, WeightsEntry
from dumpgraph.schema import experiment_pb2, layer_pb2


def read_binary(data: bytes, file: str) -> Experiment:
    """Parse the serialized experiment `data`. `file` names it in diagnostics."""
    try:
        message = experiment_pb2.Experiment.FromString(data)
    except DecodeError:
        hint = 'a file whose name contains ".protobin" is read as binary; if it holds text, rename it'
        raise create_error(
            "this binary file is truncated, or is not an LBANN experiment", SourceLocation(file), hint
        ) from None
    if len(message.model.layer) > limits.MAX_LAYERS:
        raise create_error(f"the model has more than {limits.MAX_LAYERS:,} layers", SourceLocation(file))
    experiment = Experiment(message, file=file)
    names, parents, children, weights, specs, lines = experiment.layers.get_columns()
    specs_by_message: dict[bytes, LayerSpec] = {}
    for layer in message.model.layer:
        names.append(layer.name)
        parents.append(layer.parents[:])
        children.append(layer.children[:])
        weights.append(layer.weights[:])
        clear_field = layer.ClearField
        clear_field("name")
        clear_field("parents")
        clear_field("children")
        clear_field("weights")
        serialized = layer.SerializeToString()
        specs.append(
            specs_by_message.get(serialized) or specs_by_message.setdefault(serialized, _create_spec(serialized, file))
        )
    lines += [None] * len(names)
    experiment.weights = [WeightsEntry(entry.name, entry, SourceLocation(file)) for entry in message.model.weights]
    if message.HasField("model"):
        message.model.ClearField("layer")
        message.model.ClearField("weights")
    return experiment


def _create_spec(serialized: bytes, file: str) -> LayerSpec:
    spec = LayerSpec(layer_pb2.Layer.FromString(serialized), file)
    messages = [spec.message] if spec.params is None else [spec.message, spec.params]
    unknown_numbers = [field.field_number for message in messages for field in UnknownFieldSet(message)]  # type: ignore[attr-defined]
    if unknown_numbers and spec.params is None:
        return LayerSpec(spec.message, file, unknown_type=f"field {unknown_numbers[0]}")
    if unknown_numbers:
        spec.diagnostics = [PartialDiagnostic(Severity.ERROR, f"has an unknown field, number {unknown_numbers[0]}")]
    return spec
