"""Layers that forward, join or slice tensors."""

from itertools import pairwise

from dumpgraph.frontends.lbann.rules import (
    ANY,
    InferenceContext,
    LayerValidationError,
    register_layer_type,
    reject_if,
    require,
    require_choice,
    require_rank,
    unify_shapes,
)
from dumpgraph.frontends.lbann.sizes import UNKNOWN, Shape, Unknown, is_ranked, replace_axis
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.schema import layer_types_pb2 as pb


@register_layer_type("identity", OpCode.IDENTITY, is_view=True)
@register_layer_type("split", OpCode.IDENTITY, "Split", is_view=True, child_count=ANY)
@register_layer_type("dummy", OpCode.IDENTITY, "Dummy", child_count=0)
@register_layer_type("stop_gradient", OpCode.STOP_GRADIENT, is_view=True, display_type="stop_gradient")
@register_layer_type("identity_zero", OpCode.OTHER, "Identity or zero", display_type="identity_zero")
@register_layer_type(
    "batchwise_reduce_sum", OpCode.OTHER, "Sum over the mini-batch", display_type="batch-wise reduce-sum"
)
def infer_identity(params: object, context: InferenceContext) -> Shape:
    return context.inputs[0]


@register_layer_type("evaluation", OpCode.IDENTITY, "Evaluation", child_count=0)
def infer_evaluation(params: object, context: InferenceContext) -> Shape:
    reject_if(context.count_elements() > 1, "needs an input with exactly one element")
    return context.inputs[0]


@register_layer_type("sum", OpCode.ADD, "Sum", parent_count=ANY)
def infer_sum(params: object, context: InferenceContext) -> Shape:
    return context.unify_inputs()


@register_layer_type("hadamard", OpCode.MULTIPLY, display_type="Hadamard", parent_count=ANY)
def infer_hadamard(params: object, context: InferenceContext) -> Shape:
    return context.unify_inputs()


@register_layer_type("weighted_sum", OpCode.WEIGHTED_SUM, parent_count=ANY)
def infer_weighted_sum(params: pb.WeightedSum, context: InferenceContext) -> Shape:
    factors = params.scaling_factors
    if len(factors) == 1:
        context.opcode = OpCode.SCALE
        context.traits = OpTraits(argument=f"{factors[0]:.4g}")
    output = context.unify_inputs()
    require(
        len(factors) == len(context.inputs), f"has {len(factors)} scaling_factors for {len(context.inputs)} parents"
    )
    return output


@register_layer_type("concatenation", OpCode.CONCATENATE, display_type="concatenate", parent_count=ANY)
def infer_concatenation(params: pb.Concatenation, context: InferenceContext) -> Shape:
    require(bool(context.inputs), "needs at least 1 parent")
    axis = context.normalize_axis(params.axis)
    reject_if(
        any(len(require_rank(shape)) != len(context[0]) for shape in context.inputs), "joins tensors of different ranks"
    )
    masked_shapes = (replace_axis(shape, axis, UNKNOWN) for shape in context.inputs)
    output = unify_shapes(masked_shapes, f"joins tensors that differ outside axis {axis}")
    context.is_view = len(context.inputs) == 1
    if not context.is_view:
        _check_copy_rank(context)
    return replace_axis(output, axis, sum((shape[axis] for shape in context.inputs), 0))


@register_layer_type("slice", OpCode.SLICE, child_count=ANY)
def infer_slice(params: pb.Slice, context: InferenceContext) -> list[Shape]:
    points: Shape = tuple(params.slice_points)
    if group := params.get_slice_points_from_reader:
        require_choice(
            "get_slice_points_from_reader",
            group.lower() if group.isupper() else group,
            ("independent", "dependent", "na"),
        )
        if context.model_shape is None:
            raise LayerValidationError(f"takes its slice points from the reader, which has none for {group}")
        points = (
            context.model_shape if is_ranked(context.model_shape) else (UNKNOWN,) * (max(context.child_count, 1) + 1)
        )
    expected_count = max(context.child_count, 1) + 1
    require(
        len(points) >= expected_count,
        f"has {len(points)} slice_points, but needs {expected_count} for {context.child_count} children",
    )
    reject_if(any(point < 0 for point in points), "has a negative slice point")
    if not params.get_slice_points_from_reader or Unknown not in map(type, points):
        context.record_sizes("slice_points", points[:expected_count])  # LBANN ignores the rest
        del context.settings["get_slice_points_from_reader"]
    sizes = [end - start for start, end in pairwise(points)]
    reject_if(any(size < 0 for size in sizes), "has slice_points that decrease")
    axis = context.normalize_axis(params.axis)
    reject_if(
        points[-1] > context[0][axis], f"slices up to {points[-1]}, but axis {axis} has {context[0][axis]} elements"
    )
    if context.child_count:
        _check_copy_rank(context)
    return [replace_axis(context[0], axis, size) for size in sizes[: context.child_count]]


def _check_copy_rank(context: InferenceContext) -> None:
    context.warn_if(len(context[0]) > 3 and not context.is_distributed, "has more than 3 dims, which LBANN cannot run")


@register_layer_type(
    "cross_grid_sum",
    OpCode.OTHER,
    "Cross-grid sum",
    kind=Kind.JOIN,
    display_type="cross_grid_sum",
    parent_count=ANY,
    child_count=ANY,
)
def infer_cross_grid_sum(params: object, context: InferenceContext) -> list[Shape]:
    output = context.unify_inputs()
    require(context.child_count > 0, "needs at least 1 child")
    return [output] + [context.resolve_dims(output)] * (context.child_count - 1)


@register_layer_type(
    "cross_grid_sum_slice",
    OpCode.OTHER,
    "Cross-grid sum and slice",
    kind=Kind.JOIN,
    display_type="cross_grid_sum_slice",
    parent_count=ANY,
    child_count=ANY,
)
def infer_cross_grid_sum_slice(params: object, context: InferenceContext) -> Shape:
    require(bool(context.inputs), "needs at least 1 parent")
    grid_count = max(context.child_count, 1)
    *leading, last = context[0]
    context.warn_if(last % grid_count > 0, f"cannot divide its last dim of {last} among {grid_count} grids")
    return (*leading, last // grid_count)
