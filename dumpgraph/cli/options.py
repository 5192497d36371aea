"""The options that the subcommands share, in the groups that `--help` shows, and their typed forms."""

from collections.abc import Iterable, Mapping
from inspect import signature
from pathlib import Path
from typing import Any

import click

from dumpgraph.api import ASSIGNMENT_FIELDS, CHOICES, FORMATS, DumpRequest, LoadOptions, Options, parse_assignment

_FORMAT_ABBREVIATIONS = {"md": "markdown"}
_PATTERN_GROUP = "Figure, by name, class or glob (each may be repeated)"


class GroupedOption(click.Option):
    """An option that `--help` lists under the heading `group`."""

    def __init__(self, group: str, names: str, help_text: str, **settings: Any) -> None:
        super().__init__(names.split(), help=help_text, **settings)
        self.group = group


class Command(click.Command):
    """A command whose help has its options in groups, and its epilog as examples."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        settings["context_settings"] = {"help_option_names": ["-h", "--help"], "max_content_width": 110}
        super().__init__(*arguments, **settings)
        self.no_args_is_help = True

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                groups.setdefault(getattr(parameter, "group", "Other"), []).append(record)
        for title, records in groups.items():
            with formatter.section(title):
                formatter.write_dl(records)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            for line in (self.epilog or "").strip().splitlines():
                formatter.write(f"  {line.strip()}\n")


class _CaseInsensitiveChoice(click.Choice[str]):
    """Accepts any letter case, but shows and returns the choices in their own."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        choices = {choice.lower(): choice for choice in self.choices}
        return super().convert(choices.get(str(value).lower(), value), param, ctx)


def _split_formats(ctx: click.Context, param: click.Parameter, values: Iterable[str]) -> list[str]:
    names = (name for text in values for name in text.lower().replace(",", " ").split())
    return [_FORMAT_ABBREVIATIONS.get(name, name) for name in names]


def create_format_option(format_names: Iterable[str]) -> GroupedOption:
    """Return `--format` for `format_names`, of which the first is the default."""
    default, *others = format_names
    text = f"Any of {default} (default), {', '.join(others)}, with commas."
    return GroupedOption("Output", "-f --format formats", text, metavar="LIST", multiple=True, callback=_split_formats)


def _create_choice_option(name: str, help_text: str, group: str = "Figure") -> GroupedOption:
    return GroupedOption(group, f"--{name.replace('_', '-')}", help_text, type=_CaseInsensitiveChoice(CHOICES[name]))


def _create_file_option(name: str, help_text: str) -> GroupedOption:
    return GroupedOption("Model", f"--{name}", help_text, metavar="FILE", type=Path)


def _create_pattern_option(name: str, help_text: str) -> GroupedOption:
    return GroupedOption(_PATTERN_GROUP, f"--{name}", help_text, metavar="PATTERN", multiple=True)


def _create_assignment_option(name: str, value_name: str, help_text: str) -> GroupedOption:
    return GroupedOption(_PATTERN_GROUP, f"--{name}", help_text, metavar=f"PATTERN={value_name}", multiple=True)


def _create_negative_flag(field_name: str, help_text: str) -> GroupedOption:
    names = f"--no-{field_name.replace('_', '-')} {field_name}"
    return GroupedOption("Figure", names, help_text, flag_value=False, default=True)


MODEL_OPTIONS = [
    GroupedOption(
        "Model",
        "--input inputs",
        "An input's dims: samples=3x224x224, ids=1x128:int64. May be repeated.",
        metavar="[FIELD=]DIMS[:DTYPE]",
        multiple=True,
    ),
    _create_file_option("reader", "Merge an LBANN data reader file."),
    _create_file_option("metadata", "Merge an LBANN metadata file."),
    _create_file_option("optimizer", "Merge an LBANN optimizer file."),
    _create_file_option("callbacks", "Merge a file with model { callback { ... } }."),
    GroupedOption("Model", "--strict", "Treat warnings as errors.", is_flag=True),
]
KEEP_GOING = GroupedOption(
    "Model", "--keep-going", "Draw a broken model anyway, its faulty layers in red.", is_flag=True
)
OUTPUT_OPTIONS = [
    GroupedOption(
        "Output", "-o --basename", "out gives out.dot; fig.svg picks the format; - is stdout.", metavar="NAME"
    ),
    create_format_option(FORMATS),
    GroupedOption("Output", "--print/--no-print print_summary", "Print a summary table.", default=None),
    _create_choice_option("style", "lbann: LBANN's own graph and text, with the layers it inserts.", "Output"),
]
THEME_OPTIONS = [
    _create_choice_option("theme", "Colours; mono is for print."),
    _create_choice_option("direction", "Top to bottom, bottom to top, or left to right."),
    GroupedOption(
        "Figure",
        "--layout-seconds",
        "The timeout of a layout (60).",
        metavar="S",
        type=click.FloatRange(0, 1e6, min_open=True),
    ),
]
FIGURE_OPTIONS = [
    _create_choice_option(
        "detail", "A page of panels (images); every layer (dot); one graph with repeats drawn once, or collapsed."
    ),
    GroupedOption(
        "Figure", "--depth", "Collapse each module at depth N into one layer.", metavar="N", type=click.IntRange(1)
    ),
    _create_choice_option("color_by", "What the colours show. time needs dumpgraph run."),
    GroupedOption("Figure", "--page", "letter (6.5x9in, default), column, slide, 5x4in or 160x240mm.", metavar="SIZE"),
    GroupedOption("Figure", "--all-pages", "Continue a PDF until every block is open.", is_flag=True),
    GroupedOption("Figure", "--title", "Replace the model's name.", metavar="TEXT"),
    GroupedOption("Figure", "--no-title has_no_title", "Leave out the title and the totals.", is_flag=True),
    _create_negative_flag("losses", "Leave out the loss and metric layers."),
    _create_negative_flag("dims", "Leave out the dims."),
    _create_negative_flag("batch_axis", "Leave the batch axis out of the dims."),
    _create_negative_flag("names", "Leave out the names of layers and modules."),
    _create_negative_flag("counts", "Leave out the counts of parameters and MACs."),
    *THEME_OPTIONS,
    _create_pattern_option("focus", "Show only the layers whose names match, and their neighbours."),
    GroupedOption(
        _PATTERN_GROUP, "--radius", "How many steps from --focus to go (2).", metavar="N", type=click.IntRange(0)
    ),
    _create_pattern_option("hide", "Leave these out, and connect their neighbours."),
    _create_pattern_option("expand", "Draw the layers of these blocks."),
    _create_pattern_option("collapse", "Draw each of these as one node."),
    _create_pattern_option("highlight", "Emphasize these."),
    _create_assignment_option("group", "TITLE", "Make one block of these."),
    _create_assignment_option("rename", "TEXT", "Replace a title or a name."),
    _create_assignment_option("color", "COLOR", "Colour these, or a kind: attn=pink, learning=#dde."),
]
QUIET = GroupedOption("Other", "-q --quiet", "No notes on stderr.", is_flag=True)


def create_options[T: (LoadOptions, Options)](options_type: type[T], parameters: Mapping[str, Any]) -> T:
    """Return an `options_type` from those of click's `parameters` that are its fields and were given."""
    names = signature(options_type).parameters
    values = {name: parameters[name] for name in names if parameters.get(name) is not None}
    for name in values.keys() & ASSIGNMENT_FIELDS:
        values[name] = dict(parse_assignment(name, text) for text in values[name])
    if "title" in names and parameters.get("has_no_title"):
        values["title"] = ""
    return options_type(**values)


def create_dump_request(parameters: Mapping[str, Any], output_directory: Path | None = None) -> DumpRequest:
    """Return the typed form of `OUTPUT_OPTIONS` and `FIGURE_OPTIONS`."""
    return DumpRequest(
        basename=parameters["basename"],
        formats=parameters["formats"],
        print_summary=parameters["print_summary"],
        output_directory=output_directory,
        options=create_options(Options, parameters),
    )
