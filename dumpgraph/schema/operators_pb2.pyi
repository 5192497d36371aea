from dumpgraph.schema import common_pb2 as _common_pb2
from google.protobuf import any_pb2 as _any_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Operator(_message.Message):
    __slots__ = ("input_datatype", "output_datatype", "device_allocation", "parameters")
    INPUT_DATATYPE_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_DATATYPE_FIELD_NUMBER: _ClassVar[int]
    DEVICE_ALLOCATION_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    input_datatype: _common_pb2.DataType
    output_datatype: _common_pb2.DataType
    device_allocation: _common_pb2.DeviceAllocation
    parameters: _any_pb2.Any
    def __init__(self, input_datatype: _Optional[_Union[_common_pb2.DataType, str]] = ..., output_datatype: _Optional[_Union[_common_pb2.DataType, str]] = ..., device_allocation: _Optional[_Union[_common_pb2.DeviceAllocation, str]] = ..., parameters: _Optional[_Union[_any_pb2.Any, _Mapping]] = ...) -> None: ...

class ClampOperator(_message.Message):
    __slots__ = ("min", "max")
    MIN_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    min: float
    max: float
    def __init__(self, min: _Optional[float] = ..., max: _Optional[float] = ...) -> None: ...

class SelectOperator(_message.Message):
    __slots__ = ("value", "constant_if_true", "constant_if_false", "value_if_true", "value_if_false", "epsilon")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    CONSTANT_IF_TRUE_FIELD_NUMBER: _ClassVar[int]
    CONSTANT_IF_FALSE_FIELD_NUMBER: _ClassVar[int]
    VALUE_IF_TRUE_FIELD_NUMBER: _ClassVar[int]
    VALUE_IF_FALSE_FIELD_NUMBER: _ClassVar[int]
    EPSILON_FIELD_NUMBER: _ClassVar[int]
    value: float
    constant_if_true: bool
    constant_if_false: bool
    value_if_true: float
    value_if_false: float
    epsilon: float
    def __init__(self, value: _Optional[float] = ..., constant_if_true: _Optional[bool] = ..., constant_if_false: _Optional[bool] = ..., value_if_true: _Optional[float] = ..., value_if_false: _Optional[float] = ..., epsilon: _Optional[float] = ...) -> None: ...

class AddConstantOperator(_message.Message):
    __slots__ = ("constant",)
    CONSTANT_FIELD_NUMBER: _ClassVar[int]
    constant: float
    def __init__(self, constant: _Optional[float] = ...) -> None: ...

class ScaleOperator(_message.Message):
    __slots__ = ("constant",)
    CONSTANT_FIELD_NUMBER: _ClassVar[int]
    constant: float
    def __init__(self, constant: _Optional[float] = ...) -> None: ...

class SubtractConstantOperator(_message.Message):
    __slots__ = ("constant",)
    CONSTANT_FIELD_NUMBER: _ClassVar[int]
    constant: float
    def __init__(self, constant: _Optional[float] = ...) -> None: ...

class ConstantSubtractOperator(_message.Message):
    __slots__ = ("constant",)
    CONSTANT_FIELD_NUMBER: _ClassVar[int]
    constant: float
    def __init__(self, constant: _Optional[float] = ...) -> None: ...

class MaxConstantOperator(_message.Message):
    __slots__ = ("constant",)
    CONSTANT_FIELD_NUMBER: _ClassVar[int]
    constant: float
    def __init__(self, constant: _Optional[float] = ...) -> None: ...

class MinConstantOperator(_message.Message):
    __slots__ = ("constant",)
    CONSTANT_FIELD_NUMBER: _ClassVar[int]
    constant: float
    def __init__(self, constant: _Optional[float] = ...) -> None: ...

class NotEqualConstantOperator(_message.Message):
    __slots__ = ("constant",)
    CONSTANT_FIELD_NUMBER: _ClassVar[int]
    constant: float
    def __init__(self, constant: _Optional[float] = ...) -> None: ...

class EqualConstantOperator(_message.Message):
    __slots__ = ("constant",)
    CONSTANT_FIELD_NUMBER: _ClassVar[int]
    constant: float
    def __init__(self, constant: _Optional[float] = ...) -> None: ...

class LessEqualConstantOperator(_message.Message):
    __slots__ = ("constant",)
    CONSTANT_FIELD_NUMBER: _ClassVar[int]
    constant: float
    def __init__(self, constant: _Optional[float] = ...) -> None: ...

class LessConstantOperator(_message.Message):
    __slots__ = ("constant",)
    CONSTANT_FIELD_NUMBER: _ClassVar[int]
    constant: float
    def __init__(self, constant: _Optional[float] = ...) -> None: ...

class GreaterEqualConstantOperator(_message.Message):
    __slots__ = ("constant",)
    CONSTANT_FIELD_NUMBER: _ClassVar[int]
    constant: float
    def __init__(self, constant: _Optional[float] = ...) -> None: ...

class GreaterConstantOperator(_message.Message):
    __slots__ = ("constant",)
    CONSTANT_FIELD_NUMBER: _ClassVar[int]
    constant: float
    def __init__(self, constant: _Optional[float] = ...) -> None: ...

class LogicalNotOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class AbsOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class NegativeOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SignOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class RoundOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class CeilOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class FloorOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ReciprocalOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SquareOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SqrtOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class RsqrtOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SafeReciprocalOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ExpOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Expm1Operator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class LogOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Log1pOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class CosOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SinOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class TanOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class AcosOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class AsinOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class AtanOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class CoshOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SinhOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class TanhOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class AcoshOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class AsinhOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class AtanhOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ErfOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ErfInvOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GeluOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class AddOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SubtractOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class MultiplyOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DivideOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ModOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class PowOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SafeDivideOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SquaredDifferenceOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class MaxOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class MinOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class EqualOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class NotEqualOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class LessOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class LessEqualOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GreaterOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GreaterEqualOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class LogicalAndOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class LogicalOrOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class LogicalXorOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class LogSigmoidOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class LogSoftmaxOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SeluOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SigmoidOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SoftplusOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SoftsignOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class BinaryCrossEntropyOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SigmoidBinaryCrossEntropyOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class BooleanAccuracyOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class BooleanFalseNegativeOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class BooleanFalsePositiveOperator(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
