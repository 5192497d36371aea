"""Apply the options that change the text and the colours of a figure, whatever its detail."""

import re
from collections.abc import Set
from dataclasses import replace
from typing import NamedTuple

from dumpgraph.diagram.captions import derive_note_font, remove_spans
from dumpgraph.diagram.elements import Appearance, Diagram, DiagramNode, Shape, iterate_clusters, iterate_nodes
from dumpgraph.diagram.matching import find_matches
from dumpgraph.diagram.options import Options
from dumpgraph.diagram.renaming import Copies, Renamer, select_computations
from dumpgraph.diagram.theme import THEMES, NodeStyle, choose_text_color, parse_color
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.opcodes import Kind
from dumpgraph.ir.shapes import format_dims

_HIGHLIGHT_WIDTH_FACTOR = 2.6


class _StyleRule(NamedTuple):
    indices: Set[int]
    style: NodeStyle
    is_for_kind: bool = False
    """Only a node's leading layer counts, as it does for the default colours."""
    width_factor: float = 1


class Customizer:
    """Changes nodes and diagrams in place."""

    def __init__(self, graph: Graph, options: Options) -> None:
        self._graph = graph
        self._options = options
        self._theme = THEMES[options.theme]
        self.renamer = Renamer(graph, options)
        self._rules = [self._create_color_rule(pattern, color) for pattern, color in options.color.items()]
        highlighted = (find_matches(graph, pattern, "highlight").collect_layers() for pattern in options.highlight)
        if indices := set[int]().union(*highlighted):
            self._rules.append(_StyleRule(indices, self._theme.highlight, width_factor=_HIGHLIGHT_WIDTH_FACTOR))
        self._batch_prefix = None if options.batch_axis else _compile_batch_prefix(graph)

    def customize_diagram(self, diagram: Diagram, *, checks_renames: bool) -> None:
        """Apply the options to every element of `diagram`."""
        for node in iterate_nodes(diagram.items):
            self.customize_node(node, node.copies)
        for cluster in iterate_clusters(diagram.items):
            self.renamer.rename_cluster(cluster, ())
        for edge in diagram.edges:
            edge.label = self.customize_dims(edge.label)
        if checks_renames:
            self.renamer.check_usage()

    def customize_dims(self, text: str) -> str:
        """Return the dims `text` as the options show them."""
        if not self._options.dims:
            return ""
        return self._batch_prefix.sub(r"\1", text) if self._batch_prefix else text

    def customize_node(
        self, node: DiagramNode, copies: Copies, *, has_panel: bool = False, enclosing: Copies = ()
    ) -> None:
        """Apply the options to `node`, which stands for `copies`, in the panel that stands for `enclosing`."""
        if not copies:
            if re.fullmatch(r"~?[\d?]+|\S+×\S+", node.title):  # the dims of a result
                node.title = self.customize_dims(node.title) or "output"
            return
        caption = node.appearance.caption
        leader = self._graph.layers[copies[0][0]]
        if leader.op.kind in (Kind.INPUT, Kind.CONSTANT):
            texts = {text: self.customize_dims(text) for text in (each.format_dims("×") for each in leader.outputs)}
            caption = tuple(tuple((texts.get(text, text), font) for text, font in line) for line in caption)
        caption = remove_spans(caption, lambda span: not span[0] or (span[1].is_italic and not self._options.names))
        node.appearance = replace(node.appearance, caption=caption)
        if self._options.rename or self._options.group:
            self.renamer.rename_node(node, copies)
        for rule in reversed(self._rules):  # the last one wins
            count = self._count_matches(rule, copies, is_block=has_panel)
            # Where only some copies of a panel match, the nodes that refer to those copies show it.
            if count == len(copies) or (count and not self._count_matches(rule, enclosing, is_block=True)):
                self._restyle_node(
                    node.appearance, rule, f"{count:,} of {len(copies):,}" if count < len(copies) else ""
                )
                break

    def highlights_part(self, copies: Copies) -> bool:
        """Return whether `--highlight`, which is the last rule, matches some of the layers of a copy but not all."""
        rule = self._rules[-1]
        return self._count_matches(rule, copies, is_block=False) > self._count_matches(rule, copies, is_block=True)

    def _create_color_rule(self, pattern: str, color: str) -> _StyleRule:
        style = parse_color(color, self._theme)
        if indices := {index for index, layer in enumerate(self._graph.layers) if layer.op.kind == pattern.lower()}:
            return _StyleRule(indices, style, is_for_kind=True)
        return _StyleRule(find_matches(self._graph, pattern, "color").collect_layers(), style)

    def _count_matches(self, rule: _StyleRule, copies: Copies, *, is_block: bool) -> int:
        """A block that is drawn elsewhere must match as a whole."""
        if rule.is_for_kind:
            return 0 if is_block else sum(copy[0] in rule.indices for copy in copies)
        layer_sets = (select_computations(self._graph, copy) or frozenset(copy) for copy in copies)
        return sum(each <= rule.indices if is_block else not each.isdisjoint(rule.indices) for each in layer_sets)

    def _restyle_node(self, appearance: Appearance, rule: _StyleRule, share_text: str) -> None:
        appearance.style = rule.style
        appearance.border_width *= rule.width_factor
        if share_text and appearance.shape is Shape.BOX:
            appearance.caption += (((f"marked: {share_text}", derive_note_font(appearance, self._theme)),),)
        if (color := choose_text_color(rule.style.fill, self._theme)) != self._theme.text:
            appearance.title_font = appearance.title_font._replace(color=color)
            lines = appearance.caption
            appearance.caption = tuple(
                tuple((text, font._replace(color=color)) for text, font in line) for line in lines
            )


def _compile_batch_prefix(graph: Graph) -> re.Pattern[str] | None:
    """LBANN's dims have no batch axis. Elsewhere it is the first axis, if that has the size of the first input's."""
    inputs = (layer.outputs[0].dims for layer in graph.layers if layer.op.kind is Kind.INPUT and layer.outputs)
    dims = next(filter(None, inputs), None)
    if graph.framework == "lbann" or dims is None:
        return None
    return re.compile(rf"^(~?){re.escape(format_dims(dims[:1]))}[×x]")
