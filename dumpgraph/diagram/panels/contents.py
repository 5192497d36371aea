"""What the panel of a block type says, whichever other types are open."""

from functools import cache
from typing import NamedTuple

from dumpgraph.diagram.panels.captions import Caption, CaptionWriter
from dumpgraph.diagram.panels.differences import list_differences
from dumpgraph.diagram.panels.parts import Form, NodeIndex, Part
from dumpgraph.diagram.panels.plans import PanelPlan, Planner, Slot, list_child_slots
from dumpgraph.diagram.panels.symbols import Quantity, SymbolTable, Values
from dumpgraph.diagram.panels.wiring import Wiring, describe_outputs, wire_panel
from dumpgraph.diagram.parameters import ParameterCounter


class PanelContent(NamedTuple):
    """Lists are by the index of a slot of `plan`."""

    plan: PanelPlan
    wiring: Wiring
    captions: list[Caption | None]
    """None for a block."""
    symbols: SymbolTable
    differences: list[str]
    marks: list[list[str]]
    """For shared and frozen weights and for outputs, and in the overview for differences between copies."""


class ContentTable:
    """Computes the content of each block type on demand."""

    def __init__(self, planner: Planner, index: NodeIndex) -> None:
        self._planner = planner
        self._index = index
        self._counter = ParameterCounter(index.graph)
        marked_layers = self._counter.marked_layers
        self._marked_nodes = {node for node in index.fused.nodes if not marked_layers.isdisjoint(node.visible)}
        self.get_content = cache(self._create_content)

    def _create_content(self, type_id: int) -> PanelContent:
        plan = self._planner.get_plan(type_id)
        copy_count = sum(len(part.copies) for part in plan.instances)
        nested_slots = [child for slot in plan.slots if slot[0].form is Form.GROUP for child in list_child_slots(slot)]
        symbols = SymbolTable(*(self._collect_vectors(slots, copy_count) for slots in (plan.slots, nested_slots)))
        writer = CaptionWriter(self._index, symbols.format_values)
        is_overview = type_id == self._planner.root.type_id
        marks = list(map(self._list_weights_marks, plan.slots))
        for slot_index, (slot, notes) in enumerate(zip(plan.slots, marks, strict=True)):
            notes.extend(
                describe_outputs(plan, slot_index, self._index) if slot[0].is_block or slot[0].count > 1 else ()
            )
            if is_overview and slot[0].count > 1:  # the overview has no header to say it in
                notes.extend(list_differences(plan, [slot], self._index))
        return PanelContent(
            plan=plan,
            wiring=wire_panel(plan, self._index, is_overview=is_overview),
            captions=[None if slot[0].is_block else writer.write_caption(slot) for slot in plan.slots],
            symbols=symbols,
            differences=[] if is_overview else list_differences(plan, plan.slots, self._index),
            marks=marks,
        )

    def _collect_vectors(self, slots: list[Slot], copy_count: int) -> list[tuple[Quantity, Values]]:
        """Return the numbers in the captions of `slots`, each with its value in all `copy_count` copies."""
        vectors = []

        def collect_vector(quantity: Quantity, values: Values) -> str:
            if len(values) == copy_count:
                vectors.append((quantity, values))
            return ""

        writer = CaptionWriter(self._index, collect_vector)
        for slot in slots if copy_count > 1 else ():
            if not slot[0].is_block:
                writer.write_caption(slot)
        return vectors

    def _list_weights_marks(self, slot: Slot) -> list[str]:
        if not any(self._marked_nodes.intersection(copy) for part in slot for copy in part.copies):
            return []
        text, marks = self._counter.describe_parameters(list_layer_indices(slot))
        if slot[0].is_block:  # its panel says which layers share
            marks = [mark for mark in marks if mark != "shared"]
        return [*(["partly shared" if "partly" in text else "shared"] if "shared" in text else []), *marks]


def list_layer_indices(parts: list[Part]) -> list[list[int]]:
    """Return the layers of each copy of `parts`."""
    return [[index for node in copy for index in node.layer_indices] for part in parts for copy in part.copies]
