"""The dims that an experiment's readers state. No data file is opened and no reader code is run."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import accumulate

from dumpgraph.diagnostics import Diagnostic, Severity, SourceLocation
from dumpgraph.frontends.lbann import limits
from dumpgraph.frontends.lbann.experiment import Experiment
from dumpgraph.frontends.lbann.rules import LayerValidationError, require
from dumpgraph.frontends.lbann.sizes import UNRANKED, Shape, format_shape, multiply_sizes
from dumpgraph.schema import readers_pb2 as pb
from dumpgraph.text import format_suggestion, quote_text

ROLES = ("train", "validate", "test", "tournament")


@dataclass(slots=True, eq=False, repr=False)
class DataDims:
    """The dims of a reader's data fields."""

    fields: dict[str, Shape] = field(default_factory=dict)
    is_complete: bool = False
    """The reader has no standard field but these."""
    slice_points: dict[str, Shape] = field(default_factory=dict)
    """By group. UNRANKED stands for points that only the data knows."""
    reader: str = ""

    def get_shape(self, data_field: str) -> Shape | None:
        """Return the dims of `data_field`, or None if they are unknown."""
        if data_field == "label_reconstruction" and data_field not in self.fields:
            data_field = "samples"
        return self.fields.get(data_field)

    def lacks_field(self, data_field: str) -> bool:
        """Return whether the reader is known not to have `data_field`."""
        return self.is_complete and data_field in ("samples", "labels", "responses") and data_field not in self.fields


_UNKNOWN_POINTS = {"independent": UNRANKED, "dependent": UNRANKED}


def get_readers_by_role(experiment: Experiment) -> dict[str, tuple[pb.Reader, SourceLocation]]:
    """Return the readers in LBANN's order of preference. A later reader replaces an earlier one of its role."""
    readers = {
        reader.role: (reader, location)
        for reader, location in experiment.locate_messages(experiment.message.data_reader, "reader")
    }
    return {role: readers[role] for role in ROLES if role in readers}


def read_data_dims(experiment: Experiment, field_names: Iterable[str], diagnostics: list[Diagnostic]) -> DataDims:
    """Return the dims that the preferred reader states. The other readers must agree on `field_names`."""
    reader_dims: list[tuple[DataDims, SourceLocation]] = []
    for reader, location in get_readers_by_role(experiment).values():
        subject = f"reader {quote_text(reader.name)}"
        if reader.name not in _READERS and reader.name not in _OPAQUE_READERS:
            close_match = format_suggestion(reader.name, [*_READERS, *_OPAQUE_READERS])
            diagnostics.append(Diagnostic(Severity.WARNING, f"{subject} is not an LBANN reader{close_match}", location))
        data_dims = DataDims()
        try:
            if reader.name in _READERS:
                data_dims = _READERS[reader.name](reader, experiment.message.data_set_metadata.schema)
        except LayerValidationError as error:
            diagnostics.append(Diagnostic(Severity.ERROR, f"{subject} {error}", location))
        data_dims.reader = reader.name
        reader_dims.append((data_dims, location))
    if not reader_dims:
        return DataDims(slice_points=_UNKNOWN_POINTS)
    preferred = reader_dims[0][0]
    for name in field_names:
        for other, location in reader_dims[1:]:
            preferred_shape = preferred.get_shape(name)
            other_shape = other.get_shape(name)
            if preferred_shape and other_shape and multiply_sizes(preferred_shape) != multiply_sizes(other_shape):
                message = (
                    f"readers disagree on the size of {quote_text(name)}: "
                    f"{format_shape(other_shape)} here, {format_shape(preferred_shape)} in the other"
                )
                diagnostics.append(Diagnostic(Severity.ERROR, message, location))
    return preferred


def _parse_sizes(name: str, text: str) -> tuple[int, ...]:
    words = text.split()
    is_valid = len(words) <= limits.MAX_RANK and all(re.fullmatch(r"0*[1-9][0-9]{0,17}", word) for word in words)
    require(is_valid, f"has {name} {quote_text(text)}, but expects positive sizes separated by spaces")
    return tuple(map(int, words))


def _get_synthetic_dims(reader: pb.Reader, schema: pb.JagSchema) -> DataDims:
    fields: dict[str, Shape] = {}
    if samples := _parse_sizes("synth_dimensions", reader.synth_dimensions):
        fields["samples"] = samples
    if reader.num_labels:
        fields["labels"] = (reader.num_labels,)
    elif responses := _parse_sizes("synth_response_dimensions", reader.synth_response_dimensions):
        fields["responses"] = (math.prod(responses),)
    return DataDims(fields, is_complete=True)


def _apply_transforms(reader: pb.Reader, channels: int, height: int, width: int) -> tuple[int, int, int]:
    size = 0, 0
    for transform in reader.transforms:
        type_name = transform.WhichOneof("transform_type")
        params = getattr(transform, type_name) if type_name else None
        if type_name == "grayscale":
            channels = 1
        elif isinstance(params, pb.ResizedCenterCrop | pb.FixedAspectCrop):
            size = params.crop_height, params.crop_width
        elif isinstance(params, pb.CenterCrop | pb.RandomCrop | pb.RandomResizedCrop | pb.Resize):
            size = params.height, params.width
    require(all(size) or not any(size), "has a transform that gives only one of height and width")
    return channels, size[0] or height, size[1] or width


def _get_imagenet_dims(reader: pb.Reader, schema: pb.JagSchema) -> DataDims:
    return DataDims(
        {"samples": _apply_transforms(reader, 3, 256, 256), "labels": (reader.num_labels or 1000,)}, is_complete=True
    )


def _get_jag_dims(reader: pb.Reader, schema: pb.JagSchema) -> DataDims:
    image = _apply_transforms(reader, schema.image_num_channels or 1, schema.image_height, schema.image_width)
    sizes = {
        pb.JAG_Image: math.prod(image) * len(schema.jag_image_keys),
        pb.JAG_Scalar: len(schema.jag_scalar_keys),
        pb.JAG_Input: len(schema.jag_input_keys),
    }
    data_dims = DataDims({"responses": (1,)} | ({"labels": (2,)} if reader.gan_labelling else {}))
    for name, groups in (("independent", schema.independent), ("dependent", schema.dependent)):
        pieces = [[sizes.get(piece, 0) for piece in group.pieces] for group in groups]
        is_stated = pieces and all(map(all, pieces))  # an empty key list is filled from the data
        data_dims.slice_points[name] = tuple(accumulate(map(sum, pieces), initial=0)) if is_stated else UNRANKED
    if data_dims.slice_points["independent"] is not UNRANKED:
        data_dims.fields["samples"] = data_dims.slice_points["independent"][-1:]
    return data_dims


def _get_node2vec_dims(reader: pb.Reader, schema: pb.JagSchema) -> DataDims:
    return DataDims(
        {"samples": (reader.node2vec.walk_length + reader.node2vec.num_negative_samples,)}, is_complete=True
    )


def _get_vector_dims(name: str, count: int) -> DataDims:
    return DataDims({name: (count,)} if count else {})


_READERS: dict[str, Callable[[pb.Reader, pb.JagSchema], DataDims]] = {
    "synthetic": _get_synthetic_dims,
    "imagenet": _get_imagenet_dims,
    "jag_conduit": _get_jag_dims,
    "node2vec": _get_node2vec_dims,
    "mnist": lambda reader, _: DataDims(
        {"samples": (1, 28, 28), "labels": (2 if reader.gan_labelling else 10,)}, is_complete=True
    ),
    "cifar10": lambda *_: DataDims({"samples": (3, 32, 32), "labels": (10,)}, is_complete=True),
    "mesh": lambda *_: DataDims({"samples": (18, 128, 128), "responses": (1,)}, is_complete=True),
    "numpy_npz_conduit_reader": lambda reader, _: _get_vector_dims("labels", reader.num_labels),
    **dict.fromkeys(("hdf5", "cosmoflow_hdf5"), lambda reader, _: _get_vector_dims("responses", reader.num_responses)),
    **dict.fromkeys(("csv", "nci", "numpy"), lambda *_: _get_vector_dims("responses", 1)),
}
_OPAQUE_READERS = (
    *("python", "python_dataset", "hdf5_data_reader", "smiles", "numpy_npz", "pilot2_molecular_reader", "ras_lipid"),
    *("merge_samples", "merge_features", "multi_conduit"),
    *("jag", "imagenet_patches", "mnist_siamese", "moving_mnist", "multi_images", "multihead_siamese"),  # v0.99
)
