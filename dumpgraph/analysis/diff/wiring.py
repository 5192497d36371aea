"""Tell whether paired layers read the same tensors."""

from collections import Counter
from collections.abc import Sequence

from dumpgraph.analysis.diff.changes import UNPAIRED
from dumpgraph.analysis.diff.index import GraphIndex
from dumpgraph.ir.layers import Port

_MAX_ORIGINS = 16


class WiringComparer:
    """An input that now passes through added layers, or no longer through removed ones, is the same input."""

    def __init__(self, old: GraphIndex, new: GraphIndex, to_new: Sequence[int], to_old: Sequence[int]) -> None:
        self._to_new = to_new
        self._old_origins = _trace_origins(old, to_new)
        self._new_origins = _trace_origins(new, to_old)

    def is_rewired(self, old_ports: Sequence[Port], new_ports: Sequence[Port], *, is_commutative: bool) -> bool:
        """Return whether `new_ports` are other tensors than `old_ports`."""
        old_paired = [port for port in old_ports if port[0] not in self._old_origins]
        new_paired = [port for port in new_ports if port[0] not in self._new_origins]
        if len(old_ports) != len(new_ports) or (len(old_paired), len(new_paired)) == (len(old_ports), len(new_ports)):
            carried_over = [(self._to_new[producer], output_index) for producer, output_index in old_paired]
            return Counter(carried_over) != Counter(new_paired) if is_commutative else carried_over != new_paired
        before = [
            {
                (self._to_new[producer], output_index)
                for producer, output_index in self._old_origins.get(port[0], (port,))
            }
            for port in old_ports
        ]
        after = [self._new_origins.get(port[0], {port}) for port in new_ports]
        if not is_commutative:
            return any((old or new) and old.isdisjoint(new) for old, new in zip(before, after, strict=True))
        for own, others in ((before, after), (after, before)):
            reachable = set[Port]().union(*others)
            if any(ports and ports.isdisjoint(reachable) for ports in own):
                return True
        return False


def _trace_origins(side: GraphIndex, partners: Sequence[int]) -> dict[int, set[Port]]:
    """Return, for each unpaired layer, the latest tensors of paired layers that reach it through unpaired ones."""
    origins: dict[int, set[Port]] = {}
    for layer_index, partner in enumerate(partners):
        if partner == UNPAIRED:
            reached = {origin for port in side.inputs[layer_index] for origin in origins.get(port[0], (port,))}
            origins[layer_index] = set(sorted(reached)[-_MAX_ORIGINS:])
    return origins
