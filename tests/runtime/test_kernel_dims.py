"""Every kernel returns the dims that its rule infers, for random parameters, and back-propagates."""

from random import Random

import pytest
import torch

import dumpgraph
from dumpgraph.frontends.lbann.layers.operators import OPERATORS
from dumpgraph.frontends.lbann.rules import LAYER_TYPES
from dumpgraph.runtime.kernels.registry import KERNELS
from tests.runtime.support import create_single_layer_model
from tests.support import format_layer, format_operator

RUNNABLE_TYPES = {*LAYER_TYPES, *OPERATORS} - {"external", "operator_layer"}
TRIAL_COUNT = 6


def test_kernel_coverage():
    assert set(KERNELS) == RUNNABLE_TYPES


def draw_dims(rng, rank=None, minimum=1):
    return [rng.randint(minimum, minimum + 3) for _ in range(rng.randint(1, 4) if rank is None else rank)]


def draw_boolean(rng):
    return rng.choice(["true", "false"])


def draw_window_case(type_name, rng):
    """Also draws no spatial axis, and more axes than torch's operations support."""
    axes = rng.randint(0, 4)
    sizes, steps, pads = ([rng.randint(low, high) for _ in range(axes)] for low, high in ((1, 3), (1, 3), (0, 2)))
    if type_name == "pooling":
        mode = rng.choice(["max", "average", "average_no_pad"])
        fields = f'pool_mode: "{mode}" has_vectors: true pool_dims: {sizes} pool_strides: {steps} pool_pads: {pads}'
    elif type_name == "upsample":
        fields = f'upsample_mode: "nearest" has_vectors: true scale_factors: {sizes}'
    else:
        fields = f"num_dims: {axes} out_channels: 4 kernel_size: {sizes or 1} stride: {steps} "
        fields += f"padding: {[pad - 1 for pad in pads]} has_bias {{ value: {draw_boolean(rng)} }} "
        if type_name == "convolution":
            fields += f"groups {{ value: {rng.randint(1, 2)} }} dilation: {rng.randint(1, 2)}"
        else:
            fields += f"output_padding: {[rng.randrange(step) for step in steps]}"
    return fields, [[2, *(size + 6 for size in draw_dims(rng, axes))]]


def draw_case(type_name, rng):
    """Return the layer's fields, and the dims of its inputs."""
    shape = draw_dims(rng)
    matrix = draw_dims(rng, 2)
    image = draw_dims(rng, 3)
    rank = len(shape)
    axis = rng.randrange(len(shape))
    side = rng.randrange(2)
    count = rng.randint(1, 5)
    if type_name in ("pooling", "upsample", "convolution", "deconvolution"):
        return draw_window_case(type_name, rng)
    other = [count if index == axis else size for index, size in enumerate(shape)]
    scattered = [count, matrix[1]] if side == 0 else [matrix[0], count]
    cases = {
        "input": ('data_field: "x0"', []),
        "constant": (f"num_neurons: {shape}", []),
        "weights_layer": (f"dims: {shape}", []),
        **dict.fromkeys(("gaussian", "uniform", "bernoulli"), (f"neuron_dims: {shape}", [])),
        "evaluation": ("", [[1] * rank]),
        "weighted_sum": (f"scaling_factors: {[0.5] * count}", [shape] * count),
        "concatenation": (f"axis: {axis}", [shape, other]),
        "slice": (f"axis: {axis} slice_points: [1, 2, {2 + count}]", [[size + 7 for size in shape]]),
        "cross_grid_sum_slice": ("", [[*shape, 2 * count]] * 2),
        "reshape": (f"dims: [-1, {shape[axis]}]", [shape]),
        "tessellate": (f"dims: {draw_dims(rng, rank)}", [shape]),
        "permute": (f"axes: {rng.sample(range(axis + 1), axis + 1)}", [shape]),
        "crop": (f"dims: {[rng.randint(1, size) for size in shape]}", [shape, [rank]]),
        "gather": (f"axis {{ value: {side} }}", [matrix[: rng.randint(1, 2)], [count]]),
        "scatter": (f"axis {{ value: {side} }} dims: {scattered}", [matrix, [matrix[side]]]),
        "one_hot": (f"size: {count}", [[1] * rank]),
        "in_top_k": (f"k: {count - 1}", [shape]),
        "top_k_categorical_accuracy": (f"k: {count - 1}", [shape] * 2),
        "multidim_reduction": (f'mode: "{rng.choice(["sum", "mul", "max", "min"])}" axes: [{axis}]', [[*shape, 2]]),
        "variance": (f"biased: {draw_boolean(rng)}", [[*shape, 2]]),
        **dict.fromkeys(("argmax", "argmin"), ("", [[count]])),
        "matmul": ("transpose_b: true", [[*image[:side], *matrix], [*image[:side], count, matrix[1]]]),
        "fully_connected": (
            f"num_neurons: {count} has_bias: {draw_boolean(rng)} transpose: {draw_boolean(rng)}",
            [shape],
        ),
        "channelwise_fully_connected": (
            f"output_channel_dims: {matrix} transpose {{ value: {draw_boolean(rng)} }}",
            [[count, *shape]],
        ),
        "embedding": (f"num_embeddings: {count} embedding_dim: 3 padding_idx {{ value: {axis - 1} }}", [shape]),
        "dist_embedding": (f"num_embeddings: {count} embedding_dim: 3 sparse_sgd: {draw_boolean(rng)}", [shape]),
        "gru": (f"hidden_size: {count} num_layers {{ value: {rank} }}", [matrix, [rank, count]]),
        "softmax": (f'softmax_mode: "{rng.choice(["instance", "channel"])}"', [shape]),
        "channelwise_softmax": (f"dim: {axis} single_dim_mode: true" if side else "dim: -1", [shape]),
        **dict.fromkeys(("dropout", "selu_dropout"), (f"keep_prob: {rng.choice([-1, 0.5, 1])}", [shape])),
        "local_response_normalization": (f"window_width: {count} lrn_k: 1 lrn_beta: 0.5", [shape]),
        "layer_norm": (
            f"start_dim: {axis - rank * side} scale: {draw_boolean(rng)} bias: {draw_boolean(rng)}",
            [shape],
        ),
        "cross_entropy": ("use_labels: true", [[count, *shape], [1, *shape]]) if side else ("", [shape] * 2),
        "bilinear_resize": (f"height: {count} width: {rank}", [[*shape, 3]]),
        **dict.fromkeys(("rotation", "cutout"), ("", [image, [1]])),
        "composite_image_transformation": ("", [image, [1], [2], [2]]),
        "discrete_random": (f"values: {list(range(count))} dims: {shape}", [[count]]),
    }
    parents = OPERATORS[type_name].input_count if type_name in OPERATORS else LAYER_TYPES[type_name].parent_count
    return cases.get(type_name, ("", [shape] * (count if parents is None else parents)))


def draw_model(type_name, rng):
    if type_name == "input":
        return create_single_layer_model("identity {}", draw_dims(rng))
    if type_name == "unpooling":
        fields, inputs = draw_window_case("pooling", rng)
        pooling = "pooling { " + fields.replace("average_no_pad", "max").replace("average", "max") + " }"
        return create_single_layer_model(
            pooling, *inputs, extra_parts=[format_layer("z", 'hint_layer: "y" unpooling {}', "y")]
        )
    if type_name == "rowwise_weights_norms":
        extra_parts = [
            'weights { name: "w" }',
            format_layer("z", 'hint_layer: "y" weights: "w" rowwise_weights_norms {}'),
        ]
        linear = f'weights: "w" fully_connected {{ num_neurons: 3 transpose: {draw_boolean(rng)} }}'
        return create_single_layer_model(linear, draw_dims(rng), extra_parts=extra_parts)
    fields, inputs = draw_case(type_name, rng)
    body = format_operator(type_name) if type_name in OPERATORS else f"{type_name} {{ {fields} }}"
    children = 2 if type_name in LAYER_TYPES and LAYER_TYPES[type_name].child_count is None else 0
    return create_single_layer_model(
        body, *inputs, extra_parts=[format_layer(f"z{child}", "identity {}", "y") for child in range(children)]
    )


class DimsCheck(dumpgraph.Callback):
    def __init__(self):
        super().__init__()
        self.types = set()

    def on_layer_forward_prop_end(self, model, layer):
        self.types.add(layer.op.type)
        actual = [tuple(output.shape) for output in model.context.outputs[layer.name]]
        assert actual == [(model.context.current_batch_size, *tensor.dims) for tensor in layer.outputs], layer


@pytest.mark.parametrize("type_name", sorted(RUNNABLE_TYPES))
def test_output_dims(type_name):
    rng = Random(type_name)
    for trial in range(2 if type_name in OPERATORS else TRIAL_COUNT):
        model = draw_model(type_name, rng)
        model.add_callback(check := DimsCheck())
        dumpgraph.run(model, epochs=1, steps=1, batch_size=trial % 3 + 1)
        assert type_name in check.types


@pytest.mark.parametrize("type_name", sorted(RUNNABLE_TYPES))
def test_backward_and_evaluation(type_name):
    torch.manual_seed(0)
    network = dumpgraph.to_torch(draw_model(type_name, Random(type_name)))
    data = [torch.rand(2, *sizes, requires_grad=True) for sizes in network.fields.values()]
    trained = network(*data, batch_size=2)
    for output in trained.values():
        if output.requires_grad:
            output.sum().backward(retain_graph=True)
    evaluated = network.eval()(*data, batch_size=2)
    assert [(output.shape, output.dtype) for output in evaluated.values()] == [
        (output.shape, torch.float32) for output in trained.values()
    ]
