"""The edges of a panel, with its ports and the dims that it shows."""

from collections import defaultdict
from typing import NamedTuple

from dumpgraph.diagram.captions import format_dims_range
from dumpgraph.diagram.fusion import FusedNode
from dumpgraph.diagram.panels.parts import NodeIndex
from dumpgraph.diagram.panels.plans import PanelPlan, name_external_input
from dumpgraph.ir.shapes import Tensor

_MAX_PORTS = 5
_MIN_BROADCAST_WEIGHT = 7
"""Of the consumers of a tensor that goes without edges. A block counts twice."""


class Wiring(NamedTuple):
    """Edges and labels count in `nodes`."""

    nodes: list[int | str]
    """The index of a slot, or the text of a port."""
    edges: list[tuple[int, int]]
    labels: dict[int, str]
    tags: dict[int, str]
    """By slot: the numbers of the tensors that it reads without an edge, because so many nodes do."""


def wire_panel(plan: PanelPlan, index: NodeIndex, *, is_overview: bool) -> Wiring:
    """Return the wiring of `plan`: entry ports, then its slots, then exit ports."""
    graph = plan.graph
    entries = _collect_entries(plan, index)
    nodes: list[int | str] = [*(name for name, _ in entries), *range(len(plan.slots))]
    offset = len(entries)
    consumers = [
        [offset + each for each in targets] for targets in (*(targets for _, targets in entries), *graph.consumers)
    ]
    labels = {}
    shows_dims = plan.instances[0].kind is None  # in attention or a feed-forward block, they only restate the sizes
    for slot_index in range(len(plan.slots)):
        if shows_dims and graph.consumers[slot_index] and (text := _label_output(plan, slot_index, index)):
            labels[offset + slot_index] = text
    for text, slot_indices in _collect_results(plan, index) if is_overview else _collect_exits(plan, index):
        for slot_index in slot_indices:
            consumers[offset + slot_index].append(len(nodes))
            if is_overview and len(slot_indices) == 1 and labels.get(offset + slot_index) == text:
                del labels[offset + slot_index]
        nodes.append(text)

    tags: dict[int, str] = {}
    tag_count = 0
    for source, targets in enumerate(consumers):
        # A node that reads nothing else keeps its edge, and so does a port.
        tagged = [
            each for each in targets if isinstance(nodes[each], int) and len(graph.list_sources(each - offset)) > 1
        ]
        if sum(2 if plan.slots[each - offset][0].is_block else 1 for each in tagged) >= _MIN_BROADCAST_WEIGHT:
            tag_count += 1
            for target in tagged:
                tags[target - offset] = f"{tags.get(target - offset, '←')} [{tag_count}]"
            consumers[source] = [each for each in targets if each not in tagged]
            if isinstance(nodes[source], str):
                nodes[source] = f"[{tag_count}] {nodes[source] or 'input'}"
            else:
                consumers[source].append(len(nodes))
                nodes.append(f"[{tag_count}]")
    edges = [(source, target) for source, targets in enumerate(consumers) for target in targets if source < target]
    return Wiring(nodes, edges, labels, tags)


def _collect_entries(plan: PanelPlan, index: NodeIndex) -> list[tuple[str, list[int]]]:
    """Return the name and the consumers of each tensor that comes from outside."""
    consumers: dict[FusedNode, list[int]] = defaultdict(list)
    for slot_index, producers in enumerate(plan.graph.external_inputs):
        for producer in producers:
            consumers[producer].append(slot_index)
    copies = [copy for part in plan.instances for copy in part.copies]
    copy_indices = {node: copy_index for copy_index, copy in enumerate(copies) for node in copy}
    ports = []
    for number, (producer, targets) in enumerate(consumers.items()):
        # Only a tensor that all copies read has one name. The first tensor of a single copy is its main input.
        readers = {copy_indices[each] for each in index.consumers[producer] if each in copy_indices}
        is_named = len(readers) == len(copies) and (number or len(copies) > 1)
        ports.append(
            (name_external_input(producer, plan.slots[targets[0]][0].copies[0][0], index) if is_named else "", targets)
        )
    if len(ports) > _MAX_PORTS:
        merged = defaultdict(set)
        for name, targets in ports[1:]:
            merged[name or "other inputs"].update(targets)
        ports[1:] = [(name, sorted(targets)) for name, targets in merged.items()]
    if len(ports) > _MAX_PORTS:
        ports[1:] = [("other inputs", sorted({target for _, targets in ports[1:] for target in targets}))]
    return ports


def _collect_exits(plan: PanelPlan, index: NodeIndex) -> list[tuple[str, list[int]]]:
    exits = [slot_index for slot_index, escapes in enumerate(plan.graph.escapes) if escapes]
    if len(exits) == 1 or len(exits) > _MAX_PORTS:
        return [("", exits)]
    first = plan.instances[0]
    two_copies = {node for copy in first.copies[: min(first.count, 2)] for node in copy}
    is_carried = (set() < index.get_boundary(plan.slots[each][0]).readers <= two_copies for each in exits)
    return [
        ("next copy" if flag and first.is_series else "", [each]) for each, flag in zip(exits, is_carried, strict=True)
    ]


def describe_outputs(plan: PanelPlan, slot_index: int, index: NodeIndex) -> list[str]:
    """Return a note if the edges that leave a slot do not all carry the one result of its last copy."""
    part = plan.slots[slot_index][0]
    exits = index.get_boundary(part).exits
    if len(exits) < 2 or part.is_parallel:
        return []
    if part.count > 1 and not set(exits).isdisjoint(part.copies[0]):
        return ["output of each"]
    owners = plan.graph.owners
    reader_sets = {frozenset(owners.get(each) for each in index.consumers[node]) - {None, slot_index} for node in exits}
    return [f"{len(exits)} outputs"] if len(reader_sets - {frozenset()}) > 1 else []


def _collect_results(plan: PanelPlan, index: NodeIndex) -> list[tuple[str, list[int]]]:
    """Return the dims of the model's outputs, and the slots that they leave. A loss or a metric gets no port."""
    scored = set(index.graph.scored)
    tensors: dict[int, list[Tensor]] = defaultdict(list)
    for node, tensor in index.fused.results:
        if scored.isdisjoint(node.layer_indices):
            tensors[plan.graph.owners[node]].append(tensor)
    if len(tensors) > _MAX_PORTS:
        return [(f"{sum(map(len, tensors.values()))} outputs", sorted(tensors))]
    return [
        (format_dims_range(each) if len(each) == 1 else f"{len(each)} outputs", [slot_index])
        for slot_index, each in sorted(tensors.items())
    ]


def _label_output(plan: PanelPlan, slot_index: int, index: NodeIndex) -> str:
    """Return the dims that a slot hands on, if all its copies agree and they are new."""
    slot = plan.slots[slot_index]
    part = slot[0]
    graph = plan.graph
    leaving = [
        node
        for node in index.get_boundary(part).exits
        if any(graph.owners.get(each, slot_index) != slot_index for each in index.consumers[node])
    ]
    if not part.is_parallel and leaving != part.copies[part.count - 1][-1:]:
        return ""
    outputs = {
        tensor
        for each in slot
        for copy in each.copies[each.count - 1 :: each.count]
        for tensor in index.get_last_layer(copy[-1]).outputs
    }
    if len(outputs) != 1:
        return ""
    [tensor] = outputs
    producers = (producer for producer, _, _ in part.copies[0][0].inputs)
    known_dims = {each.dims for producer in producers for each in index.get_last_layer(producer).outputs}
    return "" if tensor.dims in known_dims else tensor.format_dims("×")
