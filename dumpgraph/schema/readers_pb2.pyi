from dumpgraph.schema import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class JagPiece(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    Undefined: _ClassVar[JagPiece]
    JAG_Image: _ClassVar[JagPiece]
    JAG_Scalar: _ClassVar[JagPiece]
    JAG_Input: _ClassVar[JagPiece]
Undefined: JagPiece
JAG_Image: JagPiece
JAG_Scalar: JagPiece
JAG_Input: JagPiece

class DataReader(_message.Message):
    __slots__ = ("max_par_io_size", "reader", "requires_data_set_metadata")
    MAX_PAR_IO_SIZE_FIELD_NUMBER: _ClassVar[int]
    READER_FIELD_NUMBER: _ClassVar[int]
    REQUIRES_DATA_SET_METADATA_FIELD_NUMBER: _ClassVar[int]
    max_par_io_size: int
    reader: _containers.RepeatedCompositeFieldContainer[Reader]
    requires_data_set_metadata: bool
    def __init__(self, max_par_io_size: _Optional[int] = ..., reader: _Optional[_Iterable[_Union[Reader, _Mapping]]] = ..., requires_data_set_metadata: _Optional[bool] = ...) -> None: ...

class Reader(_message.Message):
    __slots__ = ("name", "role", "shuffle", "data_filedir", "data_local_filedir", "data_filename", "label_filename", "sample_list", "validation_fraction", "tournament_fraction", "absolute_sample_count", "first_n", "fraction_of_data_to_use", "metadata_filename", "gan_labelling", "gan_label_value", "num_labels", "num_samples", "synth_dimensions", "synth_response_dimensions", "separator", "skip_cols", "skip_rows", "has_header", "label_col", "response_col", "disable_labels", "disable_responses", "enable_labels", "enable_responses", "format", "data_file_pattern", "num_neighbors", "max_neighborhood", "num_image_srcs", "scaling_factor_int16", "max_files_to_load", "sample_list_per_trainer", "sample_list_per_model", "sample_list_keep_order", "python", "node2vec", "python_dataset", "transforms", "hdf5_key_data", "hdf5_key_labels", "hdf5_key_responses", "hdf5_hyperslab_labels", "num_responses", "data_schema_filename", "experiment_schema_filename")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    SHUFFLE_FIELD_NUMBER: _ClassVar[int]
    DATA_FILEDIR_FIELD_NUMBER: _ClassVar[int]
    DATA_LOCAL_FILEDIR_FIELD_NUMBER: _ClassVar[int]
    DATA_FILENAME_FIELD_NUMBER: _ClassVar[int]
    LABEL_FILENAME_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_LIST_FIELD_NUMBER: _ClassVar[int]
    VALIDATION_FRACTION_FIELD_NUMBER: _ClassVar[int]
    TOURNAMENT_FRACTION_FIELD_NUMBER: _ClassVar[int]
    ABSOLUTE_SAMPLE_COUNT_FIELD_NUMBER: _ClassVar[int]
    FIRST_N_FIELD_NUMBER: _ClassVar[int]
    FRACTION_OF_DATA_TO_USE_FIELD_NUMBER: _ClassVar[int]
    METADATA_FILENAME_FIELD_NUMBER: _ClassVar[int]
    GAN_LABELLING_FIELD_NUMBER: _ClassVar[int]
    GAN_LABEL_VALUE_FIELD_NUMBER: _ClassVar[int]
    NUM_LABELS_FIELD_NUMBER: _ClassVar[int]
    NUM_SAMPLES_FIELD_NUMBER: _ClassVar[int]
    SYNTH_DIMENSIONS_FIELD_NUMBER: _ClassVar[int]
    SYNTH_RESPONSE_DIMENSIONS_FIELD_NUMBER: _ClassVar[int]
    SEPARATOR_FIELD_NUMBER: _ClassVar[int]
    SKIP_COLS_FIELD_NUMBER: _ClassVar[int]
    SKIP_ROWS_FIELD_NUMBER: _ClassVar[int]
    HAS_HEADER_FIELD_NUMBER: _ClassVar[int]
    LABEL_COL_FIELD_NUMBER: _ClassVar[int]
    RESPONSE_COL_FIELD_NUMBER: _ClassVar[int]
    DISABLE_LABELS_FIELD_NUMBER: _ClassVar[int]
    DISABLE_RESPONSES_FIELD_NUMBER: _ClassVar[int]
    ENABLE_LABELS_FIELD_NUMBER: _ClassVar[int]
    ENABLE_RESPONSES_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    DATA_FILE_PATTERN_FIELD_NUMBER: _ClassVar[int]
    NUM_NEIGHBORS_FIELD_NUMBER: _ClassVar[int]
    MAX_NEIGHBORHOOD_FIELD_NUMBER: _ClassVar[int]
    NUM_IMAGE_SRCS_FIELD_NUMBER: _ClassVar[int]
    SCALING_FACTOR_INT16_FIELD_NUMBER: _ClassVar[int]
    MAX_FILES_TO_LOAD_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_LIST_PER_TRAINER_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_LIST_PER_MODEL_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_LIST_KEEP_ORDER_FIELD_NUMBER: _ClassVar[int]
    PYTHON_FIELD_NUMBER: _ClassVar[int]
    NODE2VEC_FIELD_NUMBER: _ClassVar[int]
    PYTHON_DATASET_FIELD_NUMBER: _ClassVar[int]
    TRANSFORMS_FIELD_NUMBER: _ClassVar[int]
    HDF5_KEY_DATA_FIELD_NUMBER: _ClassVar[int]
    HDF5_KEY_LABELS_FIELD_NUMBER: _ClassVar[int]
    HDF5_KEY_RESPONSES_FIELD_NUMBER: _ClassVar[int]
    HDF5_HYPERSLAB_LABELS_FIELD_NUMBER: _ClassVar[int]
    NUM_RESPONSES_FIELD_NUMBER: _ClassVar[int]
    DATA_SCHEMA_FILENAME_FIELD_NUMBER: _ClassVar[int]
    EXPERIMENT_SCHEMA_FILENAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    role: str
    shuffle: bool
    data_filedir: str
    data_local_filedir: str
    data_filename: str
    label_filename: str
    sample_list: str
    validation_fraction: float
    tournament_fraction: float
    absolute_sample_count: int
    first_n: int
    fraction_of_data_to_use: float
    metadata_filename: str
    gan_labelling: bool
    gan_label_value: int
    num_labels: int
    num_samples: int
    synth_dimensions: str
    synth_response_dimensions: str
    separator: str
    skip_cols: int
    skip_rows: int
    has_header: bool
    label_col: int
    response_col: int
    disable_labels: bool
    disable_responses: bool
    enable_labels: bool
    enable_responses: bool
    format: str
    data_file_pattern: str
    num_neighbors: int
    max_neighborhood: int
    num_image_srcs: int
    scaling_factor_int16: float
    max_files_to_load: int
    sample_list_per_trainer: bool
    sample_list_per_model: bool
    sample_list_keep_order: bool
    python: _common_pb2.Skipped
    node2vec: Node2VecDataReader
    python_dataset: _common_pb2.Skipped
    transforms: _containers.RepeatedCompositeFieldContainer[Transform]
    hdf5_key_data: str
    hdf5_key_labels: str
    hdf5_key_responses: str
    hdf5_hyperslab_labels: bool
    num_responses: int
    data_schema_filename: str
    experiment_schema_filename: str
    def __init__(self, name: _Optional[str] = ..., role: _Optional[str] = ..., shuffle: _Optional[bool] = ..., data_filedir: _Optional[str] = ..., data_local_filedir: _Optional[str] = ..., data_filename: _Optional[str] = ..., label_filename: _Optional[str] = ..., sample_list: _Optional[str] = ..., validation_fraction: _Optional[float] = ..., tournament_fraction: _Optional[float] = ..., absolute_sample_count: _Optional[int] = ..., first_n: _Optional[int] = ..., fraction_of_data_to_use: _Optional[float] = ..., metadata_filename: _Optional[str] = ..., gan_labelling: _Optional[bool] = ..., gan_label_value: _Optional[int] = ..., num_labels: _Optional[int] = ..., num_samples: _Optional[int] = ..., synth_dimensions: _Optional[str] = ..., synth_response_dimensions: _Optional[str] = ..., separator: _Optional[str] = ..., skip_cols: _Optional[int] = ..., skip_rows: _Optional[int] = ..., has_header: _Optional[bool] = ..., label_col: _Optional[int] = ..., response_col: _Optional[int] = ..., disable_labels: _Optional[bool] = ..., disable_responses: _Optional[bool] = ..., enable_labels: _Optional[bool] = ..., enable_responses: _Optional[bool] = ..., format: _Optional[str] = ..., data_file_pattern: _Optional[str] = ..., num_neighbors: _Optional[int] = ..., max_neighborhood: _Optional[int] = ..., num_image_srcs: _Optional[int] = ..., scaling_factor_int16: _Optional[float] = ..., max_files_to_load: _Optional[int] = ..., sample_list_per_trainer: _Optional[bool] = ..., sample_list_per_model: _Optional[bool] = ..., sample_list_keep_order: _Optional[bool] = ..., python: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., node2vec: _Optional[_Union[Node2VecDataReader, _Mapping]] = ..., python_dataset: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., transforms: _Optional[_Iterable[_Union[Transform, _Mapping]]] = ..., hdf5_key_data: _Optional[str] = ..., hdf5_key_labels: _Optional[str] = ..., hdf5_key_responses: _Optional[str] = ..., hdf5_hyperslab_labels: _Optional[bool] = ..., num_responses: _Optional[int] = ..., data_schema_filename: _Optional[str] = ..., experiment_schema_filename: _Optional[str] = ...) -> None: ...

class Node2VecDataReader(_message.Message):
    __slots__ = ("graph_file", "epoch_size", "walk_length", "return_param", "inout_param", "num_negative_samples")
    GRAPH_FILE_FIELD_NUMBER: _ClassVar[int]
    EPOCH_SIZE_FIELD_NUMBER: _ClassVar[int]
    WALK_LENGTH_FIELD_NUMBER: _ClassVar[int]
    RETURN_PARAM_FIELD_NUMBER: _ClassVar[int]
    INOUT_PARAM_FIELD_NUMBER: _ClassVar[int]
    NUM_NEGATIVE_SAMPLES_FIELD_NUMBER: _ClassVar[int]
    graph_file: str
    epoch_size: int
    walk_length: int
    return_param: float
    inout_param: float
    num_negative_samples: int
    def __init__(self, graph_file: _Optional[str] = ..., epoch_size: _Optional[int] = ..., walk_length: _Optional[int] = ..., return_param: _Optional[float] = ..., inout_param: _Optional[float] = ..., num_negative_samples: _Optional[int] = ...) -> None: ...

class Transform(_message.Message):
    __slots__ = ("normalize", "sample_normalize", "scale", "center_crop", "colorize", "grayscale", "horizontal_flip", "normalize_to_lbann_layout", "random_affine", "random_crop", "random_resized_crop", "random_resized_crop_with_fixed_aspect_ratio", "resize", "resized_center_crop", "to_lbann_layout", "vertical_flip", "adjust_brightness", "adjust_contrast", "adjust_saturation", "color_jitter", "cutout", "pad")
    NORMALIZE_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_NORMALIZE_FIELD_NUMBER: _ClassVar[int]
    SCALE_FIELD_NUMBER: _ClassVar[int]
    CENTER_CROP_FIELD_NUMBER: _ClassVar[int]
    COLORIZE_FIELD_NUMBER: _ClassVar[int]
    GRAYSCALE_FIELD_NUMBER: _ClassVar[int]
    HORIZONTAL_FLIP_FIELD_NUMBER: _ClassVar[int]
    NORMALIZE_TO_LBANN_LAYOUT_FIELD_NUMBER: _ClassVar[int]
    RANDOM_AFFINE_FIELD_NUMBER: _ClassVar[int]
    RANDOM_CROP_FIELD_NUMBER: _ClassVar[int]
    RANDOM_RESIZED_CROP_FIELD_NUMBER: _ClassVar[int]
    RANDOM_RESIZED_CROP_WITH_FIXED_ASPECT_RATIO_FIELD_NUMBER: _ClassVar[int]
    RESIZE_FIELD_NUMBER: _ClassVar[int]
    RESIZED_CENTER_CROP_FIELD_NUMBER: _ClassVar[int]
    TO_LBANN_LAYOUT_FIELD_NUMBER: _ClassVar[int]
    VERTICAL_FLIP_FIELD_NUMBER: _ClassVar[int]
    ADJUST_BRIGHTNESS_FIELD_NUMBER: _ClassVar[int]
    ADJUST_CONTRAST_FIELD_NUMBER: _ClassVar[int]
    ADJUST_SATURATION_FIELD_NUMBER: _ClassVar[int]
    COLOR_JITTER_FIELD_NUMBER: _ClassVar[int]
    CUTOUT_FIELD_NUMBER: _ClassVar[int]
    PAD_FIELD_NUMBER: _ClassVar[int]
    normalize: _common_pb2.Skipped
    sample_normalize: _common_pb2.Skipped
    scale: _common_pb2.Skipped
    center_crop: CenterCrop
    colorize: _common_pb2.Skipped
    grayscale: Grayscale
    horizontal_flip: _common_pb2.Skipped
    normalize_to_lbann_layout: _common_pb2.Skipped
    random_affine: _common_pb2.Skipped
    random_crop: RandomCrop
    random_resized_crop: RandomResizedCrop
    random_resized_crop_with_fixed_aspect_ratio: FixedAspectCrop
    resize: Resize
    resized_center_crop: ResizedCenterCrop
    to_lbann_layout: _common_pb2.Skipped
    vertical_flip: _common_pb2.Skipped
    adjust_brightness: _common_pb2.Skipped
    adjust_contrast: _common_pb2.Skipped
    adjust_saturation: _common_pb2.Skipped
    color_jitter: _common_pb2.Skipped
    cutout: _common_pb2.Skipped
    pad: _common_pb2.Skipped
    def __init__(self, normalize: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., sample_normalize: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., scale: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., center_crop: _Optional[_Union[CenterCrop, _Mapping]] = ..., colorize: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., grayscale: _Optional[_Union[Grayscale, _Mapping]] = ..., horizontal_flip: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., normalize_to_lbann_layout: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., random_affine: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., random_crop: _Optional[_Union[RandomCrop, _Mapping]] = ..., random_resized_crop: _Optional[_Union[RandomResizedCrop, _Mapping]] = ..., random_resized_crop_with_fixed_aspect_ratio: _Optional[_Union[FixedAspectCrop, _Mapping]] = ..., resize: _Optional[_Union[Resize, _Mapping]] = ..., resized_center_crop: _Optional[_Union[ResizedCenterCrop, _Mapping]] = ..., to_lbann_layout: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., vertical_flip: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., adjust_brightness: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., adjust_contrast: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., adjust_saturation: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., color_jitter: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., cutout: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ..., pad: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ...) -> None: ...

class CenterCrop(_message.Message):
    __slots__ = ("height", "width")
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    height: int
    width: int
    def __init__(self, height: _Optional[int] = ..., width: _Optional[int] = ...) -> None: ...

class RandomCrop(_message.Message):
    __slots__ = ("height", "width")
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    height: int
    width: int
    def __init__(self, height: _Optional[int] = ..., width: _Optional[int] = ...) -> None: ...

class RandomResizedCrop(_message.Message):
    __slots__ = ("height", "width", "scale_min", "scale_max", "ar_min", "ar_max")
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    SCALE_MIN_FIELD_NUMBER: _ClassVar[int]
    SCALE_MAX_FIELD_NUMBER: _ClassVar[int]
    AR_MIN_FIELD_NUMBER: _ClassVar[int]
    AR_MAX_FIELD_NUMBER: _ClassVar[int]
    height: int
    width: int
    scale_min: float
    scale_max: float
    ar_min: float
    ar_max: float
    def __init__(self, height: _Optional[int] = ..., width: _Optional[int] = ..., scale_min: _Optional[float] = ..., scale_max: _Optional[float] = ..., ar_min: _Optional[float] = ..., ar_max: _Optional[float] = ...) -> None: ...

class Resize(_message.Message):
    __slots__ = ("height", "width")
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    height: int
    width: int
    def __init__(self, height: _Optional[int] = ..., width: _Optional[int] = ...) -> None: ...

class ResizedCenterCrop(_message.Message):
    __slots__ = ("height", "width", "crop_height", "crop_width")
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    CROP_HEIGHT_FIELD_NUMBER: _ClassVar[int]
    CROP_WIDTH_FIELD_NUMBER: _ClassVar[int]
    height: int
    width: int
    crop_height: int
    crop_width: int
    def __init__(self, height: _Optional[int] = ..., width: _Optional[int] = ..., crop_height: _Optional[int] = ..., crop_width: _Optional[int] = ...) -> None: ...

class FixedAspectCrop(_message.Message):
    __slots__ = ("height", "width", "crop_height", "crop_width")
    HEIGHT_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    CROP_HEIGHT_FIELD_NUMBER: _ClassVar[int]
    CROP_WIDTH_FIELD_NUMBER: _ClassVar[int]
    height: int
    width: int
    crop_height: int
    crop_width: int
    def __init__(self, height: _Optional[int] = ..., width: _Optional[int] = ..., crop_height: _Optional[int] = ..., crop_width: _Optional[int] = ...) -> None: ...

class Grayscale(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Metadata(_message.Message):
    __slots__ = ("schema", "normalization")
    SCHEMA_FIELD_NUMBER: _ClassVar[int]
    NORMALIZATION_FIELD_NUMBER: _ClassVar[int]
    schema: JagSchema
    normalization: _common_pb2.Skipped
    def __init__(self, schema: _Optional[_Union[JagSchema, _Mapping]] = ..., normalization: _Optional[_Union[_common_pb2.Skipped, _Mapping]] = ...) -> None: ...

class JagSchema(_message.Message):
    __slots__ = ("scalar_prefix", "image_prefix", "input_prefix", "image_height", "image_width", "image_num_channels", "split_jag_image_channels", "jag_image_keys", "jag_scalar_keys", "jag_input_keys", "jag_scalar_filters", "jag_scalar_prefix_filters", "jag_input_filters", "jag_input_prefix_filters", "independent", "dependent")
    SCALAR_PREFIX_FIELD_NUMBER: _ClassVar[int]
    IMAGE_PREFIX_FIELD_NUMBER: _ClassVar[int]
    INPUT_PREFIX_FIELD_NUMBER: _ClassVar[int]
    IMAGE_HEIGHT_FIELD_NUMBER: _ClassVar[int]
    IMAGE_WIDTH_FIELD_NUMBER: _ClassVar[int]
    IMAGE_NUM_CHANNELS_FIELD_NUMBER: _ClassVar[int]
    SPLIT_JAG_IMAGE_CHANNELS_FIELD_NUMBER: _ClassVar[int]
    JAG_IMAGE_KEYS_FIELD_NUMBER: _ClassVar[int]
    JAG_SCALAR_KEYS_FIELD_NUMBER: _ClassVar[int]
    JAG_INPUT_KEYS_FIELD_NUMBER: _ClassVar[int]
    JAG_SCALAR_FILTERS_FIELD_NUMBER: _ClassVar[int]
    JAG_SCALAR_PREFIX_FILTERS_FIELD_NUMBER: _ClassVar[int]
    JAG_INPUT_FILTERS_FIELD_NUMBER: _ClassVar[int]
    JAG_INPUT_PREFIX_FILTERS_FIELD_NUMBER: _ClassVar[int]
    INDEPENDENT_FIELD_NUMBER: _ClassVar[int]
    DEPENDENT_FIELD_NUMBER: _ClassVar[int]
    scalar_prefix: str
    image_prefix: str
    input_prefix: str
    image_height: int
    image_width: int
    image_num_channels: int
    split_jag_image_channels: bool
    jag_image_keys: _containers.RepeatedScalarFieldContainer[str]
    jag_scalar_keys: _containers.RepeatedScalarFieldContainer[str]
    jag_input_keys: _containers.RepeatedScalarFieldContainer[str]
    jag_scalar_filters: _containers.RepeatedScalarFieldContainer[str]
    jag_scalar_prefix_filters: _containers.RepeatedCompositeFieldContainer[_common_pb2.Skipped]
    jag_input_filters: _containers.RepeatedScalarFieldContainer[str]
    jag_input_prefix_filters: _containers.RepeatedCompositeFieldContainer[_common_pb2.Skipped]
    independent: _containers.RepeatedCompositeFieldContainer[JagSlice]
    dependent: _containers.RepeatedCompositeFieldContainer[JagSlice]
    def __init__(self, scalar_prefix: _Optional[str] = ..., image_prefix: _Optional[str] = ..., input_prefix: _Optional[str] = ..., image_height: _Optional[int] = ..., image_width: _Optional[int] = ..., image_num_channels: _Optional[int] = ..., split_jag_image_channels: _Optional[bool] = ..., jag_image_keys: _Optional[_Iterable[str]] = ..., jag_scalar_keys: _Optional[_Iterable[str]] = ..., jag_input_keys: _Optional[_Iterable[str]] = ..., jag_scalar_filters: _Optional[_Iterable[str]] = ..., jag_scalar_prefix_filters: _Optional[_Iterable[_Union[_common_pb2.Skipped, _Mapping]]] = ..., jag_input_filters: _Optional[_Iterable[str]] = ..., jag_input_prefix_filters: _Optional[_Iterable[_Union[_common_pb2.Skipped, _Mapping]]] = ..., independent: _Optional[_Iterable[_Union[JagSlice, _Mapping]]] = ..., dependent: _Optional[_Iterable[_Union[JagSlice, _Mapping]]] = ...) -> None: ...

class JagSlice(_message.Message):
    __slots__ = ("pieces",)
    PIECES_FIELD_NUMBER: _ClassVar[int]
    pieces: _containers.RepeatedScalarFieldContainer[JagPiece]
    def __init__(self, pieces: _Optional[_Iterable[_Union[JagPiece, str]]] = ...) -> None: ...
