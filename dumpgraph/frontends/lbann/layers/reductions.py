"""Reductions and the matrix product."""

from dumpgraph.frontends.lbann.rules import InferenceContext, register_layer_type, reject_if, require, require_choice
from dumpgraph.frontends.lbann.sizes import UNKNOWN, Shape, is_ranked, multiply_sizes, shapes_differ, sizes_differ
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.schema import layer_types_pb2 as pb

_MULTIDIM_MODES = ("", "sum", "add", "product", "mul", "max", "maximum", "min", "minimum")
_REDUCTION_OPCODES = {"sum": OpCode.REDUCE_SUM, "max": OpCode.REDUCE_MAX, "min": OpCode.REDUCE_MIN}


@register_layer_type("reduction", OpCode.REDUCE_SUM, "Sum of entries")
def infer_reduction(params: pb.Reduction, context: InferenceContext) -> Shape:
    require_choice("mode", params.mode, ("", "sum", "mean", "average"))
    if context.settings["mode"] == "mean":
        context.opcode = OpCode.REDUCE_MEAN
        context.traits = OpTraits("Mean of entries")
    return (1,)


@register_layer_type("multidim_reduction", OpCode.OTHER, "Reduce", kind=Kind.POOLING)
def infer_multidim_reduction(params: pb.MultiDimReduction, context: InferenceContext) -> Shape:
    require_choice("mode", params.mode, _MULTIDIM_MODES)
    axes = {context.normalize_axis(axis) for axis in params.axes}
    require(len(axes) == len(params.axes), "lists an axis twice")
    require(len(axes) < len(context[0]), "reduces every axis, which leaves no dims; a reduction layer does that")
    mode = str(context.settings["mode"])
    context.settings["axes"] = tuple(sorted(axes))
    context.opcode = _REDUCTION_OPCODES.get(mode, OpCode.OTHER)
    context.traits = OpTraits(f"{mode.capitalize()} over axis", argument=", ".join(map(str, sorted(axes))) or "none")
    return tuple(dim for axis, dim in enumerate(context[0]) if axis not in axes)


@register_layer_type("channelwise_mean", OpCode.REDUCE_MEAN, "Channel mean", display_type="channel-wise mean")
def infer_channelwise_mean(params: object, context: InferenceContext) -> Shape:
    return (context.get_channel_count(),)


@register_layer_type("variance", OpCode.VARIANCE)
def infer_variance(params: object, context: InferenceContext) -> Shape:
    reject_if(context.count_elements() < 2, "needs at least 2 elements")
    return (1,)


@register_layer_type("covariance", OpCode.OTHER, "Covariance", kind=Kind.POOLING, parent_count=2)
def infer_covariance(params: object, context: InferenceContext) -> Shape:
    context.unify_inputs()
    return (1,)


@register_layer_type("argmax", OpCode.ARGMAX)
@register_layer_type("argmin", OpCode.ARGMIN)
def infer_extreme_index(params: object, context: InferenceContext) -> Shape:
    context.get_input_of_rank(0, 1)
    return (1,)


@register_layer_type("matmul", OpCode.MATMUL, display_type="matrix multiply", parent_count=2)
def infer_matmul(params: pb.MatMul, context: InferenceContext) -> Shape:
    context.macs = UNKNOWN
    rank = len(context[0] if is_ranked(context.inputs[0]) else context[1])
    require(rank in (2, 3), "needs 2-D or 3-D inputs")
    left = context.get_input_of_rank(0, rank)
    right = context.get_input_of_rank(1, rank, "second input, like the first")
    rows, inner = left[:-3:-1] if params.transpose_a else left[-2:]
    other_inner, columns = right[:-3:-1] if params.transpose_b else right[-2:]
    reject_if(
        sizes_differ(inner, other_inner),
        f"multiplies {rows}x{inner} by {other_inner}x{columns}, whose inner dims differ",
    )
    context.warn_if(shapes_differ(left[:-2], right[:-2]), "multiplies stacks with different numbers of matrices")
    output = (*left[:-2], rows, columns)
    context.macs = multiply_sizes(output) * inner
    return output
