"""Helpers for the tests that run models."""

import torch

import dumpgraph
from tests.support import format_layer, format_model, load_text

SGD = "optimizer { sgd { learn_rate: 0.1 } }\n"
CLASSIFIER = (
    'objective_function { layer_term { layer: "loss" } }\n',
    format_layer("x", 'input { data_field: "samples" }'),
    format_layer("y", 'input { data_field: "labels" }'),
    format_layer("fc", "fully_connected { num_neurons: 3 has_bias: true }", "x"),
    format_layer("prob", "softmax {}", "fc"),
    format_layer("loss", "cross_entropy {}", "prob", "y"),
)


def create_reader(role, samples, extra_fields=""):
    fields = (
        f'name: "synthetic" role: "{role}" num_samples: {samples} num_labels: 3 synth_dimensions: "4" {extra_fields}'
    )
    return f"reader {{ {fields} }}"


def create_classifier_text(*parts, readers=None, batch_size=4, trainer="", optimizer=SGD):
    reader_text = " ".join(readers or [create_reader("train", 10)])
    before = f"{optimizer}trainer {{ mini_batch_size: {batch_size} {trainer} }}\ndata_reader {{ {reader_text} }}\n"
    return format_model(*CLASSIFIER, *parts, before=before)


def create_classifier(*parts, callbacks=(), **options):
    model = load_text(create_classifier_text(*parts, **options))
    model.callbacks += callbacks
    return model


def create_network(*parts, before=SGD, **options):
    torch.manual_seed(0)
    return dumpgraph.to_torch(load_text(format_model(*parts, before=before), **options))


def create_single_layer_model(body, *dims, extra_parts=()):
    """Return a model whose layer `y` reads the inputs x0, x1, ..."""
    names = [f"x{index}" for index in range(len(dims))]
    inputs = [format_layer(name, f'input {{ data_field: "{name}" }}') for name in names]
    input_specs = [f"{name}={'x'.join(map(str, sizes))}" for name, sizes in zip(names, dims, strict=True)]
    return load_text(
        format_model(*inputs, format_layer("y", body, *names), *extra_parts, before=SGD), inputs=input_specs
    )


def apply_layer(body, *inputs, training=True, batch_size=1):
    """Return the layer's output, and its weights in order."""
    model = create_single_layer_model(body, *(values.shape[1:] for values in inputs))
    torch.manual_seed(0)
    network = dumpgraph.to_torch(model).train(training)
    output = network(**{f"x{index}": values for index, values in enumerate(inputs)}, batch_size=batch_size)["y"]
    return output, [network.named_weights()[name] for name in model.graph.layers[-1].weights]


def create_tensor(*dims):
    return torch.randn(dims, generator=torch.Generator().manual_seed(sum(dims)))


class HookLog(dumpgraph.Callback):
    """Lists the hooks under LBANN's names, each with its layer or weights."""

    def __init__(self, batch_interval=1):
        super().__init__(batch_interval)
        self.hooks = []
        self.counters = []


def _create_logger(method):
    hook = method.replace("on_layer_", "on_").replace("on_weights_", "on_")

    def log(self, model, subject=None):
        self.hooks.append(hook if subject is None else f"{hook} {getattr(subject, 'name', subject)}")
        self.counters.append((self.hooks[-1], model.context.mode, model.context.epoch, model.context.step))

    return log


for _method in vars(dumpgraph.Callback):
    if _method.startswith("on_") or _method == "setup":
        setattr(HookLog, _method, _create_logger(_method))
