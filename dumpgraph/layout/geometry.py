"""A laid-out diagram. Lengths are in points, and y grows downwards."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dumpgraph.diagram.elements import Cluster, Diagram, DiagramNode, EdgeStyle, Line
from dumpgraph.diagram.theme import NodeStyle

type Point = complex
"""`x + yj`"""

STACK_OFFSET = 2.0
"""Between the two outlines of a stacked node, both of which lie inside its bounds."""


class Rect(NamedTuple):
    """An axis-aligned rectangle."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def from_center(cls, center: Point, width: float, height: float) -> Rect:
        """Return the rectangle of that size around `center`."""
        return cls(center.real - width / 2, center.imag - height / 2, center.real + width / 2, center.imag + height / 2)

    @property
    def width(self) -> float:
        """The extent along x."""
        return self.right - self.left

    @property
    def height(self) -> float:
        """The extent along y."""
        return self.bottom - self.top

    @property
    def center(self) -> Point:
        """The intersection of the diagonals."""
        return complex(self.left + self.right, self.top + self.bottom) / 2

    def translate(self, offset: Point) -> Rect:
        """Return the rectangle moved by `offset`."""
        return Rect.from_center(self.center + offset, self.width, self.height)

    def intersects(self, other: Rect) -> bool:
        """Return whether the interiors overlap."""
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )


class PlacedNode(NamedTuple):
    """A node, whose text is centred in `bounds`."""

    node: DiagramNode
    bounds: Rect


@dataclass(slots=True)
class PlacedCluster:
    """A cluster, whose text is left-aligned in `label_bounds`."""

    cluster: Cluster
    bounds: Rect
    label_bounds: Rect


@dataclass(slots=True)
class PlacedEdge:
    """A curve between the nodes with the ids `source` and `target`."""

    source: str
    target: str
    style: EdgeStyle
    points: Sequence[Point]
    """The start, and then three control points for each cubic Bézier segment."""
    arrow_tip: Point | None
    """The arrowhead extends from the last of `points` to here."""
    label: str
    label_bounds: Rect | None

    def sample_points(self, spacing: float = 4) -> Iterator[Point]:
        """Yield points along the curve, about `spacing` apart."""
        for index in range(0, len(self.points) - 1, 3):
            a, b, c, d = self.points[index : index + 4]
            step_count = int(abs(d - a) / spacing) + 1
            for t in (step / step_count for step in range(step_count + 1)):
                yield (1 - t) ** 3 * a + 3 * (1 - t) ** 2 * t * b + 3 * (1 - t) * t**2 * c + t**3 * d


class PlacedText(NamedTuple):
    """Lines of the heading, centred in `bounds`. An entry of the legend has a `style`."""

    lines: Sequence[Line]
    bounds: Rect
    style: NodeStyle | None = None


class Layout(NamedTuple):
    """The geometry of `diagram` on a page whose top left corner is the origin."""

    diagram: Diagram
    width: int
    height: int
    heading: list[PlacedText]
    clusters: list[PlacedCluster]
    """Each comes before those inside it."""
    nodes: list[PlacedNode]
    edges: list[PlacedEdge]
    corner_radius: float = 9
    scale: float = 1
    """The size in points of one unit of this geometry."""

    @property
    def page_size(self) -> tuple[int, int]:
        """The width and the height in points."""
        return math.ceil(self.width * self.scale), math.ceil(self.height * self.scale)
