"""Choose which panels are open, and which of them go on which page."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import count, islice
from typing import NamedTuple

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.diagram.elements import Font, Heading, Line
from dumpgraph.diagram.page_size import MIN_FONT_SIZE, parse_page_size
from dumpgraph.diagram.panels.panel_set import Panel, PanelSet
from dumpgraph.layout.flow.graph import Size
from dumpgraph.layout.fonts import measure_line, measure_lines
from dumpgraph.layout.geometry import PlacedText, Rect
from dumpgraph.layout.heading import place_heading
from dumpgraph.layout.packing import GAP, pack_items, place_item
from dumpgraph.layout.panels import PanelShape, iterate_panel_shapes, split_components

MARGIN = 4
_MIN_DENSE_GAIN = 0.005
_MIN_SECTION_GAIN = 0.5
"""Of the share of the parameters that are drawn. Sections make a figure much harder to read than dense text does."""
_MAX_FAILED_OPENINGS = 8
_MAX_PANELS = 60
"""No page holds more, however dense they are."""
_MAX_HEADING_LINES = 3
_FOOTNOTE_ALLOWANCE = 40


class PlacedPanel(NamedTuple):
    """A panel in its frame, relative to the top left corner of the area under the heading."""

    panel: Panel
    shape: PanelShape
    frame: Rect


class PagePlan(NamedTuple):
    """The contents of a page, in units of `scale` points."""

    panel_set: PanelSet
    heading: list[PlacedText]
    placed: list[PlacedPanel]
    footnote: list[Line]
    scale: float
    open_share: float
    """The share of the parameters that lie in the layers that are drawn."""


def plan_page(panel_sets: Iterable[PanelSet]) -> PagePlan:
    """Return the plan of the first of `panel_sets` that fits, unless a later one draws far more of the parameters."""
    best = None
    min_gain = _MIN_DENSE_GAIN
    for panel_set in panel_sets:
        plan = _Packer(panel_set).open_panels()
        if plan is not None and (best is None or plan.open_share > best.open_share + min_gain):
            best = plan
        if panel_set.is_dense:  # the later sets cut blocks into sections
            min_gain = _MIN_SECTION_GAIN
        if best is not None and (best.open_share + min_gain >= 1 or len(panel_set.all_types) > _MAX_PANELS):
            break
    if best is None:
        raise create_error("even the overview does not fit this page", SourceLocation(), "choose a larger --page")
    return best


def plan_all_pages(panel_sets: Iterable[PanelSet]) -> list[PagePlan]:
    """Return pages on which every block is open."""
    for panel_set in panel_sets:
        if pages := _Packer(panel_set).fill_pages():
            return pages
    raise create_error("a panel does not fit this page by itself", SourceLocation(), "choose a larger --page")


class _Packer:
    def __init__(self, panel_set: PanelSet) -> None:
        self._set = panel_set
        page = parse_page_size(panel_set.options.page or "letter")
        self._scale = page.min_font_size / MIN_FONT_SIZE
        self._width = math.floor(page.width / self._scale) - 2 * MARGIN
        self._heading = place_heading(_fit_heading(panel_set.heading, self._width), self._width)
        top = self._heading[-1].bounds.bottom + GAP if self._heading else 0
        self._height = math.floor(page.height / self._scale) - top - 2 * MARGIN
        self._components: dict[int, list[Panel]] = {}
        self._shapes: dict[int, tuple[list[PanelShape], Iterator[PanelShape]]] = {}

    def open_panels(self) -> PagePlan | None:
        """Open all types if they fit, and else one at a time, those that show the most first."""
        if plan := self._pack_all_types():
            return plan
        open_types: list[int] = []
        plan = self._pack_types(open_types)
        failed: set[int] = set()
        while plan is not None and len(failed) < _MAX_FAILED_OPENINGS:
            candidate = next((each for each in self._set.rank_closed_types(open_types) if each not in failed), None)
            if candidate is None:
                break
            if trial := self._pack_types([*open_types, candidate]):
                open_types.append(candidate)
                plan = trial
            else:
                failed.add(candidate)
        return plan and self._letter_in_reading_order(plan, open_types)

    def fill_pages(self) -> list[PagePlan]:
        """Return pages with all panels in order, or none if a panel fits no page."""
        if plan := self._pack_all_types():
            return [plan]
        area = self._width, self._height - measure_lines(self._wrap_footnote("Page"))[1] - GAP
        pages: list[list[PlacedPanel]] = [[]]
        for panel in self._set.create_panels(self._set.all_types):
            if not self._add_panel(pages[-1], panel, area):
                pages.append([])
                if not self._add_panel(pages[-1], panel, area):
                    return []
        return [
            PagePlan(
                self._set, self._heading, placed, self._wrap_footnote(f"Page {number} of {len(pages)}"), self._scale, 1
            )
            for number, placed in enumerate(pages, 1)
        ]

    def _pack_all_types(self) -> PagePlan | None:
        all_types = self._set.all_types
        plan = self._pack_types(all_types) if len(all_types) <= _MAX_PANELS else None
        return plan and self._letter_in_reading_order(plan, all_types)

    def _pack_types(self, open_types: Sequence[int]) -> PagePlan | None:
        footnote = self._wrap_footnote(self._set.create_footnote(open_types))
        area = self._width, self._height - (measure_lines(footnote)[1] + GAP if footnote else 0)
        panels = self._create_panels(self._sort_types(open_types))
        frames = pack_items([partial(self._iterate_sizes, panel) for panel in panels], area)
        if frames is None:
            return None
        placed = [self._place_panel(panel, *entry) for panel, entry in zip(panels, frames, strict=True)]
        share = self._set.compute_open_share(open_types)
        return PagePlan(self._set, self._heading, placed, footnote, self._scale, share)

    def _sort_types(self, open_types: Sequence[int]) -> list[int]:
        """Return `open_types` in the order in which `_pack_types` packs them."""
        return [each for each in self._set.all_types if each in open_types]

    def _letter_in_reading_order(self, plan: PagePlan, open_types: Sequence[int]) -> PagePlan:
        """The shapes stay valid, because another letter is no wider than a node's padding."""
        overview_count = len(plan.placed) - len(open_types)
        framed = sorted(
            zip(plan.placed[overview_count:], self._sort_types(open_types), strict=True),
            key=lambda entry: (entry[0].frame.top, entry[0].frame.left),
        )
        placed = [*plan.placed[:overview_count], *(each for each, _ in framed)]
        panels = self._create_panels([type_id for _, type_id in framed])
        return plan._replace(placed=[each._replace(panel=panel) for each, panel in zip(placed, panels, strict=True)])

    def _create_panels(self, open_types: Sequence[int]) -> list[Panel]:
        overview, *others = self._set.create_panels(open_types)
        if id(overview) not in self._components:
            self._components[id(overview)] = split_components(overview) if self._set.is_dense else [overview]
        return [*self._components[id(overview)], *others]

    def _add_panel(self, placed: list[PlacedPanel], panel: Panel, area: Size) -> bool:
        if entry := place_item(partial(self._iterate_sizes, panel), [each.frame for each in placed], area):
            placed.append(self._place_panel(panel, *entry))
        return entry is not None

    def _place_panel(self, panel: Panel, shape_index: int, frame: Rect) -> PlacedPanel:
        return PlacedPanel(panel, self._shapes[id(panel)][0][shape_index], frame)

    def _iterate_sizes(self, panel: Panel) -> Iterable[Size]:
        """Yield the sizes of the shapes of `panel`, and compute each only once."""
        if id(panel) not in self._shapes:
            self._shapes[id(panel)] = [], iterate_panel_shapes(panel, self._set)
        known, remaining = self._shapes[id(panel)]
        for position in count():
            if position == len(known):
                known += islice(remaining, 1)
            if position == len(known):
                return
            _, width, height, is_u_shaped = known[position]
            yield width, height
            if is_u_shaped and width <= self._width and height <= self._height - _FOOTNOTE_ALLOWANCE:
                return  # the U is worth more than the space that another shape saves

    def _wrap_footnote(self, text: str) -> list[Line]:
        return _wrap_text(text, self._set.fonts.note, self._width)


def _fit_heading(heading: Heading, width: float) -> Heading:
    lines = [line for [(text, font)] in heading.lines for line in _wrap_text(text, font, width)[:_MAX_HEADING_LINES]]
    return heading._replace(lines=lines)


def _wrap_text(text: str, font: Font, width: float) -> list[Line]:
    """Return `text` in the fewest lines of at most `width`."""
    text = text[:1000]
    max_length = len(text) + 1
    while True:
        lines: list[Line] = [((line, font),) for line in textwrap.wrap(text, max_length)]
        widest = max(map(measure_line, lines), default=0)
        if widest <= width or max_length == 1:
            return lines
        max_length = max(1, min(max_length - 1, int(max_length * width / widest) + 2))
