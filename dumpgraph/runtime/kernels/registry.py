"""The interface of a kernel, and the registry of kernels. The first axis of every tensor is the mini-batch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor


def _reshape_if_needed(values: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Even a reshape that changes nothing adds an operation to the autograd graph."""
    return values if values.shape == shape else values.reshape(shape)


@dataclass(slots=True)
class MiniBatch:
    """What all layers of one forward pass share."""

    size: int
    configured_size: int
    is_training: bool
    data: dict[str, Tensor]
    device: torch.device


@dataclass(slots=True)
class KernelContext:
    """The operands of one layer in one forward pass. `context[i]` is input i."""

    inputs: Sequence[Tensor]
    weights: Sequence[Tensor]
    """With the dims that LBANN reports for them."""
    output_dims: Sequence[tuple[int, ...]]
    dtype: torch.dtype
    settings: Mapping[str, Any]
    """The layer's parameters, with LBANN's defaults filled in."""
    batch: MiniBatch

    def __getitem__(self, input_index: int) -> Tensor:
        return self.inputs[input_index]

    @property
    def dims(self) -> tuple[int, ...]:
        """The dims of the first output."""
        return self.output_dims[0]

    def flatten_input(self, input_index: int = 0) -> Tensor:
        """Return an input as a matrix with a row for each sample."""
        return self.inputs[input_index].flatten(1)

    def reshape_output(self, values: Tensor, output_index: int = 0) -> Tensor:
        """Return `values` with the dims of an output."""
        return _reshape_if_needed(values, (self.batch.size, *self.output_dims[output_index]))

    def get_weights(self, weight_index: int, *dims: int) -> Tensor:
        """Return weights reshaped to `dims`. Shared weights are stored with the dims of their last user."""
        return _reshape_if_needed(self.weights[weight_index], dims)

    def create_empty(self) -> Tensor:
        """Return an uninitialized output."""
        return torch.empty(self.batch.size, *self.dims, dtype=self.dtype, device=self.batch.device)

    def broadcast_sample(self, sample: Tensor) -> Tensor:
        """Return an output in which every sample is `sample`, without a copy."""
        return sample.expand(self.batch.size, *self.dims)

    def create_full(self, value: float) -> Tensor:
        """Return an output in which every element is `value`."""
        return self.broadcast_sample(torch.tensor(value, dtype=self.dtype, device=self.batch.device))


type KernelFunction = Callable[[Any, KernelContext], Tensor | Sequence[Tensor]]
"""Returns the layer's output, or one for each child."""

KERNELS: dict[str, KernelFunction] = {}
"""By `Op.type`: a layer's type, or the name of its operator."""


def register_kernel[KernelT: KernelFunction](*types: str) -> Callable[[KernelT], KernelT]:
    """Register a kernel for the values of `Op.type` in `types`."""

    def register_function(function: KernelT) -> KernelT:
        KERNELS.update(dict.fromkeys(types, function))
        return function

    return register_function


def convert_indices(values: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Return the floating-point `values` as indices, with 0 where outside [0, `size`), and a mask of the valid ones."""
    floored = values.detach().floor()
    is_valid = (floored >= 0) & (floored < size)
    return torch.where(is_valid, floored, 0).long(), is_valid


def encode_one_hot(indices: Tensor, template: Tensor) -> Tensor:
    """Return a tensor like `template`, with ones at `indices` of the last axis and zeros elsewhere."""
    return torch.zeros_like(template).scatter_(-1, indices, 1)
