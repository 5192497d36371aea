"""Input dims as the user states them: `[FIELD=]DIMS[:DTYPE]`."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.text import quote_text

_INPUT_PATTERN = r"(?:(?P<field>.+)=)?(?P<dims>[0-9]{1,18}(?:[xX×,][0-9]{1,18})*)(?::(?P<dtype>\w+))?"

type DimsDescription = str | int | Sequence[int]
type InputDescriptions = DimsDescription | Sequence[DimsDescription] | Mapping[str, DimsDescription] | None


class InputSpec(NamedTuple):
    """One `--input`. `field` and `dtype` are None where the user left them out."""

    field: str | None
    dims: tuple[int, ...]
    dtype: str | None = None


def parse_input(text: str) -> InputSpec:
    """Parse `[FIELD=]DIMS[:DTYPE]`."""
    match = re.fullmatch(_INPUT_PATTERN, text.strip())
    dims = tuple(map(int, re.findall(r"\d+", match["dims"]))) if match else ()
    if match is None or 0 in dims:
        expected = "expected [FIELD=]DIMS[:DTYPE] with positive sizes, such as 3x224x224 or ids=1x128:int64"
        raise create_error(f"cannot read the input {quote_text(text)}", SourceLocation(), expected)
    return InputSpec(match["field"], dims, match["dtype"])


def parse_inputs(descriptions: InputDescriptions) -> list[InputSpec]:
    """Read one input or several: strings as on the command line, tuples of sizes, or a mapping from fields."""
    if descriptions is None:
        return []
    if isinstance(descriptions, Mapping):
        return [parse_input(f"{field}={_format_description(dims)}") for field, dims in descriptions.items()]
    if (
        isinstance(descriptions, Sequence)
        and not isinstance(descriptions, str)
        and not any(isinstance(i, int) for i in descriptions)
    ):
        return [parse_input(_format_description(dims)) for dims in descriptions]
    return [parse_input(_format_description(descriptions))]


def _format_description(dims: object) -> str:
    return "x".join(map(str, dims)) if isinstance(dims, tuple | list) else str(dims)
