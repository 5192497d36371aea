"""Reject a model that exceeds the available memory, before anything is allocated."""

import math
import os

import torch

from dumpgraph.diagnostics import create_error
from dumpgraph.diagram.numbers import format_bytes
from dumpgraph.ir.shapes import count_bytes
from dumpgraph.runtime.optimizers import count_optimizer_buffers
from dumpgraph.runtime.program import Program, ProgramNode
from dumpgraph.runtime.weights import WeightsPlan

_CPU = torch.device("cpu")
_SCRATCH_TENSORS = 3
"""A kernel allocates about this many temporary tensors of its output's size."""


def get_memory_capacity(device: torch.device) -> int:
    """Return the bytes that are free on a CUDA `device`, or else the size of physical memory."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _count_weight_bytes(plan: WeightsPlan) -> int:
    return count_bytes(plan.dims, plan.state.dtype) or 0


def _count_output_bytes(node: ProgramNode) -> int:
    """float16 counts as float32, which is what a CPU computes it in."""
    return sum(
        count_bytes(tensor.dims, tensor.dtype.replace("float16", "float32")) or 0 for tensor in node.layer.outputs
    )


def estimate_training_bytes(program: Program) -> tuple[int, int]:
    """Return the bytes of the weights with their gradients and optimizer state, and the bytes for each sample."""
    plans = program.weights.values()
    nodes = program.nodes.values()
    fixed_bytes = sum(
        _count_weight_bytes(plan) * (2 + count_optimizer_buffers(plan.optimizer) if plan.is_trainable else 1)
        for plan in plans
    )
    fixed_bytes += max(
        (_count_weight_bytes(plan) for plan in plans if plan.is_trainable), default=0
    )  # an optimizer's scratch
    sample_bytes = sum(_count_output_bytes(node) for node in nodes if not node.layer.aliases)
    max_element_count = max((math.prod(dims) for node in nodes for dims in node.output_dims), default=0)
    return fixed_bytes, sample_bytes + _SCRATCH_TENSORS * max_element_count * torch.float32.itemsize


def check_weight_memory(program: Program) -> None:
    """Raise DumpgraphError if the weights of `program` exceed physical memory."""
    required_bytes = sum(map(_count_weight_bytes, program.weights.values()))
    available_bytes = get_memory_capacity(_CPU)
    if required_bytes > available_bytes:
        required = format_bytes(required_bytes)
        message = f"the weights need {required} of memory, but this machine has {format_bytes(available_bytes)}"
        raise create_error(message, program.location)


def check_training_memory(program: Program, batch_size: int, device: torch.device) -> None:
    """Raise DumpgraphError if training `program` at `batch_size` exceeds the memory of `device`."""
    fixed_bytes, sample_bytes = estimate_training_bytes(program)
    available_bytes = get_memory_capacity(device)
    required_bytes = fixed_bytes + sample_bytes * batch_size
    if required_bytes > available_bytes:
        availability = (
            f"{device} has {format_bytes(available_bytes)} free"
            if device != _CPU
            else f"this machine has {format_bytes(available_bytes)}"
        )
        details = [
            f"{format_bytes(fixed_bytes)} for the weights, their gradients and their optimizers",
            f"{format_bytes(sample_bytes)} for each sample of a mini-batch of {batch_size:,}",
        ]
        if fixed_bytes + sample_bytes <= available_bytes:
            details.append(
                f"--batch-size {(available_bytes - fixed_bytes) // sample_bytes} is the largest that could fit"
            )
        raise create_error(
            f"the run needs about {format_bytes(required_bytes)} of memory, but {availability}",
            program.location,
            *details,
        )
    check_weight_memory(program)  # they are initialized on the CPU
