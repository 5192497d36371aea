"""Expand the repeats of a hierarchy from what one copy shows, and compare the result with the graph."""

import math
from itertools import product

from dumpgraph.diagram.connections import find_connections
from dumpgraph.diagram.hierarchy import BlockKind, build_hierarchy
from dumpgraph.diagram.variations import find_variations
from dumpgraph.ir.opcodes import OpCode
from dumpgraph.ir.signatures import SignatureTable


def find_enclosing_repeats(blocks, repeats=()):
    for block in blocks:
        if block.kind is BlockKind.LEAF:
            yield block, repeats
        else:
            yield from find_enclosing_repeats(block.children, (*repeats, block) if block.repeat_count > 1 else repeats)


def list_rows(repeats):
    """Return the row of each of `repeats`, for every copy in order."""
    return [dict(zip(repeats, rows, strict=True)) for rows in product(*(range(each.repeat_count) for each in repeats))]


def expand_connections(hierarchy):
    """Yield a node, the index of one of its inputs, its producer, and the loops that the input may follow."""
    repeats = dict(find_enclosing_repeats(hierarchy.blocks))
    rows = {leaf: list_rows(enclosing) for leaf, enclosing in repeats.items()}
    nodes = {(leaf, *row.values()): node for leaf in rows for row, (node,) in zip(rows[leaf], leaf.copies, strict=True)}
    input_counts = dict.fromkeys(rows, 0)
    for connection in find_connections(hierarchy):
        target = connection.target
        for row in rows[target]:
            source = connection.source
            source_row = rows[source][connection.source_copy_index] | row
            loop = next((loop for loop in reversed(connection.loops) if row[loop.repeat]), None)
            if loop is not None:
                source = loop.source
                outer = repeats[target][: repeats[target].index(loop.repeat)]
                source_row = rows[source][loop.source_copy_index] | {each: row[each] for each in outer}
                source_row[loop.repeat] = row[loop.repeat] - 1
            producer = nodes[source, *(source_row[each] for each in repeats[source])]
            yield nodes[target, *row.values()], input_counts[target], producer, (connection, loop)
        input_counts[target] += 1
    assert all(len(leaf.copies) == math.prod(each.repeat_count for each in repeats[leaf]) for leaf in repeats)


def assert_expansion_equals_graph(graph):
    """The expansion has the layers and edges of `graph`, and copies agree in all but dims unless a note says so."""
    hierarchy = build_hierarchy(graph)
    leaves = [block for block in hierarchy.iterate_blocks() if block.kind is BlockKind.LEAF]
    nodes = [node for leaf in leaves for (node,) in leaf.copies]
    assert sorted(index for node in nodes for index in node.layer_indices) == list(range(len(graph.layers)))

    expanded = list(expand_connections(hierarchy))
    expected = {(node, index, entry[0]) for node in nodes for index, entry in enumerate(node.inputs)}
    assert {entry[:3] for entry in expanded} == expected

    table = SignatureTable(with_body_dims=False)
    variations = find_variations(hierarchy)
    for leaf in leaves:
        copies = [[graph.layers[index] for index in node.visible] for (node,) in leaf.copies]
        for layers in zip(*copies, strict=True):
            assert (
                len({(layer.op.type, *(graph.weights[name].frozen for name in layer.weights)) for layer in layers}) == 1
            )
            if (
                not variations.get(leaf)
                and len({tuple(layer.outputs) for layer in layers}) == 1
                and not layers[0].weights
            ):
                signatures = {table.get_layer_signature(layer, graph.weights) for layer in layers}
                assert len(signatures) == 1 or layers[0].op.opcode is OpCode.CONCATENATE

    visible = {index for node in nodes for index in node.visible}
    hidden_types = {}
    for node, input_index, _, (connection, loop) in expanded:
        inputs = graph.layers[node.visible[0]].inputs
        if len(inputs) == len(node.inputs):
            types = list(list_hidden_types(graph, inputs[input_index][0], visible))
            assert hidden_types.setdefault((connection.target, input_index, loop and loop.repeat), types) == types


def list_hidden_types(graph, layer_index, visible):
    while layer_index not in visible and (layer := graph.layers[layer_index]).inputs:
        if layer.op.opcode not in (OpCode.IDENTITY, OpCode.COPY, OpCode.CONCATENATE):
            yield layer.op.type
        layer_index = layer.inputs[0][0]
