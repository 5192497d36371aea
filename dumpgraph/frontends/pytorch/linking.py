"""Connect the results of a call to their origin: a new layer, or an expression of weights."""

from collections.abc import Sequence
from typing import Any

import torch

from dumpgraph.frontends.pytorch.calls import CallStack
from dumpgraph.frontends.pytorch.execution import CallSummary, get_storage
from dumpgraph.frontends.pytorch.layer_list import LayerList
from dumpgraph.frontends.pytorch.operations import add_dispatch_settings, format_folded_settings
from dumpgraph.frontends.pytorch.pytree import list_tensors
from dumpgraph.frontends.pytorch.regions import find_region
from dumpgraph.frontends.pytorch.torch_internals import DispatchState
from dumpgraph.frontends.pytorch.values import Storage, Value, ValueTable
from dumpgraph.ir.builder import OpTable
from dumpgraph.ir.layers import Op
from dumpgraph.ir.opcodes import Kind
from dumpgraph.ir.operands import Constant, WeightsOperand, derive_weights

_FOLDED_KINDS = (Kind.DATA_MOVEMENT, Kind.MATH, Kind.JOIN)
"""Applied to weights alone, these give weights and no layer."""


class CallLinker:
    """Adds the layers of calls to `layer_list`, and their results to `values`."""

    def __init__(self, values: ValueTable, stack: CallStack, layer_list: LayerList, ops: OpTable) -> None:
        self._values = values
        self._stack = stack
        self._layer_list = layer_list
        self._ops = ops
        self.derivations: dict[WeightsOperand, tuple[Op, list[WeightsOperand | Constant]]] = {}
        """How each expression of weights is computed. Its text may be a digest."""

    def link_call(
        self,
        summary: CallSummary,
        sources: Sequence[Value],
        target: Value | None,
        result: Any,
        args: Sequence[Any],
        state: DispatchState | None,
    ) -> list[Value]:
        """Add the layer of a call, unless it is folded into weights, and return the values of its results."""
        op = summary.op
        is_data = has_input = False
        for value in sources:
            if value.storage.writes:
                self._layer_list.apply_writes(value)
            is_data |= value.is_data
            has_input |= value.port is not None
        if state is not None and is_data:
            op = add_dispatch_settings(op, state, self._ops)
        first = sources[0] if sources else None
        is_subscript = op.type == "getitem" and len(sources) == 1
        layer_index = None
        if has_input or not _is_foldable(summary, sources):
            if first and first.versions and is_subscript:
                sources = [self._layer_list.skip_disjoint_writes(first, args[1])]
            layer_index = self._layer_list.add_layer(
                op, sources, summary.outputs, summary.operands, summary.macs, summary.aliases
            )
        is_weights = is_data and (layer_index is None or self._stack.parametrization_depth > 0)
        if target is not None:
            if layer_index is None:
                target.operand = self._fold_into_weights(op, summary, sources, 0)
            else:
                is_assignment = op.type == "setitem" and target.layout.strides is not None
                region = find_region(args[1], target.layout.shape) if is_assignment else None
                self._layer_list.record_write(target, (layer_index, 0), region)
            target.layout = summary.layouts[0]
            target.is_data = is_data
            target.is_weights = is_weights
            target.storage.has_values &= summary.has_values
            return [target]
        is_view = op.kind is Kind.DATA_MOVEMENT and summary.aliases and summary.aliases[0] == 0
        outputs = []
        for output_index, tensor in enumerate([result] if type(result) is torch.Tensor else list_tensors(result)):
            if not (first and is_view):
                storage = Storage(summary.has_values)
            elif (storage := first.storage).has_values != summary.has_values:
                storage = Storage(has_values=False, writes=storage.writes, has_independent_writes=True)
            value = Value(tensor, summary.layouts[output_index], storage, None, None, is_data, is_weights)
            if layer_index is None:
                value.operand = self._fold_into_weights(op, summary, sources, output_index)
            else:
                value.port = (layer_index, output_index)
            if first and is_view:
                value.write_count = len(storage.writes)
                if is_subscript:
                    value.subscript = first, args[1], first.layout
            if state is not None and state.is_transformed:
                unwrapped_storage = get_storage(tensor)
                self._values.transformed_results[id(unwrapped_storage)] = unwrapped_storage, value
            self._values.by_id[id(tensor)] = value
            outputs.append(value)
        return outputs

    def _fold_into_weights(
        self, op: Op, summary: CallSummary, sources: Sequence[Value], output_index: int
    ) -> WeightsOperand:
        operands = [
            (sources[each].operand if isinstance(each, int) else each) or Constant()
            for each in summary.operands or range(len(sources))
        ]
        derived = derive_weights(
            op.type if len(summary.outputs) == 1 else f"{op.type}[{output_index}]",
            operands,
            format_folded_settings(op, [tuple(value.layout.shape) for value in sources], summary.outputs[output_index]),
        )
        self.derivations[derived] = op, operands
        return derived


def _is_foldable(summary: CallSummary, sources: Sequence[Value]) -> bool:
    has_weights = any(isinstance(value.operand, WeightsOperand) for value in sources)
    return has_weights and summary.op.kind in _FOLDED_KINDS and summary.macs == 0
