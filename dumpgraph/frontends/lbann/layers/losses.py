"""Losses: one value for each sample, from a prediction and the truth."""

from dumpgraph.frontends.lbann.rules import InferenceContext, register_layer_type, reject_if, require
from dumpgraph.frontends.lbann.sizes import Shape, format_shape, is_ranked, shapes_differ
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.schema import layer_types_pb2 as pb


@register_layer_type("mean_squared_error", OpCode.MEAN_SQUARED_ERROR, parent_count=2)
@register_layer_type("mean_absolute_error", OpCode.MEAN_ABSOLUTE_ERROR, parent_count=2)
@register_layer_type("categorical_accuracy", OpCode.ACCURACY, parent_count=2)
def infer_comparison(params: object, context: InferenceContext) -> Shape:
    context.unify_inputs("needs a prediction and a truth of equal dims")
    return (1,)


@register_layer_type(
    "top_k_categorical_accuracy", OpCode.ACCURACY, "Top-k accuracy", display_type="top-k accuracy", parent_count=2
)
def infer_top_k_accuracy(params: pb.TopKCategoricalAccuracy, context: InferenceContext) -> Shape:
    context.traits = OpTraits(f"Top-{params.k} accuracy")
    return infer_comparison(params, context)


@register_layer_type("cross_entropy", OpCode.CROSS_ENTROPY, parent_count=2)
def infer_cross_entropy(params: pb.CrossEntropy, context: InferenceContext) -> Shape:
    if not params.use_labels:
        return infer_comparison(params, context)
    if is_ranked(prediction := context.inputs[0]):
        require(len(prediction) > 1, "needs a prediction with at least 2 dims for use_labels")
        labels = (1, *prediction[1:])
        reject_if(
            shapes_differ(context.inputs[1], labels),
            f"needs labels with the dims {format_shape(labels)} for use_labels",
        )
    return (1,)


@register_layer_type("l1_norm", OpCode.OTHER, "L1 norm", kind=Kind.LOSS, display_type="L1 norm")
@register_layer_type("l2_norm2", OpCode.OTHER, "Squared L2 norm", kind=Kind.LOSS, display_type="L2 norm squared")
def infer_norm(params: object, context: InferenceContext) -> Shape:
    return (1,)
