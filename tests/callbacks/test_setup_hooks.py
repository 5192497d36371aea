"""The base class, the hook strings, and what `setup()` fires."""

import pytest

import dumpgraph
from dumpgraph import Callback, DebugIO, DumpModelGraph, ExecutionMode, Profiler, VisitorHook
from tests.support import SAMPLES, format_constant, format_model, load_text


def test_setup_hook_order():
    heard = []

    class Listener(Callback):
        def on_setup_begin(self, model):
            heard.append("begin")

        def on_layer_setup_begin(self, model, layer):
            heard.append(f"<{layer.name}")

        def on_layer_setup_end(self, model, layer):
            heard.append(f"{layer.name}>")

        def setup(self, model):
            heard.append("own")

        def on_setup_end(self, model):
            heard.append("end")

    model = load_text(format_model(format_constant("c", "2")))
    model.add_callback(Listener())
    assert model.setup() is model.setup() is model.graph
    assert heard == ["begin", "<c", "c>", "<c_dummy", "c_dummy>", "own", "end"]


def test_declared_callback_writes_dump(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    dumpgraph.load(SAMPLES / "lenet.prototext").setup()
    assert [path.name for path in tmp_path.iterdir()] == ["lenet.dot"]
    assert "44,426" in capsys.readouterr().out


@pytest.mark.parametrize(
    "callback", [DumpModelGraph("out", print=True), Profiler(sync=True, skip_init=True), DebugIO("test", 2)], ids=type
)
def test_copy_and_protobuf_round_trip(callback):
    assert Callback.from_proto(callback.to_proto()).to_proto() == callback.to_proto() == callback.copy().to_proto()
    copy = callback.copy()
    copy.batch_interval = 5
    assert "batch_interval: 1" in callback.description()
    assert callback.description().startswith(callback.name)


def test_user_callback_to_proto_error():
    with pytest.raises(TypeError, match="no message"):
        Callback().to_proto()


@pytest.mark.parametrize("hook", VisitorHook)
def test_hook_strings(hook):
    mode = ExecutionMode.VALIDATION if hook.needs_mode else None
    assert VisitorHook.parse(hook.to_string(mode)) == (hook, mode or ExecutionMode.INVALID)


def test_hook_mode_synonyms():
    assert VisitorHook.parse("train_batch_end") == (VisitorHook.EXECUTION_MODE_BATCH_END, ExecutionMode.TRAINING)
    with pytest.raises(ValueError, match="is not a hook"):
        VisitorHook.parse("batch_end")
    with pytest.raises(ValueError, match="needs an execution mode"):
        VisitorHook.EXECUTION_MODE_END.to_string()
