from dumpgraph.schema import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ShardingStrategy(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    FULL: _ClassVar[ShardingStrategy]
    GRID_ROWS: _ClassVar[ShardingStrategy]
    GRID_COLS: _ClassVar[ShardingStrategy]
FULL: ShardingStrategy
GRID_ROWS: ShardingStrategy
GRID_COLS: ShardingStrategy

class Weights(_message.Message):
    __slots__ = ("name", "optimizer", "initializer", "datatype", "sharded", "sharding_strategy")
    NAME_FIELD_NUMBER: _ClassVar[int]
    OPTIMIZER_FIELD_NUMBER: _ClassVar[int]
    INITIALIZER_FIELD_NUMBER: _ClassVar[int]
    DATATYPE_FIELD_NUMBER: _ClassVar[int]
    SHARDED_FIELD_NUMBER: _ClassVar[int]
    SHARDING_STRATEGY_FIELD_NUMBER: _ClassVar[int]
    name: str
    optimizer: Optimizer
    initializer: Initializer
    datatype: _common_pb2.DataType
    sharded: bool
    sharding_strategy: ShardingStrategy
    def __init__(self, name: _Optional[str] = ..., optimizer: _Optional[_Union[Optimizer, _Mapping]] = ..., initializer: _Optional[_Union[Initializer, _Mapping]] = ..., datatype: _Optional[_Union[_common_pb2.DataType, str]] = ..., sharded: _Optional[bool] = ..., sharding_strategy: _Optional[_Union[ShardingStrategy, str]] = ...) -> None: ...

class Initializer(_message.Message):
    __slots__ = ("constant_initializer", "value_initializer", "numpy_initializer", "uniform_initializer", "normal_initializer", "glorot_normal_initializer", "glorot_uniform_initializer", "he_normal_initializer", "he_uniform_initializer", "lecun_normal_initializer", "lecun_uniform_initializer")
    CONSTANT_INITIALIZER_FIELD_NUMBER: _ClassVar[int]
    VALUE_INITIALIZER_FIELD_NUMBER: _ClassVar[int]
    NUMPY_INITIALIZER_FIELD_NUMBER: _ClassVar[int]
    UNIFORM_INITIALIZER_FIELD_NUMBER: _ClassVar[int]
    NORMAL_INITIALIZER_FIELD_NUMBER: _ClassVar[int]
    GLOROT_NORMAL_INITIALIZER_FIELD_NUMBER: _ClassVar[int]
    GLOROT_UNIFORM_INITIALIZER_FIELD_NUMBER: _ClassVar[int]
    HE_NORMAL_INITIALIZER_FIELD_NUMBER: _ClassVar[int]
    HE_UNIFORM_INITIALIZER_FIELD_NUMBER: _ClassVar[int]
    LECUN_NORMAL_INITIALIZER_FIELD_NUMBER: _ClassVar[int]
    LECUN_UNIFORM_INITIALIZER_FIELD_NUMBER: _ClassVar[int]
    constant_initializer: ConstantInitializer
    value_initializer: ValueInitializer
    numpy_initializer: NumpyInitializer
    uniform_initializer: UniformInitializer
    normal_initializer: NormalInitializer
    glorot_normal_initializer: GlorotNormalInitializer
    glorot_uniform_initializer: GlorotUniformInitializer
    he_normal_initializer: HeNormalInitializer
    he_uniform_initializer: HeUniformInitializer
    lecun_normal_initializer: LeCunNormalInitializer
    lecun_uniform_initializer: LeCunUniformInitializer
    def __init__(self, constant_initializer: _Optional[_Union[ConstantInitializer, _Mapping]] = ..., value_initializer: _Optional[_Union[ValueInitializer, _Mapping]] = ..., numpy_initializer: _Optional[_Union[NumpyInitializer, _Mapping]] = ..., uniform_initializer: _Optional[_Union[UniformInitializer, _Mapping]] = ..., normal_initializer: _Optional[_Union[NormalInitializer, _Mapping]] = ..., glorot_normal_initializer: _Optional[_Union[GlorotNormalInitializer, _Mapping]] = ..., glorot_uniform_initializer: _Optional[_Union[GlorotUniformInitializer, _Mapping]] = ..., he_normal_initializer: _Optional[_Union[HeNormalInitializer, _Mapping]] = ..., he_uniform_initializer: _Optional[_Union[HeUniformInitializer, _Mapping]] = ..., lecun_normal_initializer: _Optional[_Union[LeCunNormalInitializer, _Mapping]] = ..., lecun_uniform_initializer: _Optional[_Union[LeCunUniformInitializer, _Mapping]] = ...) -> None: ...

class ConstantInitializer(_message.Message):
    __slots__ = ("value",)
    VALUE_FIELD_NUMBER: _ClassVar[int]
    value: float
    def __init__(self, value: _Optional[float] = ...) -> None: ...

class ValueInitializer(_message.Message):
    __slots__ = ("values", "values_d")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    VALUES_D_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    values_d: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, values: _Optional[_Iterable[float]] = ..., values_d: _Optional[_Iterable[float]] = ...) -> None: ...

class NumpyInitializer(_message.Message):
    __slots__ = ("file",)
    FILE_FIELD_NUMBER: _ClassVar[int]
    file: str
    def __init__(self, file: _Optional[str] = ...) -> None: ...

class UniformInitializer(_message.Message):
    __slots__ = ("min", "max")
    MIN_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    min: float
    max: float
    def __init__(self, min: _Optional[float] = ..., max: _Optional[float] = ...) -> None: ...

class NormalInitializer(_message.Message):
    __slots__ = ("mean", "standard_deviation")
    MEAN_FIELD_NUMBER: _ClassVar[int]
    STANDARD_DEVIATION_FIELD_NUMBER: _ClassVar[int]
    mean: float
    standard_deviation: float
    def __init__(self, mean: _Optional[float] = ..., standard_deviation: _Optional[float] = ...) -> None: ...

class GlorotNormalInitializer(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GlorotUniformInitializer(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class HeNormalInitializer(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class HeUniformInitializer(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class LeCunNormalInitializer(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class LeCunUniformInitializer(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Optimizer(_message.Message):
    __slots__ = ("no_optimizer", "adagrad", "adam", "hypergradient_adam", "rmsprop", "sgd")
    NO_OPTIMIZER_FIELD_NUMBER: _ClassVar[int]
    ADAGRAD_FIELD_NUMBER: _ClassVar[int]
    ADAM_FIELD_NUMBER: _ClassVar[int]
    HYPERGRADIENT_ADAM_FIELD_NUMBER: _ClassVar[int]
    RMSPROP_FIELD_NUMBER: _ClassVar[int]
    SGD_FIELD_NUMBER: _ClassVar[int]
    no_optimizer: NoOptimizer
    adagrad: AdaGrad
    adam: Adam
    hypergradient_adam: HypergradientAdam
    rmsprop: RMSprop
    sgd: SGDOptimizer
    def __init__(self, no_optimizer: _Optional[_Union[NoOptimizer, _Mapping]] = ..., adagrad: _Optional[_Union[AdaGrad, _Mapping]] = ..., adam: _Optional[_Union[Adam, _Mapping]] = ..., hypergradient_adam: _Optional[_Union[HypergradientAdam, _Mapping]] = ..., rmsprop: _Optional[_Union[RMSprop, _Mapping]] = ..., sgd: _Optional[_Union[SGDOptimizer, _Mapping]] = ...) -> None: ...

class NoOptimizer(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class AdaGrad(_message.Message):
    __slots__ = ("learn_rate", "eps")
    LEARN_RATE_FIELD_NUMBER: _ClassVar[int]
    EPS_FIELD_NUMBER: _ClassVar[int]
    learn_rate: float
    eps: float
    def __init__(self, learn_rate: _Optional[float] = ..., eps: _Optional[float] = ...) -> None: ...

class Adam(_message.Message):
    __slots__ = ("learn_rate", "beta1", "beta2", "eps", "adamw_weight_decay")
    LEARN_RATE_FIELD_NUMBER: _ClassVar[int]
    BETA1_FIELD_NUMBER: _ClassVar[int]
    BETA2_FIELD_NUMBER: _ClassVar[int]
    EPS_FIELD_NUMBER: _ClassVar[int]
    ADAMW_WEIGHT_DECAY_FIELD_NUMBER: _ClassVar[int]
    learn_rate: float
    beta1: float
    beta2: float
    eps: float
    adamw_weight_decay: float
    def __init__(self, learn_rate: _Optional[float] = ..., beta1: _Optional[float] = ..., beta2: _Optional[float] = ..., eps: _Optional[float] = ..., adamw_weight_decay: _Optional[float] = ...) -> None: ...

class HypergradientAdam(_message.Message):
    __slots__ = ("init_learning_rate", "hyper_learning_rate", "beta1", "beta2", "eps")
    INIT_LEARNING_RATE_FIELD_NUMBER: _ClassVar[int]
    HYPER_LEARNING_RATE_FIELD_NUMBER: _ClassVar[int]
    BETA1_FIELD_NUMBER: _ClassVar[int]
    BETA2_FIELD_NUMBER: _ClassVar[int]
    EPS_FIELD_NUMBER: _ClassVar[int]
    init_learning_rate: float
    hyper_learning_rate: float
    beta1: float
    beta2: float
    eps: float
    def __init__(self, init_learning_rate: _Optional[float] = ..., hyper_learning_rate: _Optional[float] = ..., beta1: _Optional[float] = ..., beta2: _Optional[float] = ..., eps: _Optional[float] = ...) -> None: ...

class RMSprop(_message.Message):
    __slots__ = ("learn_rate", "decay_rate", "eps")
    LEARN_RATE_FIELD_NUMBER: _ClassVar[int]
    DECAY_RATE_FIELD_NUMBER: _ClassVar[int]
    EPS_FIELD_NUMBER: _ClassVar[int]
    learn_rate: float
    decay_rate: float
    eps: float
    def __init__(self, learn_rate: _Optional[float] = ..., decay_rate: _Optional[float] = ..., eps: _Optional[float] = ...) -> None: ...

class SGDOptimizer(_message.Message):
    __slots__ = ("learn_rate", "momentum", "nesterov")
    LEARN_RATE_FIELD_NUMBER: _ClassVar[int]
    MOMENTUM_FIELD_NUMBER: _ClassVar[int]
    NESTEROV_FIELD_NUMBER: _ClassVar[int]
    learn_rate: float
    momentum: float
    nesterov: bool
    def __init__(self, learn_rate: _Optional[float] = ..., momentum: _Optional[float] = ..., nesterov: _Optional[bool] = ...) -> None: ...
