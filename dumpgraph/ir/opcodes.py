"""The operations that all frontends share. Code branches on an opcode or a kind, never on a label."""

from enum import Enum, StrEnum, unique
from typing import NamedTuple


class Kind(StrEnum):
    """The family of an operation."""

    INPUT = "input"
    CONSTANT = "constant"  # reads no tensor: constants, noise, bare weights
    LEARNING = "learning"
    NORMALIZATION = "normalization"
    ACTIVATION = "activation"
    DROPOUT = "dropout"
    POOLING = "pooling"  # also resizing and reductions
    PRODUCT = "product"  # matrix products and attention between activations
    JOIN = "join"
    MATH = "math"
    DATA_MOVEMENT = "data_movement"  # selects, rearranges or converts elements
    LOSS = "loss"
    UNKNOWN = "unknown"


class OpDescriptor(NamedTuple):
    """What holds for every operation with one opcode."""

    title: str
    kind: Kind
    """The default for `Op.kind`."""
    symbol: str = ""
    is_commutative: bool = False
    is_defined_by_dims: bool = False
    """The output's dims determine the result, so settings and constant operands only restate them."""


@unique
class OpCode(Enum):
    """What a layer computes. The operands of arithmetic and products are in mathematical order."""

    INPUT = OpDescriptor("Input", Kind.INPUT)

    CONSTANT = OpDescriptor("Constant", Kind.CONSTANT)
    WEIGHTS = OpDescriptor("Weights", Kind.CONSTANT)
    NOISE = OpDescriptor("Noise", Kind.CONSTANT)

    CONVOLUTION = OpDescriptor("Conv", Kind.LEARNING)
    DECONVOLUTION = OpDescriptor("Deconv", Kind.LEARNING)
    LINEAR = OpDescriptor("Linear", Kind.LEARNING)
    BILINEAR = OpDescriptor("Bilinear", Kind.LEARNING)
    GROUPED_LINEAR = OpDescriptor("Experts", Kind.LEARNING)
    EMBEDDING = OpDescriptor("Embedding", Kind.LEARNING)
    EMBEDDING_BAG = OpDescriptor("Embedding bag", Kind.LEARNING)
    LSTM = OpDescriptor("LSTM", Kind.LEARNING)
    GRU = OpDescriptor("GRU", Kind.LEARNING)
    RNN = OpDescriptor("RNN", Kind.LEARNING)
    MULTI_HEAD_ATTENTION = OpDescriptor("Multi-head attention", Kind.LEARNING)

    BATCH_NORM = OpDescriptor("Batch norm", Kind.NORMALIZATION)
    LAYER_NORM = OpDescriptor("Layer norm", Kind.NORMALIZATION)
    RMS_NORM = OpDescriptor("RMS norm", Kind.NORMALIZATION)
    GROUP_NORM = OpDescriptor("Group norm", Kind.NORMALIZATION)
    INSTANCE_NORM = OpDescriptor("Instance norm", Kind.NORMALIZATION)
    LOCAL_RESPONSE_NORM = OpDescriptor("Local response norm", Kind.NORMALIZATION)
    NORMALIZE = OpDescriptor("Normalize", Kind.NORMALIZATION)
    SCALE_BIAS = OpDescriptor("Scale and bias", Kind.NORMALIZATION)

    RELU = OpDescriptor("ReLU", Kind.ACTIVATION)
    RELU6 = OpDescriptor("ReLU6", Kind.ACTIVATION)
    LEAKY_RELU = OpDescriptor("Leaky ReLU", Kind.ACTIVATION)
    PRELU = OpDescriptor("PReLU", Kind.ACTIVATION)
    RRELU = OpDescriptor("RReLU", Kind.ACTIVATION)
    ELU = OpDescriptor("ELU", Kind.ACTIVATION)
    SELU = OpDescriptor("SELU", Kind.ACTIVATION)
    CELU = OpDescriptor("CELU", Kind.ACTIVATION)
    GLU = OpDescriptor("GLU", Kind.ACTIVATION)
    GELU = OpDescriptor("GELU", Kind.ACTIVATION)
    QUICK_GELU = OpDescriptor("Quick GELU", Kind.ACTIVATION)
    SILU = OpDescriptor("SiLU", Kind.ACTIVATION)
    MISH = OpDescriptor("Mish", Kind.ACTIVATION)
    SIGMOID = OpDescriptor("Sigmoid", Kind.ACTIVATION)
    LOG_SIGMOID = OpDescriptor("Log sigmoid", Kind.ACTIVATION)
    HARD_SIGMOID = OpDescriptor("Hard sigmoid", Kind.ACTIVATION)
    HARD_SWISH = OpDescriptor("Hard swish", Kind.ACTIVATION)
    TANH = OpDescriptor("Tanh", Kind.ACTIVATION)
    HARD_TANH = OpDescriptor("Hard tanh", Kind.ACTIVATION)
    SOFTMAX = OpDescriptor("Softmax", Kind.ACTIVATION)
    LOG_SOFTMAX = OpDescriptor("Log softmax", Kind.ACTIVATION)
    SOFTMIN = OpDescriptor("Softmin", Kind.ACTIVATION)
    SOFTPLUS = OpDescriptor("Softplus", Kind.ACTIVATION)
    SOFTSIGN = OpDescriptor("Softsign", Kind.ACTIVATION)

    DROPOUT = OpDescriptor("Dropout", Kind.DROPOUT)

    MAX_POOL = OpDescriptor("Max pool", Kind.POOLING)
    AVERAGE_POOL = OpDescriptor("Average pool", Kind.POOLING)
    LP_POOL = OpDescriptor("Lp pool", Kind.POOLING)
    MAX_UNPOOL = OpDescriptor("Max unpool", Kind.POOLING)
    ADAPTIVE_MAX_POOL = OpDescriptor("Adaptive max pool", Kind.POOLING)
    ADAPTIVE_AVERAGE_POOL = OpDescriptor("Adaptive average pool", Kind.POOLING)
    GLOBAL_MAX_POOL = OpDescriptor("Global max pool", Kind.POOLING)
    GLOBAL_AVERAGE_POOL = OpDescriptor("Global average pool", Kind.POOLING)
    RESIZE = OpDescriptor("Resize", Kind.POOLING)
    GRID_SAMPLE = OpDescriptor("Grid sample", Kind.POOLING)
    PIXEL_SHUFFLE = OpDescriptor("Pixel shuffle", Kind.POOLING)
    PIXEL_UNSHUFFLE = OpDescriptor("Pixel unshuffle", Kind.POOLING)
    REDUCE_MEAN = OpDescriptor("Mean", Kind.POOLING)
    REDUCE_SUM = OpDescriptor("Sum", Kind.POOLING)
    REDUCE_MAX = OpDescriptor("Max", Kind.POOLING)
    REDUCE_MIN = OpDescriptor("Min", Kind.POOLING)
    VARIANCE = OpDescriptor("Variance", Kind.POOLING)
    STANDARD_DEVIATION = OpDescriptor("Standard deviation", Kind.POOLING)
    NORM = OpDescriptor("Norm", Kind.POOLING)
    TOP_K = OpDescriptor("Top k", Kind.POOLING)
    ARGMAX = OpDescriptor("Argmax", Kind.POOLING)
    ARGMIN = OpDescriptor("Argmin", Kind.POOLING)

    MATMUL = OpDescriptor("MatMul", Kind.PRODUCT)
    EINSUM = OpDescriptor("Einsum", Kind.PRODUCT)
    ATTENTION = OpDescriptor("Attention", Kind.PRODUCT)

    ADD = OpDescriptor("Add", Kind.JOIN, symbol="+", is_commutative=True)
    SUBTRACT = OpDescriptor("Subtract", Kind.JOIN)
    MULTIPLY = OpDescriptor("Multiply", Kind.JOIN, symbol="×", is_commutative=True)
    DIVIDE = OpDescriptor("Divide", Kind.JOIN)
    WEIGHTED_SUM = OpDescriptor("Weighted sum", Kind.JOIN)
    MAXIMUM = OpDescriptor("Maximum", Kind.JOIN, is_commutative=True)
    MINIMUM = OpDescriptor("Minimum", Kind.JOIN, is_commutative=True)
    WHERE = OpDescriptor("Where", Kind.JOIN)
    MASKED_FILL = OpDescriptor("Masked fill", Kind.JOIN)
    CONCATENATE = OpDescriptor("Concatenate", Kind.JOIN)
    STACK = OpDescriptor("Stack", Kind.JOIN)

    SCALE = OpDescriptor("Scale", Kind.MATH)
    POWER = OpDescriptor("Power", Kind.MATH)
    SQUARE = OpDescriptor("Square", Kind.MATH)
    SQRT = OpDescriptor("Square root", Kind.MATH)
    RSQRT = OpDescriptor("Inverse square root", Kind.MATH)
    RECIPROCAL = OpDescriptor("Reciprocal", Kind.MATH)
    NEGATE = OpDescriptor("Negate", Kind.MATH)
    EXP = OpDescriptor("Exp", Kind.MATH)
    LOG = OpDescriptor("Log", Kind.MATH)
    ERF = OpDescriptor("Erf", Kind.MATH)
    CLAMP = OpDescriptor("Clamp", Kind.MATH)
    STOP_GRADIENT = OpDescriptor("Stop gradient", Kind.MATH)
    ROTARY_EMBEDDING = OpDescriptor("Rotary embedding", Kind.MATH)

    IDENTITY = OpDescriptor("Identity", Kind.DATA_MOVEMENT)
    COPY = OpDescriptor("Copy", Kind.DATA_MOVEMENT)
    CAST = OpDescriptor("Cast", Kind.DATA_MOVEMENT)
    RESHAPE = OpDescriptor("Reshape", Kind.DATA_MOVEMENT, is_defined_by_dims=True)
    EXPAND = OpDescriptor("Expand", Kind.DATA_MOVEMENT, is_defined_by_dims=True)
    REINTERPRET = OpDescriptor("Reinterpret", Kind.DATA_MOVEMENT)
    TILE = OpDescriptor("Tile", Kind.DATA_MOVEMENT)
    TRANSPOSE = OpDescriptor("Transpose", Kind.DATA_MOVEMENT)
    SLICE = OpDescriptor("Slice", Kind.DATA_MOVEMENT)
    SPLIT = OpDescriptor("Split", Kind.DATA_MOVEMENT)
    GATHER = OpDescriptor("Gather", Kind.DATA_MOVEMENT)
    WRITE = OpDescriptor("Write", Kind.DATA_MOVEMENT)
    PAD = OpDescriptor("Pad", Kind.DATA_MOVEMENT)
    ROLL = OpDescriptor("Roll", Kind.DATA_MOVEMENT)
    FLIP = OpDescriptor("Flip", Kind.DATA_MOVEMENT)
    UNFOLD = OpDescriptor("Unfold", Kind.DATA_MOVEMENT)
    PACK = OpDescriptor("Pack", Kind.DATA_MOVEMENT)
    UNPACK = OpDescriptor("Unpack", Kind.DATA_MOVEMENT)
    SHAPE = OpDescriptor("Shape", Kind.DATA_MOVEMENT)
    QUANTIZE = OpDescriptor("Quantize", Kind.DATA_MOVEMENT)
    DEQUANTIZE = OpDescriptor("Dequantize", Kind.DATA_MOVEMENT)

    CROSS_ENTROPY = OpDescriptor("Cross entropy", Kind.LOSS)
    BINARY_CROSS_ENTROPY = OpDescriptor("Binary cross entropy", Kind.LOSS)
    NEGATIVE_LOG_LIKELIHOOD = OpDescriptor("Negative log likelihood", Kind.LOSS)
    MEAN_SQUARED_ERROR = OpDescriptor("Mean squared error", Kind.LOSS)
    MEAN_ABSOLUTE_ERROR = OpDescriptor("Mean absolute error", Kind.LOSS)
    KL_DIVERGENCE = OpDescriptor("KL divergence", Kind.LOSS)
    ACCURACY = OpDescriptor("Accuracy", Kind.LOSS)

    # Defined by `Op.bodies`
    CALL = OpDescriptor("Module", Kind.MATH)
    IF = OpDescriptor("If", Kind.MATH)
    LOOP = OpDescriptor("Loop", Kind.MATH)

    # Defined by `Op.type` alone
    OTHER = OpDescriptor("Operator", Kind.MATH)
    UNKNOWN = OpDescriptor("Unknown", Kind.UNKNOWN)

    __hash__ = object.__hash__  # Enum's is written in Python

    def __init__(self, *fields: object) -> None:
        self.descriptor: OpDescriptor = self._value_

    @property
    def is_free(self) -> bool:
        """Whether the operation has no MACs. Any other needs a cost rule, or its MACs are unknown."""
        if self in (OpCode.EMBEDDING, OpCode.EMBEDDING_BAG):
            return True
        is_opaque = self in (OpCode.CALL, OpCode.IF, OpCode.LOOP, OpCode.OTHER, OpCode.UNKNOWN)
        return not is_opaque and self.descriptor.kind not in (Kind.LEARNING, Kind.PRODUCT)
