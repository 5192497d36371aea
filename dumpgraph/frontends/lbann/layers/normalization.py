"""Normalization layers."""

from dumpgraph.frontends.lbann.rules import (
    InferenceContext,
    Initializer,
    WeightSpec,
    register_layer_type,
    require_choice,
)
from dumpgraph.frontends.lbann.sizes import Shape, is_ranked
from dumpgraph.ir.opcodes import OpCode
from dumpgraph.schema import layer_types_pb2 as pb


def _create_statistics_specs(shape: Shape) -> tuple[WeightSpec, WeightSpec]:
    return WeightSpec("_running_mean", shape, learnable=False), WeightSpec(
        "_running_variance", shape, initializer=Initializer.ONES, learnable=False
    )


@register_layer_type("batch_normalization", OpCode.BATCH_NORM)
def infer_batch_normalization(params: pb.BatchNormalization, context: InferenceContext) -> Shape:
    require_choice("stats_aggregation", params.stats_aggregation, ("", "local", "node_local", "global"))
    channels = (context.get_channel_count(),)
    context.add_weights(
        WeightSpec("_scale", channels, initializer=Initializer.ONES),
        WeightSpec("_bias", channels),
        *_create_statistics_specs(channels),
    )
    return context.inputs[0]


@register_layer_type(
    "entrywise_batch_normalization",
    OpCode.BATCH_NORM,
    "Entry-wise batch norm",
    display_type="entry-wise batch normalization",
)
def infer_entrywise_batch_normalization(params: object, context: InferenceContext) -> Shape:
    context.add_weights(*_create_statistics_specs(context.inputs[0]))
    return context.inputs[0]


@register_layer_type("layer_norm", OpCode.LAYER_NORM)
def infer_layer_norm(params: pb.LayerNorm, context: InferenceContext) -> Shape:
    shape = context.inputs[0]
    normalized_shape = shape
    if is_ranked(shape):
        start_dim = context.normalize_axis(params.start_dim, allow_negative=True, name="start_dim")
        # Counted from the end, as models state it, so that it equals that of a layer whose rank is unknown.
        context.settings["start_dim"] = start_dim - len(shape) if start_dim else 0
        normalized_shape = shape[start_dim:]
    scale_specs = [WeightSpec("_scale_weights", normalized_shape, initializer=Initializer.ONES)] if params.scale else []
    bias_specs = [WeightSpec("_bias_weights", normalized_shape)] if params.bias else []
    context.add_weights(*scale_specs, *bias_specs)
    return shape


@register_layer_type("instance_norm", OpCode.INSTANCE_NORM)
@register_layer_type("local_response_normalization", OpCode.LOCAL_RESPONSE_NORM, display_type="LRN")
def infer_parameter_free_norm(params: object, context: InferenceContext) -> Shape:
    return context.inputs[0]
