"""The result of a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from dumpgraph.ir.graph import Graph
from dumpgraph.ir.operands import Setting

UNPAIRED = -1
"""In place of the index of a layer's counterpart."""


class ChangeType(StrEnum):
    """What happened to a layer."""

    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"
    REWIRED = "rewired"
    RESIZED = "resized"  # only as a consequence


class Delta(NamedTuple):
    """One property with its two values. None means that it is not set."""

    what: str
    old: Setting | None
    new: Setting | None


class Change(NamedTuple):
    """A change to the layer with the index `old` in the old graph and `new` in the new one."""

    type: ChangeType
    old: int | None
    new: int | None
    deltas: tuple[Delta, ...] = ()


@dataclass(eq=False)
class Diff:
    """What `dumpgraph.diff` returns."""

    old: Graph
    new: Graph
    to_new: Sequence[int]
    """For each old layer, the index of the new one, or `UNPAIRED`."""
    changes: list[Change]
    consequences: list[Change]
    """Layers whose dims differ only because their inputs' do."""
    model_deltas: list[Delta]
    """What belongs to no one layer: outputs, regularization, unused parameters and config fields."""
    renamed_weights: list[tuple[str, str]]
    """Old and new names. A checkpoint of the old model does not load, but the function is the same."""

    @property
    def same(self) -> bool:
        """Whether both models compute and train alike, as far as their graphs record."""
        return not (self.changes or self.consequences or self.model_deltas)

    @property
    def has_version1_side(self) -> bool:
        """Whether only what format version 1 recorded was compared."""
        return 1 in (self.old.recorded_version, self.new.recorded_version)


def select_differing(*deltas: Delta) -> list[Delta]:
    """Return the `deltas` whose two values differ."""
    return [delta for delta in deltas if delta.old != delta.new]
