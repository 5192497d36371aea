"""A diff as one diagram: what changed is coloured and expanded, and the rest is grey and collapsed."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from dumpgraph.analysis.diff.changes import Change, ChangeType, Delta, Diff
from dumpgraph.analysis.diff.overlay import Overlay, build_overlay
from dumpgraph.diagram.coloring import Coloring, LayerGroups
from dumpgraph.diagram.elements import Diagram, EdgeStyle
from dumpgraph.diagram.folded import build_folded_diagram, choose_detail_states
from dumpgraph.diagram.hierarchy import build_hierarchy
from dumpgraph.diagram.options import Options
from dumpgraph.diagram.theme import THEMES, Theme

_MAX_LISTED_DELTAS = 2

type _Mark = tuple[ChangeType, str]


def build_diff_diagram(diff: Diff, options: Options, subtitle: str, format_delta: Callable[[Delta], str]) -> Diagram:
    """Return the union of both sides of `diff`, with changed nodes and added and removed edges marked."""
    overlay = build_overlay(diff)
    marks = {
        layer_index: _create_mark(changes, format_delta)
        for layer_index, changes in overlay.changes.items()
        if changes[0].type is not ChangeType.RESIZED
    }
    hierarchy = build_hierarchy(overlay.graph, marks, pinned=marks)
    return build_folded_diagram(
        hierarchy,
        choose_detail_states(hierarchy, "outline"),
        options,
        lambda _, groups: _color_changes(overlay, marks, groups, THEMES[options.theme])._replace(subtitle=subtitle),
    )


def _create_mark(changes: Sequence[Change], format_delta: Callable[[Delta], str]) -> _Mark:
    """The same change in two copies gets the same mark, so that they still fold."""
    deltas = [delta for change in changes if change.type is ChangeType.CHANGED for delta in change.deltas]
    causes = [delta for delta in deltas if delta.what != "dims"] or deltas
    texts = [format_delta(delta).replace("->", "to") for delta in causes[:_MAX_LISTED_DELTAS]]
    if len(causes) > _MAX_LISTED_DELTAS:
        texts.append("…")
    return changes[0].type, ", ".join(texts) or changes[0].type.value


def _color_changes(overlay: Overlay, marks: dict[int, _Mark], groups: LayerGroups, theme: Theme) -> Coloring:
    blue, green, amber, violet, *_, grey = theme.categorical
    styles = {
        ChangeType.ADDED: green,
        ChangeType.REMOVED: theme.fault,
        ChangeType.CHANGED: amber,
        ChangeType.REWIRED: violet,
        ChangeType.RESIZED: blue,
    }
    change_types: list[ChangeType | None] = []
    notes = []
    for group in groups:
        default = ChangeType.RESIZED if any(index in overlay.changes for index in group) else None
        change_type, note = next((marks[index] for index in group if index in marks), (default, ""))
        change_types.append(change_type)
        notes.append(note)

    node_indices = {layer_index: node_index for node_index, group in enumerate(groups) for layer_index in group}
    edge_changes: dict[tuple[int, int], set[ChangeType]] = defaultdict(set)
    for (producer, consumer), edge_change in overlay.edge_changes.items():
        edge_changes[node_indices[producer], node_indices[consumer]].add(edge_change)
    edge_styles = {
        frozenset({ChangeType.ADDED}): EdgeStyle(green.border, width=2),
        frozenset({ChangeType.REMOVED}): EdgeStyle(theme.fault.border, width=2, is_dashed=True),
        frozenset({ChangeType.ADDED, ChangeType.REMOVED}): EdgeStyle(violet.border, width=2),
    }
    present = {*change_types, *overlay.edge_changes.values()}
    return Coloring(
        styles=[styles[change_type] if change_type else grey for change_type in change_types],
        notes=notes,
        legend=[
            (style, "dims follow" if change_type is ChangeType.RESIZED else change_type.value)
            for change_type, style in styles.items()
            if change_type in present
        ],
        legend_title="thick edges are added, or removed if dashed" if overlay.edge_changes else "",
        get_edge_style=lambda source, target: edge_styles.get(frozenset(edge_changes.get((source, target), ()))),
    )
