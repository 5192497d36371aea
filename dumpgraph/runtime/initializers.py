"""The initial values of weights."""

import math
from pathlib import Path
from typing import Any, cast

import numpy
import torch
from torch import Tensor

from dumpgraph.diagnostics import create_error
from dumpgraph.frontends.lbann.rules import Initializer, LayerValidationError, require
from dumpgraph.ir.shapes import format_dims
from dumpgraph.runtime.weights import WeightsPlan
from dumpgraph.text import quote_text


def fill_uniform(values: Tensor, low: float, high: float) -> Tensor:
    """Fill `values` from U[`low`, `high`). Unlike torch, LBANN accepts `low` > `high`."""
    return values.uniform_().mul_(high - low).add_(low)


def fill_normal(values: Tensor, mean: float, deviation: float) -> Tensor:
    """Fill `values` from a normal distribution. Unlike torch, LBANN accepts a negative `deviation`."""
    return values.normal_(mean, abs(deviation))


def create_initial_values(name: str, plan: WeightsPlan) -> Tensor:
    """Return the weights `name`, filled by their declared initializer or by their layer's default."""
    values = torch.zeros(plan.dims, dtype=getattr(torch, plan.state.dtype))
    try:
        if plan.state.entry is not None:
            _apply_declared_initializer(values, plan)
        elif plan.state.spec is not None:
            _apply_default_initializer(values, plan.state.spec.initializer, plan)
    except LayerValidationError as error:
        raise create_error(f"weights {quote_text(name)} {error}", plan.location) from None
    except RuntimeError as error:
        raise create_error(f"weights {quote_text(name)} cannot be initialized", plan.location, str(error)) from None
    return values


def _apply_default_initializer(values: Tensor, initializer: Initializer, plan: WeightsPlan) -> None:
    match initializer:
        case Initializer.ONES:
            values.fill_(1)
        case Initializer.ONES_THEN_ZEROS:
            values[0] = 1
        case Initializer.STANDARD_NORMAL:
            values.normal_()
        case Initializer.HE_NORMAL:
            _apply_variance_scaling(values, "he_normal_initializer", plan)
        case Initializer.GRU_UNIFORM:
            bound = 1 / math.sqrt(plan.dims[-1] // 3)
            fill_uniform(values, -bound, bound)


def _apply_declared_initializer(values: Tensor, plan: WeightsPlan) -> None:
    assert plan.state.entry is not None
    initializer = plan.state.entry.message.initializer
    type_name = initializer.WhichOneof("initializer_type")
    if type_name is None:
        return
    params: Any = getattr(initializer, type_name)
    match type_name:
        case "constant_initializer":
            values.fill_(params.value)
        case "value_initializer":
            values.view(-1).copy_(torch.from_numpy(numpy.array(plan.state.entry.read_values())))
        case "numpy_initializer":
            values.view(-1).copy_(torch.from_numpy(_read_array(params.file, plan)))
        case "uniform_initializer":
            fill_uniform(values, params.min, params.max if params.min or params.max else 1)
        case "normal_initializer":
            is_default = not (params.mean or params.standard_deviation)
            fill_normal(values, params.mean, 1 if is_default else params.standard_deviation)
        case _:
            _apply_variance_scaling(values, type_name, plan)


def _apply_variance_scaling(values: Tensor, initializer: str, plan: WeightsPlan) -> None:
    fan_in, fan_out = cast("tuple[int, int]", plan.state.fans)
    family, distribution, _ = initializer.split("_")
    variance = {"glorot": 2 / (fan_in + fan_out), "he": 2 / fan_in, "lecun": 1 / fan_in}[family]
    if distribution == "normal":
        fill_normal(values, 0, math.sqrt(variance))
    else:
        fill_uniform(values, -math.sqrt(3 * variance), math.sqrt(3 * variance))


def _read_array(file: str, plan: WeightsPlan) -> Any:
    """Return a `.npy` file's elements in the weights' order. It is memory-mapped, so a bad header allocates nothing."""
    subject = f"reads {quote_text(file)}, which"
    try:
        require(Path(file).is_file(), f"{subject} is not a file")
        array = numpy.lib.format.open_memmap(file, mode="r")
    except OSError, ValueError, OverflowError:
        raise LayerValidationError(f"{subject} is not a readable .npy file of numbers") from None
    require(array.dtype.kind in "fiu" and array.itemsize in (4, 8), f"{subject} does not hold 4-byte or 8-byte numbers")
    require(array.flags.c_contiguous, f"{subject} is in Fortran order")
    size = math.prod(plan.dims)
    column_count = math.prod(plan.dims[: len(plan.state.spec.columns)]) if plan.state.spec else 1
    expected_dims = (size // column_count, column_count) if column_count > 1 else (size,)
    has_expected_dims = array.shape == expected_dims if column_count > 1 else array.size == size
    require(
        has_expected_dims, f"{subject} has the dims {format_dims(array.shape)} instead of {format_dims(expected_dims)}"
    )
    return numpy.array(array.T if column_count > 1 else array, dtype=numpy.float64, order="C").ravel()
