"""A diff as text, Markdown or JSON. The same change in many blocks is one entry."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from dumpgraph.analysis.diff.changes import Change, ChangeType, Delta, Diff
from dumpgraph.analysis.diff.depth import find_depth_changes
from dumpgraph.diagram.numbers import format_bytes, mark_total
from dumpgraph.ir.graph import compute_totals
from dumpgraph.ir.layers import Layer
from dumpgraph.ir.operands import format_setting
from dumpgraph.ir.serialization import describe_totals
from dumpgraph.ir.shapes import Total
from dumpgraph.text import escape_control_characters, escape_json_log_commands, escape_log_commands, format_count

_REPORT_VERSION = 1
_SIGNS = {ChangeType.ADDED: "+", ChangeType.REMOVED: "-", ChangeType.CHANGED: "~", ChangeType.REWIRED: ">"}
_TOTAL_TITLES = {
    "layers": "Layers",
    "parameters": "Parameters",
    "trainable_parameters": "Trainable",
    "macs": "MACs",
    "weight_bytes": "Weight memory",
    "activation_bytes": "Activation memory",
}
_NAMING_DELTAS = ("inputs", "shares weights with")
_MAX_LISTED_NAMES = 3
_MAX_NAMES_LENGTH = 60
_MAX_CONSEQUENCE_ENTRIES = 6
_NO_DIFFERENCE = "No difference in the architecture."
_VERSION1_NOTE = (
    "a dump of format version 1 is compared only in what it recorded. "
    "Rewrite it from its model with -f json for a stricter check."
)


class _Entry(NamedTuple):
    """One line of a report. The fields are the keys of `summary` in the JSON."""

    verb: ChangeType
    type: str
    names: str
    detail: str
    layers: list[str]


class TotalChange(NamedTuple):
    """A total that differs, formatted."""

    title: str
    old: str
    new: str
    change: str


def render_diff_text(diff: Diff) -> bytes:
    """Return the report for a terminal."""
    sections = [[_NO_DIFFERENCE]]
    if not diff.same:
        sections = [list(map(_format_entry, _summarize_changes(diff)))]
        if diff.consequences:
            title, entries, remainder = _summarize_consequences(diff)
            sections.append([f"{title}:", *map(_format_entry, entries), *([f"  {remainder}"] if remainder else [])])
        sections.append([f"{row.title + ':':<19}{row.old} -> {row.new} ({row.change})" for row in compare_totals(diff)])
    sections.append([f"Note: {escape_control_characters(note.format(*names))}" for note, names in _list_notes(diff)])
    return escape_log_commands("\n\n".join("\n".join(lines) for lines in sections if lines) + "\n").encode()


def render_diff_markdown(diff: Diff) -> bytes:
    """Return the report for a pull request."""
    sections = [_NO_DIFFERENCE]
    if not diff.same:
        rows = [
            (entry.verb, *map(_format_code, (entry.names, entry.type, entry.detail)))
            for entry in _summarize_changes(diff)
        ]
        sections = [_format_table(("Change", "Layer", "Type", "Detail"), rows)]
        if diff.consequences:
            title, entries, remainder = _summarize_consequences(diff)
            table = _format_table(
                ("Layer", "Detail"), [(_format_code(each.names), _format_code(each.detail)) for each in entries]
            )
            sections += [f"<details><summary>{title}</summary>", table, remainder, "</details>"]
        totals = [[cell.replace("~", "\\~") for cell in row] for row in compare_totals(diff)]
        sections.append(_format_table(("Total", "Old", "New", "Change"), totals))
    sections += [f"Note: {note.format(*map(_format_code, names))}" for note, names in _list_notes(diff)]
    return escape_log_commands("\n\n".join(filter(None, sections)) + "\n").encode()


def render_diff_json(diff: Diff) -> bytes:
    """Return the report for a program, with every change by itself."""

    def describe_change(change: Change) -> dict[str, object]:
        layer = _get_layer(diff, change)
        old_name = {} if change.old is None or change.new is None else {"old_name": diff.old.layers[change.old].name}
        deltas = [delta._asdict() for delta in change.deltas]
        return {"change": change.type, "layer": layer.name, **old_name, "type": layer.op.type, "deltas": deltas}

    report = {
        "diff_version": _REPORT_VERSION,
        "same": diff.same,
        "summary": [entry._asdict() for entry in _summarize_changes(diff)],
        "changes": list(map(describe_change, diff.changes)),
        "consequences": list(map(describe_change, diff.consequences)),
        "model": [delta._asdict() for delta in diff.model_deltas],
        "renamed_weights": dict(diff.renamed_weights),
        "notes": [note.format(*names) for note, names in _list_notes(diff)],
        "totals": {"old": describe_totals(diff.old), "new": describe_totals(diff.new)},
    }
    return escape_json_log_commands(json.dumps(report, ensure_ascii=False, indent=1) + "\n").encode()


def format_delta(delta: Delta) -> str:
    """Return `what old -> new`."""
    what, old, new = delta
    if isinstance(old, tuple) and isinstance(new, tuple) and format_setting(old) == format_setting(new):  # truncated
        start = next((index for index, pair in enumerate(zip_longest(old, new)) if pair[0] != pair[1]), 0)
        return f"{what}[{start}:] {format_setting(old[start:])} -> {format_setting(new[start:])}"
    return f"{what} {format_setting(old)} -> {format_setting(new)}"


def compare_totals(diff: Diff) -> list[TotalChange]:
    """Return the totals that differ."""
    olds, news = ({"layers": Total(len(graph.layers))} | compute_totals(graph) for graph in (diff.old, diff.new))
    if diff.has_version1_side:  # it counted activations otherwise, and did not record frozen weights
        olds = {name: total for name, total in olds.items() if name not in ("activation_bytes", "trainable_parameters")}
    elif all(totals["trainable_parameters"] == totals["parameters"] for totals in (olds, news)):
        del olds["trainable_parameters"]
    rows = []
    for name, old in olds.items():
        new = news[name]
        if (old.value, old.complete) != (new.value, new.complete):
            format_value = format_bytes if name.endswith("bytes") else "{:,}".format
            step = new.value - old.value
            change = f"{'-' if step < 0 else '+'}{format_value(abs(step))}"
            if old.value and abs(step) < 1000 * old.value:
                change += f", {step / old.value:+.1%}"
            if not (old.complete and new.complete):
                change = "?"
            if old.assumed or new.assumed:
                change = f"~{change}"
            rows.append(
                TotalChange(
                    _TOTAL_TITLES[name],
                    mark_total(old, format_value(old.value)),
                    mark_total(new, format_value(new.value)),
                    change,
                )
            )
    return rows


def _list_notes(diff: Diff) -> list[tuple[str, list[str]]]:
    """Return format strings, each with the user's text for its fields."""
    notes: list[tuple[str, list[str]]] = []
    if diff.renamed_weights:
        examples = [f"{old} -> {new}" for old, new in diff.renamed_weights[:_MAX_LISTED_NAMES]]
        fields = ", ".join(["{}" for _ in examples] + (["..."] if len(diff.renamed_weights) > len(examples) else []))
        count = format_count(len(diff.renamed_weights), "weight")
        notes.append((f"{count} renamed, which breaks checkpoints: {fields}", examples))
    if diff.has_version1_side:
        notes.append((_VERSION1_NOTE, []))
    return notes


def _get_layer(diff: Diff, change: Change) -> Layer:
    return diff.old.layers[change.old or 0] if change.new is None else diff.new.layers[change.new]


def _summarize_changes(diff: Diff) -> list[_Entry]:
    entries = []
    covered: set[tuple[int | None, int | None]] = set()
    for depth in find_depth_changes(diff):
        is_added = depth.type is ChangeType.ADDED
        covered.update((None, index) if is_added else (index, None) for index in depth.layer_indices)
        names = [(diff.new if is_added else diff.old).layers[index].name for index in depth.layer_indices]
        detail = f"{depth.block_name} × {depth.old_count} → × {depth.new_count}"
        entries.append(_Entry(ChangeType.CHANGED, "depth", depth.location, detail, names))
    entries += _group_changes(diff, [change for change in diff.changes if (change.old, change.new) not in covered])
    return entries + [_Entry(ChangeType.CHANGED, "model", "", format_delta(delta), []) for delta in diff.model_deltas]


def _summarize_consequences(diff: Diff) -> tuple[str, list[_Entry], str]:
    entries = _group_changes(diff, diff.consequences)
    omitted_count = sum(len(entry.layers) for entry in entries[_MAX_CONSEQUENCE_ENTRIES:])
    title = f"As a consequence, dims change in {format_count(len(diff.consequences), 'more layer')}"
    return title, entries[:_MAX_CONSEQUENCE_ENTRIES], f"and {omitted_count:,} more" if omitted_count else ""


def _group_changes(diff: Diff, changes: Sequence[Change]) -> list[_Entry]:
    groups = defaultdict(list)
    for change in changes:
        layer = _get_layer(diff, change)
        common_text, naming_text = _describe_change(diff, change)
        templates = tuple(tuple(re.split(r"\d+", text)) for text in (layer.name, naming_text))
        groups[change.type, layer.op.type, common_text, templates].append((layer.name, naming_text))
    entries = []
    for (change_type, type_name, common_text, _), members in groups.items():
        names, naming_texts = zip(*members, strict=True)
        listed_names = ", ".join(names[: _MAX_LISTED_NAMES + 1])
        if len(names) > _MAX_LISTED_NAMES or (len(names) > 1 and len(listed_names) > _MAX_NAMES_LENGTH):
            listed_names = f"{_merge_numbers(names)} ({len(names):,} times)"
        detail = ", ".join(filter(None, [common_text, _merge_numbers(naming_texts)]))
        entries.append(_Entry(change_type, type_name, listed_names, detail, list(names)))
    return entries


def _describe_change(diff: Diff, change: Change) -> tuple[str, str]:
    """Return the text that must be equal within a group, and the text that holds layer names."""
    if change.type in (ChangeType.ADDED, ChangeType.REMOVED):
        graph = diff.new if change.type is ChangeType.ADDED else diff.old
        layer = _get_layer(diff, change)
        producers = tuple(graph.layers[producer].name for producer, _ in layer.inputs)
        repeats_type = layer.op.label.lower() == layer.op.type.replace("_", " ").lower()
        return "" if repeats_type else layer.op.label.replace(
            "×", "x"
        ), f"after {format_setting(producers)}" if producers else ""
    common_text = "; ".join(format_delta(delta) for delta in change.deltas if delta.what not in _NAMING_DELTAS)
    return common_text, "; ".join(format_delta(delta) for delta in change.deltas if delta.what in _NAMING_DELTAS)


def _merge_numbers(texts: Sequence[str]) -> str:
    """Return one text for `texts`, with `*` for each number in which they differ."""
    columns = zip(*(re.split(r"(\d+)", text) for text in texts), strict=True)
    return "".join(column[0] if len(set(column)) == 1 else "*" for column in columns)


def _format_entry(entry: _Entry) -> str:
    words = [_SIGNS[entry.verb], entry.verb] if entry.verb in _SIGNS else [" "]
    subject = " ".join(filter(None, [*words, entry.type, entry.names]))
    return escape_control_characters(f"{subject}: {entry.detail}" if entry.detail else subject)


def _format_code(text: str) -> str:
    """Return a code span for a table cell, in which nothing is read as Markdown, HTML or a mention."""
    if not text:
        return ""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if len(fence) > 1 else ""
    return fence + padding + re.sub(r"(\\*)\|", r"\1\1\\|", escape_control_characters(text)) + padding + fence


def _format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---" for _ in header], *rows)) if rows else ""
