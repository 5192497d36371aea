"""Layers without parents: inputs, constants, weights and noise."""

from dumpgraph.frontends.lbann.rules import (
    InferenceContext,
    LayerValidationError,
    WeightSpec,
    register_layer_type,
    require,
)
from dumpgraph.frontends.lbann.sizes import UNRANKED, Shape
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.schema import layer_types_pb2 as pb


@register_layer_type("input", OpCode.INPUT, parent_count=0)
def infer_input(params: pb.Input, context: InferenceContext) -> Shape:
    context.traits = OpTraits(params.data_field)
    return context.model_shape or UNRANKED


@register_layer_type("constant", OpCode.CONSTANT, parent_count=0)
def infer_constant(params: pb.Constant, context: InferenceContext) -> Shape:
    context.traits = OpTraits(argument=f"{params.value:.4g}")
    return context.resolve_dims(params.num_neurons, "num_neurons")


@register_layer_type("weights_layer", OpCode.WEIGHTS, display_type="weights", parent_count=0)
def infer_weights(params: pb.WeightsLayer, context: InferenceContext) -> Shape:
    output = context.resolve_dims(params.dims, "dims")
    context.add_weights(WeightSpec("_weights", output))
    return output


@register_layer_type("gaussian", OpCode.NOISE, "Gaussian noise", display_type="Gaussian", parent_count=0)
@register_layer_type("uniform", OpCode.NOISE, "Uniform noise", parent_count=0)
@register_layer_type("bernoulli", OpCode.NOISE, "Bernoulli noise", display_type="Bernoulli", parent_count=0)
def infer_noise(params: pb.Gaussian | pb.Uniform | pb.Bernoulli, context: InferenceContext) -> Shape:
    return context.resolve_dims(params.neuron_dims, "neuron_dims")


@register_layer_type(
    "mini_batch_index",
    OpCode.OTHER,
    "Mini-batch index",
    kind=Kind.CONSTANT,
    display_type="mini-batch index",
    parent_count=0,
)
@register_layer_type(
    "mini_batch_size",
    OpCode.OTHER,
    "Mini-batch size",
    kind=Kind.CONSTANT,
    display_type="mini-batch size",
    parent_count=0,
)
def infer_mini_batch(params: object, context: InferenceContext) -> Shape:
    return (1,)


@register_layer_type(
    "rowwise_weights_norms",
    OpCode.OTHER,
    "Weights norms",
    kind=Kind.CONSTANT,
    display_type="row-wise weights norms",
    parent_count=0,
)
def infer_rowwise_weights_norms(params: object, context: InferenceContext) -> Shape:
    require(context.listed_weight_count > 0, "lists no weights")
    if not context.model_shape:
        raise LayerValidationError("reads weights that no earlier layer has given dims; a hint_layer can set the order")
    return context.model_shape
