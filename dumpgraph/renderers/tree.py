"""The summary of a folded diagram: a tree in which each number covers all copies of its row."""

from collections.abc import Iterable, Iterator

from dumpgraph.diagram.elements import Cluster, DiagramNode
from dumpgraph.renderers.table import INDENT, Row
from dumpgraph.text import escape_control_characters

TREE_HEADER = ("Layer", "Name", "Output", "Parameters", "MACs")
_TO_ASCII = str.maketrans({"×": "x", "–": "-", "…": "..."})


def list_tree_rows(items: Iterable[DiagramNode | Cluster], indent: str = "") -> Iterator[Row]:
    """Yield the rows under `TREE_HEADER`."""
    for item in items:
        if (summary := item.summary) is None:
            continue
        title, name = (summary.name or "block", "") if isinstance(item, Cluster) else (summary.title, summary.name)
        if summary.repeat_count > 1:
            title += f" x {summary.repeat_count:,}{' in parallel' if summary.is_parallel else ''}"
        cells = indent + ", ".join([title, *summary.notes]).translate(_TO_ASCII), name, summary.output_dims
        yield *map(escape_control_characters, cells), summary.parameters, summary.macs
        if isinstance(item, Cluster):
            yield from list_tree_rows(item.items, indent + INDENT)
