"""The MACs and label traits of a node. An operator that has no rule and is not free has unknown MACs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import onnx_ir as ir

from dumpgraph.frontends.einsum import count_einsum_macs
from dumpgraph.frontends.onnx.nodes import get_attribute, get_input
from dumpgraph.frontends.onnx.operators import FREE_OP_TYPES, MICROSOFT_DOMAIN, get_operator
from dumpgraph.frontends.onnx.shapes import get_dims
from dumpgraph.frontends.onnx.tensors import read_value
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.shapes import Dim, count_elements, sum_if_known

_UNKNOWN_DIMS = (None,) * 4
_RIGHT_OPERAND_INDICES = {"QLinearConv": 3, "QLinearMatMul": 3, "QGemm": 3}
"""In these, the left operand's scale and zero point come first."""


class NodeDescription(NamedTuple):
    """What a node does with its operands, and what it costs."""

    opcode: OpCode
    traits: OpTraits = OpTraits()
    macs: int | None = 0
    kind: Kind | None = None
    """None for the opcode's."""


class _RuleContext(NamedTuple):
    node: ir.Node
    base: NodeDescription
    is_parameter: Callable[[ir.Value | None], bool]

    def get_input_dims(self, index: int) -> tuple[Dim, ...]:
        return get_dims(get_input(self.node, index)) or _UNKNOWN_DIMS

    def get_output_dims(self) -> tuple[Dim, ...]:
        dims = get_dims(self.node.outputs[0])
        return _UNKNOWN_DIMS if dims is None else dims

    def get_sequence_length(self, index: int) -> int | None:
        """Return the next-to-last dim of the keys at `index`: 0 if they are omitted, None if it is unknown."""
        return 0 if get_input(self.node, index) is None else count_elements(self.get_input_dims(index)[-2:][:1])

    def describe(self, macs: int | None, **traits: Any) -> NodeDescription:
        return self.base._replace(macs=macs, traits=self.base.traits._replace(**traits))

    def describe_product(self, macs: int | None) -> NodeDescription:
        has_parameters = any(map(self.is_parameter, self.node.inputs))
        return self.base._replace(macs=macs, kind=Kind.LEARNING if has_parameters else None)


def describe_node(node: ir.Node, is_parameter: Callable[[ir.Value | None], bool]) -> NodeDescription:
    """Describe `node`, apart from its subgraphs. `is_parameter` tells which of its inputs are learnable weights."""
    opcode, title = get_operator(node)
    is_free = opcode.is_free or (opcode is OpCode.OTHER and node.op_type in FREE_OP_TYPES)
    base = NodeDescription(opcode, OpTraits(title), 0 if is_free else None)
    rule = find_rule(node.domain, node.op_type, opcode)
    return rule(_RuleContext(node, base, is_parameter)) if rule and node.outputs else base


def find_rule(domain: str, op_type: str, opcode: OpCode) -> Callable[[_RuleContext], NodeDescription] | None:
    """Return the cost rule of an operator, if it has one."""
    if opcode is OpCode.UNKNOWN:
        return None
    if domain == MICROSOFT_DOMAIN and op_type in _MICROSOFT_RULES:
        return _MICROSOFT_RULES[op_type]
    return _RULES_BY_TYPE.get(op_type) or _RULES_BY_OPCODE.get(opcode)


def _get_window_traits(node: ir.Node, kernel_dims: tuple[Dim, ...] = ()) -> dict[str, tuple[int, ...]]:
    window = get_attribute(node, "kernel_shape", ()) or kernel_dims
    steps = {"stride": get_attribute(node, "strides", ()), "dilation": get_attribute(node, "dilations", ())}
    traits = {name: values for name, values in steps.items() if set(values) != {1}}
    return traits | {"window": tuple(size for size in window if isinstance(size, int))}


def _describe_convolution(context: _RuleContext) -> NodeDescription:
    node = context.node
    kernel = context.get_input_dims(_RIGHT_OPERAND_INDICES.get(node.op_type, 1))
    positions = context.get_input_dims(0) if node.op_type == "ConvTranspose" else context.get_output_dims()
    macs = count_elements((*positions, *kernel[1:]))
    return context.describe(macs, groups=get_attribute(node, "group", 1), **_get_window_traits(node, kernel[2:]))


def _describe_pooling(context: _RuleContext) -> NodeDescription:
    return context.describe(0, **_get_window_traits(context.node))


def _describe_matmul(context: _RuleContext) -> NodeDescription:
    node = context.node
    left = context.get_input_dims(0)
    if get_attribute(node, "transBatchA", 0):  # moves the first axis behind the batch axes
        left = (*left[1:-1], left[0], left[-1])
    inner_size = left[-2:][0] if get_attribute(node, "transA", 0) else left[-1]
    macs = count_elements((*context.get_output_dims(), inner_size))
    right_index = _RIGHT_OPERAND_INDICES.get(node.op_type, 1)
    if not context.is_parameter(get_input(node, right_index)):
        return context.describe_product(macs)
    right = context.get_input_dims(right_index)
    feature_count = 1 if len(right) == 1 else right[-2 if get_attribute(node, "transB", 0) else -1]
    return NodeDescription(OpCode.LINEAR, OpTraits(size=(feature_count,)), macs)


def _describe_packed_linear(context: _RuleContext) -> NodeDescription:
    feature_count = get_attribute(context.node, "N", 0) or None
    return context.describe(count_elements((*context.get_input_dims(0), feature_count)), size=(feature_count,))


def _describe_row_product(context: _RuleContext) -> NodeDescription:
    """Each output element is a dot product with a row of the first input."""
    return context.describe(count_elements((*context.get_output_dims(), context.get_input_dims(0)[-1])))


def _describe_einsum(context: _RuleContext) -> NodeDescription:
    operands: list[Any] = [get_dims(value) for value in context.node.inputs]
    if None in map(count_elements, operands):
        return context.describe_product(None)
    try:
        return context.describe_product(count_einsum_macs(get_attribute(context.node, "equation", ""), operands))
    except ValueError, IndexError:  # shape inference reports the invalid equation
        return context.describe_product(None)


def _describe_gather(context: _RuleContext) -> NodeDescription:
    node = context.node
    table = context.get_input_dims(0)
    if context.is_parameter(get_input(node, 0)) and len(table) == 2 and get_attribute(node, "axis", 0) == 0:
        return NodeDescription(OpCode.EMBEDDING, OpTraits(size=table))
    return context.base


def _describe_swish(context: _RuleContext) -> NodeDescription:
    return context.base if get_attribute(context.node, "alpha", 1.0) == 1 else context.describe(0, title="Swish")


def _describe_recurrence(context: _RuleContext) -> NodeDescription:
    steps = context.get_input_dims(0)[:2]
    macs = sum_if_known(count_elements((*steps, *context.get_input_dims(index))) for index in (1, 2))
    qualifiers = ("bidirectional",) if get_attribute(context.node, "direction", "") == "bidirectional" else ()
    return context.describe(macs, size=context.get_input_dims(2)[-1:], qualifiers=qualifiers)


def _count_attention_macs(query_size: int | None, output_size: int | None, *key_counts: int | None) -> int | None:
    """Each element of the queries, and each of the output, is multiplied once for every key, masked or not."""
    return count_elements((sum_if_known((query_size, output_size)), sum_if_known(key_counts)))


def _describe_attention(context: _RuleContext) -> NodeDescription:
    sizes = map(count_elements, (context.get_input_dims(0), context.get_output_dims()))
    return context.describe(
        _count_attention_macs(*sizes, context.get_sequence_length(1), context.get_sequence_length(4))
    )


def _describe_linear_attention(context: _RuleContext) -> NodeDescription:
    """Count the update of the state, its product with the query, and for a delta rule that with the key."""
    node = context.node
    query_width = context.get_input_dims(0)[-1]
    head_count = get_attribute(node, "q_num_heads", 0)
    if not isinstance(query_width, int) or head_count < 1:
        return context.base
    value_size = count_elements(context.get_input_dims(2))
    terms = [count_elements(context.get_output_dims()), value_size]
    if get_attribute(node, "update_rule", "gated_delta").endswith("delta"):
        terms.append(value_size)
    return context.describe(count_elements((sum_if_known(terms), query_width // head_count)))


def _describe_projecting_attention(context: _RuleContext) -> NodeDescription:
    """This operator also projects its input to queries, keys and values."""
    node = context.node
    tokens = context.get_input_dims(0)[:-1]
    weights = context.get_input_dims(1)
    if not isinstance(weights[-1], int) or get_attribute(node, "past_present_share_buffer", 0):
        return context.describe_product(None)
    query_width = (get_attribute(node, "qkv_hidden_sizes", ()) or (weights[-1] // 3,))[0]
    attention_macs = _count_attention_macs(
        count_elements((*tokens, query_width)),
        count_elements(context.get_output_dims()),
        context.get_sequence_length(0),
        context.get_sequence_length(8 if node.op_type == "QAttention" else 4),
    )
    return context.describe_product(sum_if_known((count_elements((*tokens, *weights)), attention_macs)))


def _describe_multi_head_attention(context: _RuleContext) -> NodeDescription:
    query = context.get_input_dims(0)
    keys: tuple[Dim, ...]
    if len(query) == 5:  # batch, tokens, heads, 3, head size
        keys = query[1:2]
        query = query[:3] + query[4:]
    else:  # batch, heads, tokens, head size; in any other layout the tokens are second
        key = context.get_input_dims(1)
        keys = key[2:3] if len(key) == 4 else key[1:2]
    shares_buffer = get_input(context.node, 8) is not None  # past_sequence_length
    macs = _count_attention_macs(
        count_elements(query),
        count_elements(context.get_output_dims()),
        count_elements(keys),
        None if shares_buffer else context.get_sequence_length(6),
    )
    return context.describe(macs)._replace(kind=Kind.PRODUCT)


def _describe_group_query_attention(context: _RuleContext) -> NodeDescription:
    """A cache may be allocated in advance, so only `total_sequence_length` gives the number of keys."""
    total_length = read_value(get_input(context.node, 6))
    if total_length is not None and total_length.size == 1 and total_length.dtype.kind == "i":
        key_count = total_length.item()
    else:
        key_count = context.get_sequence_length(0) if context.get_sequence_length(3) == 0 else None
    output_size = count_elements(context.get_output_dims())
    return context.describe(_count_attention_macs(output_size, output_size, key_count))


_RULES_BY_OPCODE = {
    **dict.fromkeys((OpCode.CONVOLUTION, OpCode.DECONVOLUTION), _describe_convolution),
    **dict.fromkeys((OpCode.MAX_POOL, OpCode.AVERAGE_POOL, OpCode.LP_POOL), _describe_pooling),
    **dict.fromkeys((OpCode.LSTM, OpCode.GRU, OpCode.RNN), _describe_recurrence),
    OpCode.MATMUL: _describe_matmul,
    OpCode.LINEAR: _describe_packed_linear,
    OpCode.GROUPED_LINEAR: _describe_row_product,
    OpCode.EINSUM: _describe_einsum,
    OpCode.GATHER: _describe_gather,
    OpCode.SILU: _describe_swish,
}
_RULES_BY_TYPE = {
    **dict.fromkeys(("Attention", "FlexAttention"), _describe_attention),
    "LinearAttention": _describe_linear_attention,
    "AffineGrid": _describe_row_product,
}
_MICROSOFT_RULES = {
    **dict.fromkeys(("Attention", "QAttention"), _describe_projecting_attention),
    "MultiHeadAttention": _describe_multi_head_attention,
    "GroupQueryAttention": _describe_group_query_attention,
}
