"""Activations and dropout."""

from dumpgraph.frontends.lbann.rules import InferenceContext, register_layer_type, require, require_choice
from dumpgraph.frontends.lbann.sizes import Shape, multiply_sizes
from dumpgraph.ir.opcodes import OpCode
from dumpgraph.schema import layer_types_pb2 as pb


@register_layer_type("relu", OpCode.RELU, display_type="ReLU")
def infer_relu(params: object, context: InferenceContext) -> Shape:
    return context.resolve_elementwise_dims()


@register_layer_type("leaky_relu", OpCode.LEAKY_RELU, display_type="leaky ReLU")
@register_layer_type("elu", OpCode.ELU, display_type="ELU")
@register_layer_type("log_softmax", OpCode.LOG_SOFTMAX)
@register_layer_type("dropout", OpCode.DROPOUT)
@register_layer_type("selu_dropout", OpCode.DROPOUT, "SELU dropout")
def infer_activation(params: object, context: InferenceContext) -> Shape:
    return context.inputs[0]


@register_layer_type("softmax", OpCode.SOFTMAX)
def infer_softmax(params: pb.Softmax, context: InferenceContext) -> Shape:
    require_choice("softmax_mode", params.softmax_mode, ("", "instance", "channel"))
    return context.inputs[0]


@register_layer_type("channelwise_softmax", OpCode.SOFTMAX, display_type="channel-wise softmax")
def infer_channelwise_softmax(params: pb.ChannelwiseSoftmax, context: InferenceContext) -> Shape:
    shape = context[0]
    context.settings["dim"] = axis = context.normalize_axis(params.dim, allow_negative=True, name="dim")
    require(params.single_dim_mode or axis in (0, len(shape) - 1), "needs the first or last dim, or single_dim_mode")
    skipped = shape[axis + 1 :] if params.single_dim_mode else shape[:axis]
    context.warn_if(
        multiply_sizes(skipped) > 1, f"has dim {params.dim}, for which LBANN computes wrong values in this mode"
    )
    return shape
