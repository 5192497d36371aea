"""Decide which nodes and edges the panel of each block type has, whatever else is open."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from dumpgraph.diagram.fusion import FusedNode
from dumpgraph.diagram.panels.density import Density
from dumpgraph.diagram.panels.grouping import measure_complexity
from dumpgraph.diagram.panels.parts import Form, NodeIndex, Part, SiblingGraph
from dumpgraph.ir.opcodes import Kind

type Slot = list[Part]
"""The parts that one node of a panel stands for: one from each instance of the panel's type."""

_MAX_OVERVIEW_NODES = 24
_MAX_U_NODES = 36
_MAX_PANEL_NODES = 13
_DOMINANT_SHARE = 0.8
_MINOR_SHARE = 0.02


class Cost(NamedTuple):
    """The parameters and MACs of some layers."""

    parameters: int
    macs: int


@dataclass(eq=False)
class PanelPlan:
    """The contents of the panel of one block type."""

    instances: list[Part]
    slots: list[Slot]
    graph: SiblingGraph
    """Of the first instance."""
    block_types: list[list[int]]
    """For each slot, the types that it refers to."""
    copy_offsets: Mapping[Part, int]
    """For each instance, the number of copies before it."""

    def list_undrawn_parts(self, slot_index: int, open_types: Container[int]) -> list[Part]:
        """Return the parts of a slot whose layers no panel of `open_types` draws."""
        if not self.block_types[slot_index]:
            return self.slots[slot_index]
        blocks = (block for part in self.slots[slot_index] for block in iterate_blocks(part))
        return [block for block in blocks if block.type_id not in open_types]


class Planner:
    """Plans the panels of the tree under `root`."""

    def __init__(self, root: Part, index: NodeIndex, density: Density) -> None:
        self.root = root
        self.index = index
        self.density = density
        self.instances: dict[int, list[Part]] = defaultdict(list)
        for part in root.iterate_parts():
            if part.form is Form.GROUP:
                self.instances[part.type_id].append(part)
        representatives = (parts[0] for parts in self.instances.values())
        self._site_counts = Counter(
            block.type_id for part in representatives for child in part.children for block in iterate_blocks(child)
        )
        self._part_costs: dict[Part, Cost] = {}
        self.total = self.get_cost([root])
        self._plans: dict[int, PanelPlan] = {}

    def get_cost(self, parts: list[Part]) -> Cost:
        """Return the cost of all copies of `parts`."""
        for part in parts:
            if part not in self._part_costs:
                indices = [index for copy in part.copies for node in copy for index in node.visible]
                self._part_costs[part] = Cost(
                    sum(map(self.index.layer_parameters.__getitem__, indices)),
                    sum(map(self.index.layer_macs.__getitem__, indices)),
                )
        return Cost(*map(sum, zip(Cost(0, 0), *(self._part_costs[part] for part in parts), strict=True)))

    def get_share(self, parts: list[Part]) -> float:
        """Return the mean of the shares that `parts` have of the model's parameters and MACs."""
        shares = [part / whole for part, whole in zip(self.get_cost(parts), self.total, strict=True) if whole]
        return sum(shares) / len(shares) if shares else 0

    def get_plan(self, type_id: int) -> PanelPlan:
        """Return the plan for the block type `type_id`."""
        if type_id not in self._plans:
            self._plans[type_id] = self._create_plan(self.instances[type_id])
        return self._plans[type_id]

    def list_references(self, type_id: int) -> list[int]:
        """Return the types that the nodes of a type's panel refer to."""
        if self.instances[type_id][0].is_collapsed:
            return []
        return [each for types in self.get_plan(type_id).block_types for each in types]

    def list_types(self, type_id: int | None = None) -> list[int]:
        """Return the types that a type or else the overview leads to, breadth first."""
        pending = [self.root.type_id if type_id is None else type_id]
        visited = set(pending)
        for current in pending:  # the list grows
            references = [each for each in dict.fromkeys(self.list_references(current)) if each not in visited]
            visited.update(references)
            pending += references
        return pending[1:]

    def list_own_parts(self, type_id: int) -> list[Part]:
        """Return the parts whose layers the panel of a type draws by itself."""
        return [part for slot in self.get_plan(type_id).slots if not slot[0].is_block for part in slot]

    def _create_plan(self, instances: list[Part]) -> PanelPlan:
        """Inline the blocks that occur nowhere else, the costliest first, for as long as the panel stays small."""
        slots = list_child_slots(instances)
        refused: set[Part] = set()
        while candidates := [
            slot for slot in slots if slot[0] not in refused and self._is_inlinable(slot[0], instances[0])
        ]:
            slot = max(candidates, key=self.get_share)
            position = slots.index(slot)
            trial = [*slots[:position], *list_child_slots(slot), *slots[position + 1 :]]
            if self._accepts_inlining(slot, instances, trial):
                slots = trial
            else:
                refused.add(slot[0])
        block_types = [list(dict.fromkeys(block.type_id for block in iterate_blocks(slot[0]))) for slot in slots]
        offsets = dict(zip(instances, accumulate((len(part.copies) for part in instances), initial=0), strict=False))
        return PanelPlan(instances, slots, SiblingGraph([slot[0] for slot in slots], self.index), block_types, offsets)

    def _accepts_inlining(self, slot: Slot, instances: list[Part], trial: list[Slot]) -> bool:
        """Return whether the panel of `instances` should have the slots `trial`, in which `slot` is inlined."""
        part = slot[0]
        is_dense, max_complexity = self.density
        is_overview = instances[0] is self.root
        if self.get_share(slot) <= _DOMINANT_SHARE * self.get_share(instances):
            max_nodes = _MAX_OVERVIEW_NODES if is_overview else _MAX_PANEL_NODES
            is_inside_u = is_overview and not part.title and self._is_path_with_skips(part)
            if is_inside_u:
                max_nodes = _MAX_U_NODES
            if len(trial) > max_nodes or (is_dense and not (is_inside_u or self._is_plain_chain(part))):
                return False
            max_complexity = min(max_complexity, max_nodes + max_nodes // 2)
        return measure_complexity(SiblingGraph([each[0] for each in trial], self.index)) <= max_complexity

    def _is_path_with_skips(self, part: Part) -> bool:
        producer_lists = SiblingGraph(part.children, self.index).producers
        return all(position in producers for position, producers in enumerate(producer_lists[1:]))

    def _is_plain_chain(self, part: Part) -> bool:
        """Branches widen the panel that they are inlined in, and blocks that also occur elsewhere only lengthen it."""
        is_container = all(child.form is Form.GROUP and self._site_counts[child.type_id] > 1 for child in part.children)
        return not is_container and measure_complexity(SiblingGraph(part.children, self.index)) == len(part.children)

    def _is_inlinable(self, part: Part, parent: Part) -> bool:
        is_named_structure = part.kind is not None and (
            parent is not self.root or self.get_share([part]) < _DOMINANT_SHARE
        )
        is_single = part.form is Form.GROUP and part.count == 1 and self._site_counts[part.type_id] == 1
        is_minor = self.density.is_dense and self.get_share([part]) < _MINOR_SHARE
        return is_single and not (is_named_structure or is_minor or part.is_pinned or part.is_collapsed)


def list_child_slots(slot: Slot) -> list[Slot]:
    """Return a slot for each child of the equally typed parts in `slot`."""
    return [list(children) for children in zip(*(part.children for part in slot), strict=True)]


def iterate_blocks(part: Part) -> Iterator[Part]:
    """Yield the groups that a node for `part` refers to: itself, or the members of a stack."""
    if part.form is Form.GROUP:
        yield part
    elif part.form is Form.STACK:
        for member in part.children:
            yield from iterate_blocks(member)


def name_external_input(producer: FusedNode, consumer: FusedNode, index: NodeIndex) -> str:
    """Return the model input that `producer` is, or the outermost module that holds it but not `consumer`."""
    layer = index.get_leader(producer)
    if layer.op.kind is Kind.INPUT:
        return layer.op.label
    depth = next(
        (depth for depth, call in enumerate(producer.call) if consumer.call[depth : depth + 1] != (call,)), None
    )
    name = "" if depth is None else layer.scope[depth]
    return "" if name[-1:].isdigit() else name
