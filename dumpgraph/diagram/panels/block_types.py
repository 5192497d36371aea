"""Give equal-looking parts one type, and merge consecutive blocks of one family into a stack."""

import re
from collections import Counter
from collections.abc import Hashable

from dumpgraph.diagram.panels.parts import Form, NodeIndex, Part, SiblingGraph, create_group
from dumpgraph.ir.names import find_common_prefix
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.signatures import Interner

_MIN_SIMILARITY = 0.6


class TypeTable:
    """A type covers the visible operations and their wiring. Sizes become symbols, and other differences a note."""

    def __init__(self, index: NodeIndex) -> None:
        self._index = index
        self._numbers = Interner()

    def assign_type(self, part: Part) -> None:
        """Set the `type_id` of `part`, and of its descendants that have none."""
        if part.type_id >= 0:
            return
        key: Hashable
        if part.form is Form.LEAF:
            key = tuple(self._describe_ops(part))
        elif part.form is Form.DOT_PRODUCT_ATTENTION:  # a mask or a scale makes no other type
            key = frozenset(
                op.pattern or op.opcode for op in self._index.list_ops(part) if op.kind not in (Kind.MATH, Kind.JOIN)
            )
        elif part.form is Form.ARITHMETIC:
            key = part.title, frozenset(Counter(self._describe_ops(part)).items())
        else:
            for child in part.children:
                self.assign_type(child)
            graph = SiblingGraph(part.children, self._index)
            ports = Interner()
            key = tuple(
                (
                    child.type_id,
                    child.count,
                    child.is_parallel,
                    tuple(producers),
                    tuple(ports[node] for node in external),
                )
                for child, producers, external in zip(
                    part.children, graph.producers, graph.external_inputs, strict=True
                )
            )
        part.type_id = self._numbers[part.form, part.title, part.is_collapsed, key]

    def stack_blocks(self, parts: list[Part]) -> list[Part]:
        """Return `parts` with each chain of blocks of one family and one output size as a stack."""
        graph = SiblingGraph(parts, self._index)
        runs: list[list[Part]] = []
        for part_index, part in enumerate(parts):
            self.assign_type(part)
            if (
                runs
                and graph.get_only_consumer(part_index - 1) == part_index
                and self._continues_stack(runs[-1][-1], part)
            ):
                runs[-1].append(part)
            else:
                runs.append([part])
        return [run[0] if len(run) == 1 else self._create_stack(run) for run in runs]

    def _create_stack(self, run: list[Part]) -> Part:
        titles = Counter(member.title for member in run if member.title)
        stack = create_group(Form.STACK, run, title=next(iter(titles), ""))
        names = [re.sub(r"[._]?\d+$", "", member.name) if member.count == 1 else member.name for member in run]
        stack.name = find_common_prefix([name for name in names if name] or [""]).rstrip("._")
        stack.is_list_element = all(member.is_list_element for member in run)
        self.assign_type(stack)
        return stack

    def _continues_stack(self, previous: Part, part: Part) -> bool:
        blocks = previous, part
        if any(not each.is_block or each.is_parallel or each.kind or each.is_section for each in blocks):
            return False
        if previous.title and part.title and previous.title != part.title:
            return False
        before = self._index.get_last_layer(previous.copies[previous.count - 1][-1]).outputs
        last_nodes = [copy[-1] for copy in part.copies[: part.count]]
        outputs = [self._index.get_last_layer(node).outputs for node in last_nodes]
        is_growing = outputs[0] != outputs[-1] or self._index.get_last_layer(previous.copies[0][-1]).outputs != before
        if before != outputs[0] and not is_growing:
            return False
        if previous.title and part.title:
            return previous.type_id == part.type_id or (previous.is_list_element and part.is_list_element)
        old, new = (
            Counter(self._describe_ops(each.children[-1] if each.form is Form.STACK else each)) for each in blocks
        )
        # Without a class to go by, a variant must be its neighbour with a few layers more or less.
        return (old <= new or new <= old) and (old & new).total() >= _MIN_SIMILARITY * (old | new).total()

    def _describe_ops(self, part: Part) -> list[Hashable]:
        return [
            (
                op.pattern or op.opcode,
                op.kind,
                op.traits.title,
                len(op.traits.window),
                op.traits.groups > 1,
                len(op.traits.size),
                tuple(
                    each.op.opcode
                    for body in op.bodies
                    for each in body.layers
                    if each.is_computation and op.opcode is OpCode.CALL
                ),
            )
            for op in self._index.list_ops(part)
        ]
