"""Learning layers other than convolutions."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from dumpgraph.frontends.lbann.layers.learning import get_gru_cell_count
from dumpgraph.runtime.kernels.reductions import flatten_channels
from dumpgraph.runtime.kernels.registry import KernelContext, convert_indices, register_kernel
from dumpgraph.schema import layer_types_pb2 as pb


def _apply_linear(context: KernelContext, rows: Tensor, output_size: int, *, transpose: bool) -> Tensor:
    input_size = rows.shape[1]
    matrix = (
        context.get_weights(0, output_size, input_size).T
        if transpose
        else context.get_weights(0, input_size, output_size)
    )
    return context.reshape_output(
        context.weights[1].flatten().addmm(rows, matrix) if len(context.weights) > 1 else rows @ matrix
    )


@register_kernel("fully_connected")
def compute_fully_connected(params: pb.FullyConnected, context: KernelContext) -> Tensor:
    return _apply_linear(context, context.flatten_input(), math.prod(context.dims), transpose=params.transpose)


@register_kernel("channelwise_fully_connected")
def compute_channelwise_fully_connected(params: pb.ChannelwiseFullyConnected, context: KernelContext) -> Tensor:
    channels = context[0].reshape(context.batch.size * context.dims[0], -1)
    return _apply_linear(context, channels, math.prod(context.dims[1:]), transpose=params.transpose.value)


def get_padding_row(params: pb.Embedding | pb.DistEmbedding) -> int | None:
    """Return the index of the row that gets no gradient, if there is one."""
    if isinstance(params, pb.Embedding) and params.HasField("padding_idx"):
        return params.padding_idx.value if 0 <= params.padding_idx.value < params.num_embeddings else None
    return None


@register_kernel("embedding", "dist_embedding")
def compute_embedding(params: pb.Embedding | pb.DistEmbedding, context: KernelContext) -> Tensor:
    table = context.get_weights(0, params.num_embeddings, params.embedding_dim)
    indices, is_valid = convert_indices(context[0], params.num_embeddings)
    return torch.where(is_valid[..., None], functional.embedding(indices, table, get_padding_row(params)), 0)


@register_kernel("channelwise_scale_bias")
def compute_channelwise_scale_bias(params: object, context: KernelContext) -> Tensor:
    scale, bias = context.get_weights(0, 2, context.dims[0], 1)
    return context.reshape_output(torch.addcmul(bias, scale, flatten_channels(context.reshape_output(context[0]))))


@register_kernel("entrywise_scale_bias")
def compute_entrywise_scale_bias(params: object, context: KernelContext) -> Tensor:
    scale, bias = context.get_weights(0, 2, *context.dims)
    return torch.addcmul(bias, scale, context[0])


@register_kernel("gru")
def compute_gru(params: pb.GRU, context: KernelContext) -> Tensor:
    cell_count = get_gru_cell_count(params)
    state = context[1].reshape(context.batch.size, cell_count, params.hidden_size).transpose(0, 1).contiguous()
    weights = [weights.t().contiguous() for weights in context.weights]
    states, _ = torch.gru(
        context[0],
        state,
        weights,
        has_biases=True,
        num_layers=cell_count,
        dropout=0.0,
        train=torch.is_grad_enabled(),
        bidirectional=False,
        batch_first=True,
    )
    return states
