"""Recognize attention, feed-forward blocks and other well-known structures by their wiring, not by their names."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import permutations
from typing import NamedTuple

from dumpgraph.diagram.fusion import FusedNode, NodeInput
from dumpgraph.diagram.panels.parts import Form, NodeIndex, Part, SiblingGraph, create_group, get_effective_opcode
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.shapes import Dims

_MAX_WALK_LENGTH = 8
_POINTWISE_KINDS = (Kind.MATH, Kind.DROPOUT, Kind.ACTIVATION)
_GLOBAL_POOLS = (OpCode.GLOBAL_AVERAGE_POOL, OpCode.ADAPTIVE_AVERAGE_POOL, OpCode.REDUCE_MEAN, OpCode.AVERAGE_POOL)
_FEED_FORWARD_KINDS = [Kind.LEARNING, Kind.ACTIVATION, Kind.LEARNING]
_GATES = frozenset({OpCode.SIGMOID, OpCode.HARD_SIGMOID})
_ROUTING_KINDS = (Kind.MATH, Kind.POOLING, Kind.ACTIVATION, Kind.JOIN)


class _Match(NamedTuple):
    members: Sequence[int]
    form: Form
    title: str
    kind: Kind


class _StructureMatcher:
    """Each `match_` method tests for a structure at one part. The last of its members is the one that it ends in."""

    def __init__(self, graph: SiblingGraph, index: NodeIndex) -> None:
        self._graph = graph
        self._index = index
        self._parts = graph.parts
        self._opcodes = list(map(index.get_opcode, graph.parts))
        self._kinds = list(map(index.get_kind, graph.parts))

    def match_lora(self, start: int) -> _Match | None:
        """`base(x) + up(down(x))`, where the branch has fewer parameters than the base."""
        graph = self._graph
        if self._opcodes[start] is not OpCode.ADD or len(graph.producers[start]) != 2 or graph.external_inputs[start]:
            return None
        for base, end in permutations(graph.producers[start]):
            branch = self._walk_up(end, partial(self._share_sources, base))
            linears = [each for each in branch if self._opcodes[each] is OpCode.LINEAR]
            is_linear_branch = len(linears) == 2 and all(
                self._kinds[each] in (Kind.LEARNING, Kind.MATH, Kind.DROPOUT) for each in branch
            )
            if (
                self._opcodes[base] is OpCode.LINEAR
                and is_linear_branch
                and not any(self._has_kind(each, Kind.ACTIVATION) for each in (base, *branch))
                and self._count_outputs(linears[0]) < self._count_outputs(base)
            ):
                return _Match([base, *branch, start], Form.LORA, "", Kind.LEARNING)
        return None

    def match_dot_product_attention(self, start: int) -> _Match | None:
        """A product of two activations, a softmax, and another product."""
        if self._kinds[start] is not Kind.PRODUCT or self._opcodes[start] not in (OpCode.MATMUL, OpCode.EINSUM):
            return None
        chain = self._walk_down(start, lambda each: self._kinds[each] is Kind.PRODUCT)
        has_softmax = any(OpCode.SOFTMAX in self._list_opcodes(each) for each in chain[:-1])
        if has_softmax and all(map(self._is_pointwise, chain[1:-1])):
            scales = [each for each in self._graph.producers[start] if self._is_scale(each)]
            return _Match([*scales, *chain], Form.DOT_PRODUCT_ATTENTION, "Dot-product attention", Kind.PRODUCT)
        return None

    def match_attention(self, core: int) -> _Match | None:
        """Attention between its projections."""
        graph = self._graph
        if not self._is_attention_core(core):
            return None
        members = {core}
        for each in reversed(range(core)):
            feeds_only_members = (
                graph.consumers[each] and members.issuperset(graph.consumers[each]) and not graph.escapes[each]
            )
            is_before_projection = any(self._opcodes[consumer] is OpCode.LINEAR for consumer in graph.consumers[each])
            is_step = self._opcodes[each] is OpCode.LINEAR or self._kinds[each] in (
                Kind.MATH,
                Kind.NORMALIZATION,
                Kind.JOIN,
            )
            if (
                feeds_only_members
                and is_step
                and not is_before_projection
                and self._parts[each].form is not Form.ADD_NORM
            ):
                members.add(each)
        projections = [each for each in members if self._opcodes[each] is OpCode.LINEAR]
        tail = self._walk_down(core, lambda each: self._opcodes[each] is OpCode.LINEAR)
        if (
            not projections
            or not tail
            or not all(
                self._kinds[each] in (*_POINTWISE_KINDS, Kind.JOIN) and len(graph.list_sources(each)) == 1
                for each in tail[1:-1]
            )
        ):
            return None
        sources = {source for each in projections for source in graph.list_sources(each)}
        # With two sources, the queries may only have had positions added.
        title = "Self-attention" if len(sources) == 1 else "Attention"
        if len(sources) == 2 and not self._share_producer(*sources):
            title = "Cross-attention"
        return _Match([*sorted(members - {core}), *tail], Form.GROUP, title, Kind.PRODUCT)

    def match_feed_forward(self, start: int) -> _Match | None:
        """Two linear layers around an activation, the second of which restores the size."""
        if self._opcodes[start] is not OpCode.LINEAR or self._parts[start].form is not Form.LEAF:
            return None
        chain = self._walk_down(start, lambda each: self._opcodes[each] is OpCode.LINEAR)
        inputs = self._parts[start].copies[0][0].inputs
        if (
            chain
            and self._parts[chain[-1]].form is Form.LEAF
            and all(
                self._kinds[each] in _POINTWISE_KINDS and len(self._graph.list_sources(each)) == 1
                for each in chain[1:-1]
            )
            and [
                op.kind
                for each in chain
                for op in self._index.list_ops(self._parts[each])
                if op.kind is not Kind.DROPOUT
            ]
            in (_FEED_FORWARD_KINDS, [*_FEED_FORWARD_KINDS, Kind.NORMALIZATION])
            and inputs
            and self._restores_size(inputs, chain)
        ):
            return _Match(chain, Form.FEED_FORWARD, "Feed-forward", Kind.LEARNING)
        return None

    def match_gated_feed_forward(self, product: int) -> _Match | None:
        """`down(activation(gate(x)) * up(x))`"""
        graph = self._graph
        if self._opcodes[product] is not OpCode.MULTIPLY or graph.external_inputs[product]:
            return None
        branches = [
            self._walk_up(each, lambda step: self._opcodes[step] is OpCode.LINEAR) for each in graph.producers[product]
        ]
        tail = self._walk_down(product, lambda each: self._opcodes[each] is OpCode.LINEAR)
        steps = [each for branch in branches for each in branch]
        if (
            len(branches) == 2
            and all(branches)
            and tail
            and graph.list_sources(branches[0][0]) == graph.list_sources(branches[1][0])
            and all(self._kinds[each] in _POINTWISE_KINDS for path in (*branches, tail[:-1]) for each in path[1:])
            and any(self._has_kind(each, Kind.ACTIVATION) for each in steps)
        ):
            return _Match([*sorted(set(steps)), *tail], Form.GROUP, "Gated feed-forward", Kind.LEARNING)
        return None

    def match_squeeze_excitation(self, start: int) -> _Match | None:
        """Pool each channel to one value, pass those through two layers and a gate, and scale the channels."""
        graph = self._graph
        if self._opcodes[start] not in _GLOBAL_POOLS:
            return None
        chain = self._walk_down(start, lambda each: self._opcodes[each] is OpCode.MULTIPLY)
        if (
            len(chain) > 3
            and set(graph.list_sources(chain[-1])) == {chain[-2], *graph.list_sources(start)}
            and sum(self._kinds[each] is Kind.LEARNING for each in chain) == 2
            and all(self._parts[each].form is Form.LEAF for each in chain)
            and self._list_opcodes(chain[-2])[-1] in _GATES
            and self._count_outputs(start) == self._count_outputs(chain[-2]) < self._count_outputs(chain[-1])
        ):
            return _Match(chain, Form.SQUEEZE_EXCITATION, "Squeeze-excitation", Kind.POOLING)
        return None

    def match_router(self, top_k: int) -> _Match | None:
        """A linear layer's scores, the top k of them, and their normalization."""
        graph = self._graph
        if self._opcodes[top_k] is not OpCode.TOP_K:
            inner = Counter(layer.op.opcode for layer in self._index.list_body_layers(self._parts[top_k]))
            is_router = inner[OpCode.TOP_K] and inner[OpCode.LINEAR] + inner[OpCode.MATMUL] == 1
            return (
                _Match([top_k], Form.ROUTER, "Router", Kind.POOLING)
                if is_router and self._has_kind(top_k, Kind.LEARNING)
                else None
            )
        members = self._walk_up(top_k, lambda each: self._opcodes[each] is OpCode.LINEAR)
        if not members or not all(self._kinds[each] in _ROUTING_KINDS for each in members[1:]):
            return None
        for each in range(top_k + 1, len(self._parts)):
            if (
                self._kinds[each] in _ROUTING_KINDS
                and graph.producers[each]
                and set(graph.list_sources(each)) <= set(members)
            ):
                members.append(each)
        return _Match(members, Form.ROUTER, "Router", Kind.POOLING)

    def match_experts(self, start: int) -> _Match | None:
        """Two grouped linear layers, which apply a matrix for each expert, and pointwise steps between them."""
        if self._opcodes[start] is not OpCode.GROUPED_LINEAR:
            return None
        members = [start]
        for each in range(start + 1, min(start + _MAX_WALK_LENGTH, len(self._parts))):
            if not set(self._graph.producers[each]).isdisjoint(members):
                members.append(each)
                if self._opcodes[each] is OpCode.GROUPED_LINEAR:
                    return _Match(members, Form.EXPERTS, "Experts", Kind.LEARNING)
                if self._kinds[each] not in (*_POINTWISE_KINDS, Kind.JOIN):
                    return None
        return None

    def match_metrics(self, start: int) -> _Match | None:
        """Losses and metrics of the same tensors, which nothing else reads."""
        if self._kinds[start] is not Kind.LOSS or not self._graph.producers[start]:
            return None
        sources = set(self._graph.list_sources(start))
        members = [
            each
            for each in self._graph.consumers[self._graph.producers[start][0]]
            if self._kinds[each] is Kind.LOSS
            and self._opcodes[each] is not None
            and not self._index.get_boundary(self._parts[each]).readers
            and set(self._graph.list_sources(each)) == sources
        ]
        return _Match(members, Form.METRICS, "", Kind.LOSS) if len(members) > 1 and members[0] == start else None

    def match_add_norm(self, start: int) -> _Match | None:
        """A sum that only a layer norm reads."""
        norm = self._graph.get_only_consumer(start)
        if self._opcodes[start] is not OpCode.ADD or self._kinds[start] is not Kind.JOIN or norm is None:
            return None
        if self._opcodes[norm] in (OpCode.LAYER_NORM, OpCode.RMS_NORM) and len(self._graph.list_sources(norm)) == 1:
            return _Match([start, norm], Form.ADD_NORM, "Add & norm", Kind.NORMALIZATION)
        return None

    def _is_attention_core(self, part_index: int) -> bool:
        part = self._parts[part_index]
        if part.is_parallel:  # one branch for each head
            return any(each.form is Form.DOT_PRODUCT_ATTENTION for each in part.iterate_parts())
        return part.form is Form.DOT_PRODUCT_ATTENTION or self._opcodes[part_index] is OpCode.ATTENTION

    def _restores_size(self, inputs: Sequence[NodeInput], chain: list[int]) -> bool:
        """An expert's input is gathered by a second tensor, so only its last axis is as it arrives."""
        if len(inputs) == 1:
            return (
                _count_known_elements(inputs[0][1].dims)
                == self._count_outputs(chain[-1])
                <= self._count_outputs(chain[0])
            )
        last_layer = self._index.get_last_layer(self._parts[chain[-1]].copies[0][-1])
        return (inputs[0][1].dims or (0,))[-1] == (last_layer.outputs[0].dims or (None,))[-1]

    def _is_pointwise(self, part_index: int) -> bool:
        """A sum or a product with weights is pointwise too."""
        opcode = self._opcodes[part_index]
        return bool({self._kinds[part_index], opcode and opcode.descriptor.kind} & {*_POINTWISE_KINDS, Kind.JOIN})

    def _is_scale(self, part_index: int) -> bool:
        is_single_step = len(self._graph.list_sources(part_index)) == 1 and self._graph.get_only_consumer(part_index)
        return bool(is_single_step) and self._list_opcodes(part_index) in (
            [OpCode.MULTIPLY],
            [OpCode.DIVIDE],
            [OpCode.SCALE],
        )

    def _share_sources(self, one: int, other: int) -> bool:
        return self._graph.list_sources(one) == self._graph.list_sources(other)

    def _share_producer(self, *sources: int | FusedNode) -> bool:
        nodes = [self._parts[each].copies[0][-1] if isinstance(each, int) else each for each in sources]
        first, second = ({node, *(producer for producer, _, _ in node.inputs)} for node in nodes)
        return nodes[0] in second or nodes[1] in first

    def _walk_down(self, start: int, is_end: Callable[[int], bool]) -> list[int]:
        """Return the parts from `start` to the next one that `is_end`, each the only consumer of the one before."""
        chain = [start]
        while len(chain) < _MAX_WALK_LENGTH and (consumer := self._graph.get_only_consumer(chain[-1])) is not None:
            chain.append(consumer)
            if is_end(consumer):
                return chain
        return []

    def _walk_up(self, end: int, is_start: Callable[[int], bool]) -> list[int]:
        """Return the parts from the nearest one that `is_start` to `end`, each the only source of the next."""
        chain = [end]
        while not is_start(chain[0]):
            producers = self._graph.producers[chain[0]]
            if len(chain) == _MAX_WALK_LENGTH or len(producers) != 1 or self._graph.external_inputs[chain[0]]:
                return []
            chain.insert(0, producers[0])
        return chain

    def _list_opcodes(self, part_index: int) -> list[OpCode]:
        return list(map(get_effective_opcode, self._index.list_ops(self._parts[part_index])))

    def _has_kind(self, part_index: int, kind: Kind) -> bool:
        return any(op.kind is kind for op in self._index.list_ops(self._parts[part_index]))

    def _count_outputs(self, part_index: int) -> float:
        outputs = self._index.get_last_layer(self._parts[part_index].copies[0][-1]).outputs
        return _count_known_elements(outputs[0].dims if outputs else None)


def _count_known_elements(dims: Dims) -> float:
    """A symbolic dim counts as 1. NaN, for an unknown rank, fails every comparison."""
    return math.nan if dims is None else math.prod(dim for dim in dims if isinstance(dim, int))


_STAGES = (
    (
        _StructureMatcher.match_lora,
        _StructureMatcher.match_dot_product_attention,
        _StructureMatcher.match_squeeze_excitation,
        _StructureMatcher.match_router,
        _StructureMatcher.match_experts,
    ),
    (
        _StructureMatcher.match_attention,
        _StructureMatcher.match_gated_feed_forward,
        _StructureMatcher.match_feed_forward,
        _StructureMatcher.match_add_norm,
        _StructureMatcher.match_metrics,
    ),
)
"""The structures of the second stage may contain those of the first."""


def contract_structures(parts: list[Part], index: NodeIndex) -> list[Part]:
    """Return the sorted siblings `parts` with each recognized structure as one part."""
    graph = SiblingGraph(parts, index)
    for stage in _STAGES:
        matcher = _StructureMatcher(graph, index)
        replacements: dict[int, Part | None] = {}
        for match_structure in stage:
            for part_index in range(len(parts)):
                match = match_structure(matcher, part_index)
                if match is None or any(parts[each].is_pinned for each in match.members):
                    continue
                if not replacements.keys().isdisjoint(match.members):
                    continue
                # Several tensors leave these two, but none comes back, so they make no cycle either.
                if match.form in (Form.ROUTER, Form.METRICS) or graph.is_closed(match.members, match.members[-1]):
                    members = [parts[each] for each in match.members]
                    replacements |= dict.fromkeys(match.members)
                    position = match.members[0 if match.form is Form.ROUTER else -1]
                    replacements[position] = create_group(match.form, members, title=match.title, kind=match.kind)
        if replacements:
            parts = [part for part_index, each in enumerate(parts) if (part := replacements.get(part_index, each))]
            graph = SiblingGraph(parts, index)
    return parts
