"""Layers that reshape a tensor or select its elements."""

from dumpgraph.frontends.lbann import limits
from dumpgraph.frontends.lbann.rules import InferenceContext, register_layer_type, reject_if, require, require_rank
from dumpgraph.frontends.lbann.sizes import (
    Shape,
    format_shape,
    is_ranked,
    multiply_sizes,
    replace_axis,
    shapes_differ,
    sizes_differ,
)
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.schema import layer_types_pb2 as pb


@register_layer_type("reshape", OpCode.RESHAPE, is_view=True)
def infer_reshape(params: pb.Reshape, context: InferenceContext) -> Shape:
    requested_dims = require_rank(context.resolve_dims(params.dims))
    require(len(requested_dims) <= limits.MAX_RANK, f"has more than {limits.MAX_RANK} dims")
    output = tuple(1 if dim < 1 else dim for dim in requested_dims)
    inferred_axes = [axis for axis, dim in enumerate(requested_dims) if dim < 1]
    if inferred_axes:
        output = replace_axis(output, inferred_axes[0], context.count_elements() // multiply_sizes(output))
    reject_if(
        sizes_differ(multiply_sizes(output), context.count_elements()),
        f"cannot fit {context.count_elements()} elements into the dims {format_shape(requested_dims)}",
    )
    return output


@register_layer_type("tessellate", OpCode.TILE)
def infer_tessellate(params: pb.Tessellate, context: InferenceContext) -> Shape:
    output = require_rank(context.resolve_dims(params.dims, "dims"))
    context.get_input_of_rank(0, len(output), f"input for the dims {format_shape(output)}")
    context.warn_if(len(output) > 3, "has more than 3 dims, which LBANN cannot run")
    return output


@register_layer_type("permute", OpCode.TRANSPOSE, "Permute")
def infer_permute(params: pb.Permute, context: InferenceContext) -> Shape:
    axes = list(params.axes)
    require(sorted(axes) == list(range(len(axes))), f"has axes that are not a permutation of 0 to {len(axes) - 1}")
    leading_count = len(context[0]) - len(axes)
    require(leading_count >= 0, f"has {len(axes)} axes, but its input is {len(context[0])}-D")
    context.warn_if(
        bool(leading_count and axes),
        f"has {len(axes)} axes for a {len(context[0])}-D input, and permutes only the last",
    )
    return (*context[0][:leading_count], *(context[0][leading_count + axis] for axis in axes))


@register_layer_type("crop", OpCode.OTHER, "Crop", parent_count=2)
def infer_crop(params: pb.Crop, context: InferenceContext) -> Shape:
    output = require_rank(context.resolve_dims(params.dims, "dims"))
    image = context.get_input_of_rank(0, len(output), f"input for the dims {format_shape(output)}")
    reject_if(shapes_differ(context.inputs[1], (len(output),)), f"needs a position with the dims {len(output)}")
    context.warn_if(
        any(new > old for new, old in zip(output, image, strict=True)),
        f"crops {format_shape(output)} from a smaller input",
    )
    return output


def get_indexed_axis(params: pb.Gather | pb.Scatter, rank: int) -> int:
    """Return the axis of the values that the indices refer to."""
    return min(params.axis.value, rank - 1, 1)


def _resolve_indexed_axis(params: pb.Gather | pb.Scatter, context: InferenceContext) -> int:
    context.get_input_of_rank(1, 1, "tensor of indices")
    require(len(context[0]) <= 2, "needs 1-D or 2-D values")
    require(len(context[0]) == 1 or params.HasField("axis"), "needs an axis for 2-D values")
    context.settings["axis"] = axis = get_indexed_axis(params, len(context[0]))
    return axis


@register_layer_type("gather", OpCode.GATHER, kind=Kind.MATH, parent_count=2)
def infer_gather(params: pb.Gather, context: InferenceContext) -> Shape:
    return replace_axis(context[0], _resolve_indexed_axis(params, context), context.count_elements(1))


@register_layer_type("scatter", OpCode.OTHER, "Scatter", parent_count=2)
def infer_scatter(params: pb.Scatter, context: InferenceContext) -> Shape:
    output = require_rank(context.resolve_dims(params.dims, "dims"))
    if not is_ranked(context.inputs[0]):
        return output
    axis = _resolve_indexed_axis(params, context)
    values = context[0]
    require(len(output) == len(values), f"has the dims {format_shape(output)}, but its values are {len(values)}-D")
    reject_if(
        sizes_differ(context.count_elements(1), values[axis]),
        f"has {context.count_elements(1)} indices for {values[axis]} values",
    )
    if len(values) == 2 and sizes_differ(output[1 - axis], values[1 - axis]):
        message = f"has the dims {format_shape(output)}, which differ from its values outside axis {axis}"
        reject_if(sizes_differ(output[0], values[0]), message)  # LBANN checks no further than this
        context.warnings.append(message)
    return output


@register_layer_type("one_hot", OpCode.OTHER, "One-hot", display_type="one-hot")
def infer_one_hot(params: pb.OneHot, context: InferenceContext) -> Shape:
    reject_if(context.count_elements() > 1, "needs an input with exactly one element")
    output = context.resolve_dims([params.size])
    context.record_sizes("size", multiply_sizes(output))
    return output


@register_layer_type("in_top_k", OpCode.OTHER, "In top k", display_type="in_top_k")
def infer_in_top_k(params: pb.InTopK, context: InferenceContext) -> Shape:
    context.traits = OpTraits("In top", argument=str(params.k))
    require(params.k >= 0, "has a negative k")
    return context.inputs[0]


@register_layer_type("sort", OpCode.OTHER, "Sort")
@register_layer_type("uniform_hash", OpCode.OTHER, "Uniform hash")
@register_layer_type("dft_abs", OpCode.OTHER, "DFT magnitude", display_type="DFT Abs")
def infer_same_dims(params: object, context: InferenceContext) -> Shape:
    return context.inputs[0]


@register_layer_type("discrete_random", OpCode.OTHER, "Discrete random")
def infer_discrete_random(params: pb.DiscreteRandom, context: InferenceContext) -> Shape:
    reject_if(
        sizes_differ(context.count_elements(), len(params.values)),
        f"has {len(params.values)} values for {context.count_elements()} probabilities",
    )
    output = context.resolve_dims(params.dims, "dims")
    context.warn_if(
        multiply_sizes(output[: limits.MAX_RANK]) > 1,
        "has more than one output element, but LBANN draws only one in training",
    )
    return output
