"""The operator layer, and the operators that it can hold."""

import re
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError

from dumpgraph.frontends.lbann.rules import (
    ANY,
    InferenceContext,
    LayerValidationError,
    register_layer_type,
    reject_if,
    require,
)
from dumpgraph.frontends.lbann.sizes import Shape, multiply_sizes
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.schema import layer_types_pb2 as pb
from dumpgraph.schema import operators_pb2
from dumpgraph.text import format_count, format_suggestion, quote_text


class OperatorType(NamedTuple):
    """The arity and the kind of an operator."""

    input_count: int
    kind: Kind


def _define_operators(input_count: int, kind: Kind, names: str) -> dict[str, OperatorType]:
    return dict.fromkeys(names.split(), OperatorType(input_count, kind))


OPERATORS = {
    **_define_operators(1, Kind.ACTIVATION, "Gelu LogSigmoid Selu Sigmoid Softplus Softsign Tanh"),
    **_define_operators(
        1, Kind.MATH, "Abs Negative Sign Round Ceil Floor Reciprocal SafeReciprocal Square Sqrt Rsqrt LogicalNot"
    ),
    **_define_operators(
        1, Kind.MATH, "Exp Expm1 Log Log1p Cos Sin Tan Acos Asin Atan Cosh Sinh Acosh Asinh Atanh Erf ErfInv"
    ),
    **_define_operators(
        1, Kind.MATH, "Clamp AddConstant Scale SubtractConstant ConstantSubtract MaxConstant MinConstant"
    ),
    **_define_operators(1, Kind.MATH, "EqualConstant NotEqualConstant LessConstant LessEqualConstant"),
    **_define_operators(1, Kind.MATH, "GreaterConstant GreaterEqualConstant"),
    **_define_operators(2, Kind.JOIN, "Add Subtract Multiply Divide SafeDivide Mod Pow SquaredDifference Max Min"),
    **_define_operators(
        2, Kind.JOIN, "Equal NotEqual Less LessEqual Greater GreaterEqual LogicalAnd LogicalOr LogicalXor"
    ),
    **_define_operators(2, Kind.LOSS, "BinaryCrossEntropy SigmoidBinaryCrossEntropy"),
    **_define_operators(2, Kind.LOSS, "BooleanAccuracy BooleanFalseNegative BooleanFalsePositive"),
    **_define_operators(3, Kind.JOIN, "Select"),
}
_OPCODES = {
    "Add": OpCode.ADD,
    "BinaryCrossEntropy": OpCode.BINARY_CROSS_ENTROPY,
    "Clamp": OpCode.CLAMP,
    "Divide": OpCode.DIVIDE,
    "Erf": OpCode.ERF,
    "Exp": OpCode.EXP,
    "Gelu": OpCode.GELU,
    "Log": OpCode.LOG,
    "LogSigmoid": OpCode.LOG_SIGMOID,
    "Max": OpCode.MAXIMUM,
    "Min": OpCode.MINIMUM,
    "Multiply": OpCode.MULTIPLY,
    "Negative": OpCode.NEGATE,
    "Pow": OpCode.POWER,
    "Reciprocal": OpCode.RECIPROCAL,
    "Rsqrt": OpCode.RSQRT,
    "Scale": OpCode.SCALE,
    "Selu": OpCode.SELU,
    "Sigmoid": OpCode.SIGMOID,
    "SigmoidBinaryCrossEntropy": OpCode.BINARY_CROSS_ENTROPY,
    "Softplus": OpCode.SOFTPLUS,
    "Softsign": OpCode.SOFTSIGN,
    "Sqrt": OpCode.SQRT,
    "Square": OpCode.SQUARE,
    "Subtract": OpCode.SUBTRACT,
    "Tanh": OpCode.TANH,
}
"""Any other operator is `OpCode.OTHER`."""
_TITLES = {"Gelu": "GELU", "Selu": "SELU", "Clamp": "Clamp to", "ConstantSubtract": "Subtract from"}


def unpack_operator(params: pb.OperatorLayer) -> tuple[str, Any]:
    """Return the operator's name, without `Operator`, and its message."""
    require(len(params.ops) == 1, f"has {len(params.ops)} ops, but needs exactly 1")
    packed = params.ops[0].parameters
    type_name = packed.type_url.rpartition("/")[2]
    message_name = type_name.rpartition(".")[2]
    name = message_name.removesuffix("Operator")
    require(name != "LogSoftmax", "holds LogSoftmaxOperator, which LBANN does not implement; use a log_softmax layer")
    if name not in OPERATORS or name == message_name:
        suggestion = format_suggestion(name, OPERATORS).replace('"?', 'Operator"?')
        raise LayerValidationError(f"holds the unknown operator {quote_text(message_name)}{suggestion}")
    message = getattr(operators_pb2, message_name)()
    if message.DESCRIPTOR.fields:
        require(
            type_name == f"lbann_data.{message_name}",
            f"holds {quote_text(type_name)}, but expects lbann_data.{message_name}",
        )
        try:
            message.ParseFromString(packed.value)
        except DecodeError:
            raise LayerValidationError(f"holds a value that is not a {message_name}") from None
    return name, message


def _create_traits(name: str, message: Any, opcode: OpCode) -> OpTraits:
    title = _TITLES.get(name) or re.sub(r"(?<=.)([A-Z])", r" \1", name.removesuffix("Constant")).capitalize()
    argument = ""
    if name == "Clamp":
        argument = f"[{message.min:.4g}, {message.max:.4g}]"
    elif "constant" in message.DESCRIPTOR.fields_by_name:
        argument = f"{message.constant:.4g}"
    return OpTraits("" if title == opcode.descriptor.title else title, argument=argument)


@register_layer_type("operator_layer", OpCode.OTHER, display_type="operator", parent_count=ANY)
def infer_operator_layer(params: pb.OperatorLayer, context: InferenceContext) -> Shape:
    name, message = unpack_operator(params)
    input_count, context.kind = OPERATORS[name]
    if len(context.inputs) <= input_count:  # LBANN ignores further parents, so that a sum would not be commutative
        context.opcode = _OPCODES.get(name, OpCode.OTHER)
    context.traits = _create_traits(name, message, context.opcode)
    if name == "Clamp":
        reject_if(message.min > message.max, "has a min above its max")
    if name == "Select":
        input_count -= message.constant_if_true + message.constant_if_false
    require(bool(context.inputs) or context.hint is not None, f"has no parent, but takes {input_count}")
    context.warn_if(
        len(context.inputs) != input_count,
        f"takes {format_count(input_count, 'parent')}, but has {len(context.inputs)}",
    )
    sizes = {size for size in map(multiply_sizes, context.inputs[:input_count]) if isinstance(size, int)}
    context.warn_if(len(sizes) > 1, "has inputs of unequal sizes, and LBANN does not broadcast")
    return context.resolve_elementwise_dims() if context.inputs else context.resolve_dims()
