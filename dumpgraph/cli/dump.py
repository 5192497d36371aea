"""`dumpgraph MODEL...`"""

from functools import partial
from pathlib import Path
from typing import Any

import click

from dumpgraph.api import DumpResult, LoadOptions, OutputWriter, print_text, render_model
from dumpgraph.cli import options
from dumpgraph.cli.report import ExitStatus, print_diagnostics, print_note
from dumpgraph.diagnostics import DumpgraphError, SourceLocation, create_error
from dumpgraph.text import escape_control_characters, format_count
from dumpgraph.version import __version__
lazy from dumpgraph.cli.batch import map_in_parallel

_EXAMPLES = """
dumpgraph model.prototext --basename out --print
dumpgraph net.py:Net --input 1x3x224x224 -f svg
dumpgraph hf:openai-community/gpt2 -o gpt2.pdf --page column --highlight attn
dumpgraph models/*.onnx --out-dir artifacts -f dot,html
dumpgraph run model.prototext --profile      train briefly; see dumpgraph run --help
dumpgraph diff old.json model.prototext      compare; see dumpgraph diff --help
"""
_OWN_OPTIONS = [
    options.GroupedOption(
        "Output",
        "--out-dir output_directory",
        "Write into this directory, under the models' own names.",
        metavar="DIR",
        type=Path,
    ),
    options.GroupedOption(
        "Output", "--check", "Write nothing; exit with 1 if an output is missing or stale.", is_flag=True
    ),
]


@click.command(
    cls=options.Command,
    epilog=_EXAMPLES,
    params=[
        *options.MODEL_OPTIONS,
        options.KEEP_GOING,
        *options.OUTPUT_OPTIONS,
        *_OWN_OPTIONS,
        *options.FIGURE_OPTIONS,
        options.QUIET,
    ],
)
@click.argument("models", metavar="MODEL...", nargs=-1, required=True)
@click.version_option(__version__, prog_name="dumpgraph")
def command(
    *, models: tuple[str, ...], output_directory: Path | None, check: bool, quiet: bool, **parameters: Any
) -> ExitStatus:
    """Write the layer graph of each MODEL, with every tensor's dims.

    A MODEL is an LBANN prototext or protobin file (- for stdin), an ONNX file, a PyTorch module (net.py:Name or
    package.module:name), a Hugging Face model (hf:org/name or a directory), or a dump saved with -f json.
    """
    targets = list(dict.fromkeys(models))
    is_batch = len(targets) > 1
    request = options.create_dump_request(parameters, output_directory or (Path() if is_batch else None))
    render_target = partial(render_model, load_options=options.create_options(LoadOptions, parameters), request=request)
    handle_result = partial(_handle_result, OutputWriter(targets), check=check, quiet=quiet)
    if check and request.basename == "-":
        raise create_error("--check compares files, so it cannot go with -o -")
    if not is_batch:
        return handle_result(render_target(targets[0], quiet=quiet, is_last=True))

    if request.basename is not None:
        raise create_error(
            "--basename names one output, but there are several models", SourceLocation(), "use --out-dir"
        )
    if "-" in targets:
        raise create_error("stdin cannot be one of several models")
    statuses = list(map(handle_result, map_in_parallel(render_target, targets, quiet=quiet)))
    words = {
        ExitStatus.SUCCESS: "current" if check else "done",
        ExitStatus.DIFFERENT: "stale",
        ExitStatus.ERROR: "failed",
    }
    counts = ", ".join(f"{statuses.count(status):,} {word}" for status, word in words.items() if status in statuses)
    print_note(f"{format_count(len(statuses), 'model')}: {counts}", quiet=quiet and ExitStatus.ERROR not in statuses)
    return max(statuses)


def _handle_result(writer: OutputWriter, result: DumpResult, *, check: bool, quiet: bool) -> ExitStatus:
    status = ExitStatus.ERROR if result.failed else ExitStatus.SUCCESS
    try:
        if check:
            for path in writer.find_stale_outputs(result):
                print_text(f"{escape_control_characters(str(path))} is {'stale' if path.exists() else 'missing'}\n")
                status = max(status, ExitStatus.DIFFERENT)
        else:
            writer.write_result(result)
    except DumpgraphError as error:
        result.diagnostics.extend(error.problems)
        status = ExitStatus.ERROR
    print_diagnostics(result.diagnostics, quiet=quiet)
    return status
