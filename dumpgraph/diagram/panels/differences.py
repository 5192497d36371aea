"""Say how the copies of a panel differ, where its captions do not."""

import re
from collections import Counter
from collections.abc import Container, Hashable, Iterator, Sequence

from dumpgraph.diagram.fusion import FusedNode
from dumpgraph.diagram.panels.captions import describe_score_step, list_leaf_nodes
from dumpgraph.diagram.panels.parts import Form, NodeIndex
from dumpgraph.diagram.panels.plans import PanelPlan, Slot, list_child_slots
from dumpgraph.diagram.signatures import LayerSignature, Path, is_size
from dumpgraph.diagram.variations import compare_inactive_modules, describe_operation
from dumpgraph.ir.layers import Layer, Role
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.operands import Constant, WeightsOperand, format_constant, format_setting
from dumpgraph.ir.signatures import get_effective_settings

_SHAPE_OPCODES = (OpCode.RESHAPE, OpCode.EXPAND, OpCode.CAST)
_MAX_VALUE_LENGTH = 8
_MASK_NAME = "mask or table"


def list_differences(plan: PanelPlan, slots: list[Slot], index: NodeIndex) -> list[str]:
    """Return a note for each setting and hidden operation that varies over the copies of `slots` in `plan`."""
    notes: dict[str, None] = {}
    pending = list(slots)
    # What lies between a block and the layer before it belongs to neither. A structure has no such boundary.
    is_structure = plan.instances[0].kind is not None or len(plan.instances[0].copies[0]) == len(index.consumers)
    inside = (
        index.consumers if is_structure else {node for part in plan.instances for copy in part.copies for node in copy}
    )
    for slot in pending:  # the list grows
        if slot[0].form is Form.LEAF:
            notes |= dict.fromkeys(_compare_leaves(slot, inside))
            inactive = compare_inactive_modules(index.graph, list_leaf_nodes(slot))
            notes |= dict.fromkeys(note.partition(":")[0] for note in inactive)
        elif slot[0].form in (Form.DOT_PRODUCT_ATTENTION, Form.ARITHMETIC):
            notes |= dict.fromkeys(_compare_steps(slot, index))
        elif not slot[0].is_block:
            pending += list_child_slots(slot)
    return list(notes)


def _compare_leaves(slot: Slot, inside: Container[FusedNode]) -> Iterator[str]:
    nodes = sorted(list_leaf_nodes(slot), key=lambda node: node.visible[0])
    for signatures in zip(*(node.signatures for node in nodes), strict=True):
        yield from _compare_layers(list(dict.fromkeys(signatures)))
    yield from _compare_paths([node.paths for node in nodes])
    for inputs in zip(*(node.inputs for node in nodes), strict=False):
        inner_paths = [(path,) for producer, _, path in inputs if producer in inside]
        yield from _compare_paths(inner_paths, covers_all_copies=len(inner_paths) == len(nodes))


def _compare_steps(slot: Slot, index: NodeIndex) -> Iterator[str]:
    """The copies of these forms may have different layers."""
    copies = sorted((copy for part in slot for copy in part.copies), key=lambda copy: copy[0].visible[0])
    steps = [tuple(signature for node in copy for signature in node.signatures) for copy in copies]

    def describe_step(step: LayerSignature) -> str:
        is_attention = slot[0].form is Form.DOT_PRODUCT_ATTENTION
        return describe_score_step(step.layer, index.graph) if is_attention else describe_operation(step.layer.op)

    counters = {each: Counter((describe_step(step), 0) for step in each) for each in set(steps)}
    notes = list(_compare_counts([counters[each] for each in steps]))
    if not notes:
        aligned = (sorted(each, key=describe_step) for each in dict.fromkeys(steps))
        for signatures in zip(*aligned, strict=True):
            notes += _compare_layers(list(dict.fromkeys(signatures)))
        notes += _compare_paths([tuple(path for node in copy for path in node.paths) for copy in copies])
    yield from notes


def _compare_paths(path_lists: Sequence[tuple[Path, ...]], *, covers_all_copies: bool = True) -> Iterator[str]:
    keys = [tuple(path.structure for path in paths) for paths in path_lists]
    if len(variants := dict(zip(keys, path_lists, strict=True))) > 1:
        counters = {key: Counter(_list_hidden_operations(paths)) for key, paths in variants.items()}
        yield from _compare_counts([counters[key] for key in keys], covers_all_copies=covers_all_copies)


def _compare_counts(counters: Sequence[Counter[tuple[str, int]]], *, covers_all_copies: bool = True) -> Iterator[str]:
    """`counters` has, for each copy, how often it has each operation with each structure."""
    distinct = list({id(counter): counter for counter in counters}.values())
    names = {name for each in distinct for name, _ in (each - distinct[0]) + (distinct[0] - each)}
    for name in sorted(names):
        has_name = {id(each): any(key[0] == name for key in each) for each in distinct}
        flags = [has_name[id(counter)] for counter in counters]
        if all(flags) or not covers_all_copies:  # "2 of 5" would misstate the number of copies
            yield f"{name} varies"
        else:
            alternates = len(flags) > 3 and flags == flags[:2] * (len(flags) // 2)
            yield f"{name} in {'every second' if alternates else f'{sum(flags)} of {len(flags)}'}"


def _compare_layers(signatures: list[LayerSignature]) -> Iterator[str]:
    if len(signatures) > 1:
        tables = [dict(_list_values(signature.layer)) for signature in signatures]
        for name in sorted({name for table in tables for name in table}):
            values = dict.fromkeys(table.get(name, (None, "none")) for table in tables)
            texts = list(dict.fromkeys(text for _, text in values))
            if len(texts) == len(values) == 2 and all(0 < len(text) <= _MAX_VALUE_LENGTH for text in texts):
                yield f"{name}: {texts[0]} or {texts[1]}"
            elif len(values) > 1:
                yield f"{name} varies"


def _list_values(layer: Layer) -> Iterator[tuple[str, tuple[Hashable, str]]]:
    """Yield each value with its text. Sizes and strides are left out, because captions show them."""
    has_sizes = bool(layer.weights or layer.op.traits.window or layer.op.bodies) or layer.op.kind is Kind.CONSTANT
    for name, value in get_effective_settings(layer).items():
        if not (has_sizes and is_size(value)):
            yield name, (value, format_setting(value))
    constants = tuple(operand for operand in layer.get_operands() if isinstance(operand, Constant))
    yield "a constant", (constants, ", ".join(map(format_constant, constants)))
    order = tuple(each if isinstance(each, int) else type(each).__name__ for each in layer.get_operands()[:2])
    yield "operand order", (order if layer.op.kind is not Kind.JOIN else (), "")
    expressions = (each.expression for each in layer.get_operands() if isinstance(each, WeightsOperand))
    yield "use of weights", (tuple(re.sub(r"\d+", "", each) for each in expressions if each), "")
    yield "bias", (len(layer.weights), "")
    dtypes = tuple(dict.fromkeys(tensor.dtype for tensor in layer.outputs))
    yield "dtype", (dtypes, ", ".join(dtypes))


def _list_hidden_operations(paths: tuple[Path, ...]) -> Iterator[tuple[str, int]]:
    pending = list(paths)
    visited = set(paths)
    for path in pending:  # the list grows
        if path.signature and path.signature.layer.op.opcode not in _SHAPE_OPCODES:
            layer = path.signature.layer
            if layer.role is Role.AUXILIARY:
                yield _MASK_NAME, path.structure
                continue
            if layer.role is Role.DATA:
                yield describe_operation(layer.op), path.signature.structure
        pending += [each for each in path.inputs if each not in visited]
        visited.update(path.inputs)
