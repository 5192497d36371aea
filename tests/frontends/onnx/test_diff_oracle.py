"""The diff of generated models agrees with ONNX's reference implementation. Run with `-s` to see the counts."""

import os
import random

import numpy as np
from onnx.reference import ReferenceEvaluator

import dumpgraph
from tests.frontends.onnx.generator import ModelWriter, generate_program, mutate_program
from tests.frontends.onnx.models import load_model

EXAMPLE_COUNT = int(os.environ.get("DUMPGRAPH_EXAMPLE_COUNT", "100"))
INPUTS = np.random.default_rng(0).normal(size=(2, 2, 4, 4)).astype(np.float32)


def compute_outputs(model):
    feeds = {value.name: array for value, array in zip(model.graph.input, INPUTS, strict=True)}
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(model).run(None, feeds)


def have_equal_outputs(old, new):
    old_outputs = compute_outputs(old)
    new_outputs = compute_outputs(new)
    return len(old_outputs) == len(new_outputs) and all(
        np.array_equal(*pair, equal_nan=True) for pair in zip(old_outputs, new_outputs, strict=True)
    )


def is_same(old, new):
    return dumpgraph.diff(load_model(old)[0], load_model(new)[0]).same


def test_mutations_are_reported():
    changed_seeds = []
    missed_seeds = []
    for seed in range(EXAMPLE_COUNT):
        rng = random.Random(seed)
        program = generate_program(rng)
        old, new = (ModelWriter(seed % 2 == 0).write_model(each) for each in (program, mutate_program(rng, program)))
        if not have_equal_outputs(old, new):
            changed_seeds.append(seed)
            if is_same(old, new):
                missed_seeds.append(seed)
    print(f"{EXAMPLE_COUNT} mutations, {len(changed_seeds)} change the outputs, {len(missed_seeds)} are missed")
    assert missed_seeds == []
    assert len(changed_seeds) > EXAMPLE_COUNT / 3


def test_respellings_are_not_reported():
    reported_seeds = []
    for seed in range(EXAMPLE_COUNT):
        rng = random.Random(seed)
        program = generate_program(rng)
        old, new = (ModelWriter(seed % 2 == 0, each).write_model(program) for each in (None, rng))
        if not is_same(old, new):
            reported_seeds.append(seed)
    print(f"{EXAMPLE_COUNT} respellings, {len(reported_seeds)} are reported")
    assert reported_seeds == []
