"""Whole runs of the command on LBANN files, beside the stock baseline. Run: python -m bench.commands"""

import compileall
import contextlib
import lzma
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
DUMPGRAPH = Path(sys.executable).with_name("dumpgraph")
MIN_ROUNDS = 3
MAX_ROUNDS = 25
TIME_BUDGET_SECONDS = 5

GENERATED = {
    "transformer-2k": "generate_transformer(20)",
    "transformer-20k": "generate_transformer(200)",
    "irregular-2k": "generate_irregular(2_000)",
    "irregular-20k": "generate_irregular(20_000)",
    "1M-values": "generate_stored_weights(1_000_000)",
}
# The file, the format, and the minimum acceptable speed-up.
CORPUS = [
    ("lenet.prototext", "dot", 0.85),
    ("gpt_175b.prototext", "dot", 1.5),
    ("lstm_text_seq1000.prototext", "dot", 2.5),
    ("gpt_175b_head_parallel.prototext", "dot", 3),
    ("gpt_175b_head_parallel.protobin", "dot", 1),
    ("gpt_small_unshrunk.prototext", "dot", 25),
    ("gpt_175b.prototext", "svg", 0.5),
    ("gpt_175b_head_parallel.prototext", "svg", 1),
]


class CommandTiming(NamedTuple):
    """Wall time and peak resident memory."""

    seconds: float
    megabytes: float


def time_command(command: Sequence[object]) -> CommandTiming:
    """Return the wall time and the peak memory of one run."""
    start = time.perf_counter()
    child = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != ("diff" in command):  # the models that are compared here differ
        sys.exit(f"{child.args} ended with {child.returncode}")
    seconds = time.perf_counter() - start
    for output in Path().glob("out.*"):  # or the next run would find it current, and not write
        output.unlink()
    return CommandTiming(seconds, usage.ru_maxrss * 1024 / 1e6)


def time_interleaved(*commands: Sequence[object]) -> list[CommandTiming]:
    """Return the median of each command. The runs are interleaved, so that background load affects all equally."""
    rounds = []
    start = time.perf_counter()
    while len(rounds) < (MIN_ROUNDS if time.perf_counter() - start > TIME_BUDGET_SECONDS else MAX_ROUNDS):
        rounds.append(list(map(time_command, commands)))
    return [CommandTiming(*map(statistics.median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]


def create_dump_command(file: str, *options: str) -> list[object]:
    """Return the command line that dumps `file`."""
    return [DUMPGRAPH, file, "-o", "out", "--no-print", *options]


def run_in_subprocess(code: str) -> None:
    """Run `code` in a subprocess. A child's peak memory starts from its parent's, so this process must stay small."""
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | {"PYTHONPATH": str(ROOT)})


def print_comparison(cases: Sequence[tuple[str, str, object]], baseline: Path) -> None:
    """Print a table row for each `(file, format, target speed-up)` in `cases`, against the script `baseline`."""
    print("| File | Output | dumpgraph | Baseline | Speed-up | Target | Peak memory |\n|---|---|--:|--:|--:|--:|--:|")
    for file, output_format, target in cases:
        timing, baseline_timing = time_interleaved(
            create_dump_command(file, "-f", output_format), [sys.executable, baseline, file, "out.dot"]
        )
        times = (
            f"{timing.seconds:.3f} s | {baseline_timing.seconds:.3f} s | {baseline_timing.seconds / timing.seconds:.2f}"
        )
        print(f"| `{file}` | {output_format} | {times} | {target} | {timing.megabytes:.0f} MB |", flush=True)
    print()


def create_modified_copy(file: str) -> str:
    """Copy `file` with one layer changed, and return the copy's name."""
    old = b"layer_norm {"
    new = b"freeze: true layer_norm {"
    run_in_subprocess(f"open('altered', 'wb').write(open({file!r}, 'rb').read().replace({old!r}, {new!r}, 1))")
    return Path("altered").rename(f"altered-{file}").name


def print_scaling(small: str, large: str) -> None:
    """Print how the time of each job grows from the file `small` to the file `large`."""
    print(f"| Job | `{small}` | `{large}` | Growth (at most 12) |\n|---|--:|--:|--:|")
    jobs = ("-f dot", "--print", "-f json", "-f svg", "-f html")
    commands = {job: [create_dump_command(file, *job.split()) for file in (small, large)] for job in jobs}
    commands["diff"] = [[DUMPGRAPH, "diff", file, create_modified_copy(file)] for file in (small, large)]
    for job, pair in commands.items():
        first, second = (timing.seconds for timing in time_interleaved(*pair))
        print(f"| `{job}` | {first:.3f} s | {second:.3f} s | {second / first:.1f} |", flush=True)
    print()


def print_corpus_comparison() -> None:
    """Print the comparison for the applications of the conformance corpus."""
    for file in {file for file, _, _ in CORPUS}:
        [stored] = (SHARED / "corpus" / "apps").glob(f"{file}*")
        with (lzma.open if stored.suffix == ".xz" else open)(stored, "rb") as source, open(file, "wb") as copy:
            copy.writelines(source)
    print_comparison(CORPUS, SHARED / "tools" / "baseline")
    largest = "gpt_175b_head_parallel.prototext"
    diff_timing, dump_timing = time_interleaved(
        [DUMPGRAPH, "diff", largest, create_modified_copy(largest)], create_dump_command(largest)
    )
    print(
        f"A diff of two `{largest}` takes {diff_timing.seconds / dump_timing.seconds:.1f} times one dump (at most 3).\n"
    )


def main() -> None:
    compileall.compile_dir(ROOT / "dumpgraph", quiet=1)  # as pip does on installing
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        for file, call in GENERATED.items():
            run_in_subprocess(f"from bench.models import *; open({file!r}, 'w').write({call})")
        print_comparison([(file, "dot", "") for file in GENERATED], ROOT / "bench" / "baseline.py")
        print_scaling("transformer-2k", "transformer-20k")
        if SHARED.exists():
            print_corpus_comparison()


if __name__ == "__main__":
    main()
