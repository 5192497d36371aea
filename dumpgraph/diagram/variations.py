"""Say how the copies of a block differ, where folding tolerates a difference."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from itertools import islice

from dumpgraph.diagram.fusion import FusedGraph, FusedNode
from dumpgraph.diagram.hierarchy import Block, BlockKind, Hierarchy
from dumpgraph.diagram.signatures import SELECTIONS, Path, is_no_op, is_size, list_dims
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.labels import OpTraits, format_label
from dumpgraph.ir.layers import Layer, Op, Role
from dumpgraph.ir.opcodes import OpCode
from dumpgraph.ir.operands import Constant, WeightsOperand, format_constant, format_setting
from dumpgraph.ir.shapes import count_elements
from dumpgraph.ir.signatures import get_effective_operands, get_effective_settings

_MAX_LISTED_VALUES = 4
_SLICE_NOTE = "slice varies"


def describe_operation(op: Op) -> str:
    """Return the title of `op` as it reads inside a sentence."""
    return convert_to_sentence_case(format_label(op.pattern or op.opcode, OpTraits(op.traits.title)))


def convert_to_sentence_case(label: str) -> str:
    """Return `batch norm` for `Batch norm`. `ReLU` keeps its capitals."""
    first_word = label.partition(" ")[0]
    return label[0].lower() + label[1:] if first_word.istitle() and first_word[1:].islower() else label


def find_variations(hierarchy: Hierarchy) -> dict[Block, list[str]]:
    """Return the notes for each leaf and repeat whose copies differ."""
    notes = {}
    has_calls = any(hierarchy.fused.calls)
    for block in hierarchy.iterate_blocks():
        if block.kind is BlockKind.REPEAT and has_calls:
            notes[block] = _find_boundary_variations(hierarchy.fused, block)
        elif block.kind is BlockKind.LEAF and len(block.copies) > 1:
            notes[block] = _find_leaf_variations(hierarchy.fused.graph, block)
    return notes


def _find_leaf_variations(graph: Graph, leaf: Block) -> list[str]:
    """Return notes such as `p varies: 0 … 0.5` for what differs among the copies of `leaf`, apart from sizes."""
    nodes = [node for (node,) in leaf.copies]
    notes: list[str] = []
    signature_lists = [node.signatures for node in nodes]
    distinct_lists = set(signature_lists)
    if len(distinct_lists) > 1:
        for signatures in zip(*signature_lists, strict=True):
            notes += _compare_layers(graph, [signature.layer for signature in signatures])
    notes += compare_inactive_modules(graph, nodes)
    if _list_unknown_constants(graph, nodes[0]) != _list_unknown_constants(graph, nodes[-1]):
        notes.append("unknown constants may vary")
    pending: list[Sequence[Path]] = [[node.paths[index] for node in nodes] for index in range(len(nodes[0].paths))]
    pending += [[node.inputs[index][2] for node in nodes] for index in range(len(nodes[0].inputs))]
    has_equal_dims = len({signatures[0].exact for signatures in distinct_lists}) == 1
    visited: set[frozenset[Path]] = set()
    for paths in pending:  # the list grows
        distinct = frozenset(paths)
        if len(distinct) == 1 or distinct in visited:
            continue
        visited.add(distinct)
        # Where the structure differs, the first copy reads from outside the repeat.
        groups = defaultdict(list)
        for path in paths:
            groups[path.structure].append(path)
        for group in groups.values():
            notes += _compare_paths(graph, group, pending, has_equal_dims=has_equal_dims)
    return list(dict.fromkeys(notes))


def compare_inactive_modules(graph: Graph, nodes: Sequence[FusedNode]) -> Iterator[str]:
    """Yield the differences among the modules after `nodes` that act only in training, such as stochastic depth."""
    ops = ((graph.layers[index].op for index in node.hidden) for node in nodes)
    tables = [
        {name: value for op in each if op.opcode is OpCode.IDENTITY for name, value in op.settings.items()}
        for each in ops
    ]
    names = dict.fromkeys(name for table in tables for name in table)
    columns = {name: [table[name] for table in tables if name in table] for name in names}
    notes = [f"{name} varies: {_format_values(values)}" for name, values in columns.items() if len(set(values)) > 1]
    partial_notes = (
        f"{name} in {len(values)} of {len(nodes)}" for name, values in columns.items() if len(values) < len(nodes)
    )
    yield from notes or islice(partial_notes, 1)


def _list_unknown_constants(graph: Graph, node: FusedNode) -> list[str]:
    """Return the names of the fixed weights of `node` whose values the graph does not record."""
    names = (name for layer_index in node.visible for name in graph.layers[layer_index].weights)
    return [name for name in names if (constant := graph.weights[name].constant) and not constant.is_known]


def _compare_paths(
    graph: Graph, paths: list[Path], pending: list[Sequence[Path]], *, has_equal_dims: bool
) -> Iterator[str]:
    """Yield the differences in the last step of `paths`, and append the earlier steps to `pending`."""
    if len(output_indices := {path.output_index for path in paths}) > 1:
        yield _SLICE_NOTE
    if any(output_indices):
        pending.append([path.inputs[0] if path.output_index else path for path in paths])
        return
    signatures = [path.signature for path in paths if path.signature]
    if len(set(signatures)) > 1:
        layers = [signature.layer for signature in signatures]
        yield from _compare_layers(graph, layers)
        if has_equal_dims and layers[0].op.opcode is OpCode.RESHAPE and len({each.exact for each in signatures}) > 1:
            yield "reshape varies"
    pending += zip(*[path.inputs for path in paths], strict=False)


def _compare_layers(graph: Graph, layers: Sequence[Layer]) -> Iterator[str]:
    tables = {layer: dict(_collect_values(graph, layer)) for layer in set(layers)}
    for key in tables[layers[0]]:
        values = [tables[layer].get(key) for layer in layers]
        if len(set(values)) == 1 or all(_restates_dims(graph, layer, tables[layer].get(key)) for layer in tables):
            continue
        name = key[-1]
        yield name if name == _SLICE_NOTE else f"{name} varies: {_format_values(values)}"


def _collect_values(graph: Graph | None, layer: Layer) -> Iterator[tuple[tuple[str, ...], Hashable]]:
    """Yield the values of `layer` and its bodies, each with a unique key that ends in its name."""
    is_selection = layer.op.opcode in SELECTIONS
    title = describe_operation(layer.op)
    for name, value in get_effective_settings(layer).items():
        yield (name, _SLICE_NOTE if is_selection else name), value
    operands = get_effective_operands(layer)
    if graph is not None:
        operands += [graph.weights[name].constant for name in layer.weights]
    for operand_index, operand in enumerate(operands):
        if isinstance(operand, Constant):
            yield (str(operand_index), _SLICE_NOTE if is_selection else f"{title} constant"), operand
        elif isinstance(operand, WeightsOperand):
            yield (str(operand_index), _SLICE_NOTE), operand.expression
    for body_index, body in enumerate(layer.op.bodies):
        for inner in body.layers:
            yield from (((str(body_index), inner.name, *key), value) for key, value in _collect_values(None, inner))


def _restates_dims(graph: Graph, layer: Layer, value: Hashable) -> bool:
    """Return whether `value` is a size, which the figure shows as a range."""
    if not is_size(value) or layer.op.opcode in SELECTIONS or (layer.inputs and not layer.weights):
        return False
    sizes = {size for dims in list_dims(layer, graph.weights) for size in (*(dims or ()), count_elements(dims))}
    return sizes.issuperset(value if isinstance(value, tuple) else [value])


def _format_values(values: Sequence[Hashable]) -> str:
    """Return all `values` if they are few, else the distinct ones with their counts, else the first and last."""
    texts = list(map(_format_value, values))
    if len(texts) <= _MAX_LISTED_VALUES:
        return ", ".join(texts)
    distinct = list(dict.fromkeys(texts))
    if len(distinct) > _MAX_LISTED_VALUES:
        return f"{distinct[0]}, {distinct[1]} … {distinct[-1]}"
    counts = Counter(texts)
    return ", ".join(f"{text} in {counts[text]}" for text in distinct)


def _format_value(value: Hashable) -> str:
    text = format_constant(value) if isinstance(value, Constant) else format_setting(value)  # type: ignore[arg-type]
    return re.sub(r"\d+\.\d{5,}(?:e-?\d+)?", lambda number: f"{float(number[0]):.4g}", text)


def _find_boundary_variations(fused: FusedGraph, repeat: Block) -> list[str]:
    """Return notes on hidden layers that only some copies have at the start or the end of their module calls."""
    depth = len(repeat.call)
    copy_indices = {
        node.call[depth]: copy_index
        for copy_index, nodes in enumerate(repeat.copies)
        for node in nodes
        if len(node.call) > depth
    }
    if not copy_indices:
        return []
    # A hidden layer belongs to its producer, so those at the start of a first copy belong to a node outside.
    owners = {node for nodes in repeat.copies for node in nodes}
    for start in range(0, len(repeat.copies), repeat.repeat_count):
        first, second = (
            {each[0] for node in nodes for each in node.inputs} for nodes in repeat.copies[start : start + 2]
        )
        owners |= first - second
    counters = [Counter[tuple[str, int]]() for _ in repeat.copies]
    get_title = cache(describe_operation)
    for layer_index in sorted(index for node in owners for index in node.hidden):
        layer = fused.graph.layers[layer_index]
        call = fused.calls[layer_index]
        if len(call) > depth and call[depth] in copy_indices and layer.role is Role.DATA and not is_no_op(layer):
            counters[copy_indices[call[depth]]][
                get_title(layer.op), fused.signatures.get_signature(layer).structure
            ] += 1
    differences = ((counter - counters[0]) + (counters[0] - counter) for counter in counters[1:])
    return list(dict.fromkeys(f"{title} varies" for difference in differences for title, _ in difference))
