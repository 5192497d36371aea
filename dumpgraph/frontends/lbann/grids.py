"""Grid tags, which assign layers to groups of processes."""

from dumpgraph.diagnostics import Diagnostic, Severity
from dumpgraph.frontends.lbann.experiment import LayerSpec
from dumpgraph.frontends.lbann.topology import Topology
from dumpgraph.ir.layers import Layer


def assign_grids(topology: Topology, layers: list[Layer], diagnostics: list[Diagnostic]) -> None:
    """Set `Layer.grid` from the grid tags. Under subgraph parallelism, an untagged layer inherits its parents' grid."""
    specs = topology.table.specs
    layer_tags: dict[LayerSpec, int] = {}
    subgraph_tags: dict[LayerSpec, int] = {}
    for spec in topology.table.distinct_specs:
        strategy = spec.message.parallel_strategy
        if spec.message.HasField("grid_tag"):
            layer_tags[spec] = spec.message.grid_tag.value
        if strategy.HasField("grid_tag") and strategy.grid_tag.value >= 0:
            subgraph_tags[spec] = strategy.grid_tag.value
    is_inherited = any(subgraph_tags.values())
    if not layer_tags and not is_inherited:
        return
    for row, layer in zip(topology.declared_order, layers, strict=True):
        spec = specs[row]
        if spec in layer_tags:
            layer.grid = max(layer_tags[spec], 0)
            if is_inherited or spec in subgraph_tags or layer_tags[spec] < 0:
                layer.faulty = True
                reason = "is negative" if layer_tags[spec] < 0 else "cannot be combined with parallel_strategy.grid_tag"
                message = f"{topology.describe_layer(row)} has a grid_tag, which {reason}"
                diagnostics.append(Diagnostic(Severity.ERROR, message, topology.table.get_location(row)))
        elif spec in subgraph_tags or not is_inherited:
            layer.grid = subgraph_tags.get(spec, 0)
        else:
            grids = {layers[producer].grid for producer, _ in layer.inputs}
            layer.grid = grids.pop() if len(grids) == 1 else 0
