"""Read the elements of stored tensors, and convert them to the IR's constants."""

from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from dumpgraph.frontends.onnx.shapes import format_dtype, get_dims, get_dtype
from dumpgraph.ir.operands import MAX_INLINE_ELEMENTS, Constant, Setting, compute_digest, convert_float

type Array = NDArray[Any]

DIGEST_KEY = "dumpgraph.digest"
"""The metadata key of a digest that stands for elements which are not loaded."""


def read_tensor(tensor: ir.TensorProtocol | None) -> Array | None:
    """Return the elements of `tensor`, or None if they are in an external file or malformed."""
    if tensor is None or isinstance(tensor, ir.ExternalTensor):
        return None
    try:
        return np.asarray(tensor.numpy())
    except ValueError, TypeError, AssertionError:
        return None


def read_value(value: ir.Value | None) -> Array | None:
    """Return the elements of `value`, if the file stores them or shape inference has computed them."""
    try:
        return None if value is None else read_tensor(ir.convenience.get_const_tensor(value))
    except ValueError, TypeError:  # a malformed Constant node
        return None


def convert_tensor(tensor: ir.TensorProtocol) -> Constant:
    """Return the constant for a tensor attribute."""
    return _create_constant(read_tensor(tensor), tuple(tensor.shape.numpy()), format_dtype(tensor.dtype))


def convert_value(value: ir.Value, array: Array | None) -> Constant:
    """Return the constant for `value`, whose elements are `array` or unknown."""
    dims = tuple(dim for dim in get_dims(value) or () if isinstance(dim, int))
    constant = _create_constant(array, dims, get_dtype(value))
    return constant if constant.is_known else constant._replace(digest=value.meta.get(DIGEST_KEY, ""))


def _create_constant(array: Array | None, dims: tuple[int, ...], dtype: str) -> Constant:
    if array is None:
        return Constant(dims=dims, dtype=dtype)
    if array.size > MAX_INLINE_ELEMENTS:
        data = repr(array.tolist()).encode() if dtype == "string" else array.tobytes()
        return Constant(dims=array.shape, dtype=dtype, digest=compute_digest(data))
    if array.dtype == np.float32:  # the shortest decimal that identifies the float32: 0.1
        elements = tuple([convert_float(float(str(element))) for element in array.flat])
    else:
        elements = tuple(map(_convert_element, array.ravel().tolist()))
    return Constant(elements if array.ndim else elements[0], array.shape, dtype)


def _convert_element(element: object) -> Setting:
    if isinstance(element, float):
        return convert_float(element)
    if isinstance(element, bytes):
        return element.decode(errors="backslashreplace")
    return element if isinstance(element, int) else str(element)
