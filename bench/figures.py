"""The time from a loaded graph to its default figure. Run: python -m bench.figures"""

import tempfile
import timeit
from functools import partial
from pathlib import Path

import dumpgraph
from bench.models import generate_irregular, generate_random_skips, generate_transformer

GENERATORS = {
    "a transformer": lambda layer_count: generate_transformer(layer_count // 100),
    "a chain whose sizes all differ": generate_irregular,
    "random skips without repeats": generate_random_skips,
}
LAYER_COUNTS = (2_000, 20_000)


def time_figure(text: str) -> float:
    """Return the seconds that the SVG figure of the prototext `text` takes, as the best of 3."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "model.prototext")
        path.write_text(text)
        graph = dumpgraph.load(path).graph
    return min(timeit.repeat(partial(dumpgraph.render, graph, "svg"), number=1, repeat=3))


def main() -> None:
    print("| Figure of | 2,000 layers | 20,000 layers (at most 2 s) |\n|---|--:|--:|")
    for name, generate_model in GENERATORS.items():
        cells = (f"{time_figure(generate_model(count)):.2f} s" for count in LAYER_COUNTS)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print()


if __name__ == "__main__":
    main()
