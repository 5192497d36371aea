"""Learning layers other than convolutions."""

from dumpgraph.frontends.lbann import limits
from dumpgraph.frontends.lbann.rules import (
    InferenceContext,
    Initializer,
    WeightSpec,
    check_output,
    register_layer_type,
    reject_if,
    require,
)
from dumpgraph.frontends.lbann.sizes import (
    UNKNOWN,
    UNRANKED,
    Shape,
    Size,
    get_known_size,
    is_ranked,
    multiply_sizes,
    shapes_differ,
)
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.opcodes import OpCode
from dumpgraph.schema import layer_types_pb2 as pb


def _add_linear_weights(
    context: InferenceContext,
    inputs: Shape,
    outputs: Shape,
    *,
    bias: bool,
    transpose: bool,
    max_listed_count: int | None,
) -> Size:
    """Declare the weights of one linear map, and return its MACs."""
    check_output(outputs)
    if is_ranked(outputs):
        context.traits = OpTraits(size=(get_known_size(multiply_sizes(outputs)),))
    rows, columns = (inputs, outputs) if transpose else (outputs, inputs)
    matrix = WeightSpec(
        "_linearity_weights",
        rows,
        columns,
        Initializer.HE_NORMAL,
        fans=(multiply_sizes(inputs), multiply_sizes(outputs)),
    )
    bias_specs = [WeightSpec("_bias_weights", outputs)] if bias else []
    context.add_weights(matrix, *bias_specs, max_listed_count=max_listed_count)
    return multiply_sizes(inputs) * multiply_sizes(outputs)


@register_layer_type("fully_connected", OpCode.LINEAR)
def infer_fully_connected(params: pb.FullyConnected, context: InferenceContext) -> Shape:
    require(params.num_neurons > 0 or context.hint is not None, "needs num_neurons of at least 1, or a hint_layer")
    output = context.resolve_dims([params.num_neurons])
    context.record_sizes("num_neurons", multiply_sizes(output))
    context.macs = _add_linear_weights(
        context, context.inputs[0], output, bias=params.has_bias, transpose=params.transpose, max_listed_count=2
    )
    return output


def _get_channel_shape(shape: Shape, noun: str) -> Shape:
    reject_if(is_ranked(shape) and len(shape) < 2, f"needs {noun} with at least 2 dims")
    return shape[1:] or UNRANKED


@register_layer_type("channelwise_fully_connected", OpCode.LINEAR, display_type="channel-wise fully-connected")
def infer_channelwise_fully_connected(params: pb.ChannelwiseFullyConnected, context: InferenceContext) -> Shape:
    inputs = _get_channel_shape(context.inputs[0], "an input")
    outputs = _get_channel_shape(context.resolve_dims([1, *(params.output_channel_dims or [1])]), "a hint_layer")
    context.record_sizes("output_channel_dims", outputs)
    bias = bool(context.settings["bias"])
    context.macs = context.get_channel_count() * _add_linear_weights(
        context, inputs, outputs, bias=bias, transpose=params.transpose.value, max_listed_count=None
    )
    return (context.get_channel_count(), *outputs)


@register_layer_type("embedding", OpCode.EMBEDDING)
def infer_embedding(params: pb.Embedding | pb.DistEmbedding, context: InferenceContext) -> Shape:
    row_count = params.num_embeddings
    width = params.embedding_dim
    context.traits = OpTraits(size=(row_count, width))
    require(row_count > 0 and width > 0, "needs num_embeddings and embedding_dim of at least 1")
    context.add_weights(WeightSpec("_weights", (width,), (row_count,), Initializer.STANDARD_NORMAL, is_allocated=True))
    return (*context.inputs[0], width)


@register_layer_type("dist_embedding", OpCode.EMBEDDING, display_type="distributed embedding")
def infer_dist_embedding(params: pb.DistEmbedding, context: InferenceContext) -> Shape:
    output = infer_embedding(params, context)
    if params.sparse_sgd:
        context.weight_specs.append(WeightSpec("_dummy_weights", (1,), learnable=False))
    return output


@register_layer_type("channelwise_scale_bias", OpCode.SCALE_BIAS, display_type="channel-wise scale/bias")
def infer_channelwise_scale_bias(params: object, context: InferenceContext) -> Shape:
    output = context.resolve_elementwise_dims()
    context.add_weights(
        WeightSpec("_weights", output[:1] if is_ranked(output) else (UNKNOWN,), (2,), Initializer.ONES_THEN_ZEROS)
    )
    return output


@register_layer_type("entrywise_scale_bias", OpCode.SCALE_BIAS, display_type="entry-wise scale/bias")
def infer_entrywise_scale_bias(params: object, context: InferenceContext) -> Shape:
    context.add_weights(WeightSpec("_weights", context.inputs[0], (2,), Initializer.ONES_THEN_ZEROS))
    return context.inputs[0]


def get_gru_cell_count(params: pb.GRU) -> int:
    """Return the number of stacked cells."""
    return params.num_layers.value if params.HasField("num_layers") else 1


@register_layer_type("gru", OpCode.GRU, display_type="GRU", parent_count=2)
def infer_gru(params: pb.GRU, context: InferenceContext) -> Shape:
    hidden_size = params.hidden_size
    cell_count = get_gru_cell_count(params)
    context.traits = OpTraits(size=(hidden_size,), qualifiers=(f"{cell_count} layers",) if cell_count > 1 else ())
    require(hidden_size > 0, "needs a hidden_size of at least 1")
    require(0 < cell_count <= limits.MAX_GRU_LAYERS, f"needs num_layers from 1 to {limits.MAX_GRU_LAYERS}")
    step_count, width = context.get_input_of_rank(0, 2, "sequence")
    reject_if(
        shapes_differ(context.inputs[1], (cell_count, hidden_size)),
        f"needs an initial state with the dims {cell_count}x{hidden_size}",
    )
    require(
        context.listed_weight_count in (0, 4 * cell_count),
        f"lists {context.listed_weight_count} weights, but takes none or {4 * cell_count}",
    )
    for cell in range(cell_count):
        input_size = width if cell == 0 else hidden_size
        for name, columns in (
            ("ih_matrix", (input_size,)),
            ("hh_matrix", (hidden_size,)),
            ("ih_bias", ()),
            ("hh_bias", ()),
        ):
            context.weight_specs.append(
                WeightSpec(f"_{name}_l{cell}", (3 * hidden_size,), columns, Initializer.GRU_UNIFORM)
            )
        context.macs += step_count * 3 * hidden_size * (input_size + hidden_size)
    return (step_count, hidden_size)
