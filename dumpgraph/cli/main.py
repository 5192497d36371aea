"""The entry point: process-wide settings, signals and the exit. It imports little before it can handle Ctrl-C."""

import _signal  # type: ignore[import-not-found]  # `signal` imports `enum`, during which Ctrl-C prints a traceback
import atexit
import gc
import io
import os
import sys
lazy from types import FrameType
lazy from typing import NoReturn

lazy from dumpgraph.cli.dispatch import invoke

_INTERRUPTED_STATUS = 130


class _Interrupt(BaseException):
    """Unwinds the stack like KeyboardInterrupt, which click would turn into its own message."""


def main() -> NoReturn:
    """Run the command in `sys.argv`, and exit with its status."""
    try:
        for signal_number in (_signal.SIGINT, _signal.SIGTERM):
            if _signal.getsignal(signal_number) != _signal.SIG_IGN:  # as in a shell's background job
                _signal.signal(signal_number, _handle_interrupt)
        sys.unraisablehook = _handle_unraisable
        _prepare_streams()
        atexit.register(_silence_finalization)
        gc.disable()  # a dump makes almost no garbage; long jobs enable it again
        status = invoke(sys.argv[1:])
        _ignore_interrupts()
    except _Interrupt, KeyboardInterrupt:
        _ignore_interrupts()
        print("interrupted", file=sys.stderr)
        status = _INTERRUPTED_STATUS
    gc.freeze()  # a collection at exit would take up to a second
    sys.exit(status)


def _prepare_streams() -> None:
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # the caller closed it
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _ignore_interrupts() -> None:
    for signal_number in (_signal.SIGINT, _signal.SIGTERM):
        _signal.signal(signal_number, _signal.SIG_IGN)


def _handle_interrupt(signal_number: int, frame: FrameType | None) -> None:
    """Unwind the stack, so that temporary files and child processes are removed."""
    if isinstance(sys.exception(), _Interrupt):  # that is under way
        return
    # An extension module that is being imported can swallow the exception, replace it or abort the process.
    while frame is not None and frame.f_code is not main.__code__:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            _exit_immediately()
        frame = frame.f_back
    raise _Interrupt


def _handle_unraisable(unraisable: sys.UnraisableHookArgs) -> None:
    """An interrupt inside a finalizer cannot propagate."""
    if unraisable.exc_type is _Interrupt:
        _exit_immediately()
    sys.__unraisablehook__(unraisable)


def _exit_immediately() -> NoReturn:
    if hasattr(pool := sys.modules.get("multiprocessing"), "active_children"):
        for worker in pool.active_children():  # type: ignore[union-attr]
            worker.terminate()
            worker.join()
    os.write(2, b"interrupted\n")
    os._exit(_INTERRUPTED_STATUS)


def _silence_finalization() -> None:
    """After the last exit handler, extension modules would report the frozen objects as leaks."""
    if "torch" in sys.modules:
        sys.stderr.flush()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
