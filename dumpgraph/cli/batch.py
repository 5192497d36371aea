"""Do one job for many models, on every core."""

import gc
import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

import click

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.processes import accept_interrupts, defer_interrupts
from dumpgraph.progress import ERASE_LINE

_CANCELLATION_TIMEOUT_SECONDS = 1


class _JobCancelled(BaseException):
    """The parent process terminated this worker."""


def map_in_parallel[T](job: Callable[[str], T], targets: Sequence[str], *, quiet: bool) -> Iterator[T]:
    """Yield `job(target)` in the order of `targets`, so that the same command prints the same text."""
    shows_progress = sys.stderr.isatty() and not quiet
    # Only a forked worker inherits the descriptors behind /dev/fd/N, and needs no helper process and no imports.
    context = multiprocessing.get_context("fork" if hasattr(os, "fork") else "spawn")
    pool = ProcessPoolExecutor(min(os.process_cpu_count() or 1, len(targets)), context, _start_worker)
    try:
        with defer_interrupts():  # until each worker has replaced our signal handlers
            futures = deque(pool.submit(_run_job, job, target) for target in targets[:1])
        futures.extend(pool.submit(_run_job, job, target) for target in targets[1:])
        with click.progressbar(
            length=len(targets), label="Models", show_pos=True, file=sys.stderr, hidden=not shows_progress
        ) as bar:
            while futures:
                result = futures.popleft().result()
                if shows_progress:
                    click.echo(ERASE_LINE, err=True, nl=False)
                yield result
                bar.update(1)
    except BrokenExecutor:
        raise create_error(
            "a worker process died, perhaps for lack of memory", SourceLocation(), "try the models one at a time"
        ) from None
    except BaseException:
        for worker in multiprocessing.active_children():
            worker.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    gc.enable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles it
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    accept_interrupts()


def _run_job[T](job: Callable[[str], T], target: str) -> T:
    try:
        signal.signal(signal.SIGTERM, _cancel_job)
        try:
            return job(target)
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
    except _JobCancelled:
        os._exit(1)  # the pool would go on to the next job


def _cancel_job(signal_number: int, frame: object) -> None:
    """Unwind the job, which ends its child processes and removes its temporary files."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # An import in progress can report the exception, or swallow it.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_CANCELLATION_TIMEOUT_SECONDS)
    raise _JobCancelled
