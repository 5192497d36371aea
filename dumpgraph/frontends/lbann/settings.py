"""A layer's parameters as LBANN applies them: defaults filled in, synonyms unified, and unused fields left out.

Two layers that differ only in spelling get equal settings.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

from google.protobuf import message_factory
from google.protobuf.descriptor import Descriptor, FieldDescriptor

from dumpgraph.ir.operands import Setting, compute_digest, convert_float

MAX_INLINE_VALUES = 256
"""A list with more values is recorded by its digest."""
_NO_SPELLINGS: Mapping[str, Setting] = frozendict()
_SELU_ALPHA = 1.6732632423543772
_SELU_SCALE = 1.0507009873554805

_DEFAULTS: Mapping[str, Mapping[str, Setting]] = {
    "BatchNormalization": {"decay": 0.9, "epsilon": 1e-5, "statistics_group_size": 1},
    "ChannelwiseFullyConnected": {"output_channel_dims": (1,), "bias": True},
    "Convolution": {"groups": 1, "has_bias": True},
    "Deconvolution": {"groups": 1, "has_bias": True},
    "Elu": {"alpha": 1.0},
    "Embedding": {"padding_idx": -1},
    "GRU": {"num_layers": 1},
    "InstanceNorm": {"epsilon": 1e-5},
    "LayerNorm": {"epsilon": 1e-5},
    "LeakyRelu": {"negative_slope": 0.01},
    "MultiDimReduction": {"mode": "sum"},
    "Reduction": {"mode": "sum"},
    "Softmax": {"softmax_mode": "instance"},
}
"""By message, the defaults that are not protobuf's. A plain scalar of 0 is absent, so it selects the default too."""

_OMITTED_FIELDS: Mapping[str, tuple[str, ...]] = {
    "BatchNormalization": ("scale_init", "bias_init"),
    "Convolution": ("num_dims", "conv_tensor_op_mode"),
    "Deconvolution": ("num_dims", "conv_tensor_op_mode"),
    "DistEmbedding": ("barrier_in_forward_prop",),
    "FullyConnected": (
        "num_neurons_is_num_labels",
        "get_num_neurons_of_slice_from_reader",
        "get_slice_points_from_reader",
    ),
    "Input": ("target_mode",),
    "Pooling": ("num_dims", "has_vectors", "pool_dims_i", "pool_pads_i", "pool_strides_i"),
    "Unpooling": ("num_dims",),
    "Upsample": ("num_dims", "has_vectors", "scale_factors_i"),
}
"""By message, the fields that have no effect on the result, or that a rule merges into another setting."""

_MODE_SYNONYMS: Mapping[str, str] = {
    "average": "mean",
    "add": "sum",
    "mul": "product",
    "maximum": "max",
    "minimum": "min",
}
"""For the `mode` of a reduction."""


def read_settings(params: Any) -> tuple[dict[str, Setting], dict[str, Setting]]:
    """Return the settings in the message `params`, and the fields that it states, as it states them."""
    descriptor = params.DESCRIPTOR
    settings = _get_default_settings(descriptor).copy()
    stated = {}
    for field, value in params.ListFields():
        name = field.name
        stated[name] = value = _convert_value(field, value)
        if name in settings:
            settings[name] = value
    _normalize_settings(descriptor.name, settings)
    return settings, stated


def split_stated_settings(
    settings: Mapping[str, Setting], stated: Mapping[str, Setting]
) -> tuple[frozenset[str], Mapping[str, Setting]]:
    """Return `Op.default_names` and `Op.spellings` for the final `settings` of a layer whose file has `stated`."""
    default_names = frozenset(settings).difference(stated)
    if stated.items() <= settings.items():
        return default_names, _NO_SPELLINGS
    spellings = encode_settings({name: value for name, value in stated.items() if settings.get(name) != value})
    return default_names.difference([name.removesuffix("_i") for name in spellings]), spellings


@cache
def _get_default_settings(descriptor: Descriptor) -> dict[str, Setting]:
    empty_message: Any = message_factory.GetMessageClass(descriptor)()
    omitted_names = _OMITTED_FIELDS.get(descriptor.name, ())
    fields = (field for field in descriptor.fields if field.name not in omitted_names)
    settings = {field.name: _convert_value(field, getattr(empty_message, field.name)) for field in fields}
    return {**settings, **_DEFAULTS.get(descriptor.name, {})}


def _convert_value(field: FieldDescriptor, value: Any) -> Any:
    if field.is_repeated:
        return tuple(value)
    return value.value if field.message_type else value  # every message here is a wrapper


def _normalize_settings(message_name: str, settings: dict[str, Any]) -> None:
    """Apply the rules that involve several fields, or several spellings of a value."""
    match message_name:
        case "Gaussian" if not (settings["mean"] or settings["stdev"]):
            settings["stdev"] = 1.0
        case "Uniform" if not (settings["min"] or settings["max"]):
            settings["max"] = 1.0
        case "SeluDropout" if not (settings["alpha"] and settings["scale"]):
            settings.update(alpha=_SELU_ALPHA, scale=_SELU_SCALE)
        case "Reduction" | "MultiDimReduction":
            settings["mode"] = _MODE_SYNONYMS.get(settings["mode"], settings["mode"])
        case "BatchNormalization" if settings["stats_aggregation"]:
            del settings["statistics_group_size"]  # overridden
        case "Embedding" if not 0 <= settings["padding_idx"] < settings["num_embeddings"]:
            settings["padding_idx"] = -1
        case "DistEmbedding" if not settings["sparse_sgd"]:
            del settings["learning_rate"]
        case "SelectOperator":
            for outcome in ("true", "false"):
                if not settings[f"constant_if_{outcome}"]:
                    del settings[f"value_if_{outcome}"]


def encode_settings(settings: dict[str, Setting]) -> dict[str, Setting]:
    """Rewrite `settings` in place for the IR, and return them. It has no infinity or NaN, and no long lists."""
    for name, value in settings.items():
        if type(value) is float:
            settings[name] = convert_float(value)
        elif type(value) is tuple and len(value) > MAX_INLINE_VALUES:
            settings[name] = f"<{len(value)} values {compute_digest(repr(value).encode())}>"
        elif type(value) is tuple:
            settings[name] = tuple([convert_float(item) if type(item) is float else item for item in value])
    return settings
