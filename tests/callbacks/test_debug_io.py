import pytest

import dumpgraph
from tests.runtime.support import create_classifier, create_reader

READERS = [create_reader("train", 10), create_reader("validate", 3), create_reader("test", 4)]


def capture_lines(capsys, fields):
    dumpgraph.run(create_classifier(f"callback {{ debug_io {{ {fields} }} }}", readers=READERS))
    return capsys.readouterr().out.splitlines()


def test_lbann_line_format(capsys):
    lines = [line for line in capture_lines(capsys, 'phase: "train" lvl: 1') if "layer y" not in line]
    step = "Phase: training starting forward propagation for layer x type: input iteration:"
    assert lines[:6] == [
        "[0.0] @0.0 Starting Phase: training 2i @ 4s [+4s]) + 1i @ 2s [+4s]): base offset 0",
        f"[0.0] @0.0 {step} 0 of 3 bs=4 @0 ^1",
        f"[0.0] @0.1 {step} 1 of 3 bs=4 @4 ^1",
        f"[0.0] @0.2 {step} 2 of 3 bs=2 @8 ^1",
        "[0.0] @0.3 Starting Phase: training 2i @ 4s [+4s]) + 1i @ 2s [+4s]): base offset 0",
        f"[0.0] @1.3 {step} 0 of 3 bs=4 @0 ^1",
    ]


@pytest.mark.parametrize(
    ("fields", "phases", "steps"),
    [
        ('phase: "validate"', 2, 0),
        ('phase: "testing" lvl: 5', 1, 2),
        ('phase: "invalid" lvl: 1', 5, 0),
        ("lvl: 1", 5, 18),
    ],
)
def test_phase_and_level(capsys, fields, phases, steps):
    lines = capture_lines(capsys, fields)
    assert (sum("Starting Phase" in line for line in lines), len(lines)) == (phases, phases + steps)


def test_unknown_phase_error():
    with pytest.raises(dumpgraph.DumpgraphError, match=r':\d+: error: "Train" is not an execution mode'):
        create_classifier('callback { debug_io { phase: "Train" } }').setup()


def test_protobuf_round_trip():
    rebuilt = dumpgraph.Callback.from_proto(dumpgraph.DebugIO("test", 2).to_proto())
    assert (rebuilt.name, rebuilt.phase, rebuilt.lvl) == ("debug_io", "test", 2)
