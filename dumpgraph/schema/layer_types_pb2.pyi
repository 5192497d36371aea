from dumpgraph.schema import operators_pb2 as _operators_pb2
from google.protobuf import wrappers_pb2 as _wrappers_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ConvTensorOpsMode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DEFAULT_TENSOR_OPS: _ClassVar[ConvTensorOpsMode]
    NO_TENSOR_OPS: _ClassVar[ConvTensorOpsMode]
    USE_TENSOR_OPS: _ClassVar[ConvTensorOpsMode]
    USE_TENSOR_OPS_ALLOW_CONVERSION: _ClassVar[ConvTensorOpsMode]
DEFAULT_TENSOR_OPS: ConvTensorOpsMode
NO_TENSOR_OPS: ConvTensorOpsMode
USE_TENSOR_OPS: ConvTensorOpsMode
USE_TENSOR_OPS_ALLOW_CONVERSION: ConvTensorOpsMode

class OperatorLayer(_message.Message):
    __slots__ = ("ops",)
    OPS_FIELD_NUMBER: _ClassVar[int]
    ops: _containers.RepeatedCompositeFieldContainer[_operators_pb2.Operator]
    def __init__(self, ops: _Optional[_Iterable[_Union[_operators_pb2.Operator, _Mapping]]] = ...) -> None: ...

class MatMul(_message.Message):
    __slots__ = ("transpose_a", "transpose_b")
    TRANSPOSE_A_FIELD_NUMBER: _ClassVar[int]
    TRANSPOSE_B_FIELD_NUMBER: _ClassVar[int]
    transpose_a: bool
    transpose_b: bool
    def __init__(self, transpose_a: _Optional[bool] = ..., transpose_b: _Optional[bool] = ...) -> None: ...

class Elu(_message.Message):
    __slots__ = ("alpha",)
    ALPHA_FIELD_NUMBER: _ClassVar[int]
    alpha: float
    def __init__(self, alpha: _Optional[float] = ...) -> None: ...

class LeakyRelu(_message.Message):
    __slots__ = ("negative_slope",)
    NEGATIVE_SLOPE_FIELD_NUMBER: _ClassVar[int]
    negative_slope: float
    def __init__(self, negative_slope: _Optional[float] = ...) -> None: ...

class Softmax(_message.Message):
    __slots__ = ("softmax_mode",)
    SOFTMAX_MODE_FIELD_NUMBER: _ClassVar[int]
    softmax_mode: str
    def __init__(self, softmax_mode: _Optional[str] = ...) -> None: ...

class CrossEntropy(_message.Message):
    __slots__ = ("use_labels",)
    USE_LABELS_FIELD_NUMBER: _ClassVar[int]
    use_labels: bool
    def __init__(self, use_labels: _Optional[bool] = ...) -> None: ...

class TopKCategoricalAccuracy(_message.Message):
    __slots__ = ("k",)
    K_FIELD_NUMBER: _ClassVar[int]
    k: int
    def __init__(self, k: _Optional[int] = ...) -> None: ...

class BatchNormalization(_message.Message):
    __slots__ = ("decay", "epsilon", "statistics_group_size", "no_bessel_correction", "scale_init", "bias_init", "stats_aggregation")
    DECAY_FIELD_NUMBER: _ClassVar[int]
    EPSILON_FIELD_NUMBER: _ClassVar[int]
    STATISTICS_GROUP_SIZE_FIELD_NUMBER: _ClassVar[int]
    NO_BESSEL_CORRECTION_FIELD_NUMBER: _ClassVar[int]
    SCALE_INIT_FIELD_NUMBER: _ClassVar[int]
    BIAS_INIT_FIELD_NUMBER: _ClassVar[int]
    STATS_AGGREGATION_FIELD_NUMBER: _ClassVar[int]
    decay: float
    epsilon: float
    statistics_group_size: int
    no_bessel_correction: bool
    scale_init: float
    bias_init: float
    stats_aggregation: str
    def __init__(self, decay: _Optional[float] = ..., epsilon: _Optional[float] = ..., statistics_group_size: _Optional[int] = ..., no_bessel_correction: _Optional[bool] = ..., scale_init: _Optional[float] = ..., bias_init: _Optional[float] = ..., stats_aggregation: _Optional[str] = ...) -> None: ...

class EntrywiseBatchNormalization(_message.Message):
    __slots__ = ("decay", "epsilon")
    DECAY_FIELD_NUMBER: _ClassVar[int]
    EPSILON_FIELD_NUMBER: _ClassVar[int]
    decay: float
    epsilon: float
    def __init__(self, decay: _Optional[float] = ..., epsilon: _Optional[float] = ...) -> None: ...

class SeluDropout(_message.Message):
    __slots__ = ("keep_prob", "alpha", "scale")
    KEEP_PROB_FIELD_NUMBER: _ClassVar[int]
    ALPHA_FIELD_NUMBER: _ClassVar[int]
    SCALE_FIELD_NUMBER: _ClassVar[int]
    keep_prob: float
    alpha: float
    scale: float
    def __init__(self, keep_prob: _Optional[float] = ..., alpha: _Optional[float] = ..., scale: _Optional[float] = ...) -> None: ...

class LocalResponseNormalization(_message.Message):
    __slots__ = ("window_width", "lrn_alpha", "lrn_beta", "lrn_k")
    WINDOW_WIDTH_FIELD_NUMBER: _ClassVar[int]
    LRN_ALPHA_FIELD_NUMBER: _ClassVar[int]
    LRN_BETA_FIELD_NUMBER: _ClassVar[int]
    LRN_K_FIELD_NUMBER: _ClassVar[int]
    window_width: int
    lrn_alpha: float
    lrn_beta: float
    lrn_k: float
    def __init__(self, window_width: _Optional[int] = ..., lrn_alpha: _Optional[float] = ..., lrn_beta: _Optional[float] = ..., lrn_k: _Optional[float] = ...) -> None: ...

class Dropout(_message.Message):
    __slots__ = ("keep_prob",)
    KEEP_PROB_FIELD_NUMBER: _ClassVar[int]
    keep_prob: float
    def __init__(self, keep_prob: _Optional[float] = ...) -> None: ...

class LayerNorm(_message.Message):
    __slots__ = ("epsilon", "scale", "bias", "start_dim")
    EPSILON_FIELD_NUMBER: _ClassVar[int]
    SCALE_FIELD_NUMBER: _ClassVar[int]
    BIAS_FIELD_NUMBER: _ClassVar[int]
    START_DIM_FIELD_NUMBER: _ClassVar[int]
    epsilon: _wrappers_pb2.DoubleValue
    scale: bool
    bias: bool
    start_dim: int
    def __init__(self, epsilon: _Optional[_Union[_wrappers_pb2.DoubleValue, _Mapping]] = ..., scale: _Optional[bool] = ..., bias: _Optional[bool] = ..., start_dim: _Optional[int] = ...) -> None: ...

class InstanceNorm(_message.Message):
    __slots__ = ("epsilon",)
    EPSILON_FIELD_NUMBER: _ClassVar[int]
    epsilon: _wrappers_pb2.DoubleValue
    def __init__(self, epsilon: _Optional[_Union[_wrappers_pb2.DoubleValue, _Mapping]] = ...) -> None: ...

class Input(_message.Message):
    __slots__ = ("data_field", "target_mode")
    DATA_FIELD_FIELD_NUMBER: _ClassVar[int]
    TARGET_MODE_FIELD_NUMBER: _ClassVar[int]
    data_field: str
    target_mode: str
    def __init__(self, data_field: _Optional[str] = ..., target_mode: _Optional[str] = ...) -> None: ...

class Reshape(_message.Message):
    __slots__ = ("dims",)
    DIMS_FIELD_NUMBER: _ClassVar[int]
    dims: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, dims: _Optional[_Iterable[int]] = ...) -> None: ...

class Pooling(_message.Message):
    __slots__ = ("pool_mode", "num_dims", "has_vectors", "pool_dims", "pool_pads", "pool_strides", "pool_dims_i", "pool_pads_i", "pool_strides_i")
    POOL_MODE_FIELD_NUMBER: _ClassVar[int]
    NUM_DIMS_FIELD_NUMBER: _ClassVar[int]
    HAS_VECTORS_FIELD_NUMBER: _ClassVar[int]
    POOL_DIMS_FIELD_NUMBER: _ClassVar[int]
    POOL_PADS_FIELD_NUMBER: _ClassVar[int]
    POOL_STRIDES_FIELD_NUMBER: _ClassVar[int]
    POOL_DIMS_I_FIELD_NUMBER: _ClassVar[int]
    POOL_PADS_I_FIELD_NUMBER: _ClassVar[int]
    POOL_STRIDES_I_FIELD_NUMBER: _ClassVar[int]
    pool_mode: str
    num_dims: int
    has_vectors: bool
    pool_dims: _containers.RepeatedScalarFieldContainer[int]
    pool_pads: _containers.RepeatedScalarFieldContainer[int]
    pool_strides: _containers.RepeatedScalarFieldContainer[int]
    pool_dims_i: int
    pool_pads_i: int
    pool_strides_i: int
    def __init__(self, pool_mode: _Optional[str] = ..., num_dims: _Optional[int] = ..., has_vectors: _Optional[bool] = ..., pool_dims: _Optional[_Iterable[int]] = ..., pool_pads: _Optional[_Iterable[int]] = ..., pool_strides: _Optional[_Iterable[int]] = ..., pool_dims_i: _Optional[int] = ..., pool_pads_i: _Optional[int] = ..., pool_strides_i: _Optional[int] = ...) -> None: ...

class Unpooling(_message.Message):
    __slots__ = ("num_dims",)
    NUM_DIMS_FIELD_NUMBER: _ClassVar[int]
    num_dims: int
    def __init__(self, num_dims: _Optional[int] = ...) -> None: ...

class Concatenation(_message.Message):
    __slots__ = ("axis",)
    AXIS_FIELD_NUMBER: _ClassVar[int]
    axis: int
    def __init__(self, axis: _Optional[int] = ...) -> None: ...

class Slice(_message.Message):
    __slots__ = ("axis", "slice_points", "get_slice_points_from_reader")
    AXIS_FIELD_NUMBER: _ClassVar[int]
    SLICE_POINTS_FIELD_NUMBER: _ClassVar[int]
    GET_SLICE_POINTS_FROM_READER_FIELD_NUMBER: _ClassVar[int]
    axis: int
    slice_points: _containers.RepeatedScalarFieldContainer[int]
    get_slice_points_from_reader: str
    def __init__(self, axis: _Optional[int] = ..., slice_points: _Optional[_Iterable[int]] = ..., get_slice_points_from_reader: _Optional[str] = ...) -> None: ...

class WeightedSum(_message.Message):
    __slots__ = ("scaling_factors",)
    SCALING_FACTORS_FIELD_NUMBER: _ClassVar[int]
    scaling_factors: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, scaling_factors: _Optional[_Iterable[float]] = ...) -> None: ...

class Constant(_message.Message):
    __slots__ = ("value", "num_neurons")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    NUM_NEURONS_FIELD_NUMBER: _ClassVar[int]
    value: float
    num_neurons: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, value: _Optional[float] = ..., num_neurons: _Optional[_Iterable[int]] = ...) -> None: ...

class Reduction(_message.Message):
    __slots__ = ("mode",)
    MODE_FIELD_NUMBER: _ClassVar[int]
    mode: str
    def __init__(self, mode: _Optional[str] = ...) -> None: ...

class MultiDimReduction(_message.Message):
    __slots__ = ("mode", "axes")
    MODE_FIELD_NUMBER: _ClassVar[int]
    AXES_FIELD_NUMBER: _ClassVar[int]
    mode: str
    axes: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, mode: _Optional[str] = ..., axes: _Optional[_Iterable[int]] = ...) -> None: ...

class Gaussian(_message.Message):
    __slots__ = ("mean", "stdev", "neuron_dims", "training_only")
    MEAN_FIELD_NUMBER: _ClassVar[int]
    STDEV_FIELD_NUMBER: _ClassVar[int]
    NEURON_DIMS_FIELD_NUMBER: _ClassVar[int]
    TRAINING_ONLY_FIELD_NUMBER: _ClassVar[int]
    mean: float
    stdev: float
    neuron_dims: _containers.RepeatedScalarFieldContainer[int]
    training_only: bool
    def __init__(self, mean: _Optional[float] = ..., stdev: _Optional[float] = ..., neuron_dims: _Optional[_Iterable[int]] = ..., training_only: _Optional[bool] = ...) -> None: ...

class Bernoulli(_message.Message):
    __slots__ = ("prob", "neuron_dims")
    PROB_FIELD_NUMBER: _ClassVar[int]
    NEURON_DIMS_FIELD_NUMBER: _ClassVar[int]
    prob: float
    neuron_dims: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, prob: _Optional[float] = ..., neuron_dims: _Optional[_Iterable[int]] = ...) -> None: ...

class Uniform(_message.Message):
    __slots__ = ("min", "max", "neuron_dims", "training_only")
    MIN_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    NEURON_DIMS_FIELD_NUMBER: _ClassVar[int]
    TRAINING_ONLY_FIELD_NUMBER: _ClassVar[int]
    min: float
    max: float
    neuron_dims: _containers.RepeatedScalarFieldContainer[int]
    training_only: bool
    def __init__(self, min: _Optional[float] = ..., max: _Optional[float] = ..., neuron_dims: _Optional[_Iterable[int]] = ..., training_only: _Optional[bool] = ...) -> None: ...

class Crop(_message.Message):
    __slots__ = ("dims",)
    DIMS_FIELD_NUMBER: _ClassVar[int]
    dims: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, dims: _Optional[_Iterable[int]] = ...) -> None: ...

class InTopK(_message.Message):
    __slots__ = ("k",)
    K_FIELD_NUMBER: _ClassVar[int]
    k: int
    def __init__(self, k: _Optional[int] = ...) -> None: ...

class Sort(_message.Message):
    __slots__ = ("descending",)
    DESCENDING_FIELD_NUMBER: _ClassVar[int]
    descending: bool
    def __init__(self, descending: _Optional[bool] = ...) -> None: ...

class WeightsLayer(_message.Message):
    __slots__ = ("dims",)
    DIMS_FIELD_NUMBER: _ClassVar[int]
    dims: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, dims: _Optional[_Iterable[int]] = ...) -> None: ...

class Tessellate(_message.Message):
    __slots__ = ("dims",)
    DIMS_FIELD_NUMBER: _ClassVar[int]
    dims: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, dims: _Optional[_Iterable[int]] = ...) -> None: ...

class Scatter(_message.Message):
    __slots__ = ("dims", "axis")
    DIMS_FIELD_NUMBER: _ClassVar[int]
    AXIS_FIELD_NUMBER: _ClassVar[int]
    dims: _containers.RepeatedScalarFieldContainer[int]
    axis: _wrappers_pb2.UInt64Value
    def __init__(self, dims: _Optional[_Iterable[int]] = ..., axis: _Optional[_Union[_wrappers_pb2.UInt64Value, _Mapping]] = ...) -> None: ...

class Gather(_message.Message):
    __slots__ = ("axis",)
    AXIS_FIELD_NUMBER: _ClassVar[int]
    axis: _wrappers_pb2.UInt64Value
    def __init__(self, axis: _Optional[_Union[_wrappers_pb2.UInt64Value, _Mapping]] = ...) -> None: ...

class Permute(_message.Message):
    __slots__ = ("axes",)
    AXES_FIELD_NUMBER: _ClassVar[int]
    axes: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, axes: _Optional[_Iterable[int]] = ...) -> None: ...

class Upsample(_message.Message):
    __slots__ = ("upsample_mode", "num_dims", "has_vectors", "scale_factors", "scale_factors_i")
    UPSAMPLE_MODE_FIELD_NUMBER: _ClassVar[int]
    NUM_DIMS_FIELD_NUMBER: _ClassVar[int]
    HAS_VECTORS_FIELD_NUMBER: _ClassVar[int]
    SCALE_FACTORS_FIELD_NUMBER: _ClassVar[int]
    SCALE_FACTORS_I_FIELD_NUMBER: _ClassVar[int]
    upsample_mode: str
    num_dims: int
    has_vectors: bool
    scale_factors: _containers.RepeatedScalarFieldContainer[int]
    scale_factors_i: int
    def __init__(self, upsample_mode: _Optional[str] = ..., num_dims: _Optional[int] = ..., has_vectors: _Optional[bool] = ..., scale_factors: _Optional[_Iterable[int]] = ..., scale_factors_i: _Optional[int] = ...) -> None: ...

class DiscreteRandom(_message.Message):
    __slots__ = ("values", "dims")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    DIMS_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    dims: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, values: _Optional[_Iterable[float]] = ..., dims: _Optional[_Iterable[int]] = ...) -> None: ...

class FullyConnected(_message.Message):
    __slots__ = ("num_neurons", "has_bias", "transpose", "num_neurons_is_num_labels", "get_num_neurons_of_slice_from_reader", "get_slice_points_from_reader")
    NUM_NEURONS_FIELD_NUMBER: _ClassVar[int]
    HAS_BIAS_FIELD_NUMBER: _ClassVar[int]
    TRANSPOSE_FIELD_NUMBER: _ClassVar[int]
    NUM_NEURONS_IS_NUM_LABELS_FIELD_NUMBER: _ClassVar[int]
    GET_NUM_NEURONS_OF_SLICE_FROM_READER_FIELD_NUMBER: _ClassVar[int]
    GET_SLICE_POINTS_FROM_READER_FIELD_NUMBER: _ClassVar[int]
    num_neurons: int
    has_bias: bool
    transpose: bool
    num_neurons_is_num_labels: bool
    get_num_neurons_of_slice_from_reader: _containers.RepeatedScalarFieldContainer[int]
    get_slice_points_from_reader: str
    def __init__(self, num_neurons: _Optional[int] = ..., has_bias: _Optional[bool] = ..., transpose: _Optional[bool] = ..., num_neurons_is_num_labels: _Optional[bool] = ..., get_num_neurons_of_slice_from_reader: _Optional[_Iterable[int]] = ..., get_slice_points_from_reader: _Optional[str] = ...) -> None: ...

class Convolution(_message.Message):
    __slots__ = ("num_dims", "out_channels", "kernel_size", "stride", "padding", "groups", "has_bias", "dilation", "conv_tensor_op_mode")
    NUM_DIMS_FIELD_NUMBER: _ClassVar[int]
    OUT_CHANNELS_FIELD_NUMBER: _ClassVar[int]
    KERNEL_SIZE_FIELD_NUMBER: _ClassVar[int]
    STRIDE_FIELD_NUMBER: _ClassVar[int]
    PADDING_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    HAS_BIAS_FIELD_NUMBER: _ClassVar[int]
    DILATION_FIELD_NUMBER: _ClassVar[int]
    CONV_TENSOR_OP_MODE_FIELD_NUMBER: _ClassVar[int]
    num_dims: int
    out_channels: int
    kernel_size: _containers.RepeatedScalarFieldContainer[int]
    stride: _containers.RepeatedScalarFieldContainer[int]
    padding: _containers.RepeatedScalarFieldContainer[int]
    groups: _wrappers_pb2.Int64Value
    has_bias: _wrappers_pb2.BoolValue
    dilation: _containers.RepeatedScalarFieldContainer[int]
    conv_tensor_op_mode: ConvTensorOpsMode
    def __init__(self, num_dims: _Optional[int] = ..., out_channels: _Optional[int] = ..., kernel_size: _Optional[_Iterable[int]] = ..., stride: _Optional[_Iterable[int]] = ..., padding: _Optional[_Iterable[int]] = ..., groups: _Optional[_Union[_wrappers_pb2.Int64Value, _Mapping]] = ..., has_bias: _Optional[_Union[_wrappers_pb2.BoolValue, _Mapping]] = ..., dilation: _Optional[_Iterable[int]] = ..., conv_tensor_op_mode: _Optional[_Union[ConvTensorOpsMode, str]] = ...) -> None: ...

class Deconvolution(_message.Message):
    __slots__ = ("num_dims", "out_channels", "kernel_size", "stride", "padding", "output_padding", "groups", "has_bias", "dilation", "conv_tensor_op_mode")
    NUM_DIMS_FIELD_NUMBER: _ClassVar[int]
    OUT_CHANNELS_FIELD_NUMBER: _ClassVar[int]
    KERNEL_SIZE_FIELD_NUMBER: _ClassVar[int]
    STRIDE_FIELD_NUMBER: _ClassVar[int]
    PADDING_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_PADDING_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    HAS_BIAS_FIELD_NUMBER: _ClassVar[int]
    DILATION_FIELD_NUMBER: _ClassVar[int]
    CONV_TENSOR_OP_MODE_FIELD_NUMBER: _ClassVar[int]
    num_dims: int
    out_channels: int
    kernel_size: _containers.RepeatedScalarFieldContainer[int]
    stride: _containers.RepeatedScalarFieldContainer[int]
    padding: _containers.RepeatedScalarFieldContainer[int]
    output_padding: _containers.RepeatedScalarFieldContainer[int]
    groups: _wrappers_pb2.Int64Value
    has_bias: _wrappers_pb2.BoolValue
    dilation: _containers.RepeatedScalarFieldContainer[int]
    conv_tensor_op_mode: ConvTensorOpsMode
    def __init__(self, num_dims: _Optional[int] = ..., out_channels: _Optional[int] = ..., kernel_size: _Optional[_Iterable[int]] = ..., stride: _Optional[_Iterable[int]] = ..., padding: _Optional[_Iterable[int]] = ..., output_padding: _Optional[_Iterable[int]] = ..., groups: _Optional[_Union[_wrappers_pb2.Int64Value, _Mapping]] = ..., has_bias: _Optional[_Union[_wrappers_pb2.BoolValue, _Mapping]] = ..., dilation: _Optional[_Iterable[int]] = ..., conv_tensor_op_mode: _Optional[_Union[ConvTensorOpsMode, str]] = ...) -> None: ...

class Embedding(_message.Message):
    __slots__ = ("num_embeddings", "embedding_dim", "padding_idx")
    NUM_EMBEDDINGS_FIELD_NUMBER: _ClassVar[int]
    EMBEDDING_DIM_FIELD_NUMBER: _ClassVar[int]
    PADDING_IDX_FIELD_NUMBER: _ClassVar[int]
    num_embeddings: int
    embedding_dim: int
    padding_idx: _wrappers_pb2.Int64Value
    def __init__(self, num_embeddings: _Optional[int] = ..., embedding_dim: _Optional[int] = ..., padding_idx: _Optional[_Union[_wrappers_pb2.Int64Value, _Mapping]] = ...) -> None: ...

class ChannelwiseFullyConnected(_message.Message):
    __slots__ = ("output_channel_dims", "bias", "transpose")
    OUTPUT_CHANNEL_DIMS_FIELD_NUMBER: _ClassVar[int]
    BIAS_FIELD_NUMBER: _ClassVar[int]
    TRANSPOSE_FIELD_NUMBER: _ClassVar[int]
    output_channel_dims: _containers.RepeatedScalarFieldContainer[int]
    bias: _wrappers_pb2.BoolValue
    transpose: _wrappers_pb2.BoolValue
    def __init__(self, output_channel_dims: _Optional[_Iterable[int]] = ..., bias: _Optional[_Union[_wrappers_pb2.BoolValue, _Mapping]] = ..., transpose: _Optional[_Union[_wrappers_pb2.BoolValue, _Mapping]] = ...) -> None: ...

class GRU(_message.Message):
    __slots__ = ("hidden_size", "num_layers")
    HIDDEN_SIZE_FIELD_NUMBER: _ClassVar[int]
    NUM_LAYERS_FIELD_NUMBER: _ClassVar[int]
    hidden_size: int
    num_layers: _wrappers_pb2.UInt64Value
    def __init__(self, hidden_size: _Optional[int] = ..., num_layers: _Optional[_Union[_wrappers_pb2.UInt64Value, _Mapping]] = ...) -> None: ...

class BilinearResize(_message.Message):
    __slots__ = ("height", "width")
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    height: int
    width: int
    def __init__(self, height: _Optional[int] = ..., width: _Optional[int] = ...) -> None: ...

class Covariance(_message.Message):
    __slots__ = ("biased",)
    BIASED_FIELD_NUMBER: _ClassVar[int]
    biased: bool
    def __init__(self, biased: _Optional[bool] = ...) -> None: ...

class Variance(_message.Message):
    __slots__ = ("biased",)
    BIASED_FIELD_NUMBER: _ClassVar[int]
    biased: bool
    def __init__(self, biased: _Optional[bool] = ...) -> None: ...

class OneHot(_message.Message):
    __slots__ = ("size",)
    SIZE_FIELD_NUMBER: _ClassVar[int]
    size: int
    def __init__(self, size: _Optional[int] = ...) -> None: ...

class External(_message.Message):
    __slots__ = ("filename", "layer_name")
    FILENAME_FIELD_NUMBER: _ClassVar[int]
    LAYER_NAME_FIELD_NUMBER: _ClassVar[int]
    filename: str
    layer_name: str
    def __init__(self, filename: _Optional[str] = ..., layer_name: _Optional[str] = ...) -> None: ...

class ChannelwiseSoftmax(_message.Message):
    __slots__ = ("dim", "single_dim_mode")
    DIM_FIELD_NUMBER: _ClassVar[int]
    SINGLE_DIM_MODE_FIELD_NUMBER: _ClassVar[int]
    dim: int
    single_dim_mode: bool
    def __init__(self, dim: _Optional[int] = ..., single_dim_mode: _Optional[bool] = ...) -> None: ...

class DistEmbedding(_message.Message):
    __slots__ = ("num_embeddings", "embedding_dim", "sparse_sgd", "learning_rate", "barrier_in_forward_prop")
    NUM_EMBEDDINGS_FIELD_NUMBER: _ClassVar[int]
    EMBEDDING_DIM_FIELD_NUMBER: _ClassVar[int]
    SPARSE_SGD_FIELD_NUMBER: _ClassVar[int]
    LEARNING_RATE_FIELD_NUMBER: _ClassVar[int]
    BARRIER_IN_FORWARD_PROP_FIELD_NUMBER: _ClassVar[int]
    num_embeddings: int
    embedding_dim: int
    sparse_sgd: bool
    learning_rate: float
    barrier_in_forward_prop: bool
    def __init__(self, num_embeddings: _Optional[int] = ..., embedding_dim: _Optional[int] = ..., sparse_sgd: _Optional[bool] = ..., learning_rate: _Optional[float] = ..., barrier_in_forward_prop: _Optional[bool] = ...) -> None: ...

class DFTAbs(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Identity(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class LogSoftmax(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Relu(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class MeanSquaredError(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class MeanAbsoluteError(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class CategoricalAccuracy(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class L2Norm2(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class L1Norm(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Split(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Sum(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class CrossGridSumSlice(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class CrossGridSum(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Hadamard(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Evaluation(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Dummy(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class StopGradient(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class BatchwiseReduceSum(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class IdentityZero(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class CategoricalRandom(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ChannelwiseScaleBias(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class EntrywiseScaleBias(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Rotation(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class CompositeImageTransformation(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Cutout(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ChannelwiseMean(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class MiniBatchIndex(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class MiniBatchSize(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Argmax(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Argmin(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class UniformHash(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class RowwiseWeightsNorms(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
