"""Give a layer to a module that returns its input in evaluation mode, such as stochastic depth."""

import torch
from torch.overrides import handle_torch_function

from dumpgraph.frontends.pytorch.calls import ModuleCall
from dumpgraph.frontends.pytorch.layer_list import LayerList
from dumpgraph.frontends.pytorch.pytree import map_tensors
from dumpgraph.frontends.pytorch.settings import read_public_attributes
from dumpgraph.frontends.pytorch.values import ValueTable


def identity(tensor: torch.Tensor) -> torch.Tensor:
    """The function that the recorder receives. Its name is the type of the layer."""
    return tensor


def record_identity(call: ModuleCall, result: object, values: ValueTable, layer_list: LayerList) -> object:
    """Return `result`, passed through `identity` if `call` has no layer to hold the attributes of its module."""
    if call in layer_list.module_calls[-1:] or not isinstance(result, (torch.Tensor, tuple)):
        return result
    if not values.find_ports(result) or not read_public_attributes(call.module):
        return result
    return map_tensors(
        lambda tensor: handle_torch_function(identity, (tensor,), tensor) if values.find_ports(tensor) else tensor,
        result,
    )
