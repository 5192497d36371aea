"""The length of a run."""

import pytest

import dumpgraph
from tests.runtime.support import HookLog, create_classifier, create_reader
from tests.support import SAMPLES

READERS = [
    create_reader("train", 1000, "validation_fraction: 0.005 fraction_of_data_to_use: 0.5"),
    create_reader("test", 100),
]


def create_algorithm(criterion, name="SGD"):
    packed = f"[type.googleapis.com/lbann_data.{name}] {{ stopping_criteria {{ {criterion} }} }}"
    return f"training_algorithm {{ parameters {{ {packed} }} }}"


@pytest.mark.parametrize(
    ("options", "epochs", "batch_size", "samples"),
    [
        ({}, 2, 4, [12, 12, 2]),
        ({"full": True}, 9, 32, [498, 100, 2]),
        ({"full": True, "steps": 2}, 9, 32, [64, 64, 2]),
        ({"epochs": 5, "steps": 100, "batch_size": 10}, 5, 10, [1000, 100, 2]),
    ],
)
def test_lengths(options, epochs, batch_size, samples):
    schedule = dumpgraph.plan_run(create_classifier("num_epochs: 9", readers=READERS, batch_size=32), **options)
    assert (schedule.epochs, schedule.batch_size) == (epochs, batch_size)
    assert schedule.samples == dict(zip(("training", "testing", "validation"), samples, strict=True))


def test_short_run_note():
    schedule = dumpgraph.plan_run(create_classifier("num_epochs: 1", readers=[create_reader("train", 3)], batch_size=2))
    assert schedule.notes[-1].message == "a short run on synthetic data: 1 epoch of 2 steps at a mini-batch of 2"


def test_zero_epochs():
    dumpgraph.run(create_classifier(callbacks=[log := HookLog()]), full=True)
    assert log.hooks[-2:] == ["on_train_begin", "on_train_end"]


def test_max_batches():
    model = create_classifier(trainer=create_algorithm("max_batches: 4"), callbacks=[log := HookLog()])
    assert len(dumpgraph.run(model, full=True).objectives) == 4
    assert log.hooks.count("on_epoch_end") == 2


def test_max_seconds(monkeypatch):
    monkeypatch.setattr("dumpgraph.runtime.loop.monotonic", iter(range(100)).__next__)
    assert (
        len(dumpgraph.run(create_classifier(trainer=create_algorithm("max_seconds: 2.5")), full=True).objectives) == 2
    )


def test_omission_notes():
    model = create_classifier("callback { timer {} } amp {}", trainer=create_algorithm("", "KFAC"), optimizer="")
    omissions, no_optimizer, _ = (note.message for note in dumpgraph.plan_run(model).notes)
    assert omissions == 'the run leaves out the callback timer, the training algorithm "KFAC", mixed precision'
    assert "--optimizer" in no_optimizer


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (lambda: dumpgraph.load(SAMPLES / "lenet.prototext"), {"full": True}, "(?s)prototext:4: error: .*give --steps"),
        (lambda: create_classifier(batch_size=0), {"full": True}, "give --batch-size"),
        (lambda: create_classifier(trainer=create_algorithm("", "LTFB")), {"full": True}, "give --epochs"),
        (lambda: create_classifier(readers=[create_reader("train", 4, "validation_fraction: nan")]), {}, "outside"),
        (create_classifier, {"steps": 0}, "at least 1"),
    ],
)
def test_invalid_schedule(model, options, message):
    with pytest.raises(dumpgraph.DumpgraphError, match=message):
        dumpgraph.plan_run(model(), **options)
