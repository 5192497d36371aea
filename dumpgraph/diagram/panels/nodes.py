"""Create the nodes and the header of a panel."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from functools import cache
from itertools import groupby

from dumpgraph.diagram.captions import Fonts, wrap_spans
from dumpgraph.diagram.elements import KIND_IMPORTANCE, Appearance, DiagramNode, Line, Shape
from dumpgraph.diagram.panels.captions import Caption, describe_attention
from dumpgraph.diagram.panels.contents import ContentTable, PanelContent, list_layer_indices
from dumpgraph.diagram.panels.parts import Form, NodeIndex, Part
from dumpgraph.diagram.panels.plans import Slot, iterate_blocks
from dumpgraph.diagram.panels.symbols import format_range
from dumpgraph.diagram.panels.titles import find_class_prefix, is_generic_name
from dumpgraph.diagram.theme import NodeStyle
from dumpgraph.ir.opcodes import Kind
from dumpgraph.ir.shapes import Dim

type Letters = Mapping[int, str]
"""The label of each open type's panel."""

_MAX_NOTE_LENGTH = 26
_MAX_DENSE_NOTE_LENGTH = 20
_MAX_TEXT_LENGTH = 38
_TITLE_ALLOWANCE = 4
"""A title shares its line with a letter and a count."""
_MAX_LISTED_ITEMS = 4
_MAX_LISTED_RUNS = 3
_BORDER_WIDTH = 0.6
_BLOCK_IMPORTANCE = 2


class NodeFactory:
    """`get_title` returns the title of a block type."""

    def __init__(
        self, index: NodeIndex, contents: ContentTable, fonts: Fonts, get_title: Callable[[int], str], *, is_dense: bool
    ) -> None:
        self._max_note_length = _MAX_DENSE_NOTE_LENGTH if is_dense else _MAX_NOTE_LENGTH
        self._index = index
        self._contents = contents
        self._fonts = fonts
        self._collect_inner_types = cache(lambda part: frozenset(each.type_id for each in part.iterate_parts()))
        self._list_copies = cache(lambda part: list_layer_indices([part]))
        self._class_prefix = find_class_prefix(index.graph)
        self._get_title = get_title

    def create_header(self, content: PanelContent, letter: str) -> list[Line]:
        """Return the title of a panel, the values of its symbols, and what else differs between its copies."""
        fonts = self._fonts
        title = self.shorten_title(self._get_title(content.plan.instances[0].type_id))
        paragraphs = [[f"{symbol} = {format_range(values)}" for symbol, values in content.symbols.values.items()]]
        paragraphs.append(limit_items(content.differences))
        spans = ([(truncate_text(text), fonts.note) for text in paragraph] for paragraph in paragraphs)
        title_line = (f"{letter} ", fonts.repeat_count), (title, fonts.repeat_count)
        return [title_line, *wrap_spans(spans, _MAX_TEXT_LENGTH, fonts.note)]

    def create_node(
        self, node_id: str, content: PanelContent, slot_index: int, letters: Letters, look: tuple[NodeStyle, str]
    ) -> DiagramNode:
        """Return the node of a slot. `look` is its style and the note of `--color-by`."""
        fonts = self._fonts
        style, color_note = look
        slot = content.plan.slots[slot_index]
        part = slot[0]
        block_types = content.plan.block_types[slot_index]
        caption = content.captions[slot_index] or self._describe_block(slot, letters)
        copies = [
            copy for each in content.plan.list_undrawn_parts(slot_index, letters) for copy in self._list_copies(each)
        ]
        count = part.count * sum(len(each.copies) for each in iterate_blocks(part)) // len(part.copies) or part.count
        notes = [
            *caption.notes,
            *(["in parallel"] if part.is_parallel else []),
            *limit_items(content.marks[slot_index]),
        ]
        notes += filter(None, [content.wiring.tags.get(slot_index), color_note])
        leader = self._index.get_leader(part.copies[0][0])
        is_join = part.form is Form.LEAF and count == 1 and len(content.plan.graph.list_sources(slot_index)) > 1
        if is_join and leader.op.symbol and not (notes or leader.faulty):
            circle = Appearance(Shape.CIRCLE, style, fonts.symbol, border_width=_BORDER_WIDTH)
            return DiagramNode(node_id, leader.op.symbol, circle, copies)

        first_line: Line = ()
        if len(block_types) == 1 and block_types[0] in letters:
            first_line += ((f" {letters[block_types[0]]}", fonts.note),)
        if count > 1:
            first_line += ((f"  × {count:,}", fonts.title),)
        spans = [(truncate_text(text), fonts.note) for text in notes]
        if caption.name:
            spans.insert(0, (truncate_text(caption.name), fonts.name))
        kind = self._index.get_kind(part) or Kind.MATH
        appearance = Appearance(
            Shape.BOX,
            style,
            fonts.title,
            (first_line, *wrap_spans([spans], self._max_note_length, fonts.note)),
            border_width=_BORDER_WIDTH,
            importance=_BLOCK_IMPORTANCE if block_types else KIND_IMPORTANCE.get(kind, 1),
            is_stacked=count > 1,
            is_dashed=not set(block_types) <= letters.keys(),
        )
        return DiagramNode(node_id, self.shorten_title(caption.title), appearance, copies)

    def shorten_title(self, title: str) -> str:
        """Return `title`, or if it is a long class name, what follows the prefix that the model's classes share."""
        if len(title) > self._max_note_length - _TITLE_ALLOWANCE and title.isidentifier():
            title = title.removeprefix(self._class_prefix) or title
        return truncate_text(title)

    def _describe_block(self, slot: Slot, letters: Letters) -> Caption:
        part = slot[0]
        members = list(iterate_blocks(part))
        notes = describe_attention(slot, self._index) if part.kind is Kind.PRODUCT else []
        if len({member.type_id for member in members}) > 1 and any(each.type_id in letters for each in members):
            notes += _describe_sequence(_list_block_types(part), letters)
        if inner := self._count_inner_blocks(part, letters):
            texts = [letter if count == 1 else f"{count} of {letter}" for letter, count in inner.items()]
            first, *others = limit_items(texts)
            notes += [f"contains {first}", *others]
        notes += self._describe_symbols(slot, letters)
        title = self._get_title(members[-1].type_id)
        [name, *other_names] = {each.name or (members[-1].name if each.form is not Form.STACK else "") for each in slot}
        name = re.sub(r"[._](layers?|blocks?)$", "", name)
        is_redundant = name.lower() in title.lower() or is_generic_name(name)
        return Caption(title, notes, "" if other_names or part.kind or is_redundant else name)

    def _describe_symbols(self, slot: Slot, letters: Letters) -> list[str]:
        """Return the values that the copies of `slot` give the symbols of their panels."""
        values: dict[str, dict[int, list[Dim]]] = defaultdict(lambda: defaultdict(list))
        for block in (block for part in slot for block in iterate_blocks(part) if block.type_id in letters):
            content = self._contents.get_content(block.type_id)
            start = content.plan.copy_offsets[block]
            for symbol, vector in content.symbols.values.items():
                values[symbol][block.type_id] += vector[start : start + len(block.copies)]
        # In a panel with several copies, a symbol of its own already says that the values vary.
        is_single = sum(len(part.copies) // part.count for part in slot) == 1
        notes = []
        for symbol, by_type in values.items():
            texts = {
                letters[key]: format_range(each) for key, each in by_type.items() if is_single or len(set(each)) == 1
            }
            if len(texts) == len(by_type) and len(set(texts.values())) == 1:
                notes.append(f"{symbol} = {texts.popitem()[1]}")
            else:
                notes += [f"{symbol} = {text} in {letter}" for letter, text in texts.items()]
        return notes

    def _count_inner_blocks(self, part: Part, letters: Letters) -> dict[str, int]:
        """Return how often each outermost open type occurs in the collapsed blocks of one occurrence of `part`."""
        counts = Counter[int]()
        pending = [child for block in iterate_blocks(part) if block.type_id not in letters for child in block.children]
        for each in pending:  # the list grows
            if each.form is Form.GROUP and each.type_id in letters:
                counts[each.type_id] += len(each.copies)
            elif each.is_block and not self._collect_inner_types(each).isdisjoint(letters):
                pending += each.children
        return {
            text: counts[key] * part.count // len(part.copies) for key, text in sorted(letters.items()) if counts[key]
        }


def _list_block_types(part: Part) -> list[int]:
    """Return the type of each block in one occurrence of `part`, in order."""
    if part.form is not Form.STACK:
        return [part.type_id] * part.count
    return [type_id for member in part.children for type_id in _list_block_types(member)] * part.count


def _describe_sequence(types: list[int], letters: Letters) -> list[str]:
    """Return `(a), 2 of (b)`; for a longer sequence its period, or else how often each type occurs."""
    runs = [(type_id, len(list(run))) for type_id, run in groupby(types)]
    period = next(size for size in range(1, len(runs) + 1) if runs == runs[:size] * (len(runs) // size))
    if period <= _MAX_LISTED_RUNS:
        return [", ".join([*_format_runs(runs[:period], letters), *(["repeated"] if period < len(runs) else [])])]
    return [*_format_runs(list(Counter(types).items()), letters), "mixed"]


def _format_runs(runs: list[tuple[int, int]], letters: Letters) -> list[str]:
    texts = [f"{f'{count} of ' if count > 1 else ''}{letters.get(type_id, '(…)')}" for type_id, count in runs]
    return limit_items(texts)


def truncate_text(text: str) -> str:
    """Return `text`, without its middle if it is long."""
    half = _MAX_TEXT_LENGTH // 2
    return text if len(text) <= _MAX_TEXT_LENGTH else f"{text[: half - 1]}…{text[-half:]}"


def limit_items(items: list[str]) -> list[str]:
    """Return the first few of `items`, and then how many more there are."""
    kept_count = _MAX_LISTED_ITEMS - 1
    return items if len(items) <= _MAX_LISTED_ITEMS else [*items[:kept_count], f"{len(items) - kept_count} more"]
