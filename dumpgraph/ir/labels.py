"""Derive the label of an operation from its opcode and traits."""

from typing import NamedTuple

from dumpgraph.ir.opcodes import OpCode
from dumpgraph.ir.shapes import Dim, format_dims


class OpTraits(NamedTuple):
    """The parameters that a label shows, in the same form for every framework. They only restate the settings."""

    title: str = ""
    """Replaces the opcode's title: an input's name, a module's class, or the framework's more exact term."""
    size: tuple[Dim, ...] = ()
    """The 768 of `Linear 768`, or the dims of an embedding table. Stages of one block type may differ in this."""
    window: tuple[int, ...] = ()
    stride: tuple[int, ...] = ()
    dilation: tuple[int, ...] = ()
    groups: int = 1
    argument: str = ""
    """Follows the title: the `0.125` of `Scale 0.125`."""
    qualifiers: tuple[str, ...] = ()
    """Each follows a comma: `8 heads`, `bidirectional`."""


def format_label(opcode: OpCode, traits: OpTraits) -> str:
    """Return a label such as `Conv 3×3, stride 2`. Values at their defaults are left out."""
    words = [traits.title or opcode.descriptor.title]
    words += [format_dims(dims, "×") for dims in (traits.window, traits.size) if dims]
    if traits.argument:
        words.append(traits.argument)
    parts = [" ".join(words)]
    for name, steps in (("stride", traits.stride), ("dilation", traits.dilation)):
        if any(step != 1 for step in steps):
            parts.append(f"{name} {steps[0] if len(set(steps)) == 1 else format_dims(steps, '×')}")
    if traits.groups != 1:
        parts.append(f"{traits.groups} groups")
    return ", ".join([*parts, *traits.qualifiers])
