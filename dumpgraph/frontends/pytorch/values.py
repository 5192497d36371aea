"""What is known about each tensor that a forward pass uses."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn.parameter import is_lazy

from dumpgraph.frontends.pytorch.deferred import DeferredConstants, compute_deferred_tensor, is_deferred
from dumpgraph.frontends.pytorch.meta_device import (
    CPU,
    MAX_REAL_ELEMENTS,
    META,
    MemoryBudget,
    convert_to_meta,
    is_dense,
    is_integer_scalar,
)
from dumpgraph.frontends.pytorch.module_tree import ModuleTree, StoredTensor
from dumpgraph.frontends.pytorch.pytree import list_tensors
from dumpgraph.frontends.pytorch.regions import Region
from dumpgraph.frontends.pytorch.settings import create_constant, format_dtype
from dumpgraph.frontends.pytorch.torch_internals import unpack_weights
from dumpgraph.ir.graph import Weights
from dumpgraph.ir.layers import Port
from dumpgraph.ir.operands import Constant, WeightsOperand
from dumpgraph.ir.shapes import UNKNOWN_DTYPE, Tensor

RANDOM_WEIGHTS_DEVIATION = 0.02


@dataclass(slots=True, eq=False)
class TensorLayout:
    """The metadata that decides a function's result. Equal dense layouts are one object, which hashes quickly."""

    shape: tuple[Any, ...]
    strides: tuple[int, ...] | None
    dtype: torch.dtype


class Write(NamedTuple):
    """A layer that changed a storage in place."""

    port: Port
    base: Value | None
    region: Region | None
    """The part of `base` that it changed, if known."""


@dataclass(slots=True, eq=False)
class Storage:
    """Shared by a tensor and its views."""

    has_values: bool
    writes: list[Write] = field(default_factory=list)
    has_independent_writes: bool = False
    """Some write may not descend from the one before it."""


@dataclass(slots=True, eq=False)
class Value:
    """A tensor and its origin. It has a `port` if a layer computes it, and else an `operand`."""

    tensor: torch.Tensor
    """What to compute with, never a tensor of the caller's."""
    layout: TensorLayout
    storage: Storage
    port: Port | None = None
    operand: WeightsOperand | Constant | None = None
    is_data: bool = False
    """It depends on a parameter or a floating-point input."""
    is_weights: bool = False
    """It is a parameter, or is computed from parameters alone."""
    write_count: int = 0
    """How many of the storage's writes `port` reflects."""
    original: torch.Tensor | None = None
    """The caller's tensor that this one replaces."""
    subscript: tuple[Value, object, TensorLayout] | None = None
    """If this is the view `base[index]`: the base, the index, and the layout that the base had."""
    versions: tuple[tuple[Port, Region], ...] = ()
    """For the latest writes, the port before each and the region that it changed."""
    is_untraced: bool = False
    """It was computed outside torch's Python functions."""


@lru_cache(maxsize=1 << 14)
def _intern_layout(shape: torch.Size, strides: tuple[int, ...], dtype: torch.dtype) -> TensorLayout:
    return TensorLayout(shape, strides, dtype)


def get_layout(tensor: torch.Tensor) -> TensorLayout:
    """Return the layout of `tensor`. That of a sparse, nested or quantized tensor equals no other."""
    if is_dense(tensor):
        return _intern_layout(tensor.shape, tensor.stride(), tensor.dtype)
    return TensorLayout(describe_tensor(tensor).dims or (), None, tensor.dtype)


def describe_tensor(tensor: torch.Tensor) -> Tensor:
    """Return the type of `tensor`. A ragged dim is unknown, and so is the dtype of a sparse tensor, for its bytes."""
    if (type(tensor) is not torch.Tensor and is_lazy(tensor)) or (tensor.is_nested and tensor.is_meta):
        return Tensor(None, format_dtype(tensor.dtype))
    if tensor.is_nested:
        axes = zip(*(item.shape for item in tensor.unbind()), strict=True)
        dims = [sizes[0] if len(set(sizes)) == 1 else None for sizes in axes]
        return Tensor((tensor.size(0), *dims), format_dtype(tensor.dtype))
    dtype = format_dtype(tensor.dtype) if tensor.layout is torch.strided else UNKNOWN_DTYPE
    return Tensor(tuple(torch.func.debug_unwrap(tensor).shape), dtype)


def get_scalar_value(value: Value) -> int | None:
    """Return the number in `value` if it may serve as a size or an index."""
    tensor = value.tensor
    return int(tensor) if is_integer_scalar(tensor) and torch.func.debug_unwrap(tensor) is tensor else None


class ValueTable:
    """Maps tensors to values. A tensor from outside the pass gets a placeholder, so that nothing writes to it."""

    def __init__(self, tree: ModuleTree, *, is_real: bool) -> None:
        self._tree = tree
        self.is_real = is_real
        self.by_id: dict[int, Value] = {}
        self.weights = {each.name: _describe_parameter(each.tensor) for each in _list_parameters(tree)}
        self.packed_operands = {
            id(packed): self._add_packed_weights(prefix, packed) for prefix, packed in tree.packed_weights.items()
        }
        self.new_parameters: set[Value] = set()
        """Those that `forward` created."""
        self.transformed_results: dict[int, tuple[object, Value]] = {}
        """The results inside `torch.vmap` with their storage, by the storage's id. A view of it leaves the map."""
        self.has_exported_data = False
        """Data was converted to NumPy arrays or lists."""
        self.budget = MemoryBudget()
        self._deferred_constants = DeferredConstants()

    def get_value(self, tensor: torch.Tensor) -> Value:
        """Return the value of `tensor`, creating it at the first use."""
        return self.by_id.get(id(tensor)) or self.add_external_tensor(tensor)

    def find_ports(self, result: object) -> list[Port]:
        """Return the ports of the tensors in `result` that layers computed."""
        values = [self.by_id.get(id(tensor)) for tensor in list_tensors(result)]
        return [value.port for value in values if value is not None and value.port is not None]

    def is_variable(self, value: Value) -> bool:
        """Return whether `value` is data, or is computed from tensors that a checkpoint holds."""
        names = value.operand.names if isinstance(value.operand, WeightsOperand) else ()
        return value.is_data or any(self.weights[name].constant is None for name in names)

    def create_placeholder(self, tensor: torch.Tensor) -> Value:
        """Return a value that replaces the caller's `tensor` in the pass."""
        if self.is_real:
            self.budget.reserve(tensor.numel() if tensor.layout is torch.strided else 0, tensor.dtype)
        if tensor.is_meta or _is_sharded(tensor):
            copy = _create_substitute(tensor, is_real=self.is_real)
        elif (
            not self.is_real
            and is_dense(tensor)
            and (isinstance(tensor, nn.Parameter) or tensor.numel() > MAX_REAL_ELEMENTS)
        ):
            copy = convert_to_meta(tensor)
        else:
            copy = tensor.detach().to(CPU, copy=True)
        value = Value(copy, get_layout(copy), Storage(not copy.is_meta))
        value.original = tensor
        self.by_id[id(tensor)] = self.by_id[id(copy)] = value
        return value

    def update_parameters(self, used_names: set[str]) -> None:
        """Make `weights` match the parameters that the module has after a pass that created some."""
        self.weights = {name: weights for name, weights in self.weights.items() if name in used_names}
        for stored in _list_parameters(ModuleTree(self._tree.root)):
            value = self.by_id.get(id(stored.tensor))
            if (
                value is None
                or not isinstance(value.operand, WeightsOperand)
                or value.operand.names[0] not in used_names
            ):
                self.weights.setdefault(stored.name, _describe_parameter(stored.tensor))

    def add_external_tensor(self, tensor: torch.Tensor) -> Value:
        """Return a new value for a `tensor` that no recorded call returned."""
        stored = self._tree.tensors.get(id(tensor))
        origin = None if stored else self._find_transform_origin(tensor)
        value = self.create_placeholder(tensor)
        if origin is not None:
            value.port = origin.port
            value.operand = origin.operand
            value.is_data = origin.is_data
            value.is_weights = origin.is_weights
            value.original = None
        elif isinstance(tensor, nn.Parameter):
            value.is_data = value.is_weights = True
            name = stored.name if stored else f"parameter#{len(self.weights) + 1}"
            value.operand = WeightsOperand((name,))
            if stored is None:
                self.weights[name] = _describe_parameter(tensor)
                self.new_parameters.add(value)
        elif stored:
            value.operand = WeightsOperand((stored.name,))
            constant = None if stored.is_checkpointed else self._create_constant(tensor)
            dims, dtype, _ = describe_tensor(tensor)
            self.weights[stored.name] = Weights(dims, dtype, learnable=False, constant=constant)
        else:
            is_computed = tensor.is_meta and not tensor.is_nested and not is_deferred(tensor)
            value.is_untraced = is_computed or self.has_exported_data
            value.operand = self._create_constant(tensor, has_values=not value.is_untraced)
        return value

    def _create_constant(self, tensor: torch.Tensor, *, has_values: bool = True) -> Constant:
        deferred = self._deferred_constants.get_constant(tensor)
        return deferred or create_constant(tensor, has_values=has_values and not _is_sharded(tensor))

    def _find_transform_origin(self, tensor: torch.Tensor) -> Value | None:
        """Return the value that `tensor` wraps on entering a transform such as `torch.vmap`, or unwraps on leaving."""
        unwrapped = torch.func.debug_unwrap(tensor, recurse=False)
        if unwrapped is not tensor:
            return self.get_value(unwrapped)
        if self.transformed_results and is_dense(tensor):
            return self.transformed_results.get(id(tensor.untyped_storage()), (None, None))[1]
        return None

    def _add_packed_weights(self, prefix: str, packed: object) -> WeightsOperand:
        """Quantized weights count as frozen parameters. Unpacking converts float16 ones, so their dtype is unknown."""
        added = {}
        for index, tensor in enumerate(unpack_weights(packed)):
            is_bias = tensor.ndim == 1
            dtype = format_dtype(tensor.dtype) if is_bias or tensor.is_quantized else UNKNOWN_DTYPE
            name = f"{prefix}{'bias' if is_bias else 'weight'}"
            added[f"{name}{index}" if name in added else name] = Weights(tuple(tensor.shape), dtype, frozen=True)
        added = added or {f"{prefix}weight": Weights(None, UNKNOWN_DTYPE, frozen=True)}
        self.weights |= added
        return WeightsOperand(tuple(added))


def _list_parameters(tree: ModuleTree) -> Iterable[StoredTensor]:
    return (stored for stored in tree.tensors.values() if isinstance(stored.tensor, nn.Parameter))


def _describe_parameter(tensor: torch.Tensor) -> Weights:
    if type(tensor) is nn.Parameter and tensor.layout is torch.strided:
        return _intern_weights(tensor.shape, tensor.dtype, not tensor.requires_grad)
    dims, dtype, _ = describe_tensor(tensor)
    return Weights(dims, dtype, frozen=not tensor.requires_grad)


@lru_cache(maxsize=1024)
def _intern_weights(shape: torch.Size, dtype: torch.dtype, frozen: bool) -> Weights:  # noqa: FBT001
    return Weights(tuple(shape), format_dtype(dtype), frozen=frozen)


def _is_sharded(tensor: torch.Tensor) -> bool:
    """Reading the values of a DTensor would need the other ranks."""
    return type(tensor) is not nn.Parameter and hasattr(type(tensor), "device_mesh")


def _create_substitute(tensor: torch.Tensor, *, is_real: bool) -> torch.Tensor:
    """Return a meta tensor, or with `is_real` a random one, for a `tensor` whose values are unavailable."""
    if not is_real or tensor.is_nested:  # torch passes a nested meta tensor to select its jagged kernels
        return torch.empty(tensor.shape, dtype=tensor.dtype, device=META) if _is_sharded(tensor) else tensor.detach()
    if (values := compute_deferred_tensor(tensor)) is not None:
        return values
    real = torch.empty(tensor.shape, dtype=tensor.dtype, device=CPU)
    return real.normal_(std=RANDOM_WEIGHTS_DEVIATION) if real.is_floating_point() else real.fill_(1)
