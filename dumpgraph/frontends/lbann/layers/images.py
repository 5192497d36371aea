"""Image layers, sampling, and native code."""

from dumpgraph.frontends.lbann.rules import ANY, InferenceContext, register_layer_type, reject_if, require
from dumpgraph.frontends.lbann.sizes import UNKNOWN, UNRANKED, Shape, multiply_sizes, shapes_differ, sizes_differ
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.opcodes import OpCode
from dumpgraph.schema import layer_types_pb2 as pb


@register_layer_type("bilinear_resize", OpCode.RESIZE, "Bilinear resize")
def infer_bilinear_resize(params: pb.BilinearResize, context: InferenceContext) -> Shape:
    require(params.height > 0 and params.width > 0, "needs a height and a width of at least 1")
    require(len(context[0]) >= 2, "needs an input with at least 2 dims")
    return (*context[0][:-2], params.height, params.width)


@register_layer_type("rotation", OpCode.OTHER, "Rotation", parent_count=2)
@register_layer_type("cutout", OpCode.OTHER, "Cutout", parent_count=2)
def infer_image_transform(params: object, context: InferenceContext) -> Shape:
    context.get_input_of_rank(0, 3, "image")
    reject_if(shapes_differ(context.inputs[1], (1,)), "needs a second input with the dims 1")
    return context.resolve_elementwise_dims()


@register_layer_type("composite_image_transformation", OpCode.OTHER, "Rotate, shear, shift", parent_count=4)
def infer_composite_image_transformation(params: object, context: InferenceContext) -> Shape:
    context.get_input_of_rank(0, 3, "image")
    has_wrong_size = any(map(sizes_differ, map(multiply_sizes, context.inputs[1:]), (1, 2, 2), strict=False))
    context.warn_if(has_wrong_size, "needs 1 element for the angle, 2 for the shear and 2 for the translation")
    return context.resolve_elementwise_dims()


@register_layer_type("categorical_random", OpCode.OTHER, "Categorical random")
def infer_categorical_random(params: object, context: InferenceContext) -> Shape:
    return context.resolve_elementwise_dims()


@register_layer_type("external", OpCode.UNKNOWN, "External", parent_count=ANY)
def infer_external(params: pb.External, context: InferenceContext) -> Shape:
    require(bool(params.layer_name), "has no layer_name")
    context.traits = OpTraits(params.layer_name)
    context.macs = UNKNOWN
    context.warnings.append("is native code, which dumpgraph does not load, so its dims are unknown")
    return UNRANKED
