"""Record each torch function that a forward pass calls."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from dumpgraph.diagnostics import SourceLocation
from dumpgraph.frontends.pytorch.calls import CallStack, ModuleCall
from dumpgraph.frontends.pytorch.errors import locate_current_call
from dumpgraph.frontends.pytorch.execution import CallExecutor, CallSummary, PendingCall
from dumpgraph.frontends.pytorch.functions import FunctionInfo, classify_function
from dumpgraph.frontends.pytorch.identities import record_identity
from dumpgraph.frontends.pytorch.layer_list import LayerList
from dumpgraph.frontends.pytorch.linking import CallLinker
from dumpgraph.frontends.pytorch.meta_device import CPU, DataDependentError
from dumpgraph.frontends.pytorch.module_tree import ModuleTree
from dumpgraph.frontends.pytorch.operations import describe_function
from dumpgraph.frontends.pytorch.pytree import find_named_tensors, map_tensors
from dumpgraph.frontends.pytorch.read_numbers import perturb_tensor
from dumpgraph.frontends.pytorch.replay import LoggedCall, create_template, materialize_escaped_tensors
from dumpgraph.frontends.pytorch.torch_internals import get_dispatch_state
from dumpgraph.frontends.pytorch.transformers_api import get_cache_types
from dumpgraph.frontends.pytorch.values import Value, ValueTable, describe_tensor, get_scalar_value
from dumpgraph.ir.builder import OpTable
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.layers import Port
from dumpgraph.ir.opcodes import OpCode
from dumpgraph.ir.operands import WeightsOperand
from dumpgraph.ir.shapes import UNKNOWN_DTYPE, Tensor
from dumpgraph.passes.dataflow import is_mask_name

_HASHABLE_TYPES = {int, str, type(None), type(...), torch.Size, torch.dtype, torch.device, torch.memory_format}
_EXPORT_FUNCTIONS = ("numpy", "array", "tolist")
_NUMBER_READERS = ("item", "float", *_EXPORT_FUNCTIONS)


class Recorder(TorchFunctionMode):
    """Records one pass of `tree.root`: on real tensors with `is_real`, and else on the meta device.

    With `is_perturbed`, the numbers that the model reads from its weights or data are slightly changed.
    """

    def __init__(self, tree: ModuleTree, file: str, *, is_real: bool, is_perturbed: bool) -> None:
        self.values = ValueTable(tree, is_real=is_real)
        self.stack = CallStack(tree, self._finish_leaf_call)
        self.ops = OpTable()
        self.layer_list = LayerList(self.stack, self.ops, file)
        self.first_data_read: SourceLocation | None = None
        self.has_read_numbers = False
        """The model converted floating-point weights or data to Python or NumPy."""
        self._is_perturbed = is_perturbed
        self._failure: tuple[BaseException, PendingCall, ModuleCall] | None = None
        self._linker = CallLinker(self.values, self.stack, self.layer_list, self.ops)
        self.derivations = self._linker.derivations
        self._executor = CallExecutor(self.values, self.ops)
        self._meta_results: dict[object, tuple[Any, CallSummary | None]] = {}
        """Without values, a call's result follows from its signature."""
        self._log: list[LoggedCall] = []
        self._is_differentiating = False
        """The model has requested a gradient. torch skips a backward pass unless the result claims to need one."""

    def add_input(self, name: str, tensor: torch.Tensor) -> None:
        """Add a layer for the model's input `tensor`."""
        value = self.values.create_placeholder(tensor)
        value.is_data = tensor.is_floating_point() and not is_mask_name(name)
        op = self.ops.get_op("input", OpCode.INPUT, traits=OpTraits(title=name))
        value.port = (self.layer_list.add_layer(op, (), (describe_tensor(tensor),)), 0)
        self.layer_list.layers[-1].name = name

    def add_results(self, returned: object) -> list[tuple[str, Port]]:
        """Return the paths and ports of the tensors in `returned`, adding a layer for each that has none."""
        results = []
        for path, tensor in find_named_tensors(returned, opaque_types=get_cache_types()):
            value = self.values.get_value(tensor)
            self.layer_list.apply_writes(value)
            if value.port is None:
                opcode = OpCode.WEIGHTS if isinstance(value.operand, WeightsOperand) else OpCode.CONSTANT
                op = self.ops.get_op("constant", opcode)
                value.port = (self.layer_list.add_layer(op, (value,), (describe_tensor(value.tensor),)), 0)
            results.append((path, value.port))
        return results

    def add_faulty_layer(self, error: BaseException) -> str:
        """Add the layer that raised `error`. Return its call as text, or nothing if no torch function raised."""
        sources: Sequence[Value] = ()
        text = ""
        op = self.ops.get_op("error", OpCode.OTHER, traits=OpTraits(title=type(error).__name__))
        if self._failure and self._failure[0] is error:
            _, call, self.stack.current = self._failure
            sources = call.sources
            op = describe_function(call.info, self.ops)
            tensors = (describe_tensor(value.tensor) for value in call.values)
            arguments = ", ".join(f"{tensor.format_dims()} {tensor.dtype}" for tensor in tensors)
            text = f"{op.type}({arguments}) in {'.'.join(self.stack.current.scope) or 'forward'}"
        layer_index = self.layer_list.add_layer(op, sources, (Tensor(None, UNKNOWN_DTYPE),), macs=None)
        self.layer_list.layers[layer_index].faulty = True
        return text

    def release_tensors(self, device: torch.device) -> bool:
        """End the recording. Return False if tensors without values stay referenced from outside."""
        self._meta_results.clear()
        self._failure = None
        return materialize_escaped_tensors(dict.fromkeys(self.values.by_id.values()), self._log, device)

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        info = classify_function(func)
        if info.is_query:
            if self._is_differentiating and info.name == "requires_grad" and not isinstance(args[0], nn.Parameter):
                return self.values.get_value(args[0]).is_data
            return func(*args, **kwargs) if kwargs else func(*args)
        if info.name == "device":  # so that the masks and positions made to match a tensor get values
            return CPU
        values: list[Value] = []
        state = get_dispatch_state()
        signature: tuple[object, ...] = (func, state, self._compute_signature(args, values))
        if kwargs:
            signature += (*kwargs, self._compute_signature(kwargs.values(), values))
        if state and state.is_transformed:  # a layout does not show the mapped axes
            signature = (object(),)
        sources = values[:1] if info.ignores_other_values else values[1:] if info.ignores_first_values else values
        target = self._find_target(info, values, kwargs) if info.is_in_place or kwargs else None
        cached = self._meta_results.get(signature)
        if cached is None:
            call = PendingCall(func, info, (args, kwargs or {}), values, sources, target, state)
            result, summary = self._execute_call(call, signature)
        else:
            result, summary = cached
            if summary is None:
                result = values[0].tensor
            elif target is None:
                result = result.detach() if type(result) is torch.Tensor else map_tensors(torch.Tensor.detach, result)
        if summary is None:
            if info.is_device_transfer and not (values[0].is_data and values[0].port):  # a replay must move it too
                self._log.append(LoggedCall(func, create_template(args, kwargs or {}), values, sources, sources))
            return result
        if target in self.values.new_parameters and len(sources) == 1:  # the initializer of a module made in forward
            return target and target.tensor
        outputs = self._linker.link_call(summary, sources, target, result, args, state)
        self._log.append(LoggedCall(func, summary.template, values, sources, outputs))
        return target.tensor if target and result is not None else result

    def _finish_leaf_call(self, call: ModuleCall, result: object) -> object:
        if call.scope:
            result = record_identity(call, result, self.values, self.layer_list)
        call.result_ports = self.values.find_ports(result)
        return result

    def _compute_signature(self, items: Iterable[Any], values: list[Value]) -> tuple[object, ...]:
        """Return all that decides a call's summary, and append the values of its tensors to `values`."""
        parts: list[object] = []
        by_id = self.values.by_id
        for item in items:
            item_type = type(item)
            if item_type in _HASHABLE_TYPES:
                parts.append(item)
            elif item_type is bool or item_type is float:  # 1, 1.0 and True are equal, and give different dtypes
                parts.append((item_type, item))
            elif (value := by_id.get(id(item))) is not None or isinstance(item, torch.Tensor):
                value = value or self.values.add_external_tensor(item)
                values.append(value)
                parts.append(value.layout)
                parts.append(
                    (value.is_weights, get_scalar_value(value)) if value.storage.has_values else value.is_weights
                )
            elif isinstance(item, (tuple, list)):
                parts.append((item_type, self._compute_signature(item, values)))
            elif item_type is slice:
                parts.append((item_type, self._compute_signature((item.start, item.stop, item.step), values)))
            elif item_type is dict:
                parts.append((item_type, *item, self._compute_signature(item.values(), values)))
            else:
                parts.append(object())
        return tuple(parts)

    def _find_target(self, info: FunctionInfo, values: list[Value], kwargs: dict[str, Any] | None) -> Value | None:
        if values and (info.is_in_place or (kwargs and kwargs.get("inplace"))):
            return values[0]
        out = kwargs and kwargs.get("out")
        return self.values.get_value(out) if isinstance(out, torch.Tensor) else None

    def _execute_call(self, call: PendingCall, signature: object) -> tuple[Any, CallSummary | None]:
        info = call.info
        if info.reads_values and any(value.is_data for value in call.values):
            self.first_data_read = self.first_data_read or locate_current_call()
            self.values.has_exported_data |= info.name in _EXPORT_FUNCTIONS
        if info.reads_values and info.name in _NUMBER_READERS and self.values.is_variable(source := call.values[0]):
            self.has_read_numbers |= source.tensor.is_floating_point()
            if self._is_perturbed and source.tensor.is_floating_point() and source.storage.has_values:
                args, kwargs = call.arguments
                return call.function(perturb_tensor(source.tensor), *args[1:], **kwargs), None
        self._is_differentiating |= info.name == "requires_grad"
        has_meta_source = not all(value.storage.has_values for value in call.sources)
        try:
            result, summary = self._executor.execute_call(call, signature)
        except (Exception, DataDependentError) as error:
            call.arguments = (), {}
            self._failure = error, call, self.stack.current
            raise
        if summary is not None:
            if has_meta_source and (call.target is None or call.target.layout is summary.layouts[0]):
                self._meta_results[signature] = map_tensors(torch.Tensor.detach, result), summary
        elif has_meta_source and result is call.values[0].tensor:  # a cast or a copy without effect
            self._meta_results[signature] = None, None
        elif info.name == "backward":
            self.layer_list.add_layer(describe_function(info, self.ops), call.sources, (), macs=None)
        return result, summary
