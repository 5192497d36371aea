"""Parse scalar tokens. Each function raises ValueError with a description of what it expected."""

import re

from google.protobuf.descriptor import FieldDescriptor

from dumpgraph.frontends.lbann.text.scanner import STRING_PATTERN
from dumpgraph.text import format_suggestion

_BOOLEANS = dict.fromkeys(("true", "True", "t", "1"), True) | dict.fromkeys(("false", "False", "f", "0"), False)
_INTEGER_RANGES = {
    FieldDescriptor.TYPE_INT32: range(-(2**31), 2**31),
    FieldDescriptor.TYPE_INT64: range(-(2**63), 2**63),
    FieldDescriptor.TYPE_UINT32: range(2**32),
    FieldDescriptor.TYPE_UINT64: range(2**64),
}
_match_float = re.compile(r"(?i)([-+]?(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?)f?|([-+]?(?:inf(?:inity)?|nan))").fullmatch
_match_integer = re.compile(r"[-+]?(?:(0[xX][0-9a-fA-F]{1,32})|(0[0-7]{0,32})|[1-9][0-9]{0,32})").fullmatch
_SIMPLE_ESCAPES = dict(zip(b"abfnrtv?\\'\"", b"\a\b\f\n\r\t\v?\\'\"", strict=True))


def parse_scalar(token: str, field: FieldDescriptor) -> bool | int | float | str | bytes:
    """Return the value of `token` for the type of `field`."""
    field_type = field.type
    if field_type == FieldDescriptor.TYPE_STRING:
        return parse_string(token)
    if field_type == FieldDescriptor.TYPE_BYTES:
        return _parse_bytes(token)
    if field_type == FieldDescriptor.TYPE_BOOL:
        if token not in _BOOLEANS:
            raise ValueError("true or false")
        return _BOOLEANS[token]
    if field_type in _INTEGER_RANGES:
        return _parse_integer(token, _INTEGER_RANGES[field_type])
    if field.enum_type is None:
        return parse_float(token)
    if token[0] in "-0123456789":
        return _parse_integer(token, _INTEGER_RANGES[FieldDescriptor.TYPE_INT32])
    values_by_name = field.enum_type.values_by_name
    if token not in values_by_name:
        raise ValueError(f"one of {', '.join(values_by_name)}{format_suggestion(token, values_by_name)}")
    return int(values_by_name[token].number)


def is_string(token: object) -> bool:
    """Return whether `token` is a quoted string."""
    return isinstance(token, str) and token[0] in "\"'"


def parse_string(token: str) -> str:
    """Return the text of one or more adjacent string literals."""
    if token[0] == '"' and token.find('"', 1) == len(token) - 1 and "\\" not in token:
        return token[1:-1]
    try:
        return _parse_bytes(token).decode()
    except UnicodeError:
        raise ValueError("a string whose escapes decode as UTF-8") from None


def parse_float(token: str) -> float:
    """Return the value of a floating-point literal, which may end in `f`."""
    match = _match_float(_strip_sign_whitespace(token))
    if match is None:
        raise ValueError("a number")
    return float(match[1] or match[2])


def _parse_integer(token: str, allowed: range) -> int:
    match = _match_integer(_strip_sign_whitespace(token))
    if match is None:
        raise ValueError("an integer")
    number = int(match[0], 16 if match[1] else 8 if match[2] else 10)
    if number not in allowed:
        raise ValueError(f"an integer from {allowed.start} to {allowed.stop - 1}")
    return number


def _strip_sign_whitespace(token: str) -> str:
    """Whitespace and comments may follow a minus sign."""
    return re.sub(r"\s+|#.*", "", token) if token[0] == "-" else token


def _parse_bytes(token: str) -> bytes:
    if not is_string(token):
        raise ValueError("a string in quotes")
    pieces = (piece[1:-1].encode() for piece in re.findall(rf"#.*|({STRING_PATTERN})", token))
    escape = rb"\\(?:([0-7]{1,3})|[xX]([0-9a-fA-F]{1,2})|(u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})|(.))"
    return b"".join(re.sub(escape, _decode_escape, piece) for piece in pieces)


def _decode_escape(match: re.Match[bytes]) -> bytes:
    octal, hexadecimal, code_point, letter = match.groups()
    if code_point:
        return chr(int(code_point[1:], 16)).encode(errors="surrogatepass")
    if letter and letter[0] not in _SIMPLE_ESCAPES:
        raise ValueError(r"a string with valid escapes (a backslash itself is written \\)")
    return bytes(
        [int(octal, 8) % 256 if octal else int(hexadecimal, 16) if hexadecimal else _SIMPLE_ESCAPES[letter[0]]]
    )
