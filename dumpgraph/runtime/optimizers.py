"""LBANN's optimizers. Each updates one weights tensor, so that hooks can run around the update."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

type OptimizerSettings = Mapping[str, Any]
"""The optimizer's fields, with the learning rate as `lr` and the name of its message as `rule`."""
type OptimizerState = dict[str, Any]


def _get_buffer(state: OptimizerState, name: str, template: Tensor) -> Tensor:
    if name not in state:
        state[name] = torch.zeros_like(template)
    buffer: Tensor = state[name]
    return buffer


def _step_sgd(weights: Tensor, gradient: Tensor, settings: OptimizerSettings, state: OptimizerState) -> None:
    if momentum := settings["momentum"]:
        velocity = _get_buffer(state, "velocity", weights)
        torch.add(gradient, velocity, alpha=momentum, out=velocity)
        gradient = gradient.add(velocity, alpha=momentum) if settings["nesterov"] else velocity
    weights.add_(gradient, alpha=-settings["lr"])


def _step_adagrad(weights: Tensor, gradient: Tensor, settings: OptimizerSettings, state: OptimizerState) -> None:
    squares = _get_buffer(state, "squares", weights).addcmul_(gradient, gradient)
    weights.addcdiv_(gradient, squares.sqrt().add_(settings["eps"]), value=-settings["lr"])


def _update_rms(gradient: Tensor, decay: float, settings: OptimizerSettings, state: OptimizerState) -> Tensor:
    """Update the running mean of squares, and return its square root plus `eps`."""
    squares = _get_buffer(state, "squares", gradient).mul_(decay).addcmul_(gradient, gradient, value=1 - decay)
    return squares.sqrt().add_(settings["eps"])


def _step_rmsprop(weights: Tensor, gradient: Tensor, settings: OptimizerSettings, state: OptimizerState) -> None:
    weights.addcdiv_(gradient, _update_rms(gradient, settings["decay_rate"], settings, state), value=-settings["lr"])


def _compute_adam_direction(gradient: Tensor, settings: OptimizerSettings, state: OptimizerState) -> Tensor:
    """`eps` is added before the bias correction, where torch adds it after."""
    beta1 = settings["beta1"]
    beta2 = settings["beta2"]
    step = state["step"] = state.get("step", 0) + 1
    correction = math.sqrt(1 - beta2**step) / (1 - beta1**step)
    mean = _get_buffer(state, "mean", gradient).lerp_(gradient, 1 - beta1)
    denominator = _update_rms(gradient, beta2, settings, state)
    return torch.div(mean, denominator, out=denominator).mul_(correction)


def _step_adam(weights: Tensor, gradient: Tensor, settings: OptimizerSettings, state: OptimizerState) -> None:
    updated_tensors = weights, _get_buffer(state, "mean", weights), _get_buffer(state, "squares", weights)
    non_finite = None if gradient.sum().isfinite() else ~gradient.isfinite()
    saved_elements = [] if non_finite is None else [(tensor, tensor[non_finite]) for tensor in updated_tensors]
    direction = _compute_adam_direction(gradient, settings, state)
    if decay := settings["adamw_weight_decay"]:
        direction.add_(weights, alpha=decay)
    weights.add_(direction, alpha=-settings["lr"])
    for tensor, elements in saved_elements:
        tensor[non_finite] = elements


def _step_hypergradient_adam(
    weights: Tensor, gradient: Tensor, settings: OptimizerSettings, state: OptimizerState
) -> None:
    hypergradient = float((gradient * _get_buffer(state, "direction", weights)).sum())
    state["lr_change"] = state.get("lr_change", 0) + settings["hyper_learning_rate"] * hypergradient
    state["direction"] = _compute_adam_direction(gradient + settings["eps"], settings, state)
    weights.sub_(state["direction"] * (settings["lr"] + state["lr_change"]))


class _UpdateRule(NamedTuple):
    step: Callable[[Tensor, Tensor, OptimizerSettings, OptimizerState], None]
    buffer_count: int


_UPDATE_RULES = {
    "SGDOptimizer": _UpdateRule(_step_sgd, 1),
    "AdaGrad": _UpdateRule(_step_adagrad, 1),
    "RMSprop": _UpdateRule(_step_rmsprop, 1),
    "Adam": _UpdateRule(_step_adam, 2),
    "HypergradientAdam": _UpdateRule(_step_hypergradient_adam, 3),
}


def get_optimizer_settings(optimizer: Any) -> dict[str, Any]:
    """Return the settings of the `optimizer` message."""
    names = (descriptor.name for descriptor in optimizer.DESCRIPTOR.fields)
    new_names = {"learn_rate": "lr", "init_learning_rate": "lr"}
    return {new_names.get(name, name): getattr(optimizer, name) for name in names} | {"rule": optimizer.DESCRIPTOR.name}


def count_optimizer_buffers(optimizer: Any) -> int:
    """Return how many tensors of the weights' size `optimizer` allocates."""
    return _UPDATE_RULES[optimizer.DESCRIPTOR.name].buffer_count if getattr(optimizer, "momentum", True) else 0


def step_weights(weights: Tensor, settings: OptimizerSettings, state: OptimizerState) -> None:
    """Update `weights` in place. A missing gradient counts as zero."""
    gradient = torch.zeros_like(weights) if weights.grad is None else weights.grad.detach()
    _UPDATE_RULES[settings["rule"]].step(weights.detach(), gradient, settings, state)


class LbannOptimizer(torch.optim.Optimizer):
    """The same rules for a training loop written in torch, with a parameter group for each weights tensor."""

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        for group in self.param_groups:
            for weights in group["params"]:
                step_weights(weights, group, self.state[weights])
        return loss
