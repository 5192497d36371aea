"""The settings of a node: its attributes, and the defaults of those that it omits."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import onnx
import onnx_ir as ir

from dumpgraph.frontends.onnx.nodes import get_attribute, get_input
from dumpgraph.frontends.onnx.operators import MICROSOFT_DOMAIN, find_schema, get_operator
from dumpgraph.frontends.onnx.shapes import get_dims
from dumpgraph.frontends.onnx.tensors import convert_tensor
from dumpgraph.ir.opcodes import OpCode
from dumpgraph.ir.operands import Setting, convert_float, format_setting
from dumpgraph.ir.shapes import format_dims

type Settings = dict[str, Setting]

_SUBGRAPH_TYPES = (ir.AttributeType.GRAPH, ir.AttributeType.GRAPHS)
_RECURRENT_ACTIVATIONS = {"RNN": ("Tanh",), "GRU": ("Sigmoid", "Tanh"), "LSTM": ("Sigmoid", "Tanh", "Tanh")}
_GEMM_DEFAULTS: Settings = {"alpha": 1.0, "transA": 0, "transB": 0}
_MICROSOFT_DEFAULTS: dict[str, Settings] = {
    "Attention": {"unidirectional": 0, "do_rotary": 0, "past_present_share_buffer": 0},
    "MultiHeadAttention": {"unidirectional": 0},
    "GroupQueryAttention": {"do_rotary": 0, "rotary_interleaved": 0, "local_window_size": -1},
    "RotaryEmbedding": {"interleaved": 0, "rotary_embedding_dim": 0},
    "FusedMatMul": {**_GEMM_DEFAULTS, "transBatchA": 0, "transBatchB": 0},
    "FusedGemm": {**_GEMM_DEFAULTS, "beta": 1.0},
    "QGemm": _GEMM_DEFAULTS,
    "MatMulNBits": {"bits": 4, "accuracy_level": 0},
    "QuickGelu": {"alpha": 1.702},
    "SkipLayerNormalization": {"epsilon": 1e-12},
    "SkipSimplifiedLayerNormalization": {"epsilon": 1e-12},
    "EmbedLayerNormalization": {"epsilon": 1e-12},
}
"""The onnx package has no schemas for this domain."""


def collect_settings(node: ir.Node, opset_version: int) -> tuple[Settings, frozenset[str]]:
    """Return all settings of `node`, and the names of those that are not among its attributes."""
    settings = {
        name: _convert_attribute(attribute.value)
        for name, attribute in node.attributes.items()
        if attribute.type not in _SUBGRAPH_TYPES
    }
    implied = _derive_defaults(node, opset_version)
    if node.domain:
        implied["domain"] = node.domain
    output_indices = tuple([index for index, value in enumerate(node.outputs) if value.name])
    if output_indices and output_indices[-1] >= len(output_indices):  # an LSTM's Y_h and Y_c have equal dims
        implied["output_indices"] = output_indices
    defaults = {**_get_schema_defaults(node.domain, node.op_type, opset_version), **implied}
    default_names = frozenset(defaults.keys() - settings.keys())
    return settings | {name: defaults[name] for name in sorted(default_names)}, default_names


def _convert_attribute(value: Any) -> Setting:
    if isinstance(value, int | str):
        return value
    if isinstance(value, float):  # 1e-05, as it was before its conversion to float32
        return convert_float(float(f"{value:.7g}"))
    if isinstance(value, list | tuple):
        return tuple(map(_convert_attribute, value))
    if isinstance(value, ir.TensorProtocol):
        constant = convert_tensor(value)
        elements = constant.value if isinstance(constant.value, tuple) else (constant.value,)
        text = constant.digest or ", ".join(map(format_setting, elements))
        return f"{constant.dtype}[{format_dims(constant.dims)}] {text}"
    return str(value)


@cache
def _get_schema_defaults(domain: str, op_type: str, opset_version: int) -> Mapping[str, Setting]:
    schema = find_schema(domain, op_type, opset_version)
    if schema is None:
        return _MICROSOFT_DEFAULTS.get(op_type, {}) if domain == MICROSOFT_DOMAIN else {}
    return {
        name: _convert_attribute(ir.serde.deserialize_attribute(attribute.default_value).value)
        for name, attribute in schema.attributes.items()
        if attribute.default_value.type != onnx.AttributeProto.UNDEFINED
    }


def _derive_defaults(node: ir.Node, opset_version: int) -> Settings:
    """Return the defaults that the specification gives in prose, because they depend on the operands."""
    match get_operator(node).opcode:
        case OpCode.CONVOLUTION | OpCode.DECONVOLUTION if node.op_type != "CausalConvWithState":
            kernel_dims = get_dims(get_input(node, 3 if node.op_type == "QLinearConv" else 1)) or ()
            window = get_attribute(node, "kernel_shape", ()) or kernel_dims[2:]
            return _derive_window_defaults(node, window) | {"group": 1}
        case OpCode.MAX_POOL | OpCode.AVERAGE_POOL | OpCode.LP_POOL | OpCode.MAX_UNPOOL:
            defaults = _derive_window_defaults(node, get_attribute(node, "kernel_shape", ()))
            return defaults | ({"count_include_pad": 0} if node.op_type == "AveragePool" else {})
        case OpCode.TRANSPOSE if (dims := get_dims(get_input(node, 0))) is not None:
            return {"perm": tuple(reversed(range(len(dims))))}
        case OpCode.RNN | OpCode.GRU | OpCode.LSTM:
            direction_count = 2 if get_attribute(node, "direction", "") == "bidirectional" else 1
            hidden_size = (get_dims(get_input(node, 2)) or (None,))[-1]
            defaults = {"activations": _RECURRENT_ACTIVATIONS[node.op_type] * direction_count}
            return defaults | ({"hidden_size": hidden_size} if isinstance(hidden_size, int) else {})
        case OpCode.LOOP if node.op_type == "Scan" and opset_version > 8:
            input_count = min(get_attribute(node, "num_scan_inputs", 0), len(node.inputs))
            output_count = len(node.outputs) - len(node.inputs) + input_count
            return {
                f"scan_{side}_{name}": (0,) * max(count, 0)
                for side, count in (("input", input_count), ("output", output_count))
                for name in ("axes", "directions")
            }
        case _ if node.op_type == "ConstantOfShape":
            return {"value": _convert_attribute(ir.tensor([0.0]))}
        case _ if node.op_type in ("Softmax", "LogSoftmax", "Hardmax") and opset_version < 13:
            last_axis = len(get_dims(get_input(node, 0)) or ()) - 1  # before opset 13, all axes from `axis` on count
            return {} if get_attribute(node, "axis", 1) in (-1, last_axis) else {"flattens_trailing_axes": True}
    return {}


def _derive_window_defaults(node: ir.Node, window: tuple[Any, ...]) -> Settings:
    if not window or not all(isinstance(size, int) for size in window):
        return {}
    rank = len(window)
    defaults: Settings = {"kernel_shape": window, "strides": (1,) * rank, "dilations": (1,) * rank}
    defaults |= {"pads": (0,) * (2 * rank), "auto_pad": "NOTSET"}
    if node.op_type == "ConvTranspose":
        defaults["output_padding"] = (0,) * rank
    return defaults
