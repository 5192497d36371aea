"""What the operators that finally read a stored tensor expect of it."""

from enum import Enum, auto
from typing import NamedTuple

import onnx_ir as ir

from dumpgraph.frontends.onnx.nodes import get_input, get_producer
from dumpgraph.frontends.onnx.operators import MICROSOFT_DOMAIN, get_operator, is_data_movement
from dumpgraph.ir.opcodes import Kind, OpCode


class Slot(Enum):
    """What an input of an operator holds when it is a stored tensor."""

    WEIGHTS = auto()
    TABLE = auto()  # of a Gather: an embedding or a position table
    STATISTICS = auto()  # changes with training, but is no parameter
    FIXED = auto()
    AMBIGUOUS = auto()


class TensorUse(NamedTuple):
    """An operator that reads a stored tensor, possibly after data movement."""

    node: ir.Node
    slot: Slot
    is_dequantized: bool


_SLOT_LETTERS = {"w": Slot.WEIGHTS, "s": Slot.STATISTICS, "f": Slot.FIXED, "?": Slot.AMBIGUOUS}
# One letter for each input. The last applies to all further inputs.
_SLOTS = {
    **dict.fromkeys(("Add", "Sum", "Mean", "Mul", "Concat", "Loop", "Scan", "BiasAdd", "SequenceConstruct"), "?"),
    **dict.fromkeys(("Sub", "Div", "Pow"), "?f"),
    **dict.fromkeys(("QLinearAdd", "QLinearMul"), "?ff?f"),
    **dict.fromkeys(("PRelu", "BiasGelu", "FastGelu", "BiasSplitGelu"), "?w"),
    **dict.fromkeys(("MatMulInteger", "ConvInteger"), "wwfs"),
    **dict.fromkeys(("QLinearConv", "QLinearMatMul"), "wffwssffw"),
    **dict.fromkeys(("LSTM", "GRU", "RNN"), "?wwwfffw"),
    **dict.fromkeys(("SkipLayerNormalization", "SkipSimplifiedLayerNormalization"), "??w"),
    "BatchNormalization": "?wws",
    "Attention": "???f",
    "FlexAttention": "?",
    "LinearAttention": "???f?",
    "DeformConv": "?wfwf",
    "CausalConvWithState": "?wwf",
    "GroupedMatMul": "?wfw",
    "QGemm": "wffwsswf",
    "GemmFloat8": "wwwfsf",
    "MatMulIntegerToFloat": "wwfsfsw",
    "DynamicQuantizeMatMul": "?wssw",
    "MatMulNBits": "?wsssw",
    "MatMulBnb4": "?ws",
    "QAttention": "?wwfsffsf",
    "MultiHeadAttention": "???wf?f",
    "GroupQueryAttention": "???f",
    "EmbedLayerNormalization": "ffwwwwwf",
    "RotaryEmbedding": "?f",
    **dict.fromkeys(("Where", "Max", "Min", "Resize", "Upsample", "Range", "OneHot", "Trilu", "TensorScatter"), "f"),
    **dict.fromkeys(("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "NonMaxSuppression"), "f"),
    **dict.fromkeys(("Shape", "Size", "Scatter", "ScatterElements", "ScatterND", "Sin", "Cos"), "f"),
}
_MICROSOFT_SLOTS = {"Attention": "?wwff?f"}


def find_final_uses(value: ir.Value) -> list[TensorUse]:
    """Return the uses of `value`, following data movement to the operators that compute on it."""
    uses = []
    pending = [(value, False)]
    while pending:
        current, is_dequantized = pending.pop()
        for node, index in current.uses():
            opcode = get_operator(node).opcode
            if index or opcode is OpCode.WRITE or not is_data_movement(node):
                uses.append(TensorUse(node, _get_slot(node, index), is_dequantized))
            elif opcode is OpCode.GATHER:
                uses.append(TensorUse(node, Slot.TABLE, is_dequantized))
            else:
                pending += [(each, is_dequantized or opcode is OpCode.DEQUANTIZE) for each in node.outputs]
                if any(each.is_graph_output() for each in node.outputs):
                    uses.append(TensorUse(node, Slot.AMBIGUOUS, is_dequantized))
    return uses


def find_stored_source(value: ir.Value | None) -> ir.Value | None:
    """Return the stored tensor that `value` is, or that data movement makes it from."""
    while value is not None and (node := value.producer()) is not None and is_data_movement(node):
        value = get_input(node, 0)
    return value if value is not None and (value.is_initializer() or get_producer(value, "Constant")) else None


def _get_slot(node: ir.Node, index: int) -> Slot:
    opcode = get_operator(node).opcode
    if opcode is OpCode.UNKNOWN:
        return Slot.AMBIGUOUS
    if opcode in (OpCode.QUANTIZE, OpCode.DEQUANTIZE):
        return Slot.STATISTICS if find_stored_source(node.inputs[0]) else Slot.FIXED
    if node.op_type == "Mul" and any(map(_is_dynamic_scale, node.inputs)):
        return Slot.STATISTICS  # the other factor is the scale of the weights
    letters = (node.domain == MICROSOFT_DOMAIN and _MICROSOFT_SLOTS.get(node.op_type)) or _SLOTS.get(node.op_type)
    if letters is None:
        kind = opcode.descriptor.kind
        letters = "w" if kind is Kind.PRODUCT else "?w" if kind in (Kind.LEARNING, Kind.NORMALIZATION) else "?f"
    return _SLOT_LETTERS[letters[min(index, len(letters) - 1)]]


def _is_dynamic_scale(value: ir.Value | None) -> bool:
    return value is not None and get_producer(value, "DynamicQuantizeLinear") is not None and value.index() == 1
