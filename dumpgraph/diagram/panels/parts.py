"""The tree that panels are drawn from, and the graph among the children of one of its nodes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from dumpgraph.diagram.fusion import FusedGraph, FusedNode
from dumpgraph.ir.graph import count_parameters_by_layer
from dumpgraph.ir.layers import Layer, Op
from dumpgraph.ir.opcodes import Kind, OpCode


class Form(Enum):
    """How a part is drawn."""

    LEAF = auto()
    GROUP = auto()  # has a panel, or is inlined
    STACK = auto()  # consecutive groups of one family, drawn as one node
    # These are one node whose caption says all that their children would.
    ADD_NORM = auto()
    DOT_PRODUCT_ATTENTION = auto()
    FEED_FORWARD = auto()
    SQUEEZE_EXCITATION = auto()
    LORA = auto()
    ROUTER = auto()
    EXPERTS = auto()
    METRICS = auto()
    ARITHMETIC = auto()


@dataclass(slots=True, eq=False)
class Part:
    """A block of the model, once for all its copies."""

    form: Form
    copies: list[list[FusedNode]]
    """The nodes of each copy in execution order. The first `count` copies make up the first occurrence."""
    children: list[Part] = field(default_factory=list)
    """Of one copy, each after those that it reads."""
    title: str = ""
    """A module's class, or the name of a recognized structure."""
    name: str = ""
    """A module's attribute name."""
    count: int = 1
    is_parallel: bool = False
    is_list_element: bool = False
    """It is one of several numbered modules of one class."""
    is_section: bool = False
    """It only groups siblings that would crowd a panel."""
    is_pinned: bool = False
    is_expanded: bool = False
    is_collapsed: bool = False
    """These three stand for `--group`, `--expand` and `--collapse`."""
    kind: Kind | None = None
    """Of a recognized structure, for its colour."""
    type_id: int = -1
    """Equal for parts whose copies look alike, apart from their numbers. See `block_types`."""

    @property
    def is_block(self) -> bool:
        """Whether its node refers to panels."""
        return self.form is Form.GROUP or self.form is Form.STACK

    @property
    def is_series(self) -> bool:
        """Whether it is several blocks, of which each reads the one before."""
        return not self.is_parallel and (self.form is Form.STACK or (self.form is Form.GROUP and self.count > 1))

    def list_first_nodes(self) -> list[FusedNode]:
        """Return the nodes of the first occurrence."""
        return self.copies[0] if self.count == 1 else [node for copy in self.copies[: self.count] for node in copy]

    def iterate_parts(self) -> Iterator[Part]:
        """Yield this part and its descendants in preorder."""
        yield self
        for child in self.children:
            yield from child.iterate_parts()


def create_group(
    form: Form, children: list[Part], *, title: str = "", name: str = "", kind: Kind | None = None
) -> Part:
    """Return a part that holds the siblings `children`."""
    copies: list[list[FusedNode]] = [[] for _ in range(len(children[0].copies) // children[0].count)]
    for child in children:
        for copy_index, nodes in enumerate(child.copies):
            copies[copy_index // child.count] += nodes
    for nodes in copies:
        nodes.sort(key=lambda node: node.visible[0])
    return Part(form, copies, children, title=title, name=name, kind=kind)


class Boundary(NamedTuple):
    """Where edges enter and leave the first occurrence of a part."""

    entries: list[FusedNode]
    exits: list[FusedNode]
    sources: list[FusedNode]
    readers: set[FusedNode]
    """These two lie outside."""
    has_result: bool


class NodeIndex:
    """What panels look up about the nodes of a fused graph."""

    def __init__(self, fused: FusedGraph) -> None:
        self.fused = fused
        self.graph = fused.graph
        self.consumers: dict[FusedNode, list[FusedNode]] = {node: [] for node in fused.nodes}
        for node in fused.nodes:
            for producer, _, _ in node.inputs:
                self.consumers[producer].append(node)
        self.result_nodes = {node for node, _ in fused.results}
        self.layer_parameters = [total.value for total in count_parameters_by_layer(self.graph)]
        self.layer_macs = [layer.macs or 0 for layer in self.graph.layers]
        self._boundaries: dict[tuple[Part, int], Boundary] = {}

    def get_boundary(self, part: Part) -> Boundary:
        """Return the boundary of `part`."""
        if (key := (part, part.count)) not in self._boundaries:
            nodes = part.list_first_nodes()
            inside = set(nodes)
            edges = [(producer, node) for node in nodes for producer, _, _ in node.inputs if producer not in inside]
            exits = [node for node in nodes if node in self.result_nodes or not inside.issuperset(self.consumers[node])]
            self._boundaries[key] = Boundary(
                entries=[node for _, node in edges],
                exits=exits,
                sources=list(dict.fromkeys([producer for producer, _ in edges])),
                readers={each for node in exits for each in self.consumers[node]} - inside,
                has_result=not self.result_nodes.isdisjoint(exits),
            )
        return self._boundaries[key]

    def get_leader(self, node: FusedNode) -> Layer:
        """Return the first visible layer of `node`."""
        return self.graph.layers[node.visible[0]]

    def get_last_layer(self, node: FusedNode) -> Layer:
        """Return the layer whose outputs are those of `node`."""
        return self.graph.layers[node.visible[-1]]

    def list_ops(self, part: Part) -> list[Op]:
        """Return the visible operations of the first copy of `part`."""
        return [self.graph.layers[index].op for node in part.copies[0] for index in node.visible]

    def get_opcode(self, part: Part) -> OpCode | None:
        """Return what `part` starts with, if it is a single leaf. A product with weights counts as LINEAR."""
        if part.form is Form.LORA:
            return OpCode.LINEAR
        if part.form is not Form.LEAF or part.count > 1:
            return None
        return get_effective_opcode(self.get_leader(part.copies[0][0]).op)

    def list_body_layers(self, part: Part) -> list[Layer]:
        """Return the layers inside `part`, if it is a custom module without submodules."""
        op = self.get_leader(part.copies[0][0]).op
        is_custom = part.form is Form.LEAF and op.opcode is OpCode.CALL
        return [layer for body in op.bodies for layer in body.layers] if is_custom else []

    def get_kind(self, part: Part) -> Kind | None:
        """Return the kind of a leaf or of a recognized structure."""
        return self.get_leader(part.copies[0][0]).op.kind if part.form is Form.LEAF else part.kind


def get_effective_opcode(op: Op) -> OpCode:
    """Return the opcode that the label of `op` names."""
    opcode = op.pattern or op.opcode
    return OpCode.LINEAR if opcode is OpCode.MATMUL and op.kind is Kind.LEARNING else opcode


class SiblingGraph:
    """The edges among `parts` in their first occurrence. Lists are by index into `parts`."""

    def __init__(self, parts: Sequence[Part], index: NodeIndex) -> None:
        self.parts = parts
        self._index = index
        boundaries = list(map(index.get_boundary, parts))
        self.owners = {
            node: position for position, each in enumerate(boundaries) for node in (*each.entries, *each.exits)
        }
        """The part of each node that an edge between parts, or to the outside, touches."""
        self.producers: list[list[int]] = []
        self.consumers: list[list[int]] = [[] for _ in parts]
        self.external_inputs: list[list[FusedNode]] = []
        self.escapes: list[bool] = []
        """Whether something outside `parts` reads the part."""
        for part_index, (_, _, sources, readers, has_result) in enumerate(boundaries):
            self.producers.append(list(dict.fromkeys([self.owners[each] for each in sources if each in self.owners])))
            self.external_inputs.append([source for source in sources if source not in self.owners])
            for producer in self.producers[-1]:
                self.consumers[producer].append(part_index)
            self.escapes.append(has_result or not self.owners.keys() >= readers)

    def get_only_consumer(self, part_index: int) -> int | None:
        """Return the one part that reads the part at `part_index`, if nothing else does."""
        consumers = self.consumers[part_index]
        return consumers[0] if len(consumers) == 1 and not self.escapes[part_index] else None

    def list_sources(self, part_index: int) -> list[int | FusedNode]:
        """Return the siblings and the outside nodes that a part reads."""
        return [*self.producers[part_index], *self.external_inputs[part_index]]

    def is_closed(self, members: Iterable[int], last: int) -> bool:
        """Return whether only the output of `last` leaves `members`. Contracting them then makes no cycle."""
        member_set = set(members)
        return all(
            not self.escapes[each] and member_set.issuperset(self.consumers[each]) for each in member_set - {last}
        )

    def sort_topologically(self) -> tuple[list[int], list[int]]:
        """Return the indices in an order near that of execution, and those that a cycle keeps out of it."""
        waiting = [len(producers) for producers in self.producers]
        starts: list[float] = [part.copies[0][0].visible[0] for part in self.parts]
        for index, part in enumerate(self.parts):  # when a model computes a table is arbitrary
            is_table = (
                part.form is Form.LEAF and not part.copies[0][0].inputs and self._index.get_kind(part) is not Kind.INPUT
            )
            if is_table and self.consumers[index]:
                starts[index] = min(starts[each] for each in self.consumers[index]) - 0.5
        ready = [(starts[index], index) for index, count in enumerate(waiting) if not count]
        heapify(ready)
        order = []
        while ready:
            order.append(part_index := heappop(ready)[1])
            for consumer in self.consumers[part_index]:
                waiting[consumer] -= 1
                if not waiting[consumer]:
                    heappush(ready, (starts[consumer], consumer))
        return order, [index for index, count in enumerate(waiting) if count]
