"""The graph as LBANN executes it, with its evaluation, dummy and split layers."""

from collections.abc import Sequence
from dataclasses import replace

from dumpgraph.frontends.lbann.topology import Topology
from dumpgraph.ir.builder import OpTable
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.layers import Layer, Port
from dumpgraph.ir.names import UniqueNames
from dumpgraph.ir.opcodes import OpCode

_NAME_SUFFIXES = {"evaluation": "_eval", "dummy": "_dummy", "split": "_split"}


def insert_implicit_layers(graph: Graph, topology: Topology, layer_indices: Sequence[int]) -> Graph:
    """Return `graph` with the implicit layers of `topology`. `layer_indices` maps rows to indices in `graph`."""
    op_table = OpTable()
    ops = {name: op_table.get_op(name, OpCode.IDENTITY, traits=OpTraits(name.capitalize())) for name in _NAME_SUFFIXES}
    unique_names = UniqueNames(topology.table.names, separator="")
    names = [
        unique_names.claim(topology.table.names[row] + _NAME_SUFFIXES[type_name])
        for type_name, row in topology.implicit_layers
    ]
    split_rows = {row for type_name, row in topology.implicit_layers if type_name == "split"}
    edge_ports: dict[tuple[int, int], Port] = {}  # by the rows of the declared producer and of the consumer
    layers: list[Layer] = []
    new_indices = [0] * topology.declared_count
    for new_index, row in enumerate(topology.order):
        if row < topology.declared_count:
            producer_row = row
            layer = graph.layers[layer_indices[row]]
            inputs = [edge_ports[parent, row] for parent in topology.parents[row] if (parent, row) in edge_ports]
            layers.append(layer.copy_with_inputs(inputs))
            new_indices[layer_indices[row]] = new_index
            consumers = () if row in split_rows else topology.children[row][: len(layer.outputs)]
        else:
            implicit_index = row - topology.declared_count
            type_name, producer_row = topology.implicit_layers[implicit_index]
            producer = graph.layers[layer_indices[producer_row]]
            consumers = topology.children[producer_row] if type_name == "split" else ()
            if type_name == "evaluation":
                inputs = [port] if (port := edge_ports.get((producer_row, row))) else []
            else:
                inputs = [(new_indices[layer_indices[producer_row]], 0)]
            outputs = [producer.outputs[0] for _ in consumers]
            aliases = (0,) * len(outputs)
            layers.append(
                Layer(names[implicit_index], ops[type_name], inputs, outputs, aliases=aliases, grid=producer.grid)
            )
        for output_index, consumer in enumerate(consumers):
            edge_ports[producer_row, consumer] = new_index, output_index
    objective = [
        term if term.layer is None else term._replace(layer=new_indices[term.layer]) for term in graph.objective
    ]
    return replace(graph, layers=layers, results=(), objective=objective)
