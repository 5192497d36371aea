"""Load and draw the zoo, or the models that match the globs given, and report. Dumps are kept in build/zoo."""

import json
import statistics
import sys
from fnmatch import fnmatch
from pathlib import Path

from bench.zoo.capture import capture_models
from bench.zoo.catalog import iterate_models
from bench.zoo.measurement import Measurement, measure_figure

_DIRECTORY = Path("build", "zoo")
_OPEN_SHARE_TARGET = 0.95
_OPEN_MODELS_TARGET = 0.9


def main() -> int:
    """Print a line for each model that misses a target, and then the totals. Return 1 if the zoo misses one."""
    models = [entry for entry in iterate_models() if any(fnmatch(entry[0], each) for each in sys.argv[1:] or ["*"])]
    capture_models(models, _DIRECTORY)
    records = {name: json.loads((_DIRECTORY / f"{name}.load.json").read_text()) for name, _ in models}
    records = {name: record for name, record in records.items() if "unbuildable" not in record}
    figures: dict[str, Measurement] = {}
    for name, record in records.items():
        if "error" in record:
            print(f"{name}: does not load: {record['error'].splitlines()[0]}")
            continue
        figure = figures[name] = measure_figure(_DIRECTORY / f"{name}.json")
        problems = [*figure.overlaps[:1], *([] if figure.fits else ["does not fit"])]
        if figure.parameter_count != record["parameters"]:
            problems.append(f"has {figure.parameter_count:,} parameters, but torch counts {record['parameters']:,}")
        if figure.open_share < _OPEN_SHARE_TARGET:
            problems.append(f"opens {figure.open_share:.0%} of its parameters")
        if problems:
            print(f"{name}: {'; '.join(problems)}")

    counts = {
        "have torch's count of parameters": sum(
            each.parameter_count == records[name]["parameters"] for name, each in figures.items()
        ),
        "fit the page without an overlap": (
            clean_count := sum(each.fits and not each.overlaps for each in figures.values())
        ),
        f"open {_OPEN_SHARE_TARGET:.0%} of their parameters": (
            open_count := sum(each.open_share >= _OPEN_SHARE_TARGET for each in figures.values())
        ),
    }
    print(f"\nOf {len(records)} models that their libraries build, {len(figures)} load. Of those:")
    for text, count in counts.items():
        print(f"{count:>6} {text}")
    slowest = max(figures, key=lambda name: figures[name].seconds)
    print(f"Median seconds to load: {statistics.median(records[name]['seconds'] for name in figures):.2f}")
    print(f"Median seconds to draw: {statistics.median(each.seconds for each in figures.values()):.2f}")
    print(f"Slowest to draw: {slowest}, {figures[slowest].layer_count:,} layers, {figures[slowest].seconds:.2f} s")
    return int(clean_count < len(figures) or open_count < _OPEN_MODELS_TARGET * len(figures))


sys.exit(main())
