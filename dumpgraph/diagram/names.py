"""Derive short names for clusters and nodes from the names of their layers."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from dumpgraph.ir.layers import Layer
from dumpgraph.ir.names import find_common_prefix, is_generated_name

_SEPARATORS = "_./- "
_MAX_NAME_LENGTH = 24


def _find_stem(names: Sequence[str]) -> str:
    """Return the common prefix of `names` in whole words, without the number that differs."""
    prefix = find_common_prefix(names)
    if all(len(name) == len(prefix) or not name[len(prefix)].isalpha() for name in names):
        return prefix if all(name == prefix for name in names) else prefix.rstrip("0123456789")
    return re.sub(r"[^_./\- ]*$", "", prefix)


def derive_repeat_name(name_pairs: Iterable[tuple[str, str]], *, is_nested: bool) -> str:
    """Return `decoder` for `name_pairs` of corresponding layers such as `decoder0_fc` and `decoder1_fc`."""
    chosen_pairs = [pair for pair in name_pairs if not any(map(is_generated_name, pair))]
    [(stem, count)] = Counter(map(_find_stem, chosen_pairs)).most_common(1) or [("", 0)]
    if count * 2 < len(chosen_pairs):
        return ""
    stem = stem.rstrip(_SEPARATORS)
    return shorten_name(re.split(r"\d[_./\- ]", stem)[-1] if is_nested else stem)


def _get_local_name(layer: Layer) -> str:
    """Return the name of `layer` without its module's path, and without the type that an exporter appends."""
    scope = "".join(f"{re.escape(part)}." for part in layer.scope)
    return re.sub(rf"^/?{scope}|(?:^|/){re.escape(layer.op.type)}(?:_\d+)?$|#\d+$", "", layer.name)


def derive_node_name(copies: Sequence[Layer]) -> str:
    """Return what follows the number that distinguishes the names of `copies`, or else what precedes it."""
    names = list(dict.fromkeys(map(_get_local_name, (*copies[:2], copies[-1]))))
    if any(map(is_generated_name, names)):
        return ""
    if len(names) == 1:
        return shorten_name(names[0])
    suffix = find_common_prefix([name[::-1] for name in names])[::-1]
    return shorten_name(re.sub(r"^[^_./\- ]*", "", suffix)) or shorten_name(_find_stem(names))


def shorten_name(name: str) -> str:
    """Remove the counters of LBANN's front end from `name`, and then leading words until it fits."""
    name = re.sub(r"_instance\d*(?![a-z])|(?:^|(?<=_))module\d+_", "", name).strip(_SEPARATORS)
    while len(name) > _MAX_NAME_LENGTH and (rest := re.sub(r"^[^_./\- ]*[_./\- ]+", "", name[-200:])) != name[-200:]:
        name = rest
    return name if len(name) <= 2 * _MAX_NAME_LENGTH else f"{name[:_MAX_NAME_LENGTH]}…{name[-_MAX_NAME_LENGTH:]}"
