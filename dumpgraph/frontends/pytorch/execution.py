"""Execute one call of a torch function on placeholders, and summarize what it does."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from dumpgraph.frontends.pytorch.arguments import bind_arguments
from dumpgraph.frontends.pytorch.functions import FunctionInfo
from dumpgraph.frontends.pytorch.meta_device import (
    MAX_REAL_ELEMENTS,
    Arguments,
    call_on_meta,
    call_with_autocast,
    cast_without_transfer,
    estimate_result_elements,
    is_dense,
    place_on_cpu,
    place_on_meta,
)
from dumpgraph.frontends.pytorch.operations import describe_call
from dumpgraph.frontends.pytorch.pytree import list_tensors, map_tensors
from dumpgraph.frontends.pytorch.replay import create_template
from dumpgraph.frontends.pytorch.torch_internals import DispatchState, is_packed_weights
from dumpgraph.frontends.pytorch.values import TensorLayout, Value, ValueTable, describe_tensor, get_layout
from dumpgraph.ir.builder import OpTable
from dumpgraph.ir.layers import Op
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.operands import Constant, Operand
from dumpgraph.ir.shapes import Tensor

_ALLOCATING_KINDS = (Kind.LEARNING, Kind.NORMALIZATION, Kind.ACTIVATION, Kind.JOIN)


@dataclass(slots=True)
class PendingCall:
    """A call that the recorder has intercepted."""

    function: Callable[..., Any]
    info: FunctionInfo
    arguments: Arguments
    values: Sequence[Value]
    """Of all its tensors, in the order of the arguments."""
    sources: Sequence[Value]
    """The consecutive `values` whose elements it reads."""
    target: Value | None
    """What it changes in place."""
    state: DispatchState | None


@dataclass(slots=True)
class CallSummary:
    """What a call does. It follows from the call's signature and the layouts of its results."""

    op: Op
    operands: tuple[Operand, ...] | None
    """An int is an index into the call's sources. None stands for the sources in their order."""
    macs: int | None
    outputs: tuple[Tensor, ...]
    layouts: tuple[TensorLayout, ...]
    aliases: tuple[int | None, ...]
    """For each output, the index of the source whose storage it shares. Empty if none does."""
    has_values: bool
    template: Any


class CallExecutor:
    """Runs calls with values where the sources have them and the result is small, and else on the meta device."""

    def __init__(self, values: ValueTable, ops: OpTable) -> None:
        self._values = values
        self._ops = ops
        self._summaries: dict[object, CallSummary] = {}
        self._uses_autograd = False

    def execute_call(self, call: PendingCall, signature: object) -> tuple[Any, CallSummary | None]:
        """Return the result of `call`, and its summary unless it returns no tensor or has no effect."""
        info = call.info
        arguments = map_tensors(lambda tensor: self._values.by_id[id(tensor)].tensor, call.arguments)
        has_values = self._has_values(call, arguments)
        placed = place_on_cpu(info, arguments) if has_values else arguments
        if not has_values and not info.is_device_transfer:
            placed = place_on_meta(info, arguments, [value.tensor for value in call.values])
        self._uses_autograd |= self._values.is_real and info.name in ("requires_grad", "set")
        with torch.set_grad_enabled(self._uses_autograd and torch.is_grad_enabled()):
            result = self._call_function(call, placed, has_values=has_values)
        outputs = [placed[0][0]] if call.target and result is None else list_tensors(result)
        if not outputs:
            return result, None
        if call.target is None and any(outputs[0] is value.tensor for value in call.values):
            if info.opcode in (OpCode.CAST, OpCode.COPY):
                return result, None
            result = map_tensors(_create_alias, result)  # the input keeps its own identity
            outputs = list_tensors(result)
        layouts = tuple(map(get_layout, outputs))
        has_values = has_values and not outputs[0].is_meta
        summary = self._summaries.get(key := (signature, layouts, has_values))
        if summary is None:
            op, operands, macs = self._describe_call(call, arguments, outputs[0])
            summary = self._summaries[key] = CallSummary(
                op=op,
                operands=operands,
                macs=macs,
                outputs=tuple(map(describe_tensor, outputs)),
                layouts=layouts,
                aliases=_find_aliases(call, placed, outputs),
                has_values=has_values,
                template=create_template(*call.arguments),
            )
        if self._values.is_real and not summary.aliases and outputs[0].layout is torch.strided:
            self._values.budget.reserve(outputs[0].numel(), outputs[0].dtype)
        return result, summary

    def _has_values(self, call: PendingCall, arguments: Arguments) -> bool:
        if self._values.is_real:
            return True
        if call.info.name == "grad" or not all(value.storage.has_values for value in call.sources):
            return False
        tensors = [value.tensor for value in (call.values[:1] if call.info.ignores_other_values else call.values)]
        return call.info.reads_values or estimate_result_elements(call.info, arguments, tensors) <= MAX_REAL_ELEMENTS

    def _call_function(self, call: PendingCall, arguments: Arguments, *, has_values: bool) -> Any:
        args, kwargs = arguments
        if call.info.is_device_transfer:
            return cast_without_transfer(args, kwargs)
        if has_values or (call.state and call.state.is_transformed and call.info.name != "grad"):
            return call.function(*args, **kwargs)  # a shape rule would not see the mapped axes
        opcode = call.info.opcode
        is_data_movement = opcode.descriptor.kind is Kind.DATA_MOVEMENT or opcode is OpCode.STOP_GRADIENT
        is_exempt = call.target or is_data_movement or not call.sources
        if call.state and call.state.autocast and not is_exempt and call.info.name != "grad":
            return call_with_autocast(call.function, arguments)
        return call_on_meta(call.function, call.info, arguments)

    def _describe_call(
        self, call: PendingCall, arguments: Arguments, output: torch.Tensor
    ) -> tuple[Op, tuple[Operand, ...] | None, int | None]:
        by_id = self._values.by_id
        description = describe_call(
            call.info,
            bind_arguments(call.function, *arguments),
            output,
            lambda tensor: id(tensor) in by_id and by_id[id(tensor)].is_weights,
            self._ops,
        )
        source_indices = defaultdict(list)
        for index, value in enumerate(call.sources):
            source_indices[id(value.tensor)].append(index)
        operands: list[Operand] = []
        for operand in description.operands:
            if is_packed_weights(operand):
                operands.append(self._values.packed_operands.get(id(operand), Constant()))
            elif not isinstance(operand, torch.Tensor):
                operands.append(operand)
            elif source_indices[id(operand)]:
                operands.append(source_indices[id(operand)].pop(0))
        operands += [index for indices in source_indices.values() for index in indices]  # `out`
        macs = description.macs
        if macs and call.state and call.state.is_transformed and output.numel():
            macs *= torch.func.debug_unwrap(output).numel() // output.numel()
        return description.op, None if operands == list(range(len(call.sources))) else tuple(operands), macs


def _create_alias(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.view_as(tensor) if is_dense(tensor) else tensor.detach()


def _find_aliases(call: PendingCall, arguments: Arguments, outputs: Sequence[torch.Tensor]) -> tuple[int | None, ...]:
    """`arguments` are as the function received them."""
    if call.target is not None:
        return (call.sources.index(call.target), *[None] * (len(outputs) - 1)) if call.target in call.sources else ()
    if call.info.opcode.descriptor.kind in _ALLOCATING_KINDS:
        return ()
    start = int(call.info.ignores_first_values)
    storages = list(map(get_storage, list_tensors(arguments)[start : start + len(call.sources)]))
    aliases = tuple(
        next((index for index, each in enumerate(storages) if each is storage), None) if storage is not None else None
        for storage in map(get_storage, outputs)
    )
    return aliases if aliases.count(None) < len(aliases) else ()


def get_storage(tensor: torch.Tensor) -> object:
    """Return an object that `tensor` shares with its views only, or None for a sparse or nested tensor."""
    is_strided = tensor.layout is torch.strided and not tensor.is_nested
    return torch.func.debug_unwrap(tensor).untyped_storage() if is_strided else None
