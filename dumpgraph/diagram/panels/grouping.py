"""Group the siblings that would crowd a panel. Consecutive parts of a sorted list never make a cycle."""

import math
from collections.abc import Callable
from functools import partial
from itertools import accumulate, groupby, pairwise

from dumpgraph.diagram.names import shorten_name
from dumpgraph.diagram.panels.parts import Form, NodeIndex, Part, SiblingGraph, create_group
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.layers import Layer
from dumpgraph.ir.names import find_common_words
from dumpgraph.ir.opcodes import Kind, OpCode

_MIN_ARITHMETIC_RUN = 6
_MIN_MIXED_RUN = 12
"""Only a run of this many nodes swallows normalizations and elementwise layers with weights."""
_PLAIN_KINDS = frozenset(Kind) - {Kind.INPUT, Kind.LEARNING, Kind.LOSS, Kind.NORMALIZATION}
_LANDMARK_OPCODES = frozenset({OpCode.MAX_POOL, OpCode.AVERAGE_POOL, OpCode.RESIZE})
_EXTRA_EDGE_COST = 2
_MAX_SECTIONS = 12


def contract_arithmetic(parts: list[Part], index: NodeIndex) -> list[Part]:
    """Return `parts` with each long run of arithmetic as one part."""
    for is_member, min_length in ((_is_mixed_arithmetic, _MIN_MIXED_RUN), (_is_plain_arithmetic, _MIN_ARITHMETIC_RUN)):
        if sum(len(part.copies[0]) * part.count for part in parts) >= min_length:
            runs = groupby(parts, partial(_is_arithmetic, index=index, is_member=is_member))
            parts = [
                part
                for is_run, run in runs
                for part in (_contract_run(list(run), index, min_length) if is_run else run)
            ]
    return parts


def _contract_run(run: list[Part], index: NodeIndex, min_length: int) -> list[Part]:
    # A final sum is usually the residual connection, and a final normalization starts the next step.
    stop = len(run)
    if stop > 1 and index.get_kind(run[stop - 1]) is Kind.NORMALIZATION:
        stop -= 1
    if stop > 1 and index.get_opcode(run[stop - 1]) is OpCode.ADD:
        stop -= 1
    if sum(len(part.copies[0]) * part.count for part in run) < min_length or (
        stop == 1 and run[0].form is Form.ARITHMETIC
    ):
        return run
    return [create_group(Form.ARITHMETIC, run[:stop], kind=Kind.MATH), *run[stop:]]


def _is_arithmetic(part: Part, index: NodeIndex, is_member: Callable[[Layer, Graph], bool]) -> bool:
    if part.form is Form.DOT_PRODUCT_ATTENTION or part.is_pinned or index.get_opcode(part) in _LANDMARK_OPCODES:
        return False
    layers = (index.graph.layers[layer_index] for node in part.copies[0] for layer_index in node.visible)
    return all(
        not layer.faulty and layer.op.opcode is not OpCode.ATTENTION and is_member(layer, index.graph)
        for layer in layers
    )


def _is_plain_arithmetic(layer: Layer, graph: Graph) -> bool:
    return layer.op.kind in _PLAIN_KINDS and not any(graph.weights[name].learnable for name in layer.weights)


def _is_mixed_arithmetic(layer: Layer, graph: Graph) -> bool:
    is_elementwise = layer.op.opcode.descriptor.kind in (Kind.MATH, Kind.JOIN, Kind.NORMALIZATION)
    return is_elementwise or layer.op.kind is Kind.NORMALIZATION or _is_plain_arithmetic(layer, graph)


def measure_complexity(graph: SiblingGraph) -> int:
    """Return the number of parts, plus a cost for each edge that a chain would not have."""
    edge_count = sum(map(len, graph.producers))
    return len(graph.parts) + _EXTRA_EDGE_COST * max(edge_count - len(graph.parts) + 1, 0)


def split_into_sections(parts: list[Part], index: NodeIndex, max_complexity: int) -> list[Part]:
    """Return `parts`, or sections of them if they are more than one panel holds. Cuts go where few edges pass."""
    graph = SiblingGraph(parts, index)
    complexity = measure_complexity(graph)
    if complexity <= max_complexity or len(parts) <= 3:
        return parts
    section_count = max(
        2, min(math.ceil(1.5 * complexity / max_complexity), max_complexity // 3, _MAX_SECTIONS, len(parts) // 2)
    )
    changes = [0] * (len(parts) + 1)
    for part_index, consumers in enumerate(graph.consumers):
        if consumers:
            changes[part_index + 1] += 1
            changes[max(consumers) + 1] -= 1
    crossing_counts = list(accumulate(changes))
    length = len(parts) / section_count
    cuts = [0]
    for section in range(1, section_count):
        ideal = section * length
        candidates = range(
            max(cuts[-1] + 1, math.ceil(ideal - length / 2)), min(len(parts), math.floor(ideal + length / 2) + 1)
        )
        cuts.append(min(candidates, key=lambda cut: (crossing_counts[cut], abs(cut - ideal)), default=cuts[-1]))
    sections = []
    for start, stop in pairwise([*dict.fromkeys(cuts), len(parts)]):
        if stop - start == 1:
            sections.append(parts[start])
        else:
            group = create_group(Form.GROUP, split_into_sections(parts[start:stop], index, max_complexity))
            group.name = shorten_name(find_common_words(index.get_leader(node).name for node in group.copies[0]))
            group.is_section = True
            sections.append(group)
    return sections
