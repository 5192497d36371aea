"""A training step under `dumpgraph.run`, beside the same network written by hand. Run: python -m bench.training

Their steps are interleaved, so that background load affects both equally. The only callback besides the profiler is
the step timer, which has no per-layer hooks. Both sides draw a new mini-batch in each step.
"""

import io
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

import dumpgraph

WARM_UP_STEPS = 3
STAGES = [(64, 1), (64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), (512, 1)]
"""The channels and the stride of each of ResNet-18's blocks."""


class PrototextBuilder:
    """Builds a model in which each layer reads the previous one, unless it is given parents."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.last = "samples"

    def add_layer(self, body: str, *parents: str) -> str:
        parent_fields = " ".join(f'parents: "{parent}"' for parent in parents or [self.last])
        self.last = f"layer{len(self.lines)}"
        self.lines.append(f'layer {{ name: "{self.last}" {parent_fields} {body} }}')
        return self.last

    def add_convolution(self, channels: int, size: int, stride: int, *parents: str) -> str:
        """Add a convolution and a batch normalization."""
        window = f"kernel_size: {size} stride: {stride} padding: {size // 2}"
        self.add_layer(f"convolution {{ num_dims: 2 out_channels: {channels} {window} has_bias {{}} }}", *parents)
        return self.add_layer("batch_normalization {}")

    def add_pooling(self, mode: str, size: int, stride: int, padding: int = 0) -> None:
        window = f"pool_dims_i: {size} pool_strides_i: {stride} pool_pads_i: {padding}"
        self.add_layer(f'pooling {{ pool_mode: "{mode}" num_dims: 2 {window} }}')

    def add_linear(self, neurons: int) -> None:
        self.add_layer(f"fully_connected {{ num_neurons: {neurons} has_bias: true }}")

    def build_classifier(self) -> str:
        loss = self.add_layer("cross_entropy {}", self.add_layer("softmax {}"), "labels")
        inputs = (f'layer {{ name: "{name}" input {{ data_field: "{name}" }} }}' for name in ("samples", "labels"))
        body = "\n".join([f'objective_function {{ layer_term {{ layer: "{loss}" }} }}', *inputs, *self.lines])
        return f"optimizer {{ sgd {{ learn_rate: 0.001 momentum: 0.9 }} }}\nmodel {{\n{body}\n}}\n"


def create_lenet_text() -> str:
    text = PrototextBuilder()
    for channels in (6, 16):
        text.add_layer(f"convolution {{ num_dims: 2 out_channels: {channels} kernel_size: 5 }}")
        text.add_layer("relu {}")
        text.add_pooling("max", 2, 2)
    for neurons in (120, 84):
        text.add_linear(neurons)
        text.add_layer("relu {}")
    text.add_linear(10)
    return text.build_classifier()


def create_lenet_module() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 6, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(256, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10)),
    )


def create_resnet_text() -> str:
    text = PrototextBuilder()
    text.add_convolution(64, 7, 2)
    text.add_layer("relu {}")
    text.add_pooling("max", 3, 2, 1)
    for channels, stride in STAGES:
        start = text.last
        shortcut = text.add_convolution(channels, 1, stride) if stride > 1 else start
        text.add_convolution(channels, 3, stride, start)
        text.add_layer("relu {}")
        text.add_layer("sum {}", text.add_convolution(channels, 3, 1), shortcut)
        text.add_layer("relu {}")
    text.add_pooling("average", 7, 1)
    text.add_linear(1000)
    return text.build_classifier()


def create_conv_norm(inputs: int, channels: int, size: int, stride: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, channels, size, stride, size // 2, bias=False), nn.BatchNorm2d(channels))


class ResidualBlock(nn.Module):
    def __init__(self, channels: int, stride: int) -> None:
        super().__init__()
        inputs = channels // stride
        self.shortcut = create_conv_norm(inputs, channels, 1, stride) if stride > 1 else nn.Identity()
        self.first = create_conv_norm(inputs, channels, 3, stride)
        self.second = create_conv_norm(channels, channels, 3, 1)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.second(self.first(x).relu_())
        return y.add_(self.shortcut(x)).relu_()


def create_resnet_module() -> nn.Module:
    return nn.Sequential(
        *(create_conv_norm(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)),
        *(ResidualBlock(channels, stride) for channels, stride in STAGES),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000)),
    )


class TrainingCase(NamedTuple):
    """One network as prototext and as a torch module, with its data and run length."""

    text: Callable[[], str]
    module: Callable[[], nn.Module]
    dims: tuple[int, ...]
    classes: int
    batch_size: int
    steps: int


LENET = TrainingCase(create_lenet_text, create_lenet_module, (1, 28, 28), 10, 64, 300)
RESNET = TrainingCase(create_resnet_text, create_resnet_module, (3, 224, 224), 1000, 4, 25)


class StepTimer(dumpgraph.Callback):
    """Times each step, and then one of the hand-written network."""

    reads_activations = False

    def __init__(self, case: TrainingCase) -> None:
        super().__init__()
        self.case = case
        self.module = case.module()
        self.optimizer = torch.optim.SGD(self.module.parameters(), lr=0.001, momentum=0.9)
        self.pairs: list[tuple[float, float]] = []

    def on_batch_begin(self, model: dumpgraph.Model) -> None:
        self.start_time = time.perf_counter()

    def on_batch_end(self, model: dumpgraph.Model) -> None:
        end_time = time.perf_counter()
        case = self.case
        self.optimizer.zero_grad()
        images = torch.rand(case.batch_size, *case.dims)
        labels = torch.randint(case.classes, (case.batch_size,))
        loss = nn.functional.cross_entropy(self.module(images), labels)
        torch.autograd.backward(loss)
        self.optimizer.step()
        loss.item()
        if model.context.step > WARM_UP_STEPS:
            self.pairs.append((end_time - self.start_time, time.perf_counter() - end_time))


class StepTiming(NamedTuple):
    """The median step times under dumpgraph and in plain torch."""

    seconds: float
    torch_seconds: float
    ratio: float
    """The median of the pairs' ratios."""


def measure_steps(case: TrainingCase, *, profile: bool = False) -> StepTiming:
    """Train `case` both ways, and return the step times."""
    with tempfile.TemporaryDirectory() as directory, redirect_stdout(io.StringIO()):
        path = Path(directory, "model.prototext")
        path.write_text(case.text())
        model = dumpgraph.load(path, inputs=[f"samples={'x'.join(map(str, case.dims))}", f"labels={case.classes}"])
        if profile:
            model.add_callback(dumpgraph.Profiler(basename=Path(directory, "model")))
        model.add_callback(timer := StepTimer(case))
        assert model.graph.parameters().value == sum(weights.numel() for weights in timer.module.parameters())
        dumpgraph.run(model, epochs=1, steps=WARM_UP_STEPS + case.steps, batch_size=case.batch_size)
    seconds, torch_seconds = map(statistics.median, zip(*timer.pairs, strict=True))
    return StepTiming(seconds, torch_seconds, statistics.median(first / second for first, second in timer.pairs))


def main() -> None:
    lenet = measure_steps(LENET)
    resnet = measure_steps(RESNET)
    profiled = measure_steps(RESNET, profile=True)
    print(f"| Training step (torch threads: {torch.get_num_threads()}) | dumpgraph | By hand | Ratio | Target |")
    print("|---|--:|--:|--:|--:|")
    rows = (
        (f"LeNet, mini-batch {LENET.batch_size}", lenet, "1.15"),
        (f"ResNet-18, mini-batch {RESNET.batch_size}", resnet, "1.15"),
        ("ResNet-18 with the profiler", profiled, f"{1.1 * resnet.ratio:.2f} (10 % more)"),
    )
    for title, timing, target in rows:
        times = f"{timing.seconds * 1e3:.1f} ms | {timing.torch_seconds * 1e3:.1f} ms"
        print(f"| {title} | {times} | {timing.ratio:.2f} | {target} |")


if __name__ == "__main__":
    main()
