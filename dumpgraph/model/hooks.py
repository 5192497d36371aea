"""Dispatch hooks: the hook and the current mode select the method, and the batch interval selects the callbacks."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from dumpgraph.model.callback import Callback
from dumpgraph.model.visitor_hook import ExecutionMode, VisitorHook

if TYPE_CHECKING:
    from dumpgraph.model.core import Model

_PASS_NAMES = {
    ExecutionMode.TRAINING: "train",
    ExecutionMode.VALIDATION: "validation",
    ExecutionMode.TOURNAMENT: "validation",
    ExecutionMode.TESTING: "test",
}
_EVALUATION_STAGE_NAMES = {"batch": "batch_evaluate", "forward_prop": "evaluate_forward_prop"}
_INTERVAL_GATED_STAGES = ("batch", "forward_prop", "backward_prop", "optimize")


@cache
def _resolve_hook(hook: VisitorHook, mode: ExecutionMode) -> tuple[str, bool]:
    """Return the method's name without `on_`, and whether the batch interval gates it."""
    stage, _, edge = hook.name.removeprefix("EXECUTION_MODE_").lower().rpartition("_")
    if mode is not ExecutionMode.TRAINING:
        stage = _EVALUATION_STAGE_NAMES.get(stage, stage)
    return f"{stage or _PASS_NAMES[mode]}_{edge}", stage in _INTERVAL_GATED_STAGES


def _select_callbacks(model: Model, *, is_gated: bool) -> list[Callback]:
    step = model.context.step
    return [callback for callback in model.callbacks if not is_gated or step % max(callback.batch_interval, 1) == 0]


def dispatch_hook(model: Model, hook: VisitorHook) -> None:
    """Call the method for `hook` on each callback that is due, and then its `visit`."""
    mode = model.context.mode
    method, is_gated = _resolve_hook(hook, mode)
    for callback in _select_callbacks(model, is_gated=is_gated):
        getattr(callback, f"on_{method}")(model)
        callback.visit(model, hook, mode if hook.needs_mode else ExecutionMode.INVALID)


def get_listeners(model: Model, hook: VisitorHook) -> list[Callable[[Model, Any], None]]:
    """Return the overridden per-layer or per-weights methods for `hook` that are due now."""
    method, is_gated = _resolve_hook(hook, model.context.mode)
    name = f"on_{'weights' if method.startswith('optimize') else 'layer'}_{method}"
    methods = (getattr(callback, name) for callback in _select_callbacks(model, is_gated=is_gated))
    return [bound for bound in methods if getattr(bound, "__func__", None) is not getattr(Callback, name)]
