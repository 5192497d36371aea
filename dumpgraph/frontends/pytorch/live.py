"""The frontend for a module that the caller has built."""

from typing import Any

from torch import nn

from dumpgraph.frontends.inputs import parse_inputs
from dumpgraph.frontends.pytorch.capture import ModuleFrontend
from dumpgraph.frontends.pytorch.examples import ExampleInputs
from dumpgraph.frontends.pytorch.pytree import find_named_tensors


class LiveFrontend(ModuleFrontend):
    """Captures `module` on `inputs`: example arguments if they contain a tensor, and else descriptions of dims."""

    outlives_capture = True

    def __init__(self, module: nn.Module, inputs: Any) -> None:
        super().__init__(type(module).__name__)
        self._module = module
        has_tensors = any(find_named_tensors(inputs))
        self._inputs = ExampleInputs.from_arguments(inputs) if has_tensors else parse_inputs(inputs)

    def load_module(self) -> tuple[nn.Module, ExampleInputs]:
        if isinstance(self._inputs, ExampleInputs):
            return self._module, self._inputs
        return self._module, self.create_inputs(self._module, self._inputs)
