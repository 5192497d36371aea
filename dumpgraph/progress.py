"""Tell a terminal what is taking more than a second."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
lazy import threading

from dumpgraph.text import escape_control_characters

ERASE_LINE = "\r\x1b[K"


@contextmanager
def show_progress(task: str, *, quiet: bool = False) -> Iterator[None]:
    """Count the seconds of `task` on stderr if that is a terminal, and erase the line afterwards."""
    stream = sys.stderr
    if quiet or not stream.isatty():
        yield
        return
    start_time = time.monotonic()
    finished = threading.Event()

    def count_seconds() -> None:
        has_printed = False
        while not finished.wait(1):
            line = f"{escape_control_characters(task)}: {time.monotonic() - start_time:.0f} s"
            print(ERASE_LINE + line, end="", file=stream, flush=True)
            has_printed = True
        if has_printed:
            print(ERASE_LINE, end="", file=stream, flush=True)

    thread = threading.Thread(target=count_seconds, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
