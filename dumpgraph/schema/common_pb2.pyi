from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar

DESCRIPTOR: _descriptor.FileDescriptor

class DataType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DEFAULT_DATATYPE: _ClassVar[DataType]
    FLOAT: _ClassVar[DataType]
    DOUBLE: _ClassVar[DataType]
    FP16: _ClassVar[DataType]
    COMPLEX_FLOAT: _ClassVar[DataType]
    COMPLEX_DOUBLE: _ClassVar[DataType]

class DeviceAllocation(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DEFAULT_DEVICE: _ClassVar[DeviceAllocation]
    CPU: _ClassVar[DeviceAllocation]
    GPU: _ClassVar[DeviceAllocation]
DEFAULT_DATATYPE: DataType
FLOAT: DataType
DOUBLE: DataType
FP16: DataType
COMPLEX_FLOAT: DataType
COMPLEX_DOUBLE: DataType
DEFAULT_DEVICE: DeviceAllocation
CPU: DeviceAllocation
GPU: DeviceAllocation

class Skipped(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
