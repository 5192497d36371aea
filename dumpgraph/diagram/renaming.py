"""Apply `--rename`, and show the title of a `--group` that is a single node."""

from collections.abc import Iterable, Sequence

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.diagram.captions import derive_note_font, remove_spans
from dumpgraph.diagram.elements import Cluster, DiagramNode, Line, Shape
from dumpgraph.diagram.matching import compile_pattern, find_matches
from dumpgraph.diagram.options import Options
from dumpgraph.diagram.theme import THEMES
from dumpgraph.ir.graph import Graph
from dumpgraph.text import quote_text

type Copies = Sequence[Sequence[int]]
"""The layer indices of each occurrence of a node."""


def select_computations(graph: Graph, indices: Iterable[int]) -> frozenset[int]:
    """Return those of `indices` whose layers are drawn."""
    return frozenset(index for index in indices if graph.layers[index].is_computation)


class Renamer:
    """A pattern replaces the titles and names that it matches as text, and else names the node that it matches."""

    def __init__(self, graph: Graph, options: Options) -> None:
        self._graph = graph
        self._theme = THEMES[options.theme]
        self._texts = {title: title for title in options.group.values() if title in graph.scope_types.values()}
        self._texts |= options.rename
        self._patterns: dict[frozenset[int], str] = {}
        """By the layers of each match, and by those of all matching layers together."""
        for pattern in self._texts:
            blocks, layers, is_partial = find_matches(graph, pattern, "rename")
            matches = *blocks, layers, *(() if is_partial else zip(layers))
            self._patterns |= {select_computations(graph, each): pattern for each in matches}
        self._patterns.pop(frozenset(), None)
        self._text_tests = {pattern: compile_pattern(pattern.lower()) for pattern in self._texts}
        self._unused_patterns = dict.fromkeys(options.rename)

    def rename_text(self, text: str) -> str:
        """Return what replaces the title or the name `text`."""
        return self._replace_text(text) or text

    def rename_node(self, node: DiagramNode, copies: Copies) -> None:
        """A block gets the new text as its title. A layer keeps its operation as its title, and gets a name."""
        appearance = node.appearance
        title, separator, count = node.title.partition("  × ")
        new_title = self._replace_text(title)
        caption = [self._replace_spans(line, only_names=True) for line in appearance.caption]
        if new_title or any(caption):
            appearance.caption = tuple(new or old for new, old in zip(caption, appearance.caption, strict=True))
        elif pattern := self._find_pattern(copies) or self._find_pattern([copy[:1] for copy in copies]):
            self._unused_patterns.pop(pattern, None)
            leader = self._graph.layers[copies[0][0]]
            if title.startswith(leader.op.label[:4]) and appearance.shape is Shape.BOX:
                first, *others = remove_spans(appearance.caption, lambda span: span[1].is_italic)
                font = derive_note_font(appearance, self._theme)._replace(is_italic=True)
                appearance.caption = first, ((self._texts[pattern], font),), *others
            else:
                new_title = self._texts[pattern]
                appearance.shape = Shape.BOX
        node.title = (new_title or title) + separator + count

    def rename_cluster(self, cluster: Cluster, copies: Copies) -> None:
        """A cluster's title is the last span of its first line."""
        if cluster.lines:
            first, *others = cluster.lines
            renamed = self._replace_spans(first, only_names=False)
            if not renamed and (pattern := self._find_pattern(copies)):
                renamed = *first[:-1], (self._texts[pattern], first[-1][1])
            cluster.lines = [renamed or first, *others]

    def check_usage(self) -> None:
        """Raise DumpgraphError if a pattern has had no effect."""
        for pattern in self._unused_patterns:
            message = f"--rename {quote_text(pattern)} matches layers that the figure does not draw as one node"
            raise create_error(message, SourceLocation(), "--group makes a block of them, under a title")

    def _find_pattern(self, copies: Copies) -> str | None:
        """Return the pattern that matches each of `copies`, or all of them together."""
        keys = [select_computations(self._graph, copy) for copy in copies]
        patterns = set(map(self._patterns.get, keys))
        return (patterns.pop() if len(patterns) == 1 else None) or self._patterns.get(frozenset[int]().union(*keys))

    def _replace_spans(self, line: Line, *, only_names: bool) -> Line | None:
        texts = [self._replace_text(text) if font.is_italic or not only_names else None for text, font in line]
        return tuple((new or old, font) for new, (old, font) in zip(texts, line, strict=True)) if any(texts) else None

    def _replace_text(self, text: str) -> str | None:
        for pattern, is_match in self._text_tests.items():
            if text.strip() and is_match(text.strip().lower()):
                self._unused_patterns.pop(pattern, None)
                return text.replace(text.strip(), self._texts[pattern] or " ")
        return None
