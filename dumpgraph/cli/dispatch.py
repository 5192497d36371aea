"""Select the subcommand, and turn the errors that it raises into an exit status."""

from importlib import import_module

import click

from dumpgraph.cli.report import ExitStatus, print_diagnostics
from dumpgraph.diagnostics import DumpgraphError

_SUBCOMMANDS = ("dump", "run", "diff")


def invoke(arguments: list[str]) -> int:
    """Run the command line `arguments`, which exclude the program's name, and return the exit status."""
    program = "dumpgraph"
    subcommand = "dump"
    if arguments and arguments[0] in _SUBCOMMANDS:
        subcommand, *arguments = arguments
        program += f" {subcommand}"
    try:
        command: click.Command = import_module(f"dumpgraph.cli.{subcommand}").command
        return int(command.main(arguments, program, standalone_mode=False))
    except DumpgraphError as error:
        print_diagnostics(error.problems)
    except click.ClickException as error:
        error.show()
    except click.Abort:
        raise KeyboardInterrupt from None
    return ExitStatus.ERROR
