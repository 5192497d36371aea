"""An LBANN model as a torch module."""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from dumpgraph.diagnostics import DumpgraphError, create_error
from dumpgraph.frontends.lbann.rules import LayerValidationError
from dumpgraph.ir.names import UniqueNames
from dumpgraph.ir.shapes import format_dims
from dumpgraph.runtime.initializers import create_initial_values
from dumpgraph.runtime.kernels.learning import get_padding_row
from dumpgraph.runtime.kernels.registry import KERNELS, KernelContext, MiniBatch
from dumpgraph.runtime.optimizers import LbannOptimizer, get_optimizer_settings
from dumpgraph.runtime.program import Program, ProgramNode, ScaledResult
from dumpgraph.text import quote_text

type Activations = dict[str, Sequence[Tensor]]
"""The outputs of each layer, by name."""

TORCH_ERRORS = (RuntimeError, ValueError, IndexError, TypeError, ArithmeticError, MemoryError)


class Network(nn.Module):
    """Takes a mini-batch of each data field. Returns, by name, the outputs that are evaluated or have no consumer."""

    _placeholder: Tensor
    """An empty buffer. It follows `.to()`, so it holds the device and the dtype that replaces float32."""

    def __init__(self, program: Program) -> None:
        super().__init__()
        self.program = program
        self.fields = program.get_fields()
        self.register_buffer("_placeholder", torch.empty(0, dtype=torch.float32), persistent=False)
        self.weights = nn.Module()
        attribute_names = UniqueNames(dir(self.weights), separator="")
        self._attributes = {name: attribute_names.claim(name.replace(".", "_")) for name in program.weights}
        values = {name: create_initial_values(name, plan) for name, plan in program.weights.items()}
        for node in program.nodes.values():
            row = get_padding_row(node.params) if node.type == "embedding" else None
            if row is not None and row < node.params.embedding_dim:  # LBANN's bound, though it meant num_embeddings
                values[node.layer.weights[0]].view(-1, node.params.embedding_dim)[row] = 0
        for name, plan in program.weights.items():
            if plan.is_statistic:
                self.weights.register_buffer(self._attributes[name], values[name])
            else:
                requires_grad = not plan.state.is_frozen and (plan.optimizer is not None or plan.state.has_optimizer())
                self.weights.register_parameter(
                    self._attributes[name], nn.Parameter(values[name], requires_grad=requires_grad)
                )
        dtypes = {tensor.dtype for node in program.nodes.values() for tensor in node.layer.outputs}
        self._has_mixed_dtypes = not dtypes | {plan.state.dtype for plan in program.weights.values()} <= {"float32"}

    def named_weights(self) -> dict[str, Tensor]:
        """Return all weights, including running statistics, with LBANN's names and dims."""
        return {name: getattr(self.weights, attribute) for name, attribute in self._attributes.items()}

    def forward(self, *data: Tensor, batch_size: int = 1, **named_data: Tensor) -> dict[str, Tensor]:
        """Run the model on `data` in the order of `fields`, or by name. `batch_size` is for a model without inputs."""
        tensors = dict(zip(self.fields, data, strict=False)) | named_data
        if "label_reconstruction" in self.fields and "samples" in tensors:
            tensors.setdefault("label_reconstruction", tensors["samples"])
        if tensors.keys() != self.fields.keys() or len(data) > len(self.fields):
            raise TypeError(f"the model reads the data fields {list(self.fields)}, but got {list(tensors)}")
        size = next((values.shape[0] for values in tensors.values() if values.ndim), batch_size)
        for name, dims in self.fields.items():
            if tensors[name].shape[:1] != (size,) or tensors[name].numel() != size * math.prod(dims):
                actual = format_dims(tensors[name].shape)
                expected = format_dims((size, *dims))
                raise create_error(f"the data field {quote_text(name)} has the dims {actual} instead of {expected}")
        batch = MiniBatch(size, self.program.mini_batch_size or size, self.training, tensors, self._placeholder.device)
        outputs: Activations = {}
        weights = self.named_weights()
        for name, node in self.program.nodes.items():
            outputs[name] = self.compute_node(node, outputs, weights, batch)
            for released in node.released_layers:
                del outputs[released]
        return self.collect_results(outputs)

    def compute_node(
        self, node: ProgramNode, outputs: Activations, weights: Mapping[str, Tensor], batch: MiniBatch
    ) -> Sequence[Tensor]:
        """Return the outputs of `node`, whose inputs are in `outputs`."""
        layer = node.layer
        dtype = self._placeholder.dtype
        inputs = [outputs[name][output_index] for name, output_index in node.inputs]
        layer_weights = [weights[name] for name in layer.weights]
        try:
            if self._has_mixed_dtypes and layer.outputs:
                dtype = self._resolve_dtype(layer.outputs[0].dtype)
                inputs, layer_weights = (
                    [tensor.to(dtype) for tensor in operands] for operands in (inputs, layer_weights)
                )
            result = KERNELS[layer.op.type](
                node.params, KernelContext(inputs, layer_weights, node.output_dims, dtype, layer.op.settings, batch)
            )
        except LayerValidationError as error:
            raise self.program.create_error(node, str(error)) from None
        except TORCH_ERRORS as error:
            raise self.create_pass_error(node, "forward", error) from error
        return (result,) if isinstance(result, Tensor) else result

    def _resolve_dtype(self, name: str) -> torch.dtype:
        """A CPU only emulates float16, which makes convolutions many times slower."""
        is_default = name == "float32" or (name == "float16" and self._placeholder.is_cpu)
        return self._placeholder.dtype if is_default else getattr(torch, name)

    def create_pass_error(self, node: ProgramNode, direction: str, error: Exception) -> DumpgraphError:
        """Return the error for a failure of `node` in `direction`, which is `forward` or `backward`."""
        return self.program.create_error(node, f"fails in the {direction} pass", str(error).partition("\n")[0])

    def collect_results(self, outputs: Activations) -> dict[str, Tensor]:
        """Return the model's results among `outputs`."""
        return {result: outputs[name][output_index] for result, (name, output_index) in self.program.results.items()}

    def objective(self, results: Mapping[str, Tensor]) -> Tensor:
        """Return the value that training minimizes. `results` is what `forward` returned."""
        return self.sum_layer_terms(results) + self.sum_l2_terms(self.named_weights())

    def sum_layer_terms(self, results: Mapping[str, Tensor]) -> Tensor:
        """Return the objective without its L2 terms."""
        values = [_evaluate_term(term, results) for term in self.program.terms] or [self._placeholder.new_zeros(())]
        return sum(values[1:], values[0])

    def sum_l2_terms(self, weights: Mapping[str, Tensor]) -> Tensor:
        """Return the L2 terms of the objective."""
        total = self._placeholder.new_zeros(())
        for names, scale in self.program.l2_penalties:
            for name in names:
                elements = weights[name].flatten().to(total.dtype)
                total = total.add(elements.dot(elements), alpha=scale / 2)
        return total

    def metrics(self, results: Mapping[str, Tensor]) -> dict[str, float]:
        """Return the layer metrics by name."""
        return {metric.name: float(_evaluate_term(metric.term, results).detach()) for metric in self.program.metrics}

    def optimizer(self) -> torch.optim.Optimizer:
        """Return the file's optimizers, with LBANN's update rules."""
        plans = self.program.weights
        groups = [
            {"params": [weights], **get_optimizer_settings(plans[name].optimizer)}
            for name, weights in self.named_weights().items()
            if plans[name].is_trainable
        ]
        if not groups:
            raise create_error("none of the model's weights has an optimizer", self.program.location)
        return LbannOptimizer(groups, {})


def _evaluate_term(term: ScaledResult, results: Mapping[str, Tensor]) -> Tensor:
    mean = results[term.result].mean().real
    return mean if term.scale == 1 else mean * term.scale
