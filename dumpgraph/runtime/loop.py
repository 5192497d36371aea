"""Training, validation and testing, with the hooks in LBANN's order."""

from collections.abc import Callable
from time import monotonic
from typing import Any

import torch
from torch import Tensor

from dumpgraph.callbacks.dump_model_graph import DumpModelGraph
from dumpgraph.diagnostics import create_error
from dumpgraph.ir.graph import Measurements
from dumpgraph.model.context import ExecutionContext
from dumpgraph.model.hooks import dispatch_hook, get_listeners
from dumpgraph.model.visitor_hook import ExecutionMode
from dumpgraph.model.visitor_hook import VisitorHook as Hook
from dumpgraph.runtime.backward import BackwardPass
from dumpgraph.runtime.data import SyntheticData
from dumpgraph.runtime.kernels.registry import MiniBatch
from dumpgraph.runtime.network import TORCH_ERRORS, Activations, Network
from dumpgraph.runtime.optimizers import OptimizerState, get_optimizer_settings, step_weights
from dumpgraph.runtime.schedule import Schedule
from dumpgraph.text import quote_text
lazy from dumpgraph.model.core import Model


class TrainingLoop:
    """Runs `schedule` on `network`, and dispatches the hooks of `model`."""

    def __init__(
        self, model: Model, network: Network, data: SyntheticData, schedule: Schedule, device: torch.device
    ) -> None:
        self.measurements = Measurements()
        self._model = model
        self._network = network
        self._data = data
        self._schedule = schedule
        self._device = device
        self._weights = network.named_weights()
        self._outputs: Activations = {}
        self._backward_pass = BackwardPass(network)
        plans = network.program.weights
        self._optimizers: dict[str, tuple[dict[str, Any], OptimizerState]] = {
            name: (get_optimizer_settings(plan.optimizer), {})
            for name, plan in reversed(plans.items())
            if plan.is_trainable
        }
        self._keeps_outputs = any(
            getattr(callback, "reads_activations", not isinstance(callback, DumpModelGraph))
            for callback in model.callbacks
        )
        units = {metric.name: metric.unit for metric in network.program.metrics}
        self._contexts = {
            mode: ExecutionContext(
                mode,
                samples=samples,
                mini_batch_size=min(schedule.batch_size, samples),
                device=str(device),
                metric_units=units,
                weights=self._weights,
                outputs=self._outputs,
            )
            for mode, samples in schedule.samples.items()
        }

    def run(self) -> None:
        """Train with validation after each epoch, then test."""
        if ExecutionMode.TRAINING in self._contexts:
            self._run_training()
        self._run_evaluation(ExecutionMode.TESTING)

    def _run_training(self) -> None:
        model = self._model
        context = self._contexts[ExecutionMode.TRAINING]
        start_time = monotonic()

        def is_done() -> bool:
            return self._schedule.is_done(context.epoch, context.step, monotonic() - start_time)

        model.context = context
        dispatch_hook(model, Hook.EXECUTION_MODE_BEGIN)
        while not is_done():
            context.start_pass()
            dispatch_hook(model, Hook.EPOCH_BEGIN)
            for iteration in range(context.iterations):
                context.iteration = iteration
                self._run_training_step(context)
                if is_done():
                    break
            context.epoch += 1
            dispatch_hook(model, Hook.EPOCH_END)
            self._run_evaluation(ExecutionMode.VALIDATION)
            model.context = context
        dispatch_hook(model, Hook.EXECUTION_MODE_END)

    def _run_training_step(self, context: ExecutionContext) -> None:
        model = self._model
        dispatch_hook(model, Hook.EXECUTION_MODE_BATCH_BEGIN)
        for weights in self._weights.values():
            weights.grad = None
        begin_hook, end_hook = map(
            self._bind_hook, (Hook.EXECUTION_MODE_BACKWARD_PROP_BEGIN, Hook.EXECUTION_MODE_BACKWARD_PROP_END)
        )
        # The first step is tracked even without listeners, so that a failure can name its layer.
        results = self._run_forward_pass(context, track_backward=bool(begin_hook or end_hook) or context.step == 0)
        layer_terms = self._network.sum_layer_terms(results)
        dispatch_hook(model, Hook.EXECUTION_MODE_BACKWARD_PROP_BEGIN)
        self._backward_pass.run(layer_terms, begin_hook, end_hook)
        dispatch_hook(model, Hook.EXECUTION_MODE_BACKWARD_PROP_END)
        with torch.no_grad():
            self._add_l2_gradients()
            self.measurements.objectives.append(self._record_step(context, layer_terms, results))
        self._run_optimizers()
        context.step += 1
        dispatch_hook(model, Hook.EXECUTION_MODE_BATCH_END)

    def _run_evaluation(self, mode: ExecutionMode) -> None:
        if mode not in self._contexts:
            return
        model = self._model
        model.context = context = self._contexts[mode]
        context.start_pass()
        dispatch_hook(model, Hook.EXECUTION_MODE_BEGIN)
        for iteration in range(context.iterations):
            context.iteration = iteration
            dispatch_hook(model, Hook.EXECUTION_MODE_BATCH_BEGIN)
            with torch.no_grad():
                results = self._run_forward_pass(context, track_backward=False)
                self._record_step(context, self._network.sum_layer_terms(results), results)
            context.step += 1
            dispatch_hook(model, Hook.EXECUTION_MODE_BATCH_END)
        context.epoch += 1
        dispatch_hook(model, Hook.EXECUTION_MODE_END)

    def _bind_hook(self, hook: Hook) -> Callable[[Any], None] | None:
        """Return a function that dispatches `hook` for a layer or weights, or None if no callback listens."""
        model = self._model
        listeners = get_listeners(model, hook)

        def call_listeners(subject: Any) -> None:
            for listener in listeners:
                listener(model, subject)

        return call_listeners if listeners else None

    def _run_forward_pass(self, context: ExecutionContext, *, track_backward: bool) -> dict[str, Tensor]:
        network = self._network
        outputs = self._outputs
        size = context.current_batch_size
        outputs.clear()
        data = self._data.generate_mini_batch(context.mode, context.iteration, size)
        data = {name: values.to(self._device) for name, values in data.items()}
        batch = MiniBatch(size, self._schedule.batch_size, context.mode is ExecutionMode.TRAINING, data, self._device)
        dispatch_hook(self._model, Hook.EXECUTION_MODE_FORWARD_PROP_BEGIN)
        begin_hook, end_hook = map(
            self._bind_hook, (Hook.EXECUTION_MODE_FORWARD_PROP_BEGIN, Hook.EXECUTION_MODE_FORWARD_PROP_END)
        )
        for node_index, (name, node) in enumerate(network.program.nodes.items()):
            if begin_hook:
                begin_hook(node.layer)
            outputs[name] = network.compute_node(node, outputs, self._weights, batch)
            if end_hook:
                end_hook(node.layer)
            if track_backward:
                self._backward_pass.register_outputs(node_index, outputs[name])
            if not self._keeps_outputs:
                for released in node.released_layers:
                    del outputs[released]
        dispatch_hook(self._model, Hook.EXECUTION_MODE_FORWARD_PROP_END)
        return network.collect_results(outputs)

    def _add_l2_gradients(self) -> None:
        """Add them directly, because autograd would copy every weights tensor twice."""
        for names, scale in self._network.program.l2_penalties:
            for weights in (self._weights[name] for name in names if name in self._optimizers):
                weights.grad = weights * scale if weights.grad is None else weights.grad.add_(weights, alpha=scale)

    def _record_step(self, context: ExecutionContext, layer_terms: Tensor, results: dict[str, Tensor]) -> float:
        objective = float(layer_terms + self._network.sum_l2_terms(self._weights))
        context.record(objective, self._network.metrics(results))
        return objective

    def _run_optimizers(self) -> None:
        plans = self._network.program.weights
        dispatch_hook(self._model, Hook.OPTIMIZE_BEGIN)
        begin_hook, end_hook = map(self._bind_hook, (Hook.OPTIMIZE_BEGIN, Hook.OPTIMIZE_END))
        for name, (settings, state) in self._optimizers.items():
            has_hooks = not plans[name].is_updated_by_layer
            if begin_hook and has_hooks:
                begin_hook(name)
            try:
                step_weights(self._weights[name], settings, state)
            except TORCH_ERRORS as error:
                raise create_error(
                    f"the optimizer of {quote_text(name)} fails", plans[name].location, str(error)
                ) from error
            if end_hook and has_hooks:
                end_hook(name)
        dispatch_hook(self._model, Hook.OPTIMIZE_END)
