"""Prepare the symbolic dims that a file declares for shape inference, and restore their names afterwards."""

import re
from collections.abc import Iterable, Mapping
from functools import cache

import onnx_ir as ir
from onnx_shape_inference import ShapeInferenceContext, _constraints  # type: ignore[import-untyped]

from dumpgraph.frontends.onnx.shapes import get_dims
from dumpgraph.ir.shapes import Dim

_ESCAPED_SYMBOL = re.compile(r"_escaped_symbol_\d+")


def escape_symbols(values: Iterable[ir.Value], symbol_sizes: Mapping[str, int]) -> dict[str, str]:
    """Replace the symbols of `values` by `symbol_sizes`, and those that are no expressions by identifiers.

    Return the original names, such as `batch size`, by identifier.
    """
    original_names: dict[str, str] = {}

    @cache
    def escape_dim(dim: Dim) -> Dim:
        if not isinstance(dim, str):
            return dim
        if dim in symbol_sizes:
            return symbol_sizes[dim]
        try:
            ir.SymbolicDim(dim).free_symbols()
        except Exception:  # the parser and sympy raise many types
            identifier = f"_escaped_symbol_{len(original_names)}"
            original_names[identifier] = dim
            return identifier
        return dim

    for value in values:
        if value.shape is not None and not all(isinstance(dim, int) and dim >= 0 for dim in value.shape.dims):
            dims = get_dims(value)
            value.shape = None if dims is None else ir.Shape(map(escape_dim, dims))
    return original_names


def restore_symbols(values: Iterable[ir.Value], original_names: Mapping[str, str]) -> None:
    """Undo `escape_symbols`, also inside expressions."""

    def restore_dim(dim: Dim) -> Dim:
        if isinstance(dim, str):
            return _ESCAPED_SYMBOL.sub(lambda match: original_names.get(match[0], match[0]), dim)
        return dim

    for value in values:
        if dims := get_dims(value):
            value.shape = ir.Shape(map(restore_dim, dims))


def adopt_declared_symbols(context: ShapeInferenceContext, graph: ir.Graph) -> None:
    """Give an inferred size that depends on values the name that the file declares for it further on.

    The library offers this step only as part of its own traversal, so this is its one private module in use.
    """
    if context.symbolic_equalities:
        _constraints.record_reshape_numel_equalities(context, graph)
        _constraints.propagate_symbolic_constraints(context, graph)
