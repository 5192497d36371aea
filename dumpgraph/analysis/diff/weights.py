"""Follow which weights of the old graph became which of the new: sharing, renaming and exchanges."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from dumpgraph.analysis.diff.changes import Delta, select_differing
from dumpgraph.analysis.diff.index import is_generated_weights_name
from dumpgraph.ir.graph import Graph, Weights
from dumpgraph.ir.shapes import format_dims


class WeightsCorrespondence:
    """Is told the weights of each pair of layers, in the new graph's order."""

    def __init__(self, old: Graph, new: Graph) -> None:
        self._old = old
        self._new = new
        self.new_names: dict[str, str] = {}
        self._old_first_uses: dict[str, tuple[str, int]] = {}
        self._new_first_uses: dict[str, tuple[str, int]] = {}

    def compare_weights(self, layer_name: str, old_names: Sequence[str], new_names: Sequence[str]) -> list[Delta]:
        """Record that the new layer `layer_name` has `new_names` for `old_names`, and return what differs in use."""
        old_sharers = _find_sharers(layer_name, old_names, self._old_first_uses, self._old.weights)
        new_sharers = _find_sharers(layer_name, new_names, self._new_first_uses, self._new.weights)
        deltas = []
        if old_sharers != new_sharers:
            with_slots = {name for _, (name, _) in old_sharers} == {name for _, (name, _) in new_sharers}
            deltas.append(
                Delta(
                    "shares weights with",
                    *(_format_sharers(each, with_slots=with_slots) for each in (old_sharers, new_sharers)),
                )
            )
        if len(old_names) == len(new_names):
            for old_name, new_name in zip(old_names, new_names, strict=True):
                self.new_names.setdefault(old_name, new_name)
            if 1 not in (self._old.recorded_version, self._new.recorded_version):
                deltas += select_differing(
                    Delta("trainable", _get_trainable(self._old, old_names), _get_trainable(self._new, new_names))
                )
        return deltas

    def split_renames(self) -> tuple[dict[str, str], dict[str, str]]:
        """Return the weights whose name changed: those renamed, and those that exchanged their uses with others."""
        renamed = {
            old_name: new_name
            for old_name, new_name in self.new_names.items()
            if old_name != new_name
            and self._new.weights[new_name].constant is None
            and not (is_generated_weights_name(old_name) and is_generated_weights_name(new_name))
        }
        # Without the chains that start at a name which is gone, cycles remain.
        exchanged = dict(renamed)
        for name in renamed.keys() - renamed.values():
            while name in exchanged:
                name = exchanged.pop(name)
        return {old: new for old, new in renamed.items() if old not in exchanged}, exchanged


def describe_weights(graph: Graph, names: Iterable[str]) -> tuple[str, ...]:
    """Return the dims of the weights `names`, with their dtype and `fixed` where those are not the usual."""
    return tuple([_format_weights(graph.weights[name]) for name in names])


@lru_cache(maxsize=1024)
def _format_weights(weights: Weights) -> str:
    words = [format_dims(weights.dims)]
    if weights.dtype != "float32":
        words.append(weights.dtype)
    if not weights.learnable:
        words.append("fixed")
    return " ".join(words)


def _get_trainable(graph: Graph, names: Sequence[str]) -> bool | tuple[bool, ...] | None:
    flags = tuple(not graph.weights[name].frozen for name in names if graph.weights[name].learnable)
    return flags if len(set(flags)) > 1 else all(flags)


def _find_sharers(
    layer_name: str, names: Sequence[str], first_uses: dict[str, tuple[str, int]], weights: Mapping[str, Weights]
) -> list[tuple[int, tuple[str, int]]]:
    """Return each slot whose weights were used before, with the layer and slot of that use."""
    uses = (
        (slot, first_uses.setdefault(name, (layer_name, slot)))
        for slot, name in enumerate(names)
        if weights[name].constant is None
    )
    return [(slot, use) for slot, use in uses if use != (layer_name, slot)]


def _format_sharers(sharers: list[tuple[int, tuple[str, int]]], *, with_slots: bool) -> tuple[str, ...] | None:
    texts = (f"{name}[{other_slot}] as [{slot}]" if with_slots else name for slot, (name, other_slot) in sharers)
    return tuple(dict.fromkeys(texts)) or None
