"""The hooks of a run, what callbacks can read in them, and the data."""

import pytest
import torch

import dumpgraph
from dumpgraph.runtime.kernels.registry import KERNELS
from tests.runtime.support import SGD, HookLog, create_classifier, create_reader
from tests.support import format_constant, format_layer, format_model, load_text

TERM = 'objective_function { layer_term { layer: "loss" } }\n'


def expand_hooks(hook, *subjects):
    inner = [f"on_{hook}_{edge} {subject}" for subject in subjects for edge in ("begin", "end")]
    return [f"on_{hook}_begin", *inner, f"on_{hook}_end"]


def run_with_log(model, log=None, **options):
    model.add_callback(log := log or HookLog())
    dumpgraph.run(model, **options)
    return log


def test_hook_order():
    model = create_classifier(readers=[create_reader(role, 4) for role in ("train", "validate", "test")])
    layers = "x", "y", "fc", "prob", "loss", "loss_eval"
    evaluation = ["on_batch_evaluate_begin", *expand_hooks("evaluate_forward_prop", *layers), "on_batch_evaluate_end"]
    hooks = run_with_log(model, epochs=1).hooks
    assert hooks[hooks.index("on_setup_end") + 1 :] == [
        *("on_train_begin", "on_epoch_begin", "on_batch_begin"),
        *expand_hooks("forward_prop", *layers),
        *expand_hooks("backward_prop", "loss_eval", "loss", "prob", "fc"),
        *expand_hooks("optimize", "fc_linearity_weights", "fc_bias_weights"),
        *("on_batch_end", "on_epoch_end", "on_validation_begin", *evaluation, "on_validation_end", "on_train_end"),
        *("on_test_begin", *evaluation, "on_test_end"),
    ]


def test_counters_per_mode():
    model = create_classifier(
        readers=[create_reader("train", 10, "validation_fraction: 0.25"), create_reader("test", 5)]
    )
    ends = [
        counters[1:]
        for counters in run_with_log(model).counters
        if counters[0].endswith(("ion_end", "epoch_end", "test_end"))
    ]
    assert ends == [
        ("training", 1, 2),
        ("validation", 1, 1),
        ("training", 2, 4),
        ("validation", 2, 2),
        ("testing", 1, 2),
    ]
    assert model.context.mode == "invalid"


def test_batch_interval():
    log = run_with_log(
        create_classifier(readers=[create_reader("train", 4), create_reader("test", 12)]), HookLog(3), epochs=1, steps=7
    )

    def get_steps(hook):
        return [step for name, _, _, step in log.counters if name == hook]

    assert (
        get_steps("on_batch_begin")
        == get_steps("on_backward_prop_end fc")
        == get_steps("on_optimize_begin")
        == [0, 3, 6]
    )
    assert get_steps("on_batch_end") == [3, 6]
    assert get_steps("on_batch_evaluate_begin") == [0, 1, 2]


@pytest.mark.parametrize(
    ("first", "middle", "visited"),
    [
        ("fully_connected { num_neurons: 2 }", "relu {}", ["loss_eval", "loss", "b", "a"]),
        ("freeze: true fully_connected { num_neurons: 2 }", "relu {}", ["loss_eval"]),
        ("fully_connected { num_neurons: 2 }", "stop_gradient {}", ["loss_eval", "loss", "b", "a", "x"]),
    ],
)
def test_backward_pass_end(first, middle, visited):
    parts = (
        format_constant("x", "2"),
        format_layer("a", first, "x"),
        format_layer("b", middle, "a"),
        format_layer("loss", "l1_norm {}", "b"),
    )
    model = load_text(format_model(TERM, *parts, before=SGD))
    hooks = run_with_log(model, epochs=1, steps=1).hooks
    assert [hook for hook in hooks if "backward" in hook] == expand_hooks("backward_prop", *visited)


def test_hook_timing():
    observations = []

    class Observer(dumpgraph.Callback):
        def on_layer_forward_prop_begin(self, model, layer):
            with pytest.raises(LookupError, match=layer.name):
                model.context.activations(layer)

        def on_layer_backward_prop_begin(self, model, layer):
            observations.append((layer.name, model.context.weights["fc_bias_weights"].grad is not None))

        def on_weights_optimize_begin(self, model, weights):
            observations.append((weights, bool(model.context.weights["fc_bias_weights"].any())))

        def on_batch_end(self, model):
            assert model.context.activations("prob").sum(1).tolist() == pytest.approx([1] * 4)

        on_layer_backward_prop_end = on_layer_backward_prop_begin
        on_weights_optimize_end = on_weights_optimize_begin

    dumpgraph.run(create_classifier(callbacks=[Observer()]), epochs=1, steps=1)
    assert observations[5:8] == [("prob", False), ("fc", False), ("fc", True)]
    assert observations[-2:] == [("fc_bias_weights", False), ("fc_bias_weights", True)]


def test_backward_work_between_hooks(monkeypatch):
    log = HookLog()

    def compute_traced(params, context):
        output = context[0] * 2
        output.grad_fn.register_hook(lambda *_: log.hooks.append(f"work {params.alpha:g}"))
        return output

    monkeypatch.setitem(KERNELS, "elu", compute_traced)
    parents = {1: "w", 2: "w", 3: "e1", 4: "e2", 5: "e3"}
    branches = [format_layer(f"e{index}", f"elu {{ alpha: {index} }}", parent) for index, parent in parents.items()]
    parts = format_layer("w", "weights_layer { dims: 1 }"), *branches, format_layer("loss", "sum {}", "e4", "e5")
    hooks = run_with_log(load_text(format_model(TERM, *parts, before=SGD)), log, epochs=1, steps=1).hooks
    for index in parents:
        hook_index = hooks.index(f"work {index}")
        assert hooks[hook_index - 1 : hook_index + 2 : 2] == expand_hooks("backward_prop", f"e{index}")[1:3]


def test_backward_error_location(monkeypatch):
    monkeypatch.setitem(KERNELS, "softmax", lambda params, context: context[0].exp().add_(1))
    with pytest.raises(dumpgraph.DumpgraphError, match='softmax "prob" fails in the backward pass'):
        dumpgraph.run(create_classifier())


def test_callback_exception_propagates():
    class FailingCallback(dumpgraph.Callback):
        def on_layer_backward_prop_end(self, model, layer):
            raise ValueError("mine")

    with pytest.raises(ValueError, match="mine"):
        dumpgraph.run(create_classifier(callbacks=[FailingCallback()]))


def test_epoch_objective_weighting():
    means = []

    class Observer(dumpgraph.Callback):
        def on_epoch_end(self, model):
            means.append(model.context.objective)

    first, second, last = dumpgraph.run(create_classifier(callbacks=[Observer()]), epochs=1).objectives
    assert means == pytest.approx([(4 * first + 4 * second + 2 * last) / 10])


def test_seed_determinism():
    state = torch.get_rng_state()
    with torch.no_grad():
        first = dumpgraph.run(create_classifier(), seed=1).objectives
    assert torch.get_rng_state().equal(state)
    assert first == dumpgraph.run(create_classifier(trainer="random_seed: 1")).objectives
    assert first != dumpgraph.run(create_classifier(), seed=2).objectives
    assert sum(first[3:]) < sum(first[:3])


def test_sparse_embedding_update():
    table = "dist_embedding { num_embeddings: 1 embedding_dim: 1 sparse_sgd: true learning_rate: 2 }"
    model = load_text(format_model(TERM, format_constant("x", "1"), format_layer("loss", table, "x"), before=SGD))
    hooks = run_with_log(model, epochs=1, steps=2).hooks
    first, second = model.graph.run.objectives
    assert first - second == pytest.approx(2)
    assert {hook for hook in hooks if hook.startswith("on_optimize_end ")} == {"on_optimize_end loss_dummy_weights"}


def test_l2_on_unused_weights():
    entry = 'weights { name: "w" initializer { constant_initializer { value: 2 } } }'
    text = format_model(
        "objective_function { l2_weight_regularization {} }", entry, format_constant("x", "1"), before=SGD
    )
    assert dumpgraph.run(load_text(text), epochs=1, steps=2).objectives == pytest.approx([2, 1.8**2 / 2])


def test_synthetic_data():
    observations = {}

    class Observer(dumpgraph.Callback):
        def on_forward_prop_end(self, model):
            observations.update(
                {name: model.context.activations(name) for name in ("features", "tokens", "copy", "x", "y")}
            )

    text = format_model(
        format_layer("x", 'input { data_field: "samples" }'),
        format_layer("y", 'input { data_field: "labels" }'),
        format_layer("copy", 'input { data_field: "label_reconstruction" }'),
        format_layer("cut", "slice { slice_points: [0, 10, 30] }", "x"),
        format_layer("features", "identity {}", "cut"),
        format_layer("tokens", "reshape { dims: [4, 5] }", "cut"),
        format_layer("vectors", "embedding { num_embeddings: 7 embedding_dim: 2 }", "tokens"),
    )
    model = load_text(text, inputs=["samples=30", "labels=5"])
    model.add_callback(Observer())
    dumpgraph.run(model, epochs=1, steps=1, batch_size=8)
    assert observations["tokens"].unique().tolist() == list(range(7))
    assert 0 < observations["features"].min() < observations["features"].max() < 1
    assert observations["y"].sort().values.tolist() == [[0, 0, 0, 0, 1]] * 8
    assert observations["copy"].equal(observations["x"])


def test_memory_limit(monkeypatch):
    monkeypatch.setattr("dumpgraph.runtime.memory.get_memory_capacity", lambda device: 10**9)
    monkeypatch.setattr("dumpgraph.runtime.session.Network", None)
    model = load_text(format_model(format_constant("x", "1000x25000")))
    with pytest.raises(dumpgraph.DumpgraphError, match=r"(?s)needs about 1\.6 GB.* has 1 GB.*--batch-size 2 "):
        dumpgraph.run(model)
