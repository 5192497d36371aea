"""Turn protobuf's text format into a tree, with the line of every field.

Two patterns match many tokens at once, because typical files consist of little else: a whole `layer` or `weights`
block, and a run of `values:`. Other text is scanned field by field, with the same result.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import NoReturn

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.frontends.lbann import limits
from dumpgraph.frontends.lbann.text.tree import Block, Field, NamedBlock, NamedBlocks, NumberList
from dumpgraph.text import quote_text

STRING_PATTERN = r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'"""
_WHITESPACE = r"\s*+(?:#[^\n]*+\s*+)*+"
_SEPARATOR = rf"(?:{_WHITESPACE}[,;])?+"
_SCALAR = rf"(?:{STRING_PATTERN})(?:{_WHITESPACE}(?:{STRING_PATTERN}))*+|(?:-{_WHITESPACE})?[\w.+-]++"
_VALUE = rf"(?P<open>[{{<\[])|(?P<scalar>{_SCALAR})"
_FIELD_NAME = r"[A-Za-z_]\w*+|\[\s*+[\w./-]++\s*+\]"
_NUMBER = r"[-+.0-9e]++"
_CLOSERS = {"{": "}", "<": ">"}


@cache
def _compile_matcher(pattern: str) -> Callable[[str, int], re.Match[str] | None]:
    return re.compile(pattern, re.ASCII).match


def _build_named_block_pattern() -> str:
    name = r'"[^"\\\s]++"'
    # Bounded, so that a block with megabytes of values fails to match quickly.
    plain = r"""[^{}"'#]{0,4096}+"""
    body = rf'{plain}(?:"[^"\\\n]*+"{plain})*+'
    for _ in range(5):
        body = rf'{plain}(?:(?:\{{{body}\}}|"[^"\\\n]*+"){plain})*+'
    lists = "".join(rf"((?:\s*+{field}: {name})*+)" for field in ("parents", "children", "weights"))
    # The lookahead leaves a name that continues in an adjacent string, or a separator, to the general path.
    return rf"""\s*+(layer|weights) ?\{{\s*+name: "([^"\\\s]++)"{lists}(?!\s*+["',;])({body})\}}[,;]?"""


_match_field = _compile_matcher(
    rf"{_WHITESPACE}(?:(?P<name>{_FIELD_NAME}){_WHITESPACE}(?P<colon>:?){_WHITESPACE}(?:{_VALUE})?|(?P<end>[}}>]|\Z))"
)
_match_separator = _compile_matcher(_SEPARATOR)
_match_whitespace = _compile_matcher(_WHITESPACE)
_match_named_block = _compile_matcher(_build_named_block_pattern())
# Many files need none of these, so they are compiled on first use.
_LIST_ITEM = rf"{_WHITESPACE}(?:{_VALUE}|(?P<end>\]))"
_AFTER_LIST_ITEM = rf"{_WHITESPACE}([,\]])"
_NUMBER_LIST = rf"\s*+{_NUMBER}(?:,\s*+{_NUMBER})*+(?=\s*+\])"
_NUMBER_RUNS = {name: rf"(?:{name}: {_NUMBER}\s++)++" for name in ("values", "values_d")}


def scan_text(text: str, file: str) -> Block:
    """Return the tree of `text`, or raise DumpgraphError at its first syntax error."""
    return _Scanner(text, file).scan_block("", "", depth=0)


class _Scanner:
    def __init__(self, text: str, file: str) -> None:
        self.text = text
        self.file = file
        self.offset = 0
        self._line_offset = 0
        self._line = 1
        self._bodies: dict[tuple[str, str], Block] = {}
        self._layer_count = 0

    def _get_line(self, offset: int) -> int:
        """Return the line at `offset`. Offsets must ascend, so that each newline is counted once."""
        self._line += self.text.count("\n", self._line_offset, offset)
        self._line_offset = offset
        return self._line

    def scan_block(self, owner: str, closer: str, depth: int) -> Block:
        start_line = self._line
        if depth > limits.MAX_NESTING_DEPTH:
            raise create_error(
                f"blocks are nested more than {limits.MAX_NESTING_DEPTH} deep", SourceLocation(self.file, start_line)
            )
        fields: Block = []
        is_model = owner == "model" and depth == 1
        while True:
            if is_model:
                self._scan_named_blocks(fields)
            match = _match_field(self.text, self.offset)
            if match is None:
                self._raise_syntax_error(f'a field name or "{closer}"' if closer else "a field name")
            name = match["name"]
            if name is None:
                if match["end"] == closer:
                    self.offset = match.end()
                    return fields
                if not match["end"]:
                    raise create_error(
                        f'the file ends before {quote_text(owner)} is closed with "{closer}"',
                        SourceLocation(self.file, start_line),
                    )
                self._raise_syntax_error(f'"{closer}"' if closer else "a field name")
            self._scan_field(fields, name, match, depth)
            self._skip_optional(_match_separator)
            if is_model and name == "layer":
                self._count_layer()

    def _scan_field(self, fields: Block, name: str, match: re.Match[str], depth: int) -> None:
        start = match.start("name")
        line = self._get_line(start)
        self.offset = match.end()
        if name in _NUMBER_RUNS and (run := _compile_matcher(_NUMBER_RUNS[name])(self.text, start)):
            self.offset = end = run.end()
            fields.append(Field(name, NumberList(self.text, start, end, self.text.count(":", start, end)), line))
        elif match["open"] == "[":
            self._scan_list(fields, name, line, depth)
        elif match["open"]:
            fields.append(Field(name, self.scan_block(name, _CLOSERS[match["open"]], depth + 1), line))
        elif match["scalar"] and match["colon"]:
            fields.append(Field(name, match["scalar"], line))
        else:
            self.offset = match.end("colon")
            self._raise_syntax_error(
                f"a value for {quote_text(name)}" if match["colon"] else f'":" or "{{" after {quote_text(name)}'
            )

    def _scan_list(self, fields: Block, name: str, line: int, depth: int) -> None:
        is_first = True
        while True:
            if is_first and name in _NUMBER_RUNS and (run := _compile_matcher(_NUMBER_LIST)(self.text, self.offset)):
                start, self.offset = run.span()
                value_count = self.text.count(",", start, self.offset) + 1
                fields.append(
                    Field(name, NumberList(self.text, start, self.offset, value_count), line, is_list_item=True)
                )
            else:
                item = _compile_matcher(_LIST_ITEM)(self.text, self.offset)
                if item is None or item["open"] == "[" or (item["end"] and not is_first):
                    self._raise_syntax_error(f"a value in the list {quote_text(name)}")
                self.offset = item.end()
                if item["end"]:
                    return
                line = self._get_line(self.offset)
                value = item["scalar"] or self.scan_block(name, _CLOSERS[item["open"]], depth + 1)
                fields.append(Field(name, value, line, is_list_item=True))
            is_first = False
            delimiter = _compile_matcher(_AFTER_LIST_ITEM)(self.text, self.offset)
            if delimiter is None:
                self._raise_syntax_error(f'"," or "]" in the list {quote_text(name)}')
            self.offset = delimiter.end()
            if delimiter[1] == "]":
                return

    def _scan_named_blocks(self, fields: Block) -> None:
        """This loop dominates the time for large files, so it inlines `_get_line`."""
        text = self.text
        bodies = self._bodies
        create_tuple = tuple.__new__  # three times as fast as NamedBlock(...)
        blocks: list[NamedBlock] = []
        current_field = ""
        while match := _match_named_block(text, self.offset):
            field, name, parents, children, weights, body_text = match.groups()
            start = match.start(1)
            self._line = line = self._line + text.count("\n", self._line_offset, start)
            self._line_offset = start
            body = bodies.get((field, body_text))
            if body is None:
                self.offset = match.start(6)
                body = bodies[field, body_text] = self.scan_block(field, "}", depth=2)
            self.offset = match.end()
            if field != current_field:
                current_field = field
                blocks = []
                fields.append(Field(field, NamedBlocks(blocks), line))
            parents = parents.split('"')[1::2] if parents else ()
            children = children.split('"')[1::2] if children else ()
            weights = weights.split('"')[1::2] if weights else ()
            blocks.append(create_tuple(NamedBlock, (name, parents, children, weights, body, line)))
            if field == "layer":
                self._count_layer()
        if current_field and text[self.offset - 1] == "}":
            self._skip_optional(_match_separator)

    def _count_layer(self) -> None:
        self._layer_count += 1
        if self._layer_count > limits.MAX_LAYERS:
            raise create_error(
                f"the model has more than {limits.MAX_LAYERS:,} layers", SourceLocation(self.file, self._line)
            )

    def _skip_optional(self, matcher: Callable[[str, int], re.Match[str] | None]) -> None:
        if match := matcher(self.text, self.offset):
            self.offset = match.end()

    def _raise_syntax_error(self, expected: str) -> NoReturn:
        self._skip_optional(_match_whitespace)
        actual = self.text[self.offset : self.offset + 40].partition("\n")[0].strip()
        location = SourceLocation(self.file, self._get_line(self.offset))
        if actual[:1] in ('"', "'") and not re.compile(STRING_PATTERN).match(self.text, self.offset):
            raise create_error(f"the string {actual} is not closed with {actual[0]} on its line", location)
        raise create_error(
            f"expected {expected}, found {quote_text(actual) if actual else 'the end of the file'}", location
        )
