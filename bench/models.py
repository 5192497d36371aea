"""Models of any size, laid out as LBANN's Python front end writes them."""

import random

from google.protobuf import text_format

from dumpgraph.schema.experiment_pb2 import Experiment


class ExperimentBuilder:
    """Builds an experiment whose synthetic reader has the dims `samples`."""

    def __init__(self, samples: str) -> None:
        self.experiment = Experiment()
        self.experiment.data_reader.reader.add(name="synthetic", role="train", synth_dimensions=samples)
        self.layers: dict[str, object] = {}
        self.input = self.add_layer(input={"data_field": "samples"})

    def add_layer(self, *parents: str, **fields: object) -> str:
        name = f"layer{len(self.layers)}"
        self.layers[name] = self.experiment.model.layer.add(name=name, parents=parents, **fields)
        for parent in parents:
            self.layers[parent].children.append(name)
        return name

    def add_linear(self, parent: str, width: int) -> str:
        return self.add_layer(parent, channelwise_fully_connected={"output_channel_dims": [width]})

    def to_text(self) -> str:
        return text_format.MessageToString(self.experiment)


def generate_transformer(block_count: int, head_count: int = 16) -> str:
    """Return a transformer with about 100 layers in each block."""
    model = ExperimentBuilder(f"128 {64 * head_count}")
    width = 64 * head_count
    stream = model.input
    for _ in range(block_count):
        normed = model.add_layer(stream, layer_norm={"scale": True, "start_dim": -1})
        attended = []
        for _ in range(head_count):
            query, key, value = (model.add_linear(normed, 64) for _ in range(3))
            scores = model.add_layer(model.add_layer(query, key, matmul={"transpose_b": True}), channelwise_softmax={})
            attended.append(model.add_layer(scores, value, matmul={}))
        stream = model.add_layer(
            stream, model.add_linear(model.add_layer(*attended, concatenation={"axis": 1}), width), sum={}
        )
        hidden = model.add_layer(model.add_linear(stream, 4 * width), relu={})
        stream = model.add_layer(stream, model.add_linear(hidden, width), sum={})
    return model.to_text()


def generate_irregular(layer_count: int) -> str:
    """Return the worst case: almost all layers differ, so nothing is cached or folded."""
    model = ExperimentBuilder("64")
    rng = random.Random(0)
    last = model.input
    for _ in range(layer_count // 2):
        last = model.add_layer(last, fully_connected={"num_neurons": rng.randrange(1, 10**6)})
        last = model.add_layer(last, leaky_relu={"negative_slope": round(rng.random(), 4)})
    return model.to_text()


def generate_stored_weights(value_count: int) -> str:
    """Return a model whose initializer lists `value_count` values."""
    model = ExperimentBuilder(str(value_count))
    model.experiment.model.weights.add(
        name="table", initializer={"value_initializer": {"values": [0.25] * value_count}}
    )
    model.add_layer(model.input, weights=["table"], fully_connected={"num_neurons": 1})
    return model.to_text()


def generate_random_skips(layer_count: int) -> str:
    """Return a model without repeats, in which every third layer adds two random recent ones."""
    rng = random.Random(0)
    layers = ['layer { name: "l0" constant { num_neurons: 8 } }']
    bodies = ("relu {}", "softmax {}", "layer_norm {}", "fully_connected { num_neurons: 8 }", "elu {}")
    for index in range(1, layer_count):
        parents = {index - 1, *([rng.randrange(max(index - 12, 0), index)] if index % 3 == 0 else [])}
        listed = " ".join(f'parents: "l{parent}"' for parent in sorted(parents))
        layers.append(f'layer {{ name: "l{index}" {listed} {"sum {}" if len(parents) > 1 else rng.choice(bodies)} }}')
    return "model {\n" + "\n".join(layers) + "\n}\n"
