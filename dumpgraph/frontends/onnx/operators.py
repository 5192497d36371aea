"""The opcode of each ONNX operator, and the schemas of the standard ones."""

from functools import cache
from typing import NamedTuple

import onnx
import onnx_ir as ir

from dumpgraph.ir.opcodes import Kind, OpCode

MICROSOFT_DOMAIN = "com.microsoft"


class Operator(NamedTuple):
    """What an operator computes, whatever its attributes and operands."""

    opcode: OpCode
    title: str = ""
    """Replaces the opcode's title."""


# opcode, or opcode and title: the op_types, standard or of com.microsoft
_OP_TYPES: dict[OpCode | tuple[OpCode, str], str] = {
    OpCode.CONSTANT: "Constant",
    OpCode.NOISE: "RandomNormal RandomUniform RandomNormalLike RandomUniformLike",
    OpCode.CONVOLUTION: "Conv ConvInteger QLinearConv FusedConv",
    (OpCode.CONVOLUTION, "Deformable conv"): "DeformConv",
    (OpCode.CONVOLUTION, "Causal conv"): "CausalConvWithState",
    OpCode.DECONVOLUTION: "ConvTranspose",
    OpCode.LINEAR: "MatMulNBits MatMulBnb4",
    OpCode.GROUPED_LINEAR: "GroupedMatMul",
    (OpCode.EMBEDDING, "Embedding and layer norm"): "EmbedLayerNormalization",
    OpCode.LSTM: "LSTM",
    OpCode.GRU: "GRU",
    OpCode.RNN: "RNN",
    OpCode.MULTI_HEAD_ATTENTION: "MultiHeadAttention",
    OpCode.BATCH_NORM: "BatchNormalization",
    OpCode.LAYER_NORM: "LayerNormalization",
    (OpCode.LAYER_NORM, "Add and layer norm"): "SkipLayerNormalization",
    OpCode.RMS_NORM: "RMSNormalization SimplifiedLayerNormalization",
    (OpCode.RMS_NORM, "Add and RMS norm"): "SkipSimplifiedLayerNormalization",
    OpCode.GROUP_NORM: "GroupNormalization GroupNorm",
    (OpCode.GROUP_NORM, "Add and group norm"): "SkipGroupNorm",
    OpCode.INSTANCE_NORM: "InstanceNormalization",
    OpCode.LOCAL_RESPONSE_NORM: "LRN",
    OpCode.NORMALIZE: "LpNormalization MeanVarianceNormalization",
    OpCode.RELU: "Relu",
    OpCode.LEAKY_RELU: "LeakyRelu QLinearLeakyRelu",
    OpCode.PRELU: "PRelu",
    OpCode.ELU: "Elu",
    OpCode.SELU: "Selu",
    OpCode.CELU: "Celu",
    OpCode.GELU: "Gelu FastGelu BiasGelu",
    OpCode.QUICK_GELU: "QuickGelu",
    (OpCode.GLU, "GeGLU"): "GeGLU BiasSplitGelu",
    (OpCode.GLU, "SwiGLU"): "SwiGLU",
    OpCode.SILU: "Swish",
    OpCode.MISH: "Mish",
    OpCode.SIGMOID: "Sigmoid",
    OpCode.HARD_SIGMOID: "HardSigmoid",
    OpCode.HARD_SWISH: "HardSwish",
    OpCode.TANH: "Tanh",
    OpCode.SOFTMAX: "Softmax QLinearSoftmax",
    OpCode.LOG_SOFTMAX: "LogSoftmax",
    OpCode.SOFTPLUS: "Softplus",
    OpCode.SOFTSIGN: "Softsign",
    OpCode.DROPOUT: "Dropout",
    OpCode.MAX_POOL: "MaxPool",
    OpCode.AVERAGE_POOL: "AveragePool QLinearAveragePool",
    OpCode.LP_POOL: "LpPool",
    OpCode.MAX_UNPOOL: "MaxUnpool",
    OpCode.GLOBAL_MAX_POOL: "GlobalMaxPool",
    OpCode.GLOBAL_AVERAGE_POOL: "GlobalAveragePool QLinearGlobalAveragePool",
    OpCode.RESIZE: "Resize Upsample",
    OpCode.GRID_SAMPLE: "GridSample",
    OpCode.PIXEL_SHUFFLE: "DepthToSpace",
    OpCode.PIXEL_UNSHUFFLE: "SpaceToDepth",
    OpCode.REDUCE_MEAN: "ReduceMean",
    OpCode.REDUCE_SUM: "ReduceSum",
    OpCode.REDUCE_MAX: "ReduceMax",
    OpCode.REDUCE_MIN: "ReduceMin",
    OpCode.NORM: "ReduceL1 ReduceL2",
    OpCode.TOP_K: "TopK",
    OpCode.ARGMAX: "ArgMax",
    OpCode.ARGMIN: "ArgMin",
    OpCode.MATMUL: "MatMul Gemm MatMulInteger QLinearMatMul FusedMatMul TransposeMatMul FusedGemm QGemm GemmFloat8 "
    "GemmFastGelu MatMulInteger16 MatMulIntegerToFloat DynamicQuantizeMatMul",
    OpCode.EINSUM: "Einsum",
    OpCode.ATTENTION: "Attention QAttention GroupQueryAttention FlexAttention",
    (OpCode.ATTENTION, "Linear attention"): "LinearAttention",
    OpCode.ADD: "Add Sum",
    OpCode.SUBTRACT: "Sub",
    OpCode.MULTIPLY: "Mul",
    OpCode.DIVIDE: "Div",
    (OpCode.WEIGHTED_SUM, "Mean"): "Mean",
    (OpCode.WEIGHTED_SUM, "Add"): "QLinearAdd BiasAdd",  # the order of their operands matters
    OpCode.MAXIMUM: "Max",
    OpCode.MINIMUM: "Min",
    OpCode.WHERE: "Where",
    OpCode.CONCATENATE: "Concat QLinearConcat",
    OpCode.POWER: "Pow",
    OpCode.SQRT: "Sqrt",
    OpCode.RECIPROCAL: "Reciprocal",
    OpCode.NEGATE: "Neg",
    OpCode.EXP: "Exp",
    OpCode.LOG: "Log",
    OpCode.ERF: "Erf",
    OpCode.CLAMP: "Clip",
    OpCode.ROTARY_EMBEDDING: "RotaryEmbedding",
    (OpCode.IDENTITY, "Copy"): "Identity",
    OpCode.CAST: "Cast CastLike",
    OpCode.RESHAPE: "Reshape Flatten Squeeze Unsqueeze",
    OpCode.EXPAND: "Expand",
    (OpCode.TILE, "Expand"): "Tile",
    OpCode.TRANSPOSE: "Transpose",
    OpCode.SLICE: "Slice",
    OpCode.SPLIT: "Split SplitToSequence SequenceAt",
    OpCode.GATHER: "Gather GatherElements GatherND",
    OpCode.WRITE: "Scatter ScatterElements ScatterND",
    OpCode.PAD: "Pad",
    OpCode.PACK: "Pack",
    OpCode.UNPACK: "Unpack",
    OpCode.SHAPE: "Shape Size",
    OpCode.QUANTIZE: "QuantizeLinear DynamicQuantizeLinear",
    OpCode.DEQUANTIZE: "DequantizeLinear DequantizePacked",
    OpCode.CROSS_ENTROPY: "SoftmaxCrossEntropyLoss",
    OpCode.NEGATIVE_LOG_LIKELIHOOD: "NegativeLogLikelihoodLoss",
    OpCode.IF: "If",
    OpCode.LOOP: "Loop",
    (OpCode.LOOP, "Scan"): "Scan",
    (OpCode.LOOP, "SequenceMap"): "SequenceMap",
}

FREE_OP_TYPES = frozenset(
    """Abs Acos Acosh And Asin Asinh Atan Atanh Bernoulli BitCast BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor
    BlackmanWindow Ceil CenterCropPad Col2Im Compress ConcatFromSequence ConstantOfShape Cos Cosh CumProd CumSum Equal
    Expm1 EyeLike Floor GlobalLpPool Greater GreaterOrEqual HammingWindow HannWindow Hardmax ImageDecoder IsInf IsNaN
    Less LessOrEqual Log1p LogCumSumExp MaxRoiPool MelWeightMatrix Mod Multinomial NonMaxSuppression NonZero Not OneHot
    Optional OptionalGetElement OptionalHasElement Or Range ReduceLogSum ReduceLogSumExp ReduceProd ReduceSumSquare
    RegexFullMatch ReverseSequence RoiAlign Round SequenceConstruct SequenceEmpty SequenceErase SequenceInsert
    SequenceLength Shrink Sign Sin Sinh StringConcat StringNormalizer StringSplit Tan TensorScatter TfIdfVectorizer
    ThresholdedRelu Trilu Unique Xor
    Adagrad Adam Momentum
    ArrayFeatureExtractor Binarizer CastMap CategoryMapper DictVectorizer FeatureVectorizer Imputer LabelEncoder
    Normalizer OneHotEncoder Scaler ZipMap
    QLinearMul QLinearSigmoid QLinearReduceMean QLinearWhere""".split()  # noqa: SIM905
)
"""These have no opcode of their own and contain no product."""

OPERATORS = {
    op_type: Operator(*key) if isinstance(key, tuple) else Operator(key)
    for key, op_types in _OP_TYPES.items()
    for op_type in op_types.split()
} | {
    op_type: Operator(OpCode.OTHER, op_type)
    for op_type in (*FREE_OP_TYPES, "AffineGrid", "DFT", "STFT", "Det", "Gradient")
}
"""The linear, SVM and tree models of ai.onnx.ml are absent: their parameters are attributes, which are not counted."""


def get_operator(node: ir.Node) -> Operator:
    """Return the operator of `node`. One of a custom domain is unknown, even if it has a standard name."""
    is_known_domain = node.domain in ("", MICROSOFT_DOMAIN) or onnx.defs.has(node.op_type, node.domain)
    return (is_known_domain and OPERATORS.get(node.op_type)) or Operator(OpCode.UNKNOWN, node.op_type)


def is_data_movement(node: ir.Node) -> bool:
    """Return whether `node` only selects, rearranges or converts the elements of its first input."""
    opcode = get_operator(node).opcode
    return opcode.descriptor.kind is Kind.DATA_MOVEMENT and opcode is not OpCode.SHAPE


@cache
def find_schema(domain: str, op_type: str, opset_version: int) -> onnx.defs.OpSchema | None:
    """Return the schema that applies in `opset_version`, or None if the operator is not a standard one."""
    try:
        return onnx.defs.get_schema(op_type, opset_version, domain)
    except onnx.defs.SchemaError, TypeError:  # the version exceeds a C int
        return None
