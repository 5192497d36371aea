from dumpgraph.schema import callbacks_pb2 as _callbacks_pb2
from dumpgraph.schema import common_pb2 as _common_pb2
from dumpgraph.schema import layer_pb2 as _layer_pb2
from dumpgraph.schema import readers_pb2 as _readers_pb2
from dumpgraph.schema import weights_pb2 as _weights_pb2
from google.protobuf import any_pb2 as _any_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SubGraphCommunication(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PT2PT: _ClassVar[SubGraphCommunication]
    COLL: _ClassVar[SubGraphCommunication]
    COLL_OPT: _ClassVar[SubGraphCommunication]
PT2PT: SubGraphCommunication
COLL: SubGraphCommunication
COLL_OPT: SubGraphCommunication

class Experiment(_message.Message):
    __slots__ = ("data_reader", "model", "optimizer", "data_set_metadata", "trainer", "training_algorithm")
    DATA_READER_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    OPTIMIZER_FIELD_NUMBER: _ClassVar[int]
    DATA_SET_METADATA_FIELD_NUMBER: _ClassVar[int]
    TRAINER_FIELD_NUMBER: _ClassVar[int]
    TRAINING_ALGORITHM_FIELD_NUMBER: _ClassVar[int]
    data_reader: _readers_pb2.DataReader
    model: Model
    optimizer: _weights_pb2.Optimizer
    data_set_metadata: _readers_pb2.Metadata
    trainer: Trainer
    training_algorithm: TrainingAlgorithm
    def __init__(self, data_reader: _Optional[_Union[_readers_pb2.DataReader, _Mapping]] = ..., model: _Optional[_Union[Model, _Mapping]] = ..., optimizer: _Optional[_Union[_weights_pb2.Optimizer, _Mapping]] = ..., data_set_metadata: _Optional[_Union[_readers_pb2.Metadata, _Mapping]] = ..., trainer: _Optional[_Union[Trainer, _Mapping]] = ..., training_algorithm: _Optional[_Union[TrainingAlgorithm, _Mapping]] = ...) -> None: ...

class Model(_message.Message):
    __slots__ = ("name", "objective_function", "metric", "data_layout", "num_epochs", "super_steps", "num_batches", "evaluation_frequency", "subgraph_communication", "enable_subgraph_topology", "subgraph_parent_grid_resources", "disable_cuda", "layer", "weights", "callback", "summarizer", "amp")
    NAME_FIELD_NUMBER: _ClassVar[int]
    OBJECTIVE_FUNCTION_FIELD_NUMBER: _ClassVar[int]
    METRIC_FIELD_NUMBER: _ClassVar[int]
    DATA_LAYOUT_FIELD_NUMBER: _ClassVar[int]
    NUM_EPOCHS_FIELD_NUMBER: _ClassVar[int]
    SUPER_STEPS_FIELD_NUMBER: _ClassVar[int]
    NUM_BATCHES_FIELD_NUMBER: _ClassVar[int]
    EVALUATION_FREQUENCY_FIELD_NUMBER: _ClassVar[int]
    SUBGRAPH_COMMUNICATION_FIELD_NUMBER: _ClassVar[int]
    ENABLE_SUBGRAPH_TOPOLOGY_FIELD_NUMBER: _ClassVar[int]
    SUBGRAPH_PARENT_GRID_RESOURCES_FIELD_NUMBER: _ClassVar[int]
    DISABLE_CUDA_FIELD_NUMBER: _ClassVar[int]
    LAYER_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    CALLBACK_FIELD_NUMBER: _ClassVar[int]
    SUMMARIZER_FIELD_NUMBER: _ClassVar[int]
    AMP_FIELD_NUMBER: _ClassVar[int]
    name: str
    objective_function: ObjectiveFunction
    metric: _containers.RepeatedCompositeFieldContainer[Metric]
    data_layout: str
    num_epochs: int
    super_steps: int
    num_batches: int
    evaluation_frequency: int
    subgraph_communication: SubGraphCommunication
    enable_subgraph_topology: bool
    subgraph_parent_grid_resources: int
    disable_cuda: bool
    layer: _containers.RepeatedCompositeFieldContainer[_layer_pb2.Layer]
    weights: _containers.RepeatedCompositeFieldContainer[_weights_pb2.Weights]
    callback: _containers.RepeatedCompositeFieldContainer[_callbacks_pb2.Callback]
    summarizer: _common_pb2.Skipped
    amp: _common_pb2.Skipped
    def __init__(self, name: _Optional[str] = ..., objective_function: _Optional[_Union[ObjectiveFunction, _Mapping]] = ..., metric: _Optional[_Iterable[_Union[Metric, _Mapping]]] = ..., data_layout: _Optional[str] = ..., num_epochs: _Optional[int] = ..., super_steps: _Optional[int] = ..., num_batches: _Optional[int] = ..., evaluation_frequency: _Optional[int] = ..., subgraph_communication: _Optional[_Union[SubGraphCommunication, str]] = ..., enable_subgraph_topology: _Optional[bool] = ..., subgraph_parent_grid_resources: _Optional[int] = ..., disable_cuda: _Optional[bool] = ..., layer: _Optional[_Iterable[_Union[_layer_pb2.Layer, _Mapping]]] = ..., weights: _Optional[_Iterable[_Union[_weights_pb2.Weights, _Mapping]]] = ..., callback: _Optional[_Iterable[_Union[_callbacks_pb2.Callback, _Mapping]]] = ..., summarizer: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., amp: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ...) -> None: ...

class ObjectiveFunction(_message.Message):
    __slots__ = ("layer_term", "l2_weight_regularization")
    LAYER_TERM_FIELD_NUMBER: _ClassVar[int]
    L2_WEIGHT_REGULARIZATION_FIELD_NUMBER: _ClassVar[int]
    layer_term: _containers.RepeatedCompositeFieldContainer[LayerTerm]
    l2_weight_regularization: _containers.RepeatedCompositeFieldContainer[L2WeightRegularization]
    def __init__(self, layer_term: _Optional[_Iterable[_Union[LayerTerm, _Mapping]]] = ..., l2_weight_regularization: _Optional[_Iterable[_Union[L2WeightRegularization, _Mapping]]] = ...) -> None: ...

class LayerTerm(_message.Message):
    __slots__ = ("scale_factor", "layer")
    SCALE_FACTOR_FIELD_NUMBER: _ClassVar[int]
    LAYER_FIELD_NUMBER: _ClassVar[int]
    scale_factor: float
    layer: str
    def __init__(self, scale_factor: _Optional[float] = ..., layer: _Optional[str] = ...) -> None: ...

class L2WeightRegularization(_message.Message):
    __slots__ = ("scale_factor", "weights")
    SCALE_FACTOR_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    scale_factor: float
    weights: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, scale_factor: _Optional[float] = ..., weights: _Optional[_Iterable[str]] = ...) -> None: ...

class Metric(_message.Message):
    __slots__ = ("layer_metric", "executable_metric", "python_metric")
    LAYER_METRIC_FIELD_NUMBER: _ClassVar[int]
    EXECUTABLE_METRIC_FIELD_NUMBER: _ClassVar[int]
    PYTHON_METRIC_FIELD_NUMBER: _ClassVar[int]
    layer_metric: LayerMetric
    executable_metric: _common_pb2.Skipped
    python_metric: _common_pb2.Skipped
    def __init__(self, layer_metric: _Optional[_Union[LayerMetric, _Mapping]] = ..., executable_metric: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., python_metric: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ...) -> None: ...

class LayerMetric(_message.Message):
    __slots__ = ("layer", "name", "unit")
    LAYER_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    layer: str
    name: str
    unit: str
    def __init__(self, layer: _Optional[str] = ..., name: _Optional[str] = ..., unit: _Optional[str] = ...) -> None: ...

class Trainer(_message.Message):
    __slots__ = ("name", "serialize_io", "callback", "mini_batch_size", "random_init_trainers_identically", "random_seed", "hydrogen_block_size", "data_coordinator", "training_algorithm")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SERIALIZE_IO_FIELD_NUMBER: _ClassVar[int]
    CALLBACK_FIELD_NUMBER: _ClassVar[int]
    MINI_BATCH_SIZE_FIELD_NUMBER: _ClassVar[int]
    RANDOM_INIT_TRAINERS_IDENTICALLY_FIELD_NUMBER: _ClassVar[int]
    RANDOM_SEED_FIELD_NUMBER: _ClassVar[int]
    HYDROGEN_BLOCK_SIZE_FIELD_NUMBER: _ClassVar[int]
    DATA_COORDINATOR_FIELD_NUMBER: _ClassVar[int]
    TRAINING_ALGORITHM_FIELD_NUMBER: _ClassVar[int]
    name: str
    serialize_io: bool
    callback: _containers.RepeatedCompositeFieldContainer[_callbacks_pb2.Callback]
    mini_batch_size: int
    random_init_trainers_identically: bool
    random_seed: int
    hydrogen_block_size: int
    data_coordinator: _common_pb2.Skipped
    training_algorithm: TrainingAlgorithm
    def __init__(self, name: _Optional[str] = ..., serialize_io: _Optional[bool] = ..., callback: _Optional[_Iterable[_Union[_callbacks_pb2.Callback, _Mapping]]] = ..., mini_batch_size: _Optional[int] = ..., random_init_trainers_identically: _Optional[bool] = ..., random_seed: _Optional[int] = ..., hydrogen_block_size: _Optional[int] = ..., data_coordinator: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., training_algorithm: _Optional[_Union[TrainingAlgorithm, _Mapping]] = ...) -> None: ...

class TrainingAlgorithm(_message.Message):
    __slots__ = ("name", "parameters")
    NAME_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    name: str
    parameters: _any_pb2.Any
    def __init__(self, name: _Optional[str] = ..., parameters: _Optional[_Union[_any_pb2.Any, _Mapping]] = ...) -> None: ...

class SGD(_message.Message):
    __slots__ = ("stopping_criteria", "suppress_timer_output")
    STOPPING_CRITERIA_FIELD_NUMBER: _ClassVar[int]
    SUPPRESS_TIMER_OUTPUT_FIELD_NUMBER: _ClassVar[int]
    stopping_criteria: StoppingCriteria
    suppress_timer_output: bool
    def __init__(self, stopping_criteria: _Optional[_Union[StoppingCriteria, _Mapping]] = ..., suppress_timer_output: _Optional[bool] = ...) -> None: ...

class StoppingCriteria(_message.Message):
    __slots__ = ("max_batches", "max_epochs", "max_seconds")
    MAX_BATCHES_FIELD_NUMBER: _ClassVar[int]
    MAX_EPOCHS_FIELD_NUMBER: _ClassVar[int]
    MAX_SECONDS_FIELD_NUMBER: _ClassVar[int]
    max_batches: int
    max_epochs: int
    max_seconds: float
    def __init__(self, max_batches: _Optional[int] = ..., max_epochs: _Optional[int] = ..., max_seconds: _Optional[float] = ...) -> None: ...
