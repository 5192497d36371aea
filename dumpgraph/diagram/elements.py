"""A diagram: nodes, clusters and edges with their final text and colours. Every renderer reads only this."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from dumpgraph.diagram.options import Direction
from dumpgraph.diagram.theme import NodeStyle, Theme
from dumpgraph.ir.opcodes import Kind

KIND_IMPORTANCE = {Kind.LEARNING: 1.5, Kind.PRODUCT: 1.5, Kind.CONSTANT: 0.5}
"""`Appearance.importance` for the kinds where it is not 1."""


class Font(NamedTuple):
    """The style of a span. `size` is in points."""

    size: float
    color: str
    is_bold: bool = False
    is_italic: bool = False


type Span = tuple[str, Font]
type Line = tuple[Span, ...]


class Shape(Enum):
    """The outline of a node."""

    BOX = auto()
    ELLIPSE = auto()
    CIRCLE = auto()
    POINT = auto()
    TEXT = auto()  # no outline


@dataclass(slots=True, eq=False)
class Appearance:
    """Everything about a node but its title. It hashes by identity, so that equal nodes share one."""

    shape: Shape
    style: NodeStyle
    title_font: Font
    caption: tuple[Line, ...] = ((),)
    """The first line continues the title's."""
    border_width: float = 1
    importance: float = 1
    """The layout keeps the path with the largest sum straight."""
    is_stacked: bool = False
    """It stands for several copies, and a second outline shows behind it."""
    is_dashed: bool = False


class BlockSummary(NamedTuple):
    """What a node or a cluster stands for, as plain text for a table or a program."""

    block_id: str
    title: str
    name: str
    notes: Sequence[str]
    repeat_count: int
    is_parallel: bool
    output_dims: str
    parameters: str
    macs: str
    """Both cover all copies. Shared weights count at their first user."""


@dataclass(slots=True, eq=False)
class DiagramNode:
    """A layer, a fused node, a collapsed block or a result."""

    id: str
    title: str
    appearance: Appearance
    copies: Sequence[Sequence[int]] = ()
    """The layer indices of each occurrence. Every layer is in exactly one node."""
    summary: BlockSummary | None = None

    @property
    def lines(self) -> list[Line]:
        """The title and the caption."""
        first, *rest = self.appearance.caption
        return [((self.title, self.appearance.title_font), *first), *rest] if self.title or first or rest else []


@dataclass(slots=True, eq=False)
class Cluster:
    """A frame around a repeat or a module."""

    id: str
    items: list[DiagramNode | Cluster]
    lines: Sequence[Line]
    style: NodeStyle
    is_repeat: bool = False
    summary: BlockSummary | None = None


@dataclass(slots=True, eq=False)
class EdgeStyle:
    """The stroke of an edge. It hashes by identity."""

    color: str
    width: float = 1
    is_dashed: bool = False


@dataclass(slots=True, eq=False)
class Edge:
    """A tensor that goes from the node with the id `source` to that with the id `target`."""

    source: str
    target: str
    label: str
    style: EdgeStyle
    flow: EdgeFlow | None = None


class EdgeFlow(NamedTuple):
    """What a layout needs to know to bundle the edges of a folded diagram."""

    tensor_key: Hashable
    """Equal for the edges that carry one tensor, however it is reshaped."""
    is_reshaped: bool = False
    loop_cluster_id: str = ""
    """The repeat whose next copy receives the tensor. `tensor_key` is then that of the first copy's input."""
    min_length: int = 1
    """In ranks."""


class Heading(NamedTuple):
    """The title with its totals, and the legend."""

    lines: Sequence[Line]
    legend: Sequence[tuple[NodeStyle, Span]] = ()
    legend_title: Line = ()


class Diagram(NamedTuple):
    """A figure without coordinates."""

    items: list[DiagramNode | Cluster]
    edges: list[Edge]
    heading: Heading
    theme: Theme
    direction: Direction
    edge_font: Font
    is_folded: bool


def iterate_nodes(items: Iterable[DiagramNode | Cluster]) -> Iterator[DiagramNode]:
    """Yield the nodes among `items` and inside their clusters."""
    for item in items:
        if isinstance(item, Cluster):
            yield from iterate_nodes(item.items)
        else:
            yield item


def iterate_clusters(items: Iterable[DiagramNode | Cluster]) -> Iterator[Cluster]:
    """Yield the clusters among `items` and inside them, in preorder."""
    for item in items:
        if isinstance(item, Cluster):
            yield item
            yield from iterate_clusters(item.items)


def join_spans(line: Line) -> str:
    """Return the text of `line`."""
    return "".join([text for text, _ in line])
