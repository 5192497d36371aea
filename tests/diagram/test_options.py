"""Validation of `Options`."""

import pytest

from dumpgraph import DumpgraphError, Options


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"theme": "blue"}, 'theme is "blue", but must be one of light, dark, mono'),
        ({"direction": None}, 'direction is "None", but must be one of TB, BT, LR'),
        ({"depth": 0}, "depth is 0, but must be an integer of at least 1"),
        ({"radius": -1}, "radius is -1, but must be an integer of at least 0"),
        ({"radius": "2"}, "radius is '2', but must be an integer"),
        ({"layout_seconds": 0}, "layout_seconds is 0, but must be a number above 0"),
        ({"layout_seconds": float("nan")}, "layout_seconds is nan"),
        ({"style": "lbann", "detail": "compact"}, "shows every layer"),
        ({"page": "colum"}, 'no page size "colum"; did you mean "column"'),
        ({"page": "1x9in"}, "each side must be from 2 to 100 in"),
        ({"page": "slide", "detail": "compact"}, "--page does not apply to --detail compact"),
        ({"collapse": "a", "detail": "full"}, "--collapse does not apply to --detail full"),
        ({"color": {"a": "gren"}}, 'no colour "gren"; did you mean "green"'),
        ({"rename": ["a=b"]}, "must map patterns to strings"),
        ({"hide": 3}, "must be a pattern or a list of patterns"),
    ],
)
def test_invalid_value(fields, message):
    with pytest.raises(DumpgraphError, match=message):
        Options(**fields)
