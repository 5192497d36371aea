"""Upgrade the syntax of releases v0.99 to v0.104 block by block, so that a file may mix releases.

`legacy_upgrade.py` handles what depends on the model's edges or reader.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
lazy import json

from dumpgraph.frontends.lbann.text.scalars import is_string, parse_string
from dumpgraph.frontends.lbann.text.tree import Block, Field, NumberList
from dumpgraph.schema import operators_pb2, weights_pb2

type Rewrite = Callable[[Field], Iterable[Field]]


def upgrade_block(message_name: str, block: Block) -> Block:
    """Return `block`, which holds a `message_name` message, in the current schema."""
    if message_name in _BLOCK_REWRITES:
        block = _BLOCK_REWRITES[message_name](block)
    rewrites = _FIELD_REWRITES.get(message_name)
    if rewrites is None:
        return block
    return [new for field in block for new in (rewrites[field.name](field) if field.name in rewrites else (field,))]


def _remove_field(field: Field) -> Block:
    return []


def _create_rename(name: str) -> Rewrite:
    return lambda field: [field._replace(name=name)]


def _split_words(field: Field) -> list[str] | None:
    """Return the words of a quoted string, or None for any other value, which is left to the binder."""
    if isinstance(field.value, str) and is_string(field.value):
        with suppress(ValueError):
            return parse_string(field.value).split()
    return None


def _split_names(field: Field) -> Block:
    words = _split_words(field)
    if words is None or (words and field.value == f'"{words[0]}"'):
        return [field]
    return [field._replace(value=json.dumps(word, ensure_ascii=False)) for word in words]


def _split_numbers(field: Field) -> Block:
    words = _split_words(field)
    return [field] if words is None else [field._replace(value=word) for word in words]


def _defer_numbers(field: Field) -> Block:
    words = _split_words(field)
    if words is None:
        return [field]
    text = " ".join(words)
    return [field._replace(value=NumberList(text, 0, len(text), len(words)))]


def _nest_field(line: int, *path: str, value: str | Block) -> Field:
    for name in reversed(path[1:]):
        value = [Field(name, value, line)]
    return Field(path[0], value, line)


def _create_operator_rewrite(name: str) -> Rewrite:
    path = "operator_layer", "ops", "parameters", f"[type.googleapis.com/lbann_data.{name}]"
    return lambda field: [_nest_field(field.line, *path, value=field.value) if isinstance(field.value, list) else field]


def _create_operator_rewrites() -> dict[str, Rewrite]:
    words = """logical_not abs negative sign round ceil floor reciprocal square sqrt rsqrt safe_reciprocal exp expm1 log
        log1p cos sin tan acos asin atan cosh sinh tanh acosh asinh atanh erf erfinv clamp log_sigmoid selu sigmoid
        softplus softsign add subtract multiply divide mod pow safe_divide squared_difference max min equal not_equal
        less less_equal greater greater_equal logical_and logical_or logical_xor binary_cross_entropy
        sigmoid_binary_cross_entropy boolean_accuracy boolean_false_negative boolean_false_positive"""
    messages = {name.lower(): name for name in operators_pb2.DESCRIPTOR.message_types_by_name}
    return {word: _create_operator_rewrite(messages[word.replace("_", "") + "operator"]) for word in words.split()}


def _wrap_initializer(field: Field) -> Block:
    return [Field("initializer", [field], field.line)]


def _is_true(field: Field | None) -> bool:
    return field is not None and field.value in ("true", "True", "t", "1")


_WINDOW_FIELDS = {
    "conv_dims": "kernel_size",
    "conv_pads": "padding",
    "conv_strides": "stride",
    "conv_dilations": "dilation",
}
_LEGACY_CONVOLUTION_FIELDS = {
    *_WINDOW_FIELDS,
    *(f"{name}_i" for name in _WINDOW_FIELDS),
    "has_vectors",
    "num_output_channels",
}


def _upgrade_convolution(block: Block) -> Block:
    legacy_fields = {field.name: field for field in block if field.name in _LEGACY_CONVOLUTION_FIELDS}
    if not legacy_fields:
        return block
    line = block[0].line
    new = [field for field in block if field.name not in legacy_fields]
    field_names = {field.name for field in new}
    has_vectors = _is_true(legacy_fields.get("has_vectors"))
    for old_name, name in _WINDOW_FIELDS.items():
        field = legacy_fields.get(old_name if has_vectors else f"{old_name}_i")
        values = _split_numbers(field._replace(name=name)) if field else []
        if name == "kernel_size" and has_vectors and values:
            new = [other for other in new if other.name != "num_dims"] + [Field("num_dims", str(len(values)), line)]
        if name == "stride" and not values and field_names.isdisjoint(("stride", "kernel_size")):
            values = [Field(name, "0", line)]  # there was no default
        new += [value for value in values if (name, value.value) != ("dilation", "0")]
    if "num_output_channels" in legacy_fields:
        new.append(legacy_fields["num_output_channels"]._replace(name="out_channels"))
    return new if "has_bias" in field_names else [*new, Field("has_bias", "false", line)]


def _wrap_value(field: Field) -> Block:
    return [_nest_field(field.line, field.name, "value", value=field.value) if isinstance(field.value, str) else field]


def _upgrade_groups(field: Field) -> Block:
    return [] if field.value == "0" else _wrap_value(field._replace(name="groups"))


def _upgrade_image_preprocessor(field: Field) -> Block:
    """Return transforms that declare the same dims."""
    if not isinstance(field.value, list):
        return [field]
    steps = {"": {part.name: part for part in field.value}}
    steps |= {
        step.name: {part.name: part for part in step.value} for step in field.value if isinstance(step.value, list)
    }
    enabled = {name: parts for name, parts in steps.items() if not _is_true(parts.get("disable"))}
    transforms = []
    for step, prefix in (("", "raw"), ("cropper", "crop"), ("resizer", "resized"), ("patch_extractor", "patch")):
        parts = enabled.get(step, {})
        size = [
            parts[name]._replace(name=side) for side in ("height", "width") if (name := f"{prefix}_{side}") in parts
        ]
        if size:
            transforms.append(_nest_field(field.line, "transforms", "resize", value=size))
    if "decolorizer" in enabled and "colorizer" not in enabled:
        transforms.append(_nest_field(field.line, "transforms", "grayscale", value=[]))
    return transforms


def _upgrade_unpooling_hint(block: Block) -> Block:
    hints = [
        part._replace(name="hint_layer")
        for field in block
        if field.name == "unpooling" and isinstance(field.value, list)
        for part in field.value
        if part.name == "pooling_layer"
    ]
    return [field for field in block if field.name != "hint_layer"] + hints if hints else block


def _move_trainer_fields(block: Block) -> Block:
    """v0.99 had no trainer, and kept these in the model."""
    moved_fields = [
        part
        for field in block
        if field.name == "model" and isinstance(field.value, list)
        for part in field.value
        if part.name in ("mini_batch_size", "random_seed")
    ]
    if not moved_fields:
        return block
    trainer = next((field.value for field in block if field.name == "trainer" and isinstance(field.value, list)), [])
    field_names = {field.name for field in trainer}
    trainer = trainer + [field for field in moved_fields if field.name not in field_names]
    return [field for field in block if field.name != "trainer"] + [Field("trainer", trainer, moved_fields[0].line)]


def _map_fields(rewrite: Rewrite, names: str) -> dict[str, Rewrite]:
    return dict.fromkeys(names.split(), rewrite)


_SHAREABLE_READER_FIELDS = (
    "shareable_training_data_reader shareable_testing_data_reader shareable_validation_data_reader"
)
_LEARNING_REWRITES = _map_fields(_remove_field, "weight_initialization bias_initial_value l2_regularization_factor")
_CONVOLUTION_REWRITES = _LEARNING_REWRITES | {"has_bias": _wrap_value, "num_groups": _upgrade_groups}

_BLOCK_REWRITES: dict[str, Callable[[Block], Block]] = {
    "Experiment": _move_trainer_fields,
    "Layer": _upgrade_unpooling_hint,
    "Convolution": _upgrade_convolution,
    "Deconvolution": _upgrade_convolution,
}
_FIELD_REWRITES: dict[str, dict[str, Rewrite]] = {
    "Experiment": _map_fields(_remove_field, "motif_definitions"),
    "Model": _map_fields(
        _remove_field,
        f"""type mini_batch_size random_seed block_size procs_per_trainer num_gpus num_parallel_readers serialize_io
        random_init_models_differently {_SHAREABLE_READER_FIELDS}""",
    ),
    "Trainer": _map_fields(_remove_field, f"procs_per_trainer num_parallel_readers {_SHAREABLE_READER_FIELDS}"),
    "TrainingAlgorithm": _map_fields(_remove_field, "type"),
    "L2WeightRegularization": {"weights": _split_names},
    "Reader": {
        "image_preprocessor": _upgrade_image_preprocessor,
        "index_list": _create_rename("sample_list"),
        "index_list_per_trainer": _create_rename("sample_list_per_trainer"),
        "index_list_per_model": _create_rename("sample_list_per_model"),
        "percent_of_data_to_use": _create_rename("fraction_of_data_to_use"),
        "validation_percent": _create_rename("validation_fraction"),
        "tournament_percent": _create_rename("tournament_fraction"),
        **_map_fields(_remove_field, "is_partitioned partition_mode partition_overlap"),
    },
    "Weights": dict.fromkeys(weights_pb2.Initializer.DESCRIPTOR.fields_by_name, _wrap_initializer),
    "ValueInitializer": {"values": _defer_numbers},
    "Layer": _create_operator_rewrites()
    | _map_fields(_split_names, "parents children weights")
    | _map_fields(_remove_field, "top bottom type weights_data"),
    "ParallelStrategy": _map_fields(_remove_field, "sub_branch_tag enable_subgraph sub_branch_resource_percentage"),
    "Input": _map_fields(_remove_field, "io_buffer data_set_per_model"),
    "Convolution": _CONVOLUTION_REWRITES,
    "Deconvolution": _CONVOLUTION_REWRITES,
    "FullyConnected": _LEARNING_REWRITES
    | _map_fields(
        _remove_field,
        """group_lasso_regularization_factor get_input_dimension_from_reader get_image_dimension_from_reader
        get_scalar_dimension_from_reader get_image_and_scalar_dimension_from_reader""",
    ),
    "Pooling": _map_fields(_split_numbers, "pool_dims pool_pads pool_strides"),
    "Unpooling": {"pooling_layer": _remove_field},
    "Reshape": {"dims": _split_numbers, "num_dims": _remove_field},
    "Slice": {"slice_points": _split_numbers, "get_slice_points_from_reader_bool": _remove_field},
    "Constant": {"num_neurons": _split_numbers},
    "WeightedSum": {"scaling_factors": _split_numbers},
    "DiscreteRandom": _map_fields(_split_numbers, "dims values"),
    **{name: {"neuron_dims": _split_numbers} for name in ("Gaussian", "Bernoulli", "Uniform")},
    **{name: {"dims": _split_numbers} for name in ("Crop", "Tessellate", "WeightsLayer", "Scatter")},
}


def get_legacy_field_names(message_name: str) -> list[str]:
    """Return the names of the fields of `message_name` that are upgraded."""
    return list(_FIELD_REWRITES.get(message_name, ()))
