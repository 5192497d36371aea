"""The colours of every figure. Text also states each kind, so no meaning depends on hue alone."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.ir.opcodes import Kind
from dumpgraph.text import format_suggestion, quote_text

FONT = "Roboto"
COLOR_NAMES = ("blue", "green", "amber", "violet", "teal", "pink", "grey")
_BORDER_BRIGHTNESS = 0.55
_LUMA_WEIGHTS = (0.299, 0.587, 0.114)


class NodeStyle(NamedTuple):
    """The colours of a node or a cluster."""

    fill: str
    border: str


class Theme(NamedTuple):
    """A palette. Colours are written `#rrggbb`."""

    background: str
    text: str
    muted: str
    line: str
    cluster_fills: tuple[str, str]
    """They alternate with the nesting depth."""
    plain: NodeStyle
    fault: NodeStyle
    kinds: Mapping[Kind, NodeStyle]
    sequential: tuple[NodeStyle, ...]
    """From the lowest value to the highest. Text is legible on each."""
    categorical: tuple[NodeStyle, ...]
    """In the order of `COLOR_NAMES`."""

    @property
    def highlight(self) -> NodeStyle:
        """The style of `--highlight`."""
        return NodeStyle(self.sequential[2].fill, self.sequential[-1].border)


def _parse_styles(colors: str) -> tuple[NodeStyle, ...]:
    return tuple(NodeStyle(*(f"#{color}" for color in pair.split("/"))) for pair in colors.split())


def _create_theme(base_colors: str, *, plain: str, fault: str, categorical: str, sequential: str) -> Theme:
    background, text, muted, line, outer_fill, inner_fill = (f"#{color}" for color in base_colors.split())
    blue, green, amber, violet, teal, pink, grey = hues = _parse_styles(categorical)
    [plain_style] = _parse_styles(plain)
    kinds = dict.fromkeys(Kind, plain_style) | {
        Kind.INPUT: grey,
        Kind.CONSTANT: grey,
        Kind.LEARNING: blue,
        Kind.ACTIVATION: green,
        Kind.DROPOUT: grey,
        Kind.POOLING: amber,
        Kind.PRODUCT: violet,
        Kind.NORMALIZATION: teal,
        Kind.LOSS: pink,
    }
    return Theme(
        background=background,
        text=text,
        muted=muted,
        line=line,
        cluster_fills=(outer_fill, inner_fill),
        plain=plain_style,
        fault=_parse_styles(fault)[0],
        kinds=kinds,
        sequential=_parse_styles(sequential),
        categorical=hues,
    )


THEMES = {
    "light": _create_theme(
        "ffffff 0f172a 475569 8391a7 f8fafc eef2f7",
        plain="ffffff/64748b",
        fault="fecaca/dc2626",
        categorical="dbeafe/3b82f6 dcfce7/22c55e fef3c7/f59e0b ede9fe/8b5cf6 cffafe/0891b2 fce7f3/db2777 f1f5f9/94a3b8",
        sequential="fffbe0/d9c36a feeeb0/d9ad3c fedb8f/d9921f fdc57d/c96f12 fca96e/a84a08",
    ),
    "dark": _create_theme(
        "0d1117 f1f5f9 b6c2d2 7d8ca3 151b24 1d2531",
        plain="0d1117/94a3b8",
        fault="7f1d1d/f87171",
        categorical="172f5c/60a5fa 14402a/4ade80 4a350e/fbbf24 33235f/a78bfa 0e3d4a/22d3ee 521a38/f472b6 252f3e/7d8ca3",
        sequential="26231c/6b6243 42341a/9a7b33 654214/c98f27 874a10/f09a2e a8490c/ffb066",
    ),
    "mono": _create_theme(
        "ffffff 000000 333333 555555 fafafa f2f2f2",
        plain="ffffff/333333",
        fault="999999/000000",
        categorical="d4d4d4/000000 ffffff/555555 ececec/555555 bdbdbd/000000 f5f5f5/333333 e0e0e0/333333 ffffff/888888",
        sequential="f5f5f5/888888 e3e3e3/777777 cfcfcf/555555 bababa/333333 a3a3a3/000000",
    ),
}


def parse_color(text: str, theme: Theme) -> NodeStyle:
    """Return the style for a colour of `theme` by its name, or for the fill `#rgb` or `#rrggbb`."""
    styles = dict(zip(COLOR_NAMES, theme.categorical, strict=True))
    styles |= {"gray": styles["grey"], "purple": styles["violet"], "yellow": theme.sequential[1]}
    styles |= {"orange": theme.sequential[3], "red": theme.fault, "white": theme.plain}
    color = text.strip().lower()
    if color in styles:
        return styles[color]
    if not re.fullmatch("#([0-9a-f]{3}){1,2}", color):
        message = f"there is no colour {quote_text(text)}{format_suggestion(color, styles)}"
        raise create_error(message, SourceLocation(), f"expected #rrggbb, or one of {', '.join(styles)}")
    fill = color if len(color) == 7 else re.sub(r"\w", r"\g<0>\g<0>", color)
    return NodeStyle(fill, "#" + bytes(int(each * _BORDER_BRIGHTNESS) for each in bytes.fromhex(fill[1:])).hex())


def choose_text_color(fill: str, theme: Theme) -> str:
    """Return whichever of the theme's text and background colours differs more from `fill` in brightness."""

    def measure_luma(color: str) -> float:
        return sum(weight * value for weight, value in zip(_LUMA_WEIGHTS, bytes.fromhex(color[1:]), strict=True))

    return max(theme.text, theme.background, key=lambda color: abs(measure_luma(color) - measure_luma(fill)))
