"""Find what the pattern of a figure option refers to."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from fnmatch import translate
from functools import cache
from typing import NamedTuple

from dumpgraph.diagnostics import create_error
from dumpgraph.diagram.options import Options, Patterns
from dumpgraph.diagram.panels.selection import BlockSelection
from dumpgraph.diagram.panels.tree import iterate_block_occurrences
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.layers import Layer
from dumpgraph.passes.grouping import split_into_runs
from dumpgraph.text import format_suggestion, quote_text


class Matches(NamedTuple):
    """What one pattern matches, as layer indices."""

    blocks: list[list[int]]
    """Module calls, or the blocks of a figure."""
    layers: set[int]
    """Those that match by themselves, outside `blocks`."""
    is_partial: bool = False
    """The pattern is only a part of the names of `layers`."""

    def collect_layers(self) -> set[int]:
        """Return all matched layers."""
        return self.layers.union(*self.blocks)


def compile_pattern(pattern: str) -> Callable[[str], bool]:
    """Return a test for whether a text is `pattern`, or matches it as a glob."""
    match_glob = re.compile(translate(pattern)).match
    return lambda text: text == pattern or match_glob(text) is not None


def find_matches(graph: Graph, pattern: str, option_name: str) -> Matches:
    """Return the first that match of: whole paths; types and the ends of paths; a figure's titles; words of names."""
    paths = (*(layer.name for layer in graph.layers), *map(".".join, graph.scope_types))
    matches = _match_names(graph, compile_pattern(pattern), is_whole_path=pattern in paths)
    if matches.blocks or matches.layers:
        return matches
    is_title = compile_pattern(pattern.lower())
    titled = [(block.title, block.indices) for block in iterate_block_occurrences(graph)]
    if blocks := [indices for title, indices in titled if title and is_title(title.lower())]:
        return Matches(blocks, set())
    words = re.compile(rf"(?<![^\W_]){re.escape(pattern)}(?!{'[0-9]' if pattern[-1:].isdigit() else '[a-z]'})", re.I)
    layers = {index for index, layer in enumerate(graph.layers) if any(map(words.search, _list_layer_texts(layer)))}
    if pattern and layers:
        return Matches([], layers, is_partial=True)
    texts = {*graph.scope_types.values(), *(title for title, _ in titled)}
    texts.update(suffix for scope in graph.scope_types for suffix in _iterate_suffixes(".".join(scope)))
    texts.update(text for layer in graph.layers for text in _list_layer_texts(layer))
    suggestion = format_suggestion(pattern, paths) or format_suggestion(pattern.strip("*."), sorted(texts))
    raise create_error(f"nothing in {graph.name} matches --{option_name} {quote_text(pattern)}{suggestion}")


def select_blocks(graph: Graph, options: Options) -> BlockSelection:
    """Return the blocks of `graph` that `options` expand, collapse or make."""

    def number_layers(patterns: Patterns, option_name: str) -> dict[int, int]:
        blocks = []
        for pattern in patterns:
            matches = find_matches(graph, pattern, option_name)
            blocks += [*matches.blocks, *(split_into_runs(graph, matches.layers) if matches.layers else ())]
        blocks.sort(key=len)  # the outermost wins
        return {index: number for number, block in enumerate(blocks) for index in block}

    return BlockSelection(
        number_layers(options.expand, "expand"),
        number_layers(options.collapse, "collapse"),
        frozenset(options.group.values()),
    )


def _match_names(graph: Graph, is_match: Callable[[str], bool], *, is_whole_path: bool) -> Matches:
    @cache
    def find_depth(scope: tuple[str, ...]) -> int:
        """Return the depth of the outermost matching module, or 0."""
        if not scope:
            return 0
        path = ".".join(scope)
        texts = [path] if is_whole_path else [graph.scope_types.get(scope, path), *_iterate_suffixes(path)]
        return find_depth(scope[:-1]) or len(scope) * any(map(is_match, texts))

    calls = defaultdict(list)
    layers = set()
    for index, layer in enumerate(graph.layers):
        if depth := find_depth(layer.scope):
            calls[layer.get_call(depth)].append(index)
        elif any(map(is_match, [layer.name] if is_whole_path else _list_layer_texts(layer))):
            layers.add(index)
    return Matches(list(calls.values()), layers)


def _list_layer_texts(layer: Layer) -> Iterable[str]:
    op = layer.op
    title = op.traits.title or (op.pattern or op.opcode).descriptor.title
    return *_iterate_suffixes(layer.name.partition("#")[0]), layer.name, op.type, title, op.kind.value


def _iterate_suffixes(path: str) -> Iterator[str]:
    """Yield `a.b.c`, `b.c` and `c`."""
    while path:
        yield path
        path = path.partition(".")[2]
