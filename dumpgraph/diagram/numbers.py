"""Format counts and sizes. `~` marks a value that depends on a guess, and `>=` a lower bound."""

from collections.abc import Sequence

from dumpgraph.ir.graph import Graph
from dumpgraph.ir.shapes import Total
from dumpgraph.text import format_count


def format_number(value: float, units: Sequence[str] = ("", "K", "M", "B", "T", "P")) -> str:
    """Return `value` with three significant digits: `61.7 K`. Each of `units` is 1,000 times the previous."""
    for unit in units:
        if abs(value) < 999.5 or unit == units[-1]:
            break
        value /= 1000
    return f"{value:.3g} {unit}".strip()


def format_macs(value: float) -> str:
    """Return a count of multiply-adds with an SI prefix: `4.09 G`."""
    return format_number(value, ("", "K", "M", "G", "T", "P", "E"))


def format_bytes(value: float) -> str:
    """Return a size in decimal units: `102 MB`."""
    return format_number(value, ("B", "kB", "MB", "GB", "TB", "PB"))


def format_seconds(value: float) -> str:
    """Return a duration: `1.5 ms`."""
    return format_number(value * 1e6, ("µs", "ms", "s"))


def mark_total(total: Total, text: str, lower_bound_sign: str = ">=") -> str:
    """Return `text`, the formatted value of `total`, with the signs for an assumed or incomplete total."""
    if total.assumed:
        text = f"~{text}"
    if total.complete:
        return text
    return lower_bound_sign + text if total.value else "?"


def format_exact_total(total: Total) -> str:
    """Return `total` with all its digits for a table, or an empty string for zero."""
    return mark_total(total, f"{total.value:,}") if total.value or not total.complete else ""


def add_totals(totals: Sequence[Total]) -> Total:
    """Return the sum of `totals`."""
    values, complete_flags, assumed_flags = zip(Total(0), *totals, strict=True)
    return Total(sum(values), all(complete_flags), any(assumed_flags))


def format_parameters(totals: Sequence[Total]) -> str:
    """Return `9.5 K parameters`, a range if `totals` differ, or an empty string if all are zero."""
    combined = add_totals(totals)
    if combined.complete and not combined.value:
        return ""
    values = [total.value for total in totals]
    text = "–".join(dict.fromkeys([format_number(min(values)), format_number(max(values))]))
    return f"{mark_total(combined, text, '≥ ')} {'parameter' if max(values) == 1 else 'parameters'}"


def format_headline(graph: Graph, macs: Total) -> str:
    """Return `16 layers · 61.7 K parameters · 282 K MACs`, without the totals that are unknown."""
    parameters = graph.parameters()
    layer_count = format_count(len(graph.layers), "layer")
    parts = [
        f"part with {layer_count}" if graph.part else layer_count,
        f"{mark_total(parameters, format_number(parameters.value), '≥ ')} parameters",
        f"{mark_total(macs, format_macs(macs.value), '≥ ')} MACs",
    ]
    return " · ".join(part for part in parts if not part.startswith("?"))
