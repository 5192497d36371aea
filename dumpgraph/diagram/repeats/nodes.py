"""The graph that folding works on: fused nodes, and the repeats found so far."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from dumpgraph.diagram.calls import CallPath, find_common_call
from dumpgraph.diagram.fusion import FusedGraph, FusedNode
from dumpgraph.ir.opcodes import Kind
from dumpgraph.ir.signatures import Interner

type FoldInput = tuple[FoldNode, Hashable]
"""The producer, and a key for the hidden layers in between and, if it is a repeat, for the node of its body."""


@dataclass(slots=True, eq=False)
class FoldNode:
    """A fused node with its copies, a repeat, or a placeholder for what lies outside a repeat's body."""

    exact: int
    loose: int
    """Nodes with equal signatures compute the same: exactly, or apart from their sizes."""
    inputs: list[FoldInput]
    copies: list[FusedNode]
    """In the order of the enclosing repeats, the outermost varying slowest. Empty for a repeat or a placeholder."""
    repeat: Repeat | None = None
    is_join: bool = False
    call: CallPath = ()
    """Of the first copy."""
    is_anchored: bool = False
    """It stays with the rest of its module call. A table that one block computes for all, from no input, does not."""
    shared_weights: tuple[str, ...] = ()
    """The weights of the first copy that another layer uses too."""
    consumers: list[FoldNode] = field(default_factory=list)
    depth: int = 0

    def iterate_fused_nodes(self) -> Iterator[FusedNode]:
        """Yield the fused nodes of all copies."""
        yield from self.copies
        for member in self.repeat.body if self.repeat else ():
            yield from member.iterate_fused_nodes()


@dataclass(slots=True, eq=False)
class Repeat:
    """A block that occurs `count` times."""

    body: list[FoldNode]
    count: int
    is_parallel: bool


def create_placeholder(numbers: Interner, inputs: Sequence[FoldInput] = ()) -> FoldNode:
    """Return a node that equals no other."""
    signature = numbers[object()]
    return FoldNode(signature, signature, list(inputs), [])


def create_fold_nodes(fused: FusedGraph, marks: Mapping[int, Hashable], numbers: Interner) -> list[FoldNode]:
    """Return a node for each of `fused`. Layers with different `marks`, and faulty layers, never match."""
    layers = fused.graph.layers
    shared_names = {name for name, count in fused.signatures.use_counts.items() if count > 1}
    has_calls = any(fused.calls)
    signature_pairs: dict[Hashable, tuple[int, int]] = {}
    fold_nodes: dict[FusedNode, FoldNode] = {}
    for node in fused.nodes:
        leader = layers[node.visible[0]]
        mark = marks.get(node.visible[0]), leader.faulty and node
        input_dims = [tensor.dims for _, tensor, _ in node.inputs]
        pair = signature_pairs.get(key := (node.signatures, node.paths, mark, *input_dims))
        if pair is None:
            common = numbers[mark, len(input_dims), *[path.structure for path in node.paths]]
            pair = signature_pairs[key] = (
                numbers["exact", common, *[signature.exact for signature in node.signatures], *input_dims],
                numbers["loose", common, *[signature.loose for signature in node.signatures]],
            )
        inputs: list[FoldInput] = [(fold_nodes[producer], path.structure) for producer, _, path in node.inputs]
        fold_node = fold_nodes[node] = FoldNode(*pair, inputs, [node], None, leader.op.kind is Kind.JOIN)
        if shared_names:
            names = [name for layer_index in node.visible for name in layers[layer_index].weights]
            fold_node.shared_weights = tuple([name for name in names if name in shared_names])
        if has_calls:
            fold_node.call = node.call
            fold_node.is_anchored = leader.op.kind is Kind.INPUT or any(each.is_anchored for each, _ in inputs)
    return list(fold_nodes.values())


def find_anchored_call(nodes: Iterable[FoldNode]) -> CallPath:
    """Return the innermost module call around the anchored ones of `nodes`."""
    return find_common_call(node.call for node in nodes if node.is_anchored)


def sort_topologically(nodes: list[FoldNode]) -> list[FoldNode]:
    """Set the `consumers` and `depth` of `nodes`, and return them with each after its producers."""
    pending_counts = {}
    for node in nodes:
        node.consumers = []
        node.depth = 0
    for node in nodes:
        pending_counts[node] = len(node.inputs)
        for producer, _ in node.inputs:
            producer.consumers.append(node)
    ordered = [node for node in nodes if not node.inputs]
    for node in ordered:
        for consumer in node.consumers:
            pending_counts[consumer] -= 1
            if not pending_counts[consumer]:
                consumer.depth = node.depth + 1
                ordered.append(consumer)
    return ordered + [node for node in nodes if pending_counts[node]]  # a repeat may feed its own producer


def merge_column(column: Sequence[FoldNode], outer_count: int, numbers: Interner) -> FoldNode:
    """Return one node, without inputs, for the matching nodes in `column`, which each occur `outer_count` times."""
    first = column[0]
    exact_signatures = [node.exact for node in column]
    exact = first.exact if len(set(exact_signatures)) == 1 else numbers["merged", *exact_signatures]
    stride = len(first.copies) // outer_count
    starts = range(0, len(first.copies), stride or 1)
    copies = [copy for start in starts for node in column for copy in node.copies[start : start + stride]]
    merged = replace(first, exact=exact, inputs=[], copies=copies)
    if first.repeat is not None:
        columns = zip(*[node.repeat.body for node in column if node.repeat], strict=True)
        members = {each[0]: merge_column(each, outer_count, numbers) for each in columns}
        for original, member in members.items():
            member.inputs = [(members[producer], key) for producer, key in original.inputs]
        merged.repeat = Repeat(list(members.values()), first.repeat.count, first.repeat.is_parallel)
    return merged
