"""Bring a parsed dump of format version 1 into the form of the current version.

Version 1 has labels in place of opcodes and traits, and its kind `plumbing` also covers masks and pattern parts.
"""

import re
from functools import cache
from typing import Any

from dumpgraph.ir.graph import TermKind
from dumpgraph.ir.labels import OpTraits, format_label
from dumpgraph.ir.layers import Role
from dumpgraph.ir.opcodes import Kind, OpCode

_OPCODES_BY_TITLE = {opcode.descriptor.title: opcode for opcode in OpCode} | {
    "Concatenate": OpCode.CONCATENATE,
    "Permute": OpCode.TRANSPOSE,
    "Shape": OpCode.SHAPE,
}
_SIZED_OPCODES = (
    OpCode.LINEAR,
    OpCode.BILINEAR,
    OpCode.EMBEDDING,
    OpCode.EMBEDDING_BAG,
    OpCode.LSTM,
    OpCode.GRU,
    OpCode.RNN,
)
_SYMBOLS = {"+": OpCode.ADD, "×": OpCode.MULTIPLY}


def migrate_version1(document: dict[str, Any]) -> None:
    """Rewrite `document` in place. What version 1 did not record stays absent."""
    document["recorded_version"] = 1
    document["objective"] = [{"kind": TermKind.UNSPECIFIED, "layer": name} for name in document.get("scored", ())]
    for entry in document["layers"]:
        default_kind = Kind.LEARNING if entry.get("weights") else Kind.MATH if entry["inputs"] else Kind.INPUT
        kind = entry.get("kind") or default_kind
        opcode, traits = _parse_label(entry.get("label", entry["type"]), kind, entry.get("symbol", ""))
        if kind == "plumbing":
            kind = Kind.DATA_MOVEMENT
            if opcode.descriptor.kind is not kind and opcode is not OpCode.OTHER:
                entry["role"] = Role.AUXILIARY
        if entry["type"] == "split" and not entry.get("settings") and _has_equal_dims(entry):
            opcode, traits = OpCode.IDENTITY, OpTraits(title=format_label(opcode, traits))
        entry |= {"opcode": opcode.name, "kind": kind, "traits": traits._asdict()}


def _has_equal_dims(entry: dict[str, Any]) -> bool:
    return all(output["dims"] == source.get("dims") for output in entry["outputs"] for source in entry["inputs"])


@cache
def _parse_label(label: str, kind: str, symbol: str) -> tuple[OpCode, OpTraits]:
    """Return an opcode and traits that give `label`."""
    opcode = OpCode.INPUT if kind == Kind.INPUT else _SYMBOLS.get(symbol)
    if opcode is None:
        head, *qualifiers = label.split(", ")
        match = re.fullmatch(r"(.*?)(?: (\d{1,18}(?:×\d{1,18})*))?", head, re.DOTALL)
        assert match is not None
        opcode = _OPCODES_BY_TITLE.get(match[1], OpCode.OTHER)
        if match[2] and opcode in _SIZED_OPCODES:
            traits = OpTraits(size=tuple(map(int, match[2].split("×"))), qualifiers=tuple(qualifiers))
            if format_label(opcode, traits) == label:
                return opcode, traits
    return opcode, OpTraits(title="" if label == opcode.descriptor.title else label)
