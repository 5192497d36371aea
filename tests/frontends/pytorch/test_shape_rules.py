"""A shape rule gives what torch gives, or leaves the call to torch."""

import pytest
import torch
from torch.nn import functional

from dumpgraph.frontends.pytorch.shape_rules import SHAPE_RULES


def create_tensors(*shapes):
    return [torch.ones(shape) for shape in shapes]


@pytest.mark.parametrize(
    ("function", "args"),
    [
        (torch.addmm, create_tensors(5, (2, 3), (3, 5))),
        (functional.adaptive_avg_pool2d, [*create_tensors((2, 3, 8, 6)), 1]),
        (functional.adaptive_avg_pool2d, [*create_tensors((2, 3, 8, 6)), (3, 7)]),
    ],
)
def test_result_matches_torch(function, args):
    actual = SHAPE_RULES[function.__name__](*args)
    expected = function(*args)
    assert (actual.shape, actual.stride(), actual.dtype) == (expected.shape, expected.stride(), expected.dtype)


@pytest.mark.parametrize(
    ("function", "args"),
    [
        (torch.addmm, create_tensors(4, (2, 3), (3, 5))),
        (torch.addmm, create_tensors(5, (2, 4), (3, 5))),
        (torch.addmm, [torch.ones(5).double(), *create_tensors((2, 3), (3, 5))]),
        (functional.adaptive_avg_pool2d, [*create_tensors((2, 3, 8, 6)), (1, 2, 3)]),
        (functional.adaptive_avg_pool2d, [*create_tensors((2, 3, 0, 6)), 2]),
    ],
)
def test_invalid_call_is_left_to_torch(function, args):
    assert SHAPE_RULES[function.__name__](*args) is None
    with pytest.raises((RuntimeError, ValueError)):
        function(*args)
