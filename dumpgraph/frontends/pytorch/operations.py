"""Describe one call of a torch function: its operation, its operands and its MACs."""

import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch

from dumpgraph.frontends.pytorch.arguments import BoundArguments
from dumpgraph.frontends.pytorch.costs import (
    FunctionCall,
    count_macs,
    get_factors,
    get_kernel_dims,
    is_transposed_convolution,
)
from dumpgraph.frontends.pytorch.functions import FunctionInfo
from dumpgraph.frontends.pytorch.pytree import SCALAR_TYPES, list_tensors
from dumpgraph.frontends.pytorch.settings import convert_setting, create_constant, format_dtype, format_index
from dumpgraph.frontends.pytorch.shape_rules import expand_per_axis
from dumpgraph.frontends.pytorch.torch_internals import (
    REQUIRED,
    DispatchState,
    Parameter,
    is_packed_weights,
    unpack_weights,
)
from dumpgraph.ir.builder import OpTable
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.layers import Op
from dumpgraph.ir.normal_forms import collapse_per_axis, find_axis_rank, normalize_settings
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.operands import Constant, Setting
from dumpgraph.ir.shapes import Dims, Tensor

_ARITHMETIC_PARAMETERS = ("input", "other", "exponent")
_REFLECTED_FUNCTIONS = re.compile(r"r(add|sub|mul|div|truediv|floordiv|mod|pow|matmul|and|or|xor|lshift|rshift)")
_LITERAL_FUNCTIONS = ("tensor", "as_tensor", "asarray", "new_tensor")
_PACKED_PARAMETERS = ("stride", "dilation", "groups")
_INDEX_ARITHMETIC = ("histc", "bincount", "one_hot")


class CallDescription(NamedTuple):
    """What `describe_call` returns."""

    op: Op
    operands: list[Any]
    """In the operation's order: tensors, packed weights, a `Constant` for a number, and None for an omitted tensor."""
    macs: int | None


@dataclass(slots=True)
class _OpFields:
    opcode: OpCode
    kind: Kind | None = None
    traits: OpTraits = OpTraits()
    settings: dict[str, Setting] = field(default_factory=dict)
    default_names: set[str] = field(default_factory=set)
    spellings: dict[str, Setting] = field(default_factory=dict)


def describe_function(info: FunctionInfo, ops: OpTable) -> Op:
    """Return the operation of a call that failed, without settings."""
    fields = _create_fields(info)
    return ops.get_op(info.name, fields.opcode, kind=fields.kind, traits=fields.traits)


def describe_call(
    info: FunctionInfo,
    bound: BoundArguments,
    output: torch.Tensor,
    is_weights: Callable[[torch.Tensor], bool],
    ops: OpTable,
) -> CallDescription:
    """Describe the call of `info` with the arguments `bound`, whose first result is `output`."""
    fields = _create_fields(info)
    operands = _split_arguments(bound, fields)
    if info.name in _LITERAL_FUNCTIONS and not list_tensors(bound[info.ignores_first_values][1]):
        operands = [create_constant(output)]
        fields.settings.clear()
    elif _REFLECTED_FUNCTIONS.fullmatch(info.name):
        operands.reverse()
    tensors: list[torch.Tensor] = []
    unpacked_ids: set[int] = set()
    arguments = {parameter.name: value for parameter, value in bound}
    for operand in operands:
        if isinstance(operand, torch.Tensor):
            tensors.append(operand)
        elif is_packed_weights(operand):
            unpacked = list(unpack_weights(operand))
            tensors += unpacked
            unpacked_ids.update(map(id, unpacked))
            arguments |= {name: getattr(operand, name)() for name in _PACKED_PARAMETERS if hasattr(operand, name)}
    call = FunctionCall(info, arguments, tensors, output, lambda each: id(each) in unpacked_ids or is_weights(each))
    try:
        if rule := _RULES.get(info.opcode):
            rule(call, fields)
        macs = count_macs(call)
    except AttributeError, LookupError, TypeError, ValueError:  # an overload with other parameters than expected
        macs = None
    op = ops.get_op(
        info.name,
        fields.opcode,
        fields.settings,
        kind=fields.kind,
        default_names=frozenset(fields.default_names & fields.settings.keys()),
        traits=fields.traits,
        spellings=fields.spellings,
    )
    return CallDescription(op, operands, macs)


def add_dispatch_settings(op: Op, state: DispatchState, ops: OpTable) -> Op:
    """Return `op` with settings for the gradient mode and the autocast dtype of `state`."""
    settings = dict(op.settings)
    if state.gradient:
        settings["gradient"] = state.gradient
    if state.autocast and op.kind is not Kind.DATA_MOVEMENT:
        settings["autocast"] = format_dtype(state.autocast)
    opcode = op.opcode
    traits = op.traits
    if state.gradient == "disabled" and opcode.descriptor.is_defined_by_dims:  # its settings would be ignored
        opcode = OpCode.REINTERPRET
        traits = OpTraits(title=op.label)
    elif state.gradient == "disabled" and opcode is OpCode.COPY:
        opcode = OpCode.STOP_GRADIENT
    return ops.get_op(
        op.type, opcode, settings, kind=op.kind, default_names=op.default_names, traits=traits, spellings=op.spellings
    )


def format_folded_settings(op: Op, operand_dims: Sequence[Dims], output: Tensor) -> str:
    """Return the settings of `op` for the expression of a `WeightsOperand`."""
    if op.opcode.descriptor.is_defined_by_dims:
        return output.format_dims()
    settings = normalize_settings(op.opcode, op.settings, find_axis_rank(op.opcode, operand_dims, [output.dims]))
    return ", ".join(f"{name}={value}" for name, value in settings.items() if name not in op.default_names)


def _create_fields(info: FunctionInfo) -> _OpFields:
    if info.opcode is OpCode.UNKNOWN:
        return _OpFields(info.opcode, traits=OpTraits(title=info.name))
    if info.opcode is OpCode.STOP_GRADIENT:  # it returns a view
        return _OpFields(info.opcode, Kind.DATA_MOVEMENT)
    if info.opcode is not OpCode.OTHER:
        return _OpFields(info.opcode)
    kind = Kind.DATA_MOVEMENT if info.name in _INDEX_ARITHMETIC else Kind.LOSS if info.name.endswith("loss") else None
    words = info.name.replace("_", " ")
    return _OpFields(OpCode.OTHER, kind, OpTraits(title=words[:1].upper() + words[1:]))


def _split_arguments(bound: BoundArguments, fields: _OpFields) -> list[Any]:
    """Return the operands among `bound`, and store the other arguments in `fields`. None leaves a setting unset."""
    operands: list[Any] = []
    for parameter, value in bound:
        name = parameter.name
        is_tensor_parameter = "Tensor" in parameter.type
        if isinstance(value, torch.Tensor) or (value is None and is_tensor_parameter):
            operands.append(value)
        elif (name in _ARITHMETIC_PARAMETERS or parameter.type == "Tensor") and isinstance(value, numbers.Number):
            operands.append(Constant(convert_setting(value)))
        elif name == "index":
            operands += list_tensors(value)
            fields.settings[name] = format_index(value)
        elif type(value) in SCALAR_TYPES:
            if value is not None:
                _add_setting(parameter, value, fields)
        elif (items := value if isinstance(value, (tuple, list)) else [value]) and all(map(_is_operand, items)):
            operands += items
        else:
            operands += list_tensors(value)
            _add_setting(parameter, value, fields)
    while operands and operands[-1] is None:
        operands.pop()
    return operands


def _is_operand(value: object) -> bool:
    return isinstance(value, torch.Tensor) or is_packed_weights(value)


def _add_setting(parameter: Parameter, value: object, fields: _OpFields) -> None:
    name = parameter.name
    spelling = convert_setting(value)
    setting = fields.settings[name] = collapse_per_axis(name, spelling)
    default = parameter.default
    if value is default or (default is not REQUIRED and setting == collapse_per_axis(name, convert_setting(default))):
        fields.default_names.add(name)
    if setting != spelling and value is not default:
        fields.spellings[name] = spelling


def _describe_convolution(call: FunctionCall, fields: _OpFields) -> None:
    window = get_kernel_dims(call)
    stride, dilation = (expand_per_axis(call.arguments.get(name, 1), len(window)) for name in ("stride", "dilation"))
    groups = call.arguments.get("groups", 1)
    if is_transposed_convolution(call):
        fields.opcode = OpCode.DECONVOLUTION
    fields.settings |= {"kernel_size": window, "stride": stride, "dilation": dilation, "groups": groups}
    title = "Deformable conv" if call.info.name.startswith("deform") else ""
    fields.traits = OpTraits(title, window=window, stride=stride, dilation=dilation, groups=groups)
    if title:  # its stride and dilation have one parameter for each axis
        del fields.settings["stride"], fields.settings["dilation"]


def _describe_pooling(call: FunctionCall, fields: _OpFields) -> None:
    [axis_count] = [int(char) for char in call.info.name if char.isdigit()]
    window = expand_per_axis(call.arguments["kernel_size"], axis_count)
    stride = expand_per_axis(call.arguments.get("stride") or window, axis_count)
    fields.settings |= {"kernel_size": window, "stride": stride}
    fields.traits = OpTraits(window=window, stride=stride)


def _describe_adaptive_pooling(call: FunctionCall, fields: _OpFields) -> None:
    if fields.settings["output_size"] == 1:
        is_max = fields.opcode is OpCode.ADAPTIVE_MAX_POOL
        fields.opcode = OpCode.GLOBAL_MAX_POOL if is_max else OpCode.GLOBAL_AVERAGE_POOL


def _describe_linear(call: FunctionCall, fields: _OpFields) -> None:
    weight = call.tensors[1]
    if call.is_weights(weight):
        fields.traits = OpTraits(size=(len(weight) if weight.ndim > 1 else 1,))
    else:
        fields.opcode = OpCode.MATMUL


def _describe_product(call: FunctionCall, fields: _OpFields) -> None:
    left, right = get_factors(call)
    if call.is_weights(right) and not call.is_weights(left) and call.output.ndim and "vecdot" not in call.info.name:
        fields.opcode = OpCode.LINEAR
        fields.traits = OpTraits(size=(call.output.size(-1) if right.ndim > 1 else 1,))
    else:
        _describe_weighted_product(call, fields)


def _describe_weighted_product(call: FunctionCall, fields: _OpFields) -> None:
    if any(map(call.is_weights, call.tensors)):
        fields.kind = Kind.LEARNING


def _describe_bilinear(call: FunctionCall, fields: _OpFields) -> None:
    fields.traits = OpTraits(size=(len(call.tensors[2]),))


def _describe_grouped_product(call: FunctionCall, fields: _OpFields) -> None:
    experts = call.tensors[1]
    if experts.ndim == 3:
        fields.traits = OpTraits("Linear", size=(experts.shape[-1],), qualifiers=(f"{len(experts)} experts",))


def _describe_embedding(call: FunctionCall, fields: _OpFields) -> None:
    tables = [tensor for tensor in call.tensors if tensor.is_floating_point() or tensor.is_quantized]
    table = call.arguments.get("weight")
    fields.traits = OpTraits(size=tuple((table if isinstance(table, torch.Tensor) else tables[0]).shape))


def _describe_multi_head_attention(call: FunctionCall, fields: _OpFields) -> None:
    head_count = call.arguments.get("num_heads") or call.arguments["num_head"]
    fields.settings.pop("embed_dim_to_check", None)
    fields.settings["embed_dim"] = call.tensors[0].size(-1)
    fields.traits = OpTraits("Attention", qualifiers=("1 head" if head_count == 1 else f"{head_count} heads",))


def _describe_recurrence(call: FunctionCall, fields: _OpFields) -> None:
    qualifiers = []
    if (layer_count := call.arguments.get("num_layers", 1)) > 1:
        qualifiers.append(f"{layer_count} layers")
    if call.arguments.get("bidirectional"):
        qualifiers.append("bidirectional")
    fields.traits = OpTraits(size=(list_tensors(call.arguments["hx"])[-1].shape[-1],), qualifiers=tuple(qualifiers))


def _describe_extremum(call: FunctionCall, fields: _OpFields) -> None:
    """`max` is a reduction of one tensor or a join of two."""
    if "other" in call.arguments:
        fields.opcode = OpCode.MAXIMUM if fields.opcode is OpCode.REDUCE_MAX else OpCode.MINIMUM


def _describe_sum(call: FunctionCall, fields: _OpFields) -> None:
    if fields.settings.get("alpha", 1) != 1:
        fields.opcode = OpCode.WEIGHTED_SUM


def _describe_division(call: FunctionCall, fields: _OpFields) -> None:
    if rounding_mode := fields.settings.get("rounding_mode"):
        fields.opcode = OpCode.OTHER
        fields.kind = Kind.JOIN
        fields.traits = OpTraits("Divide", qualifiers=(str(rounding_mode),))


def _describe_deviation(call: FunctionCall, fields: _OpFields) -> None:
    """`unbiased` is an older spelling of `correction`."""
    unbiased = fields.settings.pop("unbiased", True)
    if fields.settings.setdefault("correction", 1 if unbiased else 0) == 1:
        fields.default_names.add("correction")
    fields.settings = dict(sorted(fields.settings.items()))


def _describe_hard_tanh(call: FunctionCall, fields: _OpFields) -> None:
    if (fields.settings["min_val"], fields.settings["max_val"]) == (0, 6):
        fields.opcode = OpCode.RELU6


def _describe_cast(call: FunctionCall, fields: _OpFields) -> None:
    fields.settings = {"dtype": format_dtype(call.output.dtype)}


def _describe_reshape(call: FunctionCall, fields: _OpFields) -> None:
    if "dtype" in fields.settings:
        fields.opcode = OpCode.REINTERPRET


_RULES: Mapping[OpCode, Callable[[FunctionCall, _OpFields], None]] = {
    **dict.fromkeys((OpCode.CONVOLUTION, OpCode.DECONVOLUTION), _describe_convolution),
    **dict.fromkeys((OpCode.MAX_POOL, OpCode.AVERAGE_POOL), _describe_pooling),
    **dict.fromkeys((OpCode.ADAPTIVE_MAX_POOL, OpCode.ADAPTIVE_AVERAGE_POOL), _describe_adaptive_pooling),
    **dict.fromkeys((OpCode.EMBEDDING, OpCode.EMBEDDING_BAG), _describe_embedding),
    **dict.fromkeys((OpCode.LSTM, OpCode.GRU, OpCode.RNN), _describe_recurrence),
    **dict.fromkeys((OpCode.REDUCE_MAX, OpCode.REDUCE_MIN), _describe_extremum),
    **dict.fromkeys((OpCode.ADD, OpCode.SUBTRACT), _describe_sum),
    **dict.fromkeys((OpCode.VARIANCE, OpCode.STANDARD_DEVIATION), _describe_deviation),
    OpCode.LINEAR: _describe_linear,
    OpCode.BILINEAR: _describe_bilinear,
    OpCode.MATMUL: _describe_product,
    OpCode.EINSUM: _describe_weighted_product,
    OpCode.GROUPED_LINEAR: _describe_grouped_product,
    OpCode.MULTI_HEAD_ATTENTION: _describe_multi_head_attention,
    OpCode.DIVIDE: _describe_division,
    OpCode.HARD_TANH: _describe_hard_tanh,
    OpCode.CAST: _describe_cast,
    OpCode.RESHAPE: _describe_reshape,
}
