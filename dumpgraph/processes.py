"""Call a function in a child process, so that nothing it changes reaches the caller."""

import gc
import os
import pickle
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn
lazy import multiprocessing
lazy import traceback
lazy from concurrent.futures import ProcessPoolExecutor

_INTERRUPTS = {signal.SIGINT, signal.SIGTERM}


@contextmanager
def defer_interrupts() -> Iterator[None]:
    """Block SIGINT and SIGTERM in this thread. A child that is forked meanwhile calls `accept_interrupts`."""
    if not hasattr(os, "fork"):
        yield
        return
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, _INTERRUPTS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def accept_interrupts() -> None:
    """Unblock SIGINT and SIGTERM in a child that has installed its own handlers."""
    if hasattr(os, "fork"):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _INTERRUPTS)


def call_in_subprocess[T](function: Callable[[], T]) -> T:
    """Return `function()`, computed in a forked child. Raise ChildProcessError if the child returns nothing.

    `multiprocessing` refuses to do this inside a worker of its own `Pool`.
    """
    if not hasattr(os, "fork"):
        with ProcessPoolExecutor(1) as pool:
            return pool.submit(function).result()
    sys.stdout.flush()
    sys.stderr.flush()
    read_descriptor, write_descriptor = os.pipe()
    process_id = 0
    try:
        with open(read_descriptor, "rb") as pipe:
            with defer_interrupts(), open(write_descriptor, "wb"):
                with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about idle threads
                    process_id = os.fork()
                if process_id == 0:
                    pipe.close()
                    _run_child(function, write_descriptor)
            # Not to the end of the pipe, which the child's own children may hold open.
            with suppress(EOFError, pickle.UnpicklingError):
                result: T = pickle.load(pipe)
                return result
        exit_code = os.waitstatus_to_exitcode(os.waitpid(process_id, 0)[1])
        process_id = 0
        raise ChildProcessError(signal.strsignal(-exit_code) if exit_code < 0 else f"exit status {exit_code}")
    finally:
        if process_id:
            with suppress(ProcessLookupError, ChildProcessError):  # the caller may ignore SIGCHLD
                os.kill(process_id, signal.SIGKILL)
                os.waitpid(process_id, 0)


def _run_child(function: Callable[[], object], write_descriptor: int) -> NoReturn:
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles it, and kills this process
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        accept_interrupts()
        gc.freeze()  # the parent's objects are not ours to finalize
        # Under the default method, a lock such as tqdm's outlives this process, and Python warns of a leak.
        multiprocessing.set_start_method("fork", force=True)
        result = function()
        sys.stdout.flush()
        sys.stderr.flush()
        with suppress(BrokenPipeError), open(write_descriptor, "wb") as pipe:
            pickle.dump(result, pipe)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
