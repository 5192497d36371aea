"""The blocks that the user expands, collapses or makes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dumpgraph.diagram.fusion import FusedNode


class BlockSelection(NamedTuple):
    """Each mapping gives the number of the matched block that a layer is in, by the layer's index."""

    expanded: Mapping[int, int] = frozendict()
    collapsed: Mapping[int, int] = frozendict()
    group_titles: frozenset[str] = frozenset()

    def is_expanded(self, copies: Sequence[Sequence[FusedNode]]) -> bool:
        """Return whether one of `copies` lies inside an expanded block."""
        return _is_inside_block(copies, self.expanded)

    def is_collapsed(self, copies: Sequence[Sequence[FusedNode]]) -> bool:
        """Return whether one of `copies` lies inside a collapsed block."""
        return _is_inside_block(copies, self.collapsed)


def _is_inside_block(copies: Sequence[Sequence[FusedNode]], numbers: Mapping[int, int]) -> bool:
    if not numbers:
        return False
    number_sets = ({numbers.get(node.visible[0]) for node in copy} for copy in copies)
    return any(len(each) == 1 and None not in each for each in number_sets)
