"""An experiment as parsed from text or binary files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from dumpgraph.diagnostics import Diagnostic, Severity, SourceLocation, create_error
from dumpgraph.frontends.base import CallbackMessage
from dumpgraph.frontends.lbann.sizes import Shape
from dumpgraph.frontends.lbann.text.tree import Block, NumberList
from dumpgraph.schema import experiment_pb2, layer_pb2, weights_pb2
lazy from dumpgraph.frontends.lbann.text.scalars import parse_float


class PartialDiagnostic(NamedTuple):
    """A diagnostic whose subject and file are added later."""

    severity: Severity
    text: str
    """Follows the subject: `has an unknown field "x"`."""
    line: int | None = None
    owner: str = ""


@dataclass(slots=True, eq=False, repr=False)
class LayerSpec:
    """A layer without its name and its lists of names. Typical files repeat a few specs thousands of times."""

    message: layer_pb2.Layer
    file: str
    diagnostics: Sequence[PartialDiagnostic] = ()
    line: int | None = None
    """The line of the layer that the line numbers in `diagnostics` refer to."""
    unknown_type: str = ""
    """The name of an unknown block that takes the place of the layer's type."""
    reader_shape: Shape | None = None
    """Acts as a hint, where a legacy file takes the size from its data reader."""
    is_lenient: bool = False
    """The file is from a release that checked this type's inputs less strictly."""
    type: str = field(init=False)
    params: Any = field(init=False)
    """The message of that type; None if it is unknown."""

    def __post_init__(self) -> None:
        type_name = self.message.WhichOneof("layer_type")
        self.type = type_name or self.unknown_type
        self.params = getattr(self.message, type_name) if type_name else None


@dataclass(eq=False, repr=False)
class LayerTable:
    """The layers in file order, with a list for each column."""

    names: list[str] = field(default_factory=list)
    parents: list[Sequence[str]] = field(default_factory=list)
    children: list[Sequence[str]] = field(default_factory=list)
    weights: list[Sequence[str]] = field(default_factory=list)
    specs: list[LayerSpec] = field(default_factory=list)
    lines: list[int | None] = field(default_factory=list)

    @cached_property
    def distinct_specs(self) -> set[LayerSpec]:
        """Each spec once. Valid only after the last change to `specs`."""
        return set(self.specs)

    def get_columns(self) -> tuple[list[Any], ...]:
        """Return the lists in the order of the fields."""
        return self.names, self.parents, self.children, self.weights, self.specs, self.lines

    def get_location(self, row: int) -> SourceLocation:
        """Return where the layer at `row` is defined."""
        return SourceLocation(self.specs[row].file, self.lines[row])


@dataclass(slots=True, eq=False, repr=False)
class WeightsEntry:
    """A `weights` block of the model."""

    name: str
    message: weights_pb2.Weights
    location: SourceLocation
    unparsed_values: Block = field(default_factory=list)
    """The list of a value initializer, which is parsed only on demand."""

    def count_values(self) -> dict[str, int]:
        """Return the length of each list that the value initializer gives, by field name."""
        counts = {
            field_descriptor.name: len(values)
            for field_descriptor, values in self.message.initializer.value_initializer.ListFields()
        }
        for name, value, *_ in self.unparsed_values:
            counts[name] = counts.get(name, 0) + (value.value_count if isinstance(value, NumberList) else 1)
        return counts

    def read_values(self) -> list[float]:
        """Return the values of the value initializer."""
        initializer = self.message.initializer.value_initializer
        values = [*initializer.values, *initializer.values_d]
        for _, value, line, _ in self.unparsed_values:
            tokens = value.split_tokens() if isinstance(value, NumberList) else [str(value)]
            try:
                floats = {token: parse_float(token) for token in set(tokens)}
            except ValueError:
                raise create_error(
                    f'weights "{self.name}" has a value that is not a number', SourceLocation(self.location.file, line)
                ) from None
            values += map(floats.__getitem__, tokens)
        return values


@dataclass(slots=True, eq=False, repr=False)
class Experiment:
    """The contents of one file, or of several that are merged."""

    message: experiment_pb2.Experiment
    """Everything but the model's layers and weights."""
    layers: LayerTable = field(default_factory=LayerTable)
    weights: list[WeightsEntry] = field(default_factory=list)
    locations: dict[str, list[SourceLocation]] = field(default_factory=dict)
    """The locations of repeated blocks, by `Message.field`."""
    diagnostics: list[Diagnostic] = field(default_factory=list)
    file: str = ""

    def locate_messages(self, parent: Any, name: str) -> Iterator[tuple[Any, SourceLocation]]:
        """Return each message in the repeated field `name` of `parent`, with its location."""
        messages = getattr(parent, name)
        locations = self.locations.get(f"{parent.DESCRIPTOR.name}.{name}", [])
        return zip(
            messages,
            locations if len(locations) == len(messages) else [SourceLocation(self.file)] * len(messages),
            strict=True,
        )

    def get_callback_messages(self) -> list[CallbackMessage]:
        """Return the callbacks of the model, then those of the trainer."""
        return [
            CallbackMessage(message, location, is_in_trainer=owner is self.message.trainer)
            for owner in (self.message.model, self.message.trainer)
            for message, location in self.locate_messages(owner, "callback")
        ]

    def merge(self, other: Experiment) -> None:
        """Merge `other` as protobuf does: scalars are overwritten, and lists are extended."""
        self.message.MergeFrom(other.message)
        for column, other_column in zip(self.layers.get_columns(), other.layers.get_columns(), strict=True):
            column += other_column
        self.weights += other.weights
        self.diagnostics += other.diagnostics
        for key, locations in other.locations.items():
            self.locations.setdefault(key, []).extend(locations)
