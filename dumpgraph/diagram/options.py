"""The options that decide how a graph is shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.text import quote_text
lazy from dumpgraph.diagram.page_size import parse_page_size
lazy from dumpgraph.diagram.theme import THEMES, parse_color

type Style = Literal["default", "lbann"]
type Detail = Literal["panels", "full", "compact", "outline"]
type ThemeName = Literal["light", "dark", "mono"]
type Direction = Literal["TB", "BT", "LR"]
type ColorBy = Literal["kind", "parameters", "macs", "memory", "grid", "time"]
type Patterns = str | Sequence[str]
"""`Options` stores a tuple."""

CHOICES: Mapping[str, tuple[str, ...]] = frozendict(
    style=get_args(Style.__value__),
    detail=get_args(Detail.__value__),
    theme=get_args(ThemeName.__value__),
    direction=get_args(Direction.__value__),
    color_by=get_args(ColorBy.__value__),
)
"""The values of each field of `Options` that has a fixed set."""
PATTERN_FIELDS = ("focus", "highlight", "hide", "expand", "collapse")
ASSIGNMENT_FIELDS = ("rename", "group", "color")
"""These map patterns to texts."""
FLAG_FIELDS = ("losses", "dims", "batch_axis", "names", "counts")
"""These are true unless an option `--no-NAME` is given."""
MAX_LAYOUT_SECONDS = 1_000_000


@dataclass(frozen=True, slots=True)
class Options:
    """The command's options of the same names. An invalid value raises `DumpgraphError`."""

    style: Style = "default"
    detail: Detail | None = None
    """None means `full` for dot, json and the summary, `compact` for mermaid, and `panels` for the other formats."""
    theme: ThemeName = "light"
    direction: Direction = "TB"
    color_by: ColorBy | None = None
    """None colours by kind, without a legend."""
    focus: Patterns | None = None
    radius: int = 2
    losses: bool = True
    depth: int | None = None
    layout_seconds: float = 60
    page: str | None = None
    """None means `letter`."""
    all_pages: bool = False
    title: str | None = None
    """None means the model's name. An empty title also leaves out the totals."""
    rename: Mapping[str, str] = frozendict()
    group: Mapping[str, str] = frozendict()
    color: Mapping[str, str] = frozendict()
    highlight: Patterns = ()
    hide: Patterns = ()
    expand: Patterns = ()
    collapse: Patterns = ()
    dims: bool = True
    batch_axis: bool = True
    names: bool = True
    counts: bool = True

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            if value not in choices and (value is not None or name not in ("detail", "color_by")):
                raise create_error(f"{name} is {quote_text(str(value))}, but must be one of {', '.join(choices)}")
        _validate_integer("radius", self.radius, minimum=0)
        if self.depth is not None:
            _validate_integer("depth", self.depth, minimum=1)
        if not isinstance(self.layout_seconds, int | float) or not 0 < self.layout_seconds <= MAX_LAYOUT_SECONDS:
            expected = f"a number above 0 and at most {MAX_LAYOUT_SECONDS:,}"
            raise create_error(f"layout_seconds is {self.layout_seconds!r}, but must be {expected}")
        if not isinstance(self.title, str | None):
            raise create_error(f"title is {self.title!r}, but must be a string")
        for name in PATTERN_FIELDS:
            object.__setattr__(self, name, _convert_patterns(name, getattr(self, name)))
        for name in ASSIGNMENT_FIELDS:
            object.__setattr__(self, name, _convert_assignments(name, getattr(self, name)))
        for color in self.color.values():
            parse_color(color, THEMES[self.theme])
        if self.page is not None:
            parse_page_size(self.page)
        self._validate_combination()

    @property
    def customizes_nodes(self) -> bool:
        """Whether any option changes the text or the colours of particular nodes."""
        return bool(self.rename or self.group or self.color or self.highlight) or not (
            self.dims and self.batch_axis and self.names
        )

    def _validate_combination(self) -> None:
        if self.style == "lbann":
            if self.detail not in (None, "full") or self.depth is not None:
                hint = "leave out --detail and --depth"
                raise create_error("--style lbann shows every layer, as LBANN does", SourceLocation(), hint)
            self._refuse_options("--style lbann", "page", "all_pages", "group", "expand", "collapse")
        if self.detail not in (None, "panels"):
            self._refuse_options(f"--detail {self.detail}", "page", "all_pages")
        if self.detail == "full":
            self._refuse_options("--detail full", "expand", "collapse")

    def _refuse_options(self, cause: str, *names: str) -> None:
        for name in names:
            if getattr(self, name):
                raise create_error(f"--{name.replace('_', '-')} does not apply to {cause}")


def parse_assignment(field_name: str, text: str) -> tuple[str, str]:
    """Return the two sides of `PATTERN=TEXT`, which is a value of the option `field_name`."""
    pattern, separator, value = text.partition("=")
    if not separator:
        expected = "PATTERN=COLOR" if field_name == "color" else "PATTERN=TEXT"
        raise create_error(f"--{field_name} is {quote_text(text)}, but must be {expected}")
    return pattern.strip(), value.strip()


def _validate_integer(name: str, value: object, *, minimum: int) -> None:
    if type(value) is not int or value < minimum:
        raise create_error(f"{name} is {value!r}, but must be an integer of at least {minimum}")


def _convert_patterns(name: str, value: object) -> tuple[str, ...]:
    patterns = () if value is None else (value,) if isinstance(value, str) else value
    if not isinstance(patterns, list | tuple) or not all(isinstance(each, str) for each in patterns):
        raise create_error(f"{name} is {value!r}, but must be a pattern or a list of patterns")
    return tuple(patterns)


def _convert_assignments(name: str, value: object) -> Mapping[str, str]:
    if not isinstance(value, Mapping) or not all(isinstance(each, str) for item in value.items() for each in item):
        raise create_error(f"{name} is {value!r}, but must map patterns to strings")
    return frozendict(value)
