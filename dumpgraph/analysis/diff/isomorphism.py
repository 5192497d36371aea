"""Pair the layers of two graphs that differ only in names and order, in time about linear in their size."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from dumpgraph.analysis.diff.changes import UNPAIRED
from dumpgraph.analysis.diff.index import GraphIndex
from dumpgraph.ir.graph import TermKind

_MAX_REFINEMENT_ROUNDS = 6

type _Bucket = tuple[list[int], list[int]]
"""Old and new layers of which any may be paired with any."""


def find_isomorphism(old: GraphIndex, new: GraphIndex, fixed_weights: Mapping[str, int]) -> list[int] | None:
    """Return the new index of each old layer, or None if the graphs differ in structure.

    The names in `fixed_weights` must correspond to themselves. The caller verifies the result.
    """
    if Counter(old.signatures) != Counter(new.signatures):
        return None
    is_coarse = 1 in (old.graph.recorded_version, new.graph.recorded_version)
    old_colors, new_colors = (_refine_colors(side, fixed_weights, is_coarse=is_coarse) for side in (old, new))
    if Counter(old_colors) != Counter(new_colors):
        return None
    to_new = [UNPAIRED] * len(old_colors)
    to_old = [UNPAIRED] * len(new_colors)
    forced: list[_Bucket] = []
    ambiguous: list[_Bucket] = []

    def add_buckets(old_keys: Iterable[tuple[Hashable, int]], new_keys: Iterable[tuple[Hashable, int]]) -> None:
        buckets: dict[Hashable, _Bucket] = defaultdict(lambda: ([], []))
        for side_index, (keys, partners) in enumerate(((old_keys, to_new), (new_keys, to_old))):
            for key, layer_index in keys:
                if partners[layer_index] == UNPAIRED:
                    buckets[key][side_index].append(layer_index)
        for bucket in buckets.values():
            (forced if len(bucket[0]) == 1 else ambiguous).append(bucket)

    add_buckets(*(zip(colors, range(len(colors)), strict=True) for colors in (old_colors, new_colors)))
    # A free choice is made only when nothing is forced, and next to the latest pair.
    while forced or ambiguous:
        olds, news = bucket = (forced or ambiguous).pop()
        for members, partners in ((olds, to_new), (news, to_old)):
            while members and partners[members[-1]] != UNPAIRED:
                members.pop()
        if olds and news:
            old_index = olds.pop()
            new_index = to_new[old_index] = news.pop()
            to_old[new_index] = old_index
            if olds:
                ambiguous.append(bucket)
            add_buckets(_key_neighbors(old, old_colors, old_index), _key_neighbors(new, new_colors, new_index))
    return to_new


def _refine_colors(side: GraphIndex, fixed_weights: Mapping[str, int], *, is_coarse: bool) -> list[int]:
    """Return hashes that are equal for layers with the same properties and surroundings."""
    graph = side.graph
    marks: dict[int, list[str]] = defaultdict(list)
    for term in graph.objective:
        if term.layer is not None:
            marks[term.layer] = (
                [TermKind.UNSPECIFIED] if is_coarse else [*marks[term.layer], f"{term.kind}{term.scale}"]
            )
    users: dict[str, list[int]] = defaultdict(list)
    colors = []
    for layer_index, layer in enumerate(side.layers):
        sizes = [dim for tensor in layer.outputs[:1] for dim in tensor.dims or () if isinstance(dim, int)]
        weights = () if is_coarse else layer.weights
        names = [fixed_weights.get(name, 0) for name in weights]
        colors.append(
            hash((side.signatures[layer_index], layer.grid or 0, *sizes, *names, *sorted(marks.get(layer_index, ()))))
        )
        for name in weights:
            users[name].append(layer_index)
    if side.input_keys:  # LBANN's results have no order
        for rank, (producer, output_index) in enumerate(side.results):
            colors[producer] = hash((colors[producer], rank, output_index))
    shared = [sharers for sharers in users.values() if len(sharers) > 1]
    class_count = 0
    for _ in range(_MAX_REFINEMENT_ROUNDS):
        group_hashes = [hash(tuple(sorted(colors[index] for index in sharers))) for sharers in shared]
        for sharers, group_hash in zip(shared, group_hashes, strict=True):
            for layer_index in sharers:
                colors[layer_index] += group_hash
        colors = side.hash_downstream(side.hash_upstream(colors))
        if class_count == (class_count := len(set(colors))):
            break
    return colors


def _key_neighbors(side: GraphIndex, colors: Sequence[int], layer_index: int) -> Iterator[tuple[Hashable, int]]:
    is_commutative = side.is_commutative(layer_index)
    for input_index, (producer, output_index) in enumerate(side.inputs[layer_index]):
        yield ("producer", colors[producer], output_index, 0 if is_commutative else input_index), producer
    for consumer, output_index, input_index in side.uses[layer_index]:
        yield ("consumer", colors[consumer], output_index, input_index), consumer
