"""Pair the layers of two graphs that differ.

A few certain pairs come from names, or from everything before or after a layer being equal. Pairs then propagate along
the edges to equal neighbours, and where that stalls, a short lookahead tells a changed layer from an inserted one.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from enum import Enum, auto
from itertools import product
from typing import NamedTuple

from dumpgraph.analysis.diff.changes import UNPAIRED
from dumpgraph.analysis.diff.index import GraphIndex
from dumpgraph.ir.names import find_common_words, is_generated_name
from dumpgraph.ir.opcodes import Kind

_MAX_GAP = 3
_LOOKAHEAD = 4
_MAX_CANDIDATES = 6

type _KeyFunction = Callable[[GraphIndex, int], Hashable]


class NameTrust(Enum):
    """Which layers are paired by name."""

    ALL = auto()
    WEIGHTED = auto()  # the names of other layers often only count statements
    NONE = auto()


class _Alignment(NamedTuple):
    score: float
    old_start: int
    new_start: int
    pair: tuple[int, int]


def match_layers(old: GraphIndex, new: GraphIndex, name_trust: NameTrust) -> list[int]:
    """Return the new index of each old layer, or `UNPAIRED`."""
    return _Matcher(old, new).match_layers(name_trust)


def _get_context_key(side: GraphIndex, layer_index: int) -> Hashable:
    return side.upstream_hashes[layer_index], side.downstream_hashes[layer_index]


def _get_anchor_key(side: GraphIndex, layer_index: int) -> Hashable:
    """A learning layer whose input dims occur once, such as the start of a stage, is a certain pair."""
    layer = side.layers[layer_index]
    return (side.signatures[layer_index], *map(side.graph.tensor, layer.inputs)) if layer.weights else None


def _get_input_key(side: GraphIndex, layer_index: int) -> Hashable:
    return side.signatures[layer_index] if side.layers[layer_index].op.kind is Kind.INPUT else None


def _get_source_key(side: GraphIndex, layer_index: int) -> Hashable:
    return None if side.inputs[layer_index] else side.downstream_hashes[layer_index]


class _Matcher:
    def __init__(self, old: GraphIndex, new: GraphIndex) -> None:
        self._old = old
        self._new = new
        self._to_new = [UNPAIRED] * len(old.layers)
        self._to_old = [UNPAIRED] * len(new.layers)
        self._worklist: list[int] = []
        """Paired old layers whose neighbours have not been examined."""
        self._stalled: list[int] = []
        """Paired old layers with unpaired neighbours on both sides."""

    def match_layers(self, name_trust: NameTrust) -> list[int]:
        if name_trust is not NameTrust.NONE:
            self._pair_by_name(name_trust)
        self._pair_unique(_get_input_key)
        if name_trust is not NameTrust.NONE:
            self._propagate_pairs()
        self._pair_unique(_get_context_key)
        self._pair_unique(lambda side, layer_index: side.upstream_hashes[layer_index])
        self._pair_unique(lambda side, layer_index: side.downstream_hashes[layer_index])
        self._pair_unique(_get_anchor_key)
        self._complete_pairs()
        self._pair_interchangeable(_get_context_key)
        self._pair_interchangeable(_get_source_key)
        self._pair_interchangeable(lambda side, layer_index: side.layers[layer_index].op.kind is Kind.INPUT or None)
        return self._to_new

    def _add_pair(self, old: int, new: int) -> None:
        if self._to_new[old] == self._to_old[new] == UNPAIRED:
            self._to_new[old] = new
            self._to_old[new] = old
            self._worklist.append(old)

    def _pair_by_name(self, name_trust: NameTrust) -> None:
        """Pair equal names, then those that are equal but for the model's own, as `resnet18_fc` and `resnet34_fc`."""
        sides = self._old, self._new
        prefixes = [find_common_words(layer.name for layer in side.layers if layer.weights) for side in sides]
        for old_prefix, new_prefix in [("", ""), prefixes] if prefixes[0] != prefixes[1] else [("", "")]:
            new_indices = {layer.name.removeprefix(new_prefix): index for index, layer in enumerate(self._new.layers)}
            for old, layer in enumerate(self._old.layers):
                new = new_indices.get(layer.name.removeprefix(old_prefix))
                is_trusted = name_trust is NameTrust.ALL or layer.weights
                if (
                    new is not None
                    and is_trusted
                    and self._to_new[old] == UNPAIRED
                    and not is_generated_name(layer.name)
                ):
                    self._add_pair(old, new)

    def _group_unpaired(self, get_key: _KeyFunction) -> Iterable[tuple[list[int], list[int]]]:
        """Return the unpaired layers of both sides that share a key other than None."""
        groups: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        if UNPAIRED in self._to_new and UNPAIRED in self._to_old:
            for side_index, (side, partners) in enumerate(((self._old, self._to_new), (self._new, self._to_old))):
                for layer_index, partner in enumerate(partners):
                    if partner == UNPAIRED and (key := get_key(side, layer_index)) is not None:
                        groups[key][side_index].append(layer_index)
        return groups.values()

    def _pair_unique(self, get_key: _KeyFunction) -> None:
        for olds, news in self._group_unpaired(get_key):
            if len(olds) == len(news) == 1:
                self._add_pair(olds[0], news[0])

    def _pair_interchangeable(self, get_key: _KeyFunction) -> None:
        """Pair layers in their order, in components that nothing connects to the paired ones."""
        for olds, news in self._group_unpaired(get_key):
            available = (new for new in news if self._to_old[new] == UNPAIRED)
            for old in olds:
                if self._to_new[old] == UNPAIRED and (new := next(available, None)) is not None:
                    self._add_pair(old, new)
                    self._complete_pairs()

    def _complete_pairs(self) -> None:
        self._propagate_pairs()
        while self._stalled:
            old = self._stalled.pop()
            self._align_neighbors(old, upstream=True)
            self._align_neighbors(old, upstream=False)
            self._propagate_pairs()

    def _group_neighbors(self, old: int, *, upstream: bool) -> Iterator[dict[Hashable, list[int]]]:
        """Yield the unpaired neighbours of a pair, by how they are attached: the old side's, then the new side's."""
        for side, layer_index, partners in (
            (self._old, old, self._to_new),
            (self._new, self._to_new[old], self._to_old),
        ):
            groups: dict[Hashable, list[int]] = defaultdict(list)
            if upstream:
                is_commutative = side.is_commutative(layer_index)
                for input_index, (producer, _) in enumerate(side.inputs[layer_index]):
                    if partners[producer] == UNPAIRED:
                        groups[side.signatures[producer], 0 if is_commutative else input_index].append(producer)
            else:
                for consumer, output_index, input_index in side.uses[layer_index]:
                    if partners[consumer] == UNPAIRED:
                        groups[side.signatures[consumer], output_index, input_index].append(consumer)
            yield groups

    def _propagate_pairs(self) -> None:
        to_new = self._to_new
        if UNPAIRED not in to_new:
            self._worklist.clear()
        while self._worklist:
            old = self._worklist.pop()
            for upstream, edges in ((True, self._old.inputs[old]), (False, self._old.uses[old])):
                for edge in edges:
                    if to_new[edge[0]] == UNPAIRED:
                        self._pair_equal_neighbors(old, upstream=upstream)
                        break

    def _pair_equal_neighbors(self, old: int, *, upstream: bool) -> None:
        old_groups, new_groups = self._group_neighbors(old, upstream=upstream)
        is_stalled = False
        for key, olds in old_groups.items():
            if len(olds) == len(new_groups.get(key, ())) == 1:
                self._add_pair(olds[0], new_groups[key][0])
            else:
                is_stalled = True
        if is_stalled and new_groups:
            self._stalled.append(old)

    def _align_neighbors(self, old: int, *, upstream: bool) -> None:
        """Pair the unpaired neighbours whose onward paths agree best."""
        olds, news = (
            list(dict.fromkeys(index for indices in groups.values() for index in indices))
            for groups in self._group_neighbors(old, upstream=upstream)
        )
        for start in range(0, min(len(olds), len(news)), _MAX_CANDIDATES):
            chunk = slice(start, start + _MAX_CANDIDATES)
            old_paths = [_follow_path(self._old, self._to_new, first, upstream=upstream) for first in olds[chunk]]
            new_paths = [_follow_path(self._new, self._to_old, first, upstream=upstream) for first in news[chunk]]
            alignments = [each for paths in product(old_paths, new_paths) for each in self._score_alignments(*paths)]
            used_olds: set[int] = set()
            used_news: set[int] = set()
            for alignment in sorted(alignments, key=lambda alignment: -alignment.score):
                if alignment.old_start not in used_olds and alignment.new_start not in used_news:
                    used_olds.add(alignment.old_start)
                    used_news.add(alignment.new_start)
                    self._add_pair(*alignment.pair)

    def _score_alignments(self, olds: list[int], news: list[int]) -> Iterator[_Alignment]:
        """Yield each way to skip a few layers of two paths and pair the next two."""
        for (removed_count, old), (added_count, new) in product(
            enumerate(olds[: _MAX_GAP + 1]), enumerate(news[: _MAX_GAP + 1])
        ):
            if self._to_new[old] != UNPAIRED or self._to_old[new] != UNPAIRED:
                continue
            old_layer = self._old.layers[old]
            new_layer = self._new.layers[new]
            is_same_type = old_layer.op.type == new_layer.op.type
            if not is_same_type and old_layer.op.kind is not new_layer.op.kind:
                continue
            similarity = 1 + is_same_type + 2 * (self._old.signatures[old] == self._new.signatures[new])
            evidence = (old_layer.name == new_layer.name) + (
                self._old.downstream_hashes[old] == self._new.downstream_hashes[new]
            )
            agreement = self._count_agreeing_layers(olds[removed_count + 1 :], news[added_count + 1 :])
            score = similarity + evidence / 2 + 2 * agreement - removed_count - added_count
            if score > 0:
                yield _Alignment(score, olds[0], news[0], (old, new))

    def _count_agreeing_layers(self, olds: list[int], news: list[int]) -> int:
        for count, (old, new) in enumerate(zip(olds[:_LOOKAHEAD], news, strict=False)):
            if self._to_new[old] == new:
                return _LOOKAHEAD
            if self._to_new[old] != self._to_old[new] or self._old.signatures[old] != self._new.signatures[new]:
                return count
        return min(len(olds), len(news), _LOOKAHEAD) if olds or news else 1


def _follow_path(side: GraphIndex, partners: list[int], first: int, *, upstream: bool) -> list[int]:
    """Return the layers from `first` onward, up to and including the first paired one."""
    path = [first]
    while len(path) <= _MAX_GAP + _LOOKAHEAD and partners[path[-1]] == UNPAIRED:
        if upstream and side.inputs[path[-1]]:
            path.append(max(side.inputs[path[-1]])[0])
        elif not upstream and side.uses[path[-1]]:
            path.append(side.uses[path[-1]][0][0])
        else:
            break
    return path
