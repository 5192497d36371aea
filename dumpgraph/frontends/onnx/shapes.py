"""The dims and dtypes of ONNX values, and the sizes that the user states for the inputs."""

import re
from collections.abc import Iterator, Sequence

import onnx_ir as ir

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.frontends.inputs import InputSpec
from dumpgraph.frontends.onnx.nodes import get_data_inputs
from dumpgraph.ir.shapes import UNKNOWN_DTYPE, Dim, Dims, Tensor, format_dims
from dumpgraph.text import format_suggestion, quote_text

_ANONYMOUS_SYMBOL = re.compile(r"\b(_d|unk__)\d+\b|^\?$")
_DTYPE_NAMES = {"float": "float32", "double": "float64"}


def get_dims(value: ir.Value | None) -> Dims:
    """Return the dims of `value`. A symbol that a tool has generated counts as unknown."""
    if value is None or value.shape is None or isinstance(value.type, ir.SequenceType):
        return None
    return tuple(map(_convert_dim, value.shape.dims))


def _convert_dim(dim: int | ir.SymbolicDim) -> Dim:
    if isinstance(dim, int):
        return dim if dim >= 0 else None
    return dim.value if dim.value and not _ANONYMOUS_SYMBOL.search(dim.value) else None


def format_dtype(dtype: ir.DataType | None) -> str:
    """Return the IR's name for `dtype`."""
    name = UNKNOWN_DTYPE if dtype is None else dtype.name.lower()
    return _DTYPE_NAMES.get(name, name)


def get_dtype(value: ir.Value) -> str:
    """Return the dtype of `value`."""
    return format_dtype(value.dtype)


def get_tensor_type(value: ir.Value) -> Tensor:
    """Return the dims and dtype of `value`."""
    return Tensor(get_dims(value), get_dtype(value))


def iterate_values(graph: ir.Graph) -> Iterator[ir.Value]:
    """Yield the inputs and node outputs of `graph` and of its subgraphs."""
    for each in (graph, *graph.subgraphs()):
        yield from each.inputs
        for node in each:
            yield from node.outputs


def apply_input_specs(graph: ir.Graph, specs: Sequence[InputSpec], location: SourceLocation) -> dict[str, int]:
    """Give the inputs of `graph` the dims in `specs`. Return the sizes that this assigns to symbols."""
    inputs = {str(value.name): value for value in get_data_inputs(graph)}
    hint = "its inputs: " + ", ".join(f"{name}={format_dims(get_dims(value))}" for name, value in inputs.items())
    unnamed_inputs = iter([name for name in inputs if all(name != spec.field for spec in specs)])
    symbol_sizes: dict[str, int] = {}
    for spec in specs:
        name = spec.field or next(unnamed_inputs, None)
        if name is None:
            raise create_error(f"{len(specs)} inputs are stated, but the model has {len(inputs)}", location, hint)
        if name not in inputs:
            message = f"the model has no input {quote_text(name)}{format_suggestion(name, inputs)}"
            raise create_error(message, location, hint)
        _apply_input_spec(inputs[name], spec, symbol_sizes, location)
    return symbol_sizes


def _apply_input_spec(value: ir.Value, spec: InputSpec, symbol_sizes: dict[str, int], location: SourceLocation) -> None:
    declared = get_dims(value)
    name = quote_text(str(value.name))
    if spec.dtype and _DTYPE_NAMES.get(spec.dtype, spec.dtype) != get_dtype(value):
        raise create_error(f"the input {name} is {get_dtype(value)}, not {spec.dtype}", location)
    if declared is not None:
        pairs = list(zip(declared, spec.dims, strict=False))
        if len(declared) != len(spec.dims) or any(isinstance(dim, int) and dim != size for dim, size in pairs):
            message = f"the input {name} is {format_dims(declared)}, so it cannot be {format_dims(spec.dims)}"
            raise create_error(message, location)
        for dim, size in pairs:
            if isinstance(dim, str) and symbol_sizes.setdefault(dim, size) != size:
                raise create_error(f"{quote_text(dim)} cannot be both {symbol_sizes[dim]} and {size}", location)
    value.shape = ir.Shape(spec.dims)
