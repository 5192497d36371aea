"""Turn edges into constraints for Graphviz: junctions inside repeats, and weights that keep paths straight."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

from dumpgraph.diagram.elements import Appearance, Cluster, Diagram, DiagramNode, EdgeStyle, Shape, iterate_nodes
from dumpgraph.diagram.theme import NodeStyle

_MAIN_PATH_WEIGHT = 900  # well above the 128 with which Graphviz keeps a cluster narrow
_BRANCH_WEIGHT = 150
_JUNCTION_IMPORTANCE = 0.1


@dataclass(slots=True, eq=False)
class Segment:
    """An edge of the DOT graph. An edge of the diagram that passes a junction has several."""

    source: str
    target: str
    label: str
    style: EdgeStyle
    has_arrow: bool = True
    is_reversed: bool = False
    """It points from `target` to `source`. A loop is written so, since Graphviz then treats it as any other edge."""
    min_length: int = 1
    weight: int = 1
    weight_divisor: int = 1
    """If a path must bend, it does so on entering a repeat, or else on leaving one."""

    def format_attributes(self) -> str:
        """Return the DOT attributes that affect the layout, each after a space."""
        attributes = [
            " dir=back" if self.is_reversed else "",
            "" if self.has_arrow else " arrowhead=none",
            f" minlen={self.min_length}" if self.min_length != 1 else "",
            f" weight={self.weight}" if self.weight != 1 else "",
        ]
        return "".join(attributes)


class Routing(NamedTuple):
    """The result of `route_edges`."""

    segments: list[Segment]
    junctions: Mapping[str, Sequence[DiagramNode]]
    """By the id of their cluster."""


def route_edges(diagram: Diagram) -> Routing:
    """Return the segments of `diagram`. A tensor that several nodes of a repeat read enters once, at a junction."""
    if not diagram.is_folded:
        return Routing([Segment(edge.source, edge.target, edge.label, edge.style) for edge in diagram.edges], {})
    repeats = dict(_find_enclosing_repeats(diagram.items, ()))
    flows = [(edge, edge.flow) for edge in diagram.edges if edge.flow is not None]
    use_counts = Counter[tuple[str, Hashable]]()
    for edge, flow in flows:
        entered = [each for each in repeats[edge.target] if each not in repeats[edge.source]]
        use_counts.update((each, flow.tensor_key) for each in filter(None, [flow.loop_cluster_id, *entered]))

    junction_ids: dict[tuple[str, Hashable], str] = {}
    segments: dict[Hashable, Segment] = {}
    for edge, flow in flows:  # loops come after the edges that create their junctions
        if flow.loop_cluster_id:
            start = junction_ids.get((flow.loop_cluster_id, flow.tensor_key), edge.target)
            segments["loop", start, edge.source] = Segment(
                start, edge.source, "", edge.style, is_reversed=True, weight=0
            )
            continue
        keys = [(each, flow.tensor_key) for each in repeats[edge.target] if each not in repeats[edge.source]]
        counts = [*(use_counts[key] for key in keys), 1]
        forks = [key for key, (count, inner_count) in zip(keys, pairwise(counts), strict=True) if count > inner_count]
        stops = [edge.source, *(junction_ids.setdefault(key, f"j{len(junction_ids)}") for key in forks), edge.target]
        path = [
            segments.setdefault(ends, Segment(*ends, "", edge.style, has_arrow=ends[1] == edge.target))
            for ends in pairwise(stops)
        ]
        path[0].min_length = flow.min_length if len(path) == 1 else 1
        path[0].weight_divisor = 3 if keys else 2 if repeats[edge.source] != repeats[edge.target] else 1
        labelled = path[-1] if flow.is_reshaped else path[0]
        if edge.label and edge.label not in labelled.label.split(", "):
            labelled.label = ", ".join(filter(None, [labelled.label, edge.label]))

    importance = {node.id: node.appearance.importance for node in iterate_nodes(diagram.items)}
    _assign_weights([segment for segment in segments.values() if not segment.is_reversed], importance)
    point = Appearance(Shape.POINT, NodeStyle(diagram.theme.line, diagram.theme.line), diagram.edge_font)
    junctions = defaultdict(list)
    for (cluster_id, _), junction_id in junction_ids.items():
        junctions[cluster_id].append(DiagramNode(junction_id, "", point))
    return Routing(list(segments.values()), junctions)


def _find_enclosing_repeats(
    items: Iterable[DiagramNode | Cluster], outer_ids: tuple[str, ...]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    for item in items:
        if isinstance(item, Cluster):
            yield from _find_enclosing_repeats(item.items, (*outer_ids, item.id) if item.is_repeat else outer_ids)
        else:
            yield item.id, outer_ids


def _assign_weights(segments: Sequence[Segment], importance: Mapping[str, float]) -> None:
    """Split the graph into paths, the longest first, and weight each so that the layout keeps it straight."""
    incoming: dict[str, dict[str, Segment]] = defaultdict(dict)
    for segment in segments:
        incoming[segment.target][segment.source] = segment
    try:
        order = list(TopologicalSorter(incoming).static_order())
    except CycleError:  # a collapsed block may feed its own producer
        return
    lengths: dict[str, float] = {}
    for node_id in order:
        longest = max((lengths[source] for source in incoming[node_id]), default=0)
        lengths[node_id] = importance.get(node_id, _JUNCTION_IMPORTANCE) + longest
    assigned: set[str] = set()
    for node_id in sorted(order, key=lambda node_id: -lengths[node_id]):
        weight = _BRANCH_WEIGHT if assigned else _MAIN_PATH_WEIGHT
        while node_id not in assigned:
            assigned.add(node_id)
            if free_sources := [source for source in incoming[node_id] if source not in assigned]:
                segment = incoming[node_id][max(free_sources, key=lengths.__getitem__)]
                segment.weight = weight // segment.weight_divisor
                node_id = segment.source
