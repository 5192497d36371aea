from dumpgraph.schema import common_pb2 as _common_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Callback(_message.Message):
    __slots__ = ("debug_io", "dump_model_graph", "profiler", "adaptive_learning_rate", "alternate_updates", "check_dataset", "check_gradients", "check_metric", "check_nan", "check_small", "checkpoint", "clip_gradient_norm", "compute_model_size", "confusion_matrix", "cosine_decay_learning_rate", "custom_learning_rate", "debug", "disp_io_stats", "drop_fixed_learning_rate", "dump_error_signals", "dump_gradients", "dump_mb_indices", "dump_outputs", "dump_weights", "early_stopping", "evaluate_progress", "export_onnx", "gpu_memory_usage", "hang", "imcomm", "init", "linear_growth_learning_rate", "load_model", "ltfb", "memory_profiler", "minibatch_schedule", "mixup", "optimizerwise_adaptive_learning_rate", "perturb_adam", "perturb_dropout", "perturb_learning_rate", "perturb_weights", "poly_learning_rate", "print", "print_model_description", "progress_bar", "replace_weights", "save_images", "save_model", "save_topk_models", "set_learning_rate", "set_weights_value", "step_learning_rate", "step_minibatch", "summarize_images", "summary", "sync_layers", "sync_selected", "timeline", "timer")
    DEBUG_IO_FIELD_NUMBER: _ClassVar[int]
    DUMP_MODEL_GRAPH_FIELD_NUMBER: _ClassVar[int]
    PROFILER_FIELD_NUMBER: _ClassVar[int]
    ADAPTIVE_LEARNING_RATE_FIELD_NUMBER: _ClassVar[int]
    ALTERNATE_UPDATES_FIELD_NUMBER: _ClassVar[int]
    CHECK_DATASET_FIELD_NUMBER: _ClassVar[int]
    CHECK_GRADIENTS_FIELD_NUMBER: _ClassVar[int]
    CHECK_METRIC_FIELD_NUMBER: _ClassVar[int]
    CHECK_NAN_FIELD_NUMBER: _ClassVar[int]
    CHECK_SMALL_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    CLIP_GRADIENT_NORM_FIELD_NUMBER: _ClassVar[int]
    COMPUTE_MODEL_SIZE_FIELD_NUMBER: _ClassVar[int]
    CONFUSION_MATRIX_FIELD_NUMBER: _ClassVar[int]
    COSINE_DECAY_LEARNING_RATE_FIELD_NUMBER: _ClassVar[int]
    CUSTOM_LEARNING_RATE_FIELD_NUMBER: _ClassVar[int]
    DEBUG_FIELD_NUMBER: _ClassVar[int]
    DISP_IO_STATS_FIELD_NUMBER: _ClassVar[int]
    DROP_FIXED_LEARNING_RATE_FIELD_NUMBER: _ClassVar[int]
    DUMP_ERROR_SIGNALS_FIELD_NUMBER: _ClassVar[int]
    DUMP_GRADIENTS_FIELD_NUMBER: _ClassVar[int]
    DUMP_MB_INDICES_FIELD_NUMBER: _ClassVar[int]
    DUMP_OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    DUMP_WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    EARLY_STOPPING_FIELD_NUMBER: _ClassVar[int]
    EVALUATE_PROGRESS_FIELD_NUMBER: _ClassVar[int]
    EXPORT_ONNX_FIELD_NUMBER: _ClassVar[int]
    GPU_MEMORY_USAGE_FIELD_NUMBER: _ClassVar[int]
    HANG_FIELD_NUMBER: _ClassVar[int]
    IMCOMM_FIELD_NUMBER: _ClassVar[int]
    INIT_FIELD_NUMBER: _ClassVar[int]
    LINEAR_GROWTH_LEARNING_RATE_FIELD_NUMBER: _ClassVar[int]
    LOAD_MODEL_FIELD_NUMBER: _ClassVar[int]
    LTFB_FIELD_NUMBER: _ClassVar[int]
    MEMORY_PROFILER_FIELD_NUMBER: _ClassVar[int]
    MINIBATCH_SCHEDULE_FIELD_NUMBER: _ClassVar[int]
    MIXUP_FIELD_NUMBER: _ClassVar[int]
    OPTIMIZERWISE_ADAPTIVE_LEARNING_RATE_FIELD_NUMBER: _ClassVar[int]
    PERTURB_ADAM_FIELD_NUMBER: _ClassVar[int]
    PERTURB_DROPOUT_FIELD_NUMBER: _ClassVar[int]
    PERTURB_LEARNING_RATE_FIELD_NUMBER: _ClassVar[int]
    PERTURB_WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    POLY_LEARNING_RATE_FIELD_NUMBER: _ClassVar[int]
    PRINT_FIELD_NUMBER: _ClassVar[int]
    PRINT_MODEL_DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_BAR_FIELD_NUMBER: _ClassVar[int]
    REPLACE_WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    SAVE_IMAGES_FIELD_NUMBER: _ClassVar[int]
    SAVE_MODEL_FIELD_NUMBER: _ClassVar[int]
    SAVE_TOPK_MODELS_FIELD_NUMBER: _ClassVar[int]
    SET_LEARNING_RATE_FIELD_NUMBER: _ClassVar[int]
    SET_WEIGHTS_VALUE_FIELD_NUMBER: _ClassVar[int]
    STEP_LEARNING_RATE_FIELD_NUMBER: _ClassVar[int]
    STEP_MINIBATCH_FIELD_NUMBER: _ClassVar[int]
    SUMMARIZE_IMAGES_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    SYNC_LAYERS_FIELD_NUMBER: _ClassVar[int]
    SYNC_SELECTED_FIELD_NUMBER: _ClassVar[int]
    TIMELINE_FIELD_NUMBER: _ClassVar[int]
    TIMER_FIELD_NUMBER: _ClassVar[int]
    debug_io: DebugIO
    dump_model_graph: DumpModelGraph
    profiler: Profiler
    adaptive_learning_rate: _common_pb2.Skipped
    alternate_updates: _common_pb2.Skipped
    check_dataset: _common_pb2.Skipped
    check_gradients: _common_pb2.Skipped
    check_metric: _common_pb2.Skipped
    check_nan: _common_pb2.Skipped
    check_small: _common_pb2.Skipped
    checkpoint: _common_pb2.Skipped
    clip_gradient_norm: _common_pb2.Skipped
    compute_model_size: _common_pb2.Skipped
    confusion_matrix: _common_pb2.Skipped
    cosine_decay_learning_rate: _common_pb2.Skipped
    custom_learning_rate: _common_pb2.Skipped
    debug: _common_pb2.Skipped
    disp_io_stats: _common_pb2.Skipped
    drop_fixed_learning_rate: _common_pb2.Skipped
    dump_error_signals: _common_pb2.Skipped
    dump_gradients: _common_pb2.Skipped
    dump_mb_indices: _common_pb2.Skipped
    dump_outputs: _common_pb2.Skipped
    dump_weights: _common_pb2.Skipped
    early_stopping: _common_pb2.Skipped
    evaluate_progress: _common_pb2.Skipped
    export_onnx: _common_pb2.Skipped
    gpu_memory_usage: _common_pb2.Skipped
    hang: _common_pb2.Skipped
    imcomm: _common_pb2.Skipped
    init: _common_pb2.Skipped
    linear_growth_learning_rate: _common_pb2.Skipped
    load_model: _common_pb2.Skipped
    ltfb: _common_pb2.Skipped
    memory_profiler: _common_pb2.Skipped
    minibatch_schedule: _common_pb2.Skipped
    mixup: _common_pb2.Skipped
    optimizerwise_adaptive_learning_rate: _common_pb2.Skipped
    perturb_adam: _common_pb2.Skipped
    perturb_dropout: _common_pb2.Skipped
    perturb_learning_rate: _common_pb2.Skipped
    perturb_weights: _common_pb2.Skipped
    poly_learning_rate: _common_pb2.Skipped
    print: _common_pb2.Skipped
    print_model_description: _common_pb2.Skipped
    progress_bar: _common_pb2.Skipped
    replace_weights: _common_pb2.Skipped
    save_images: _common_pb2.Skipped
    save_model: _common_pb2.Skipped
    save_topk_models: _common_pb2.Skipped
    set_learning_rate: _common_pb2.Skipped
    set_weights_value: _common_pb2.Skipped
    step_learning_rate: _common_pb2.Skipped
    step_minibatch: _common_pb2.Skipped
    summarize_images: _common_pb2.Skipped
    summary: _common_pb2.Skipped
    sync_layers: _common_pb2.Skipped
    sync_selected: _common_pb2.Skipped
    timeline: _common_pb2.Skipped
    timer: _common_pb2.Skipped
    def __init__(self, debug_io: _Optional[_Union[DebugIO, _Mapping]] = ..., dump_model_graph: _Optional[_Union[DumpModelGraph, _Mapping]] = ..., profiler: _Optional[_Union[Profiler, _Mapping]] = ..., adaptive_learning_rate: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., alternate_updates: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., check_dataset: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., check_gradients: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., check_metric: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., check_nan: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., check_small: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., checkpoint: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., clip_gradient_norm: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., compute_model_size: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., confusion_matrix: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., cosine_decay_learning_rate: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., custom_learning_rate: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., debug: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., disp_io_stats: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., drop_fixed_learning_rate: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., dump_error_signals: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., dump_gradients: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., dump_mb_indices: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., dump_outputs: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., dump_weights: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., early_stopping: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., evaluate_progress: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., export_onnx: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., gpu_memory_usage: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., hang: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., imcomm: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., init: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., linear_growth_learning_rate: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., load_model: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., ltfb: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., memory_profiler: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., minibatch_schedule: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., mixup: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., optimizerwise_adaptive_learning_rate: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., perturb_adam: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., perturb_dropout: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., perturb_learning_rate: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., perturb_weights: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., poly_learning_rate: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., print: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., print_model_description: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., progress_bar: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., replace_weights: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., save_images: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., save_model: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., save_topk_models: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., set_learning_rate: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., set_weights_value: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., step_learning_rate: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., step_minibatch: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., summarize_images: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., summary: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., sync_layers: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., sync_selected: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., timeline: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., timer: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ...) -> None: ...

class DumpModelGraph(_message.Message):
    __slots__ = ("basename", "print")
    BASENAME_FIELD_NUMBER: _ClassVar[int]
    PRINT_FIELD_NUMBER: _ClassVar[int]
    basename: str
    print: bool
    def __init__(self, basename: _Optional[str] = ..., print: _Optional[bool] = ...) -> None: ...

class Profiler(_message.Message):
    __slots__ = ("sync", "skip_init")
    SYNC_FIELD_NUMBER: _ClassVar[int]
    SKIP_INIT_FIELD_NUMBER: _ClassVar[int]
    sync: bool
    skip_init: bool
    def __init__(self, sync: _Optional[bool] = ..., skip_init: _Optional[bool] = ...) -> None: ...

class DebugIO(_message.Message):
    __slots__ = ("phase", "lvl")
    PHASE_FIELD_NUMBER: _ClassVar[int]
    LVL_FIELD_NUMBER: _ClassVar[int]
    phase: str
    lvl: int
    def __init__(self, phase: _Optional[str] = ..., lvl: _Optional[int] = ...) -> None: ...
