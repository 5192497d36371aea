"""Helpers of the PyTorch frontend's tests."""

from torch import nn

import dumpgraph
from dumpgraph.ir.validation import validate_graph


class Net(nn.Module):
    """`Net(lambda self, x: self.a(x), a=...)` is a module with that `forward` and those attributes."""

    def __init__(self, forward, **members):
        super().__init__()
        self.forward = forward.__get__(self)
        for name, member in members.items():
            setattr(self, name, member)


def capture_graph(module, inputs, **options):
    graph = dumpgraph.load(module, inputs=inputs, **options).graph
    validate_graph(graph)
    return graph


def get_result_dims(graph):
    return [graph.tensor(port).dims for port in graph.results]


def get_layer(graph, name):
    return next(layer for layer in graph.layers if layer.name == name)


def find_ancestor_names(graph, ports):
    reached = {producer for producer, _ in ports}
    for layer_index in reversed(range(len(graph.layers))):
        if layer_index in reached:
            reached.update(producer for producer, _ in graph.layers[layer_index].inputs)
    return {graph.layers[layer_index].name for layer_index in reached}
