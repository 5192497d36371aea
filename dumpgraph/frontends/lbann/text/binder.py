"""Fill protobuf messages from the scanner's tree."""

from collections import defaultdict
from typing import Any

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from dumpgraph.diagnostics import Severity
from dumpgraph.frontends.lbann.experiment import PartialDiagnostic
from dumpgraph.frontends.lbann.text.legacy_schema import get_legacy_field_names, upgrade_block
from dumpgraph.frontends.lbann.text.scalars import parse_scalar
from dumpgraph.frontends.lbann.text.tree import Block, Field, NamedBlocks, NumberList
from dumpgraph.schema import common_pb2
from dumpgraph.text import find_close_match, format_close_match, quote_text

# Field 2**29 - 1, set to 0: an unknown block leaves this behind, as it leaves an unknown field in a binary file.
_UNKNOWN_FIELD = b"\xf8\xff\xff\xff\x0f\x00"
_MAX_SUGGESTIONS = 100
_DEFERRED_FIELDS = {
    ("Model", "layer"),
    ("Model", "weights"),
    ("ValueInitializer", "values"),
    ("ValueInitializer", "values_d"),
}


def _find_message_class(name: str) -> type[Message] | None:
    """Return the message class that the last component of a type name or URL names."""
    try:
        descriptor = descriptor_pool.Default().FindMessageTypeByName(
            f"{common_pb2.DESCRIPTOR.package}.{name.rpartition('.')[2]}"
        )
    except KeyError, TypeError:
        return None
    return message_factory.GetMessageClass(descriptor)


class Binder:
    """Fills messages. An unknown or duplicate field is an error in a layer, and otherwise a warning."""

    def __init__(self, *, in_layer: bool = False) -> None:
        self._severity = Severity.ERROR if in_layer else Severity.WARNING
        self.diagnostics: list[PartialDiagnostic] = []
        self.lines: dict[str, list[int]] = defaultdict(list)
        """The lines of repeated blocks, by `Message.field`."""
        self.deferred_fields: Block = []
        """The fields too many or too long to convert here: layers, weights and their values."""

    def fill_message(self, message: Any, block: Block, owner: str, *, is_upgraded: bool = False) -> None:
        """Set the fields of `message` from `block`. `owner` is the subject of the diagnostics."""
        descriptor = message.DESCRIPTOR
        message_name: str = descriptor.name
        fields_by_name = descriptor.fields_by_name
        seen_fields: dict[str, Field] = {}
        for field in block if is_upgraded else upgrade_block(message_name, block):
            field_descriptor = fields_by_name.get(field.name)
            if field_descriptor is None:
                if (
                    message_name == "Any"
                    and field.name[0] == "["
                    and isinstance(field.value, list)
                    and not message.type_url
                ):
                    self._pack_any(message, field.name.strip("[] \t\r\n"), field.value)
                else:
                    self._report_unknown_field(message, field, owner)
            elif (message_name, field.name) in _DEFERRED_FIELDS:
                self.deferred_fields.append(field)
            else:
                if not field_descriptor.is_repeated:
                    exclusive_name = (
                        field_descriptor.containing_oneof.name if field_descriptor.containing_oneof else field.name
                    )
                    if exclusive_name in seen_fields:
                        self._replace_field(message, seen_fields[exclusive_name], field, owner)
                    seen_fields[exclusive_name] = field
                try:
                    self._assign_field(message, field_descriptor, field)
                except ValueError as expected:
                    actual = _format_field(field)
                    self.diagnostics.append(
                        PartialDiagnostic(Severity.ERROR, f"has {actual}, but expects {expected}", field.line, owner)
                    )

    def _assign_field(self, message: Any, field_descriptor: FieldDescriptor, field: Field) -> None:
        name, value, line, is_list_item = field
        is_repeated = field_descriptor.is_repeated
        if is_list_item and not is_repeated:
            raise ValueError("one value, not a list")
        if field_descriptor.message_type is not None:
            if not isinstance(value, list):
                is_wrapper = field_descriptor.message_type.name.endswith("Value")
                raise ValueError(f"{name} {{ value: ... }}" if is_wrapper else f"a block, {name} {{ ... }}")
            if is_repeated:
                self.lines[f"{message.DESCRIPTOR.name}.{name}"].append(line)
            submessage = getattr(message, name).add() if is_repeated else getattr(message, name)
            submessage.SetInParent()
            if field_descriptor.message_type.name != "Skipped":
                self.fill_message(submessage, value, name)
        elif isinstance(value, list | NamedBlocks):
            raise ValueError(f"a value, {name}: ...")
        elif is_repeated:
            tokens = value.split_tokens() if isinstance(value, NumberList) else [value]
            getattr(message, name).extend([parse_scalar(token, field_descriptor) for token in tokens])
        elif isinstance(value, str):
            setattr(message, name, parse_scalar(value, field_descriptor))

    def _pack_any(self, packed: Any, url: str, block: Block) -> None:
        """An unknown type keeps its URL and loses its contents."""
        packed.type_url = url
        if payload_class := _find_message_class(url):
            payload = payload_class()
            self.fill_message(payload, block, payload.DESCRIPTOR.name)
            packed.value = payload.SerializeToString()

    def _replace_field(self, message: Any, previous: Field, field: Field, owner: str) -> None:
        if previous.name == field.name:
            text = f"gives {quote_text(field.name)} twice"
        else:
            text = f"gives both {quote_text(previous.name)} and {quote_text(field.name)}, but can have only one"
        if self._severity is Severity.WARNING:
            text += "; the last one is used"
        self.diagnostics.append(PartialDiagnostic(self._severity, text, field.line, owner))
        message.ClearField(previous.name)
        if field.name == "model":
            self.deferred_fields.clear()
        for key in [key for key in self.lines if key.split(".")[0].lower() == field.name.replace("_", "")]:
            del self.lines[key]

    def _report_unknown_field(self, message: Any, field: Field, owner: str) -> None:
        names = [*message.DESCRIPTOR.fields_by_name, *get_legacy_field_names(message.DESCRIPTOR.name)]
        # Suggestions are slow, and would dominate the time for a file in another format.
        close_match = find_close_match(field.name, names) if len(self.diagnostics) < _MAX_SUGGESTIONS else None
        text = f"has an unknown field {quote_text(field.name)}{format_close_match(close_match)}"
        severity = Severity.ERROR if close_match else self._severity
        if severity is Severity.WARNING:
            text += ", which is ignored"
        self.diagnostics.append(PartialDiagnostic(severity, text, field.line, owner))
        message.MergeFromString(_UNKNOWN_FIELD)


def _format_field(field: Field) -> str:
    if isinstance(field.value, str):
        return f"{field.name}: {field.value[:60]}"
    return f"{field.name}: ..." if isinstance(field.value, NumberList) else f"{field.name} {{ ... }}"
