"""Read an experiment from prototext."""

from collections.abc import Iterator

from dumpgraph.diagnostics import Diagnostic, Severity, SourceLocation, create_error
from dumpgraph.frontends.lbann.experiment import Experiment, LayerSpec, PartialDiagnostic, WeightsEntry
from dumpgraph.frontends.lbann.text.binder import Binder
from dumpgraph.frontends.lbann.text.legacy_schema import upgrade_block
from dumpgraph.frontends.lbann.text.scanner import scan_text
from dumpgraph.frontends.lbann.text.tree import Block, NamedBlock, NamedBlocks
from dumpgraph.schema import experiment_pb2, layer_pb2, weights_pb2
from dumpgraph.text import quote_text

_LAYER_FIELDS = layer_pb2.Layer.DESCRIPTOR.fields_by_name
_LAYER_TYPE_FIELDS = {field.name for field in layer_pb2.Layer.DESCRIPTOR.oneofs_by_name["layer_type"].fields}
_NAME_FIELDS = ("name", "parents", "children", "weights")


def read_text(text: str, file: str) -> Experiment:
    """Parse the prototext `text`. `file` names it in diagnostics."""
    tree = scan_text(text, file)
    _reject_other_formats(tree, file)
    experiment = Experiment(experiment_pb2.Experiment(), file=file)
    binder = Binder()
    binder.fill_message(experiment.message, tree, "the file")
    experiment.locations = {key: [SourceLocation(file, line) for line in lines] for key, lines in binder.lines.items()}
    experiment.diagnostics = [
        _create_diagnostic(diagnostic, diagnostic.owner, file) for diagnostic in binder.diagnostics
    ]
    _read_layers(experiment, _iterate_blocks(binder.deferred_fields, "layer", file))
    _read_weights(experiment, _iterate_blocks(binder.deferred_fields, "weights", file))
    return experiment


def _reject_other_formats(tree: Block, file: str) -> None:
    for field in tree:
        if field.name in ("layer", "layers") and isinstance(field.value, list):
            if any(part.name in ("bottom", "top", "type") for part in field.value):
                raise create_error(
                    "this is a Caffe network, not an LBANN experiment", SourceLocation(file), "convert it to ONNX first"
                )
            raise create_error(
                "a layer is outside model { ... }",
                SourceLocation(file, field.line),
                'is there a "}" too many above it?',
            )


def _create_diagnostic(diagnostic: PartialDiagnostic, subject: str, file: str) -> Diagnostic:
    return Diagnostic(diagnostic.severity, f"{subject} {diagnostic.text}", SourceLocation(file, diagnostic.line))


def _iterate_blocks(fields: Block, name: str, file: str) -> Iterator[NamedBlock]:
    for field in fields:
        if field.name != name:
            continue
        if isinstance(field.value, NamedBlocks):
            yield from field.value.blocks
        elif isinstance(field.value, list):
            yield NamedBlock("", [], [], [], field.value, field.line)
        else:
            raise create_error(f"expected a block, {name} {{ ... }}", SourceLocation(file, field.line))


def _read_layers(experiment: Experiment, blocks: Iterator[NamedBlock]) -> None:
    specs_by_body: dict[tuple[int, bool], LayerSpec] = {}
    specs_by_message: dict[bytes, LayerSpec] = {}
    rows = []
    for name, parents, children, weights, body, line in blocks:
        spec = specs_by_body.get((id(body), not name))
        if spec is None:
            spec = _create_layer_spec(body, name, line, experiment.file)
            message = spec.message
            if message.name or message.parents or message.children or message.weights:
                name = name or message.name
                parents = [*parents, *message.parents]
                children = [*children, *message.children]
                weights = [*weights, *message.weights]
                for field in _NAME_FIELDS:
                    message.ClearField(field)
                if not spec.diagnostics:
                    spec = specs_by_message.setdefault(message.SerializeToString(), spec)
            else:
                specs_by_body[id(body), not name] = spec
        rows.append((name, parents, children, weights, spec, line))
    for column, cells in zip(experiment.layers.get_columns(), zip(*rows, strict=True), strict=False):
        column += cells


def _create_layer_spec(block: Block, name: str, line: int, file: str) -> LayerSpec:
    block = upgrade_block("Layer", block)
    unknown_type = ""
    if _LAYER_TYPE_FIELDS.isdisjoint([field.name for field in block]):
        unknown_blocks = [field for field in block if field.name not in _LAYER_FIELDS and isinstance(field.value, list)]
        if unknown_blocks:
            unknown_type = unknown_blocks[0].name
            block = [field for field in block if field is not unknown_blocks[0]]
    message = layer_pb2.Layer()
    binder = Binder(in_layer=True)
    binder.fill_message(message, block, "layer", is_upgraded=True)
    return LayerSpec(
        message, file, binder.diagnostics + _check_duplicate_name(block, name, Severity.ERROR), line, unknown_type
    )


def _check_duplicate_name(body: Block, name: str, severity: Severity) -> list[PartialDiagnostic]:
    return [
        PartialDiagnostic(severity, 'gives "name" twice', field.line) for field in body if name and field.name == "name"
    ]


def _read_weights(experiment: Experiment, blocks: Iterator[NamedBlock]) -> None:
    messages_by_body: dict[int, tuple[weights_pb2.Weights, Binder]] = {}
    for name, parents, children, weights, body, line in blocks:
        if id(body) not in messages_by_body:
            message = weights_pb2.Weights()
            binder = Binder()
            messages_by_body[id(body)] = message, binder
            binder.fill_message(message, body, "weights")
        message, binder = messages_by_body[id(body)]
        entry = WeightsEntry(
            message.name or name, message, SourceLocation(experiment.file, line), binder.deferred_fields
        )
        experiment.weights.append(entry)
        diagnostics = binder.diagnostics + _check_duplicate_name(body, name, Severity.WARNING)
        if parents or children or weights:
            diagnostics.append(
                PartialDiagnostic(
                    Severity.WARNING, "has parents, children or weights, which are ignored outside a layer", line
                )
            )
        subject = f"weights {quote_text(entry.name)}" if entry.name else "weights"
        experiment.diagnostics += [
            _create_diagnostic(diagnostic, subject, experiment.file) for diagnostic in diagnostics
        ]
