"""The progress of `dumpgraph run`."""

import sys
from typing import Any

import click

from dumpgraph.api import Callback, ExecutionMode, Model, print_text
from dumpgraph.progress import ERASE_LINE
from dumpgraph.text import escape_control_characters

_SHOW_CURSOR = "\x1b[?25h"


class RunProgress(Callback):
    """Shows a bar for each pass over the samples, and then prints its objective and metrics."""

    reads_activations = False

    def __init__(self, *, hidden: bool) -> None:
        super().__init__()
        self._hidden = hidden or not sys.stderr.isatty()
        self._bar: Any = None
        self._label = ""

    def on_epoch_begin(self, model: Model) -> None:
        context = model.context
        self._label = "test" if context.mode is ExecutionMode.TESTING else f"epoch {context.epoch} {context.mode}"
        if not self._hidden:
            self._bar = click.progressbar(length=context.iterations, label=self._label, show_pos=True, file=sys.stderr)
            self._bar.render_progress()

    def on_batch_end(self, model: Model) -> None:
        if self._bar is not None:
            self._bar.update(1)

    def on_epoch_end(self, model: Model) -> None:
        self.erase_bar()
        context = model.context
        metrics = (f"{name} {value:.6g}{context.metric_units[name]}" for name, value in context.metrics.items())
        values = ", ".join([f"objective {context.objective:.6g}", *metrics])
        print_text(escape_control_characters(f"{self._label}: {values}") + "\n")

    on_validation_begin = on_test_begin = on_epoch_begin
    on_batch_evaluate_end = on_batch_end
    on_validation_end = on_test_end = on_epoch_end

    def erase_bar(self) -> None:
        """Erase the bar, if one is shown."""
        if self._bar is not None:
            click.echo(ERASE_LINE + _SHOW_CURSOR, nl=False, err=True)
            self._bar = None
