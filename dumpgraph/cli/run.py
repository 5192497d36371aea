"""`dumpgraph run MODEL`"""

import gc
import math
import sys
from contextlib import ExitStack, redirect_stdout
from typing import Any

import click

from dumpgraph.api import (
    DebugIO,
    ExecutionMode,
    LoadOptions,
    Model,
    Profiler,
    VisitorHook,
    configure_dumps,
    plan_run,
    run,
)
from dumpgraph.cli import options
from dumpgraph.cli.report import ExitStatus, print_diagnostics, print_note
from dumpgraph.cli.run_progress import RunProgress
from dumpgraph.diagnostics import Diagnostic, Severity
from dumpgraph.text import escape_control_characters

_EXAMPLES = """
dumpgraph run model.prototext --profile
dumpgraph run model.prototext --color-by time -o times.svg
dumpgraph run model.prototext --full --steps 100 --device cuda
"""
_LENGTH_PARAMETERS = ("full", "epochs", "steps", "batch_size")


def _validate_hook(ctx: click.Context, param: click.Parameter, text: str | None) -> str | None:
    try:
        if text is not None:
            VisitorHook.parse(text)
    except ValueError as error:
        raise click.BadParameter(escape_control_characters(str(error))) from None
    return text


def _create_count_option(name: str, help_text: str, minimum: int) -> options.GroupedOption:
    return options.GroupedOption("Run", name, help_text, metavar="N", type=click.IntRange(minimum))


_RUN_OPTIONS = [
    options.GroupedOption("Run", "--full", "Take the file's epochs, mini-batch size and sample counts.", is_flag=True),
    _create_count_option("--epochs", "Train for N epochs.", 0),
    _create_count_option("--steps", "N mini-batches in an epoch, and at most N in an evaluation pass.", 1),
    _create_count_option("--batch-size", "N samples in a mini-batch.", 1),
    _create_count_option(
        "--seed", "For the weights, the data and the random layers. Default: the file's random_seed.", 0
    ),
    options.GroupedOption("Run", "--device", "cpu (default), cuda or cuda:N.", metavar="NAME", default="cpu"),
    options.GroupedOption(
        "Callbacks", "--profile", "Write BASENAME.trace.json and print the slowest layers.", is_flag=True
    ),
    options.GroupedOption(
        "Callbacks",
        "--debug-io",
        "Print which samples each step of this phase reads.",
        type=click.Choice(["train", "validate", "test", "all"]),
    ),
    options.GroupedOption(
        "Callbacks",
        "--dump-at",
        "Write the outputs at this hook (setup_end, epoch_end, training_end, ...), not when the run ends.",
        metavar="HOOK",
        callback=_validate_hook,
    ),
]


@click.command(
    cls=options.Command,
    epilog=_EXAMPLES,
    params=[*_RUN_OPTIONS, *options.MODEL_OPTIONS, *options.OUTPUT_OPTIONS, *options.FIGURE_OPTIONS, options.QUIET],
)
@click.argument("target", metavar="MODEL")
def command(
    *,
    target: str,
    seed: int | None,
    device: str,
    profile: bool,
    debug_io: str | None,
    dump_at: str | None,
    quiet: bool,
    **parameters: Any,
) -> ExitStatus:
    """Train an LBANN model briefly on synthetic data, firing every hook."""
    gc.enable()
    request = options.create_dump_request(parameters)
    writes_stdout = request.basename == "-"
    colors_by_time = request.options.color_by == "time"
    if writes_stdout and dump_at:
        raise click.UsageError("--dump-at cannot write to stdout; give --basename a name")
    if colors_by_time and dump_at and not _follows_training_step(*VisitorHook.parse(dump_at)):
        raise click.UsageError("--color-by time needs a --dump-at after a training step, such as epoch_end")
    model = options.create_options(LoadOptions, parameters).load_model(target)
    lengths = {name: parameters[name] for name in _LENGTH_PARAMETERS}
    schedule = plan_run(model, **lengths)
    dumps = configure_dumps(model, request, at=dump_at)
    if debug_io:
        model.add_callback(DebugIO("" if debug_io == "all" else debug_io, lvl=1))
    if profile or colors_by_time:
        _enable_profiler(model, may_skip_first_epoch=dump_at is None and (schedule.epochs or 0) > 1)
    prints_steps = any(isinstance(callback, DebugIO) for callback in model.callbacks)
    model.add_callback(progress := RunProgress(hidden=quiet or prints_steps))
    print_diagnostics([*model.problems, *schedule.notes], quiet=quiet)

    with ExitStack() as cleanup:
        cleanup.callback(_report_traces, model, quiet=quiet)
        cleanup.callback(progress.erase_bar)
        if writes_stdout:  # stdout is for the dump alone, which therefore waits until after the run
            dumps[0].resolve_paths()
            model.callbacks.remove(dumps[0])
            cleanup.enter_context(redirect_stdout(sys.stderr))
        objectives = run(model, **lengths, seed=seed, device=device).objectives
    if writes_stdout:
        dumps[0].write_outputs(model)
    if (step := next((step for step, value in enumerate(objectives) if not math.isfinite(value)), None)) is not None:
        message = f"the objective is {objectives[step]} in step {step}; synthetic data may not suit this model"
        print_diagnostics([Diagnostic(Severity.NOTE, message)], quiet=quiet)
    return ExitStatus.SUCCESS


def _follows_training_step(hook: VisitorHook, mode: ExecutionMode) -> bool:
    if mode is ExecutionMode.TRAINING:
        return hook in (VisitorHook.EXECUTION_MODE_BATCH_END, VisitorHook.EXECUTION_MODE_END)
    return hook not in (VisitorHook.SETUP_BEGIN, VisitorHook.SETUP_END, VisitorHook.EPOCH_BEGIN)


def _enable_profiler(model: Model, *, may_skip_first_epoch: bool) -> None:
    """Replace the file's profilers by one that measures something, and the work itself rather than its launch."""
    declared = [callback for callback in model.callbacks if isinstance(callback, Profiler)]
    skip_init = may_skip_first_epoch and any(profiler.skip_init for profiler in declared)
    model.callbacks = [callback for callback in model.callbacks if callback not in declared]
    model.add_callback(Profiler(sync=True, skip_init=skip_init))


def _report_traces(model: Model, *, quiet: bool) -> None:
    for callback in model.callbacks:
        if isinstance(callback, Profiler) and callback.trace_path:
            print_note(f"wrote {callback.trace_path}", quiet=quiet)
