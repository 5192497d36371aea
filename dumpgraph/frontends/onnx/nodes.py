"""Access the inputs, attributes and subgraphs of a node, which a malformed file may omit."""

from typing import Any

import onnx_ir as ir


def get_input(node: ir.Node, index: int) -> ir.Value | None:
    """Return the input of `node` at `index`, or None if it is omitted."""
    return node.inputs[index] if index < len(node.inputs) else None


def get_attribute(node: ir.Node, name: str, default: Any) -> Any:
    """Return the attribute `name` of `node`, or `default` if it is absent or of another type. A tuple means ints."""
    attribute = node.attributes.get(name)
    if attribute is None:
        return default
    if isinstance(default, tuple):
        return tuple(attribute.value) if attribute.type is ir.AttributeType.INTS else default
    return attribute.value if isinstance(attribute.value, type(default)) else default


def get_subgraphs(node: ir.Node) -> dict[str, ir.Graph]:
    """Return the subgraphs of `node` by attribute name, in an order that does not depend on the file's."""
    subgraphs = {}
    for name, attribute in node.attributes.items():
        if attribute.type is ir.AttributeType.GRAPH:
            subgraphs[name] = attribute.value
        elif attribute.type is ir.AttributeType.GRAPHS:
            subgraphs |= {f"{name}[{index}]": graph for index, graph in enumerate(attribute.value)}
    return dict(sorted(subgraphs.items(), reverse=True)) if subgraphs else subgraphs  # then_branch is first


def get_producer(value: ir.Value | None, *op_types: str) -> ir.Node | None:
    """Return the node that computes `value`, if its type is one of `op_types`."""
    producer = None if value is None else value.producer()
    return producer if producer is not None and producer.op_type in op_types else None


def get_data_inputs(graph: ir.Graph) -> list[ir.Value]:
    """Return the inputs of `graph` without its initializers, which files before IR version 4 list there too."""
    return [value for value in graph.inputs if not value.is_initializer()]
