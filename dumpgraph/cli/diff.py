"""`dumpgraph diff OLD NEW`"""

from functools import partial
from typing import Any

import click

from dumpgraph.api import DIFF_FORMATS, DiffRequest, LoadOptions, Options
from dumpgraph.cli import options
from dumpgraph.cli.report import ExitStatus, print_diagnostics

_EXAMPLES = """
dumpgraph diff old.prototext new.prototext
dumpgraph diff baseline.json net.py:Net --input 1x3x224x224 -f markdown
dumpgraph diff old.onnx new.onnx -o change.svg
"""
_BASENAME = options.GroupedOption(
    "Output", "-o --basename", "Default: stdout for one report, diff.EXT otherwise.", metavar="NAME"
)


@click.command(
    cls=options.Command,
    epilog=_EXAMPLES,
    params=[
        *options.MODEL_OPTIONS,
        _BASENAME,
        options.create_format_option(DIFF_FORMATS),
        *options.THEME_OPTIONS,
        options.QUIET,
    ],
)
@click.argument("old")
@click.argument("new")
def command(
    *, old: str, new: str, basename: str | None, formats: list[str], quiet: bool, **parameters: Any
) -> ExitStatus:
    """Report what changed in the architecture between two models. Either may be a dump saved with -f json.

    The exit status is 0 if they are the same, 1 if they differ, and 2 on an error.
    """
    request = DiffRequest(
        load_options=options.create_options(LoadOptions, parameters),
        basename=basename,
        formats=formats,
        options=options.create_options(Options, parameters),
        quiet=quiet,
    )
    is_same = request.compare_models(old, new, partial(print_diagnostics, quiet=quiet))
    return ExitStatus.SUCCESS if is_same else ExitStatus.DIFFERENT
