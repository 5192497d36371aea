"""The arguments of the forward pass: the caller's tensors, or tensors created from `InputSpec`s."""

import inspect
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import nn

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.frontends.inputs import InputSpec
from dumpgraph.frontends.pytorch.meta_device import CPU, MAX_REAL_ELEMENTS, META
from dumpgraph.frontends.pytorch.pytree import find_named_tensors
from dumpgraph.frontends.pytorch.values import describe_tensor
from dumpgraph.passes.dataflow import is_mask_name
from dumpgraph.text import format_suggestion, quote_text

MAX_INPUT_ELEMENTS = 1 << 56


class ExampleInputs(NamedTuple):
    """What `forward` is called with."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @classmethod
    def from_arguments(cls, inputs: Any) -> ExampleInputs:
        """Take a mapping as keyword arguments, a tuple or list as positional ones, and anything else as one."""
        if isinstance(inputs, Mapping):
            return cls((), dict(inputs))
        return cls(tuple(inputs) if type(inputs) in (tuple, list) else (inputs,), {})

    def find_tensors(self, module: nn.Module) -> Iterator[tuple[str, torch.Tensor]]:
        """Yield each tensor under the name that the `forward` of `module` has for it."""
        positional = zip(_list_positional_names(module, len(self.args)), self.args, strict=True)
        for name, argument in (*positional, *self.kwargs.items()):
            yield from find_named_tensors(argument, name)

    def format_inputs(self, module: nn.Module) -> str:
        """Return a line of an error that lists the inputs as `--input` spells them."""
        tensors = ((name, describe_tensor(tensor)) for name, tensor in self.find_tensors(module))
        return "inputs: " + " ".join(f"{name}={tensor.format_dims()}:{tensor.dtype}" for name, tensor in tensors)


def get_forward_parameters(module: nn.Module) -> Mapping[str, inspect.Parameter]:
    """Return the formal parameters of `module.forward`."""
    return inspect.signature(module.forward).parameters


def create_example_inputs(module: nn.Module, specs: Sequence[InputSpec], location: SourceLocation) -> ExampleInputs:
    """Return a tensor for each of `specs`. Errors are reported at `location`."""
    float_dtype = next((each.dtype for each in module.parameters() if each.is_floating_point()), torch.float32)
    positional = [spec for spec in specs if spec.field is None]
    names = _list_positional_names(module, len(positional))
    args = [_create_tensor(spec, name, float_dtype, location) for name, spec in zip(names, positional, strict=True)]
    kwargs = {}
    for spec in specs:
        if spec.field in kwargs:
            raise create_error(f"the input {quote_text(str(spec.field))} is given twice", location)
        if spec.field is not None:
            kwargs[spec.field] = _create_tensor(spec, spec.field, float_dtype, location)
    return ExampleInputs(tuple(args), kwargs)


def check_signature(module: nn.Module, example: ExampleInputs, location: SourceLocation) -> None:
    """Raise unless `module.forward` accepts `example`."""
    if type(module).forward is nn.Module.forward and "forward" not in vars(module):
        raise create_error(f"{type(module).__name__} has no forward method", location)
    signature = inspect.signature(module.forward)
    parameters = signature.parameters
    names = [name for name, each in parameters.items() if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    expected = f"forward takes: {', '.join(parameters) or 'nothing'}"
    if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        for name in example.kwargs:
            if name not in parameters:
                message = f"the model has no input {quote_text(name)}{format_suggestion(name, names)}"
                raise create_error(message, location, expected)
    try:
        signature.bind(*example.args, **example.kwargs)
    except TypeError as error:
        hint = "state each input's dims, as in --input 1x3x224x224 or --input ids=1x128:int64"
        raise create_error(f"the inputs do not match forward: {error}", location, expected, hint) from None


def _list_positional_names(module: nn.Module, count: int) -> list[str]:
    parameters = get_forward_parameters(module).values()
    names = [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    return names[:count] + [f"input{index}" for index in range(len(names), count)]


def _create_tensor(spec: InputSpec, name: str, float_dtype: torch.dtype, location: SourceLocation) -> torch.Tensor:
    default_dtype = torch.int64 if name.split("_")[-1] == "ids" else float_dtype
    dtype = vars(torch).get(spec.dtype) if spec.dtype else default_dtype
    if not isinstance(dtype, torch.dtype):
        dtype_names = [key for key, member in vars(torch).items() if isinstance(member, torch.dtype)]
        suggestion = format_suggestion(str(spec.dtype), dtype_names)
        raise create_error(f"torch has no dtype {quote_text(str(spec.dtype))}{suggestion}", location)
    element_count = math.prod(spec.dims)
    if element_count > MAX_INPUT_ELEMENTS:
        raise create_error(f"the input {quote_text(name)} has more elements than a tensor can hold", location)
    if element_count > MAX_REAL_ELEMENTS:
        return torch.empty(spec.dims, dtype=dtype, device=META)
    if dtype.is_floating_point and not is_mask_name(name):
        return torch.rand(spec.dims, generator=torch.Generator().manual_seed(0), device=CPU).to(dtype)
    return torch.ones(spec.dims, device=CPU).to(dtype)  # 1 is a valid token, length and mask
