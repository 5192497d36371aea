"""Capture one forward pass: on the meta device if the model allows it, and else on real tensors."""

import copy
import random
import sys
import traceback
import warnings
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, redirect_stdout, suppress
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn.parameter import is_lazy

from dumpgraph.diagnostics import Diagnostic, Severity, SourceLocation, create_error
from dumpgraph.frontends.base import Frontend
from dumpgraph.frontends.inputs import InputSpec
from dumpgraph.frontends.pytorch.default_inputs import complete_inputs
from dumpgraph.frontends.pytorch.errors import (
    MODEL_ERRORS,
    call_model,
    create_memory_limit_error,
    create_model_error,
    locate_error,
)
from dumpgraph.frontends.pytorch.examples import (
    ExampleInputs,
    check_signature,
    create_example_inputs,
    get_forward_parameters,
)
from dumpgraph.frontends.pytorch.leaves import contract_leaves
from dumpgraph.frontends.pytorch.meta_device import (
    CPU,
    MAX_REAL_BYTES,
    ConstructionMode,
    MemoryLimitError,
    UnsupportedLayoutError,
    is_data_dependent_error,
)
from dumpgraph.frontends.pytorch.module_tree import ModuleTree
from dumpgraph.frontends.pytorch.pytree import are_positional, map_tensors
from dumpgraph.frontends.pytorch.read_numbers import erase_read_numbers
from dumpgraph.frontends.pytorch.recorder import Recorder
from dumpgraph.frontends.pytorch.state import preserve_module_state
from dumpgraph.frontends.pytorch.torch_internals import unwrap_compiled_module
from dumpgraph.frontends.pytorch.transformers_api import flatten_config, is_transformers_model
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.layers import Port
from dumpgraph.ir.shapes import format_dims
from dumpgraph.passes.roles import assign_roles

MAX_LISTED_NAMES = 3


class _Recording(NamedTuple):
    recorder: Recorder
    graph: Graph
    error: BaseException | None
    """What ended the pass early. The graph's last layer is then faulty."""
    failed_call: str


@contextmanager
def _isolate_global_state() -> Iterator[None]:
    """Seed the random generators, redirect prints to stderr, and restore the caller's state on exit."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(torch.set_rng_state, torch.get_rng_state())
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        random.seed(0)
        torch.default_generator.manual_seed(0)
        if numpy_random := sys.modules.get("numpy.random"):
            stack.callback(numpy_random.set_state, numpy_random.get_state())
            numpy_random.seed(0)
        stack.enter_context(torch.inference_mode(mode=False))
        stack.enter_context(torch.enable_grad())
        stack.enter_context(redirect_stdout(sys.stderr))
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        yield


class ModuleFrontend(Frontend):
    """The base of the frontends that capture an `nn.Module`."""

    location = SourceLocation()
    """Where a diagnostic is reported that has no line of its own."""
    code_file = ""
    """The file, as Python knows it, that the layers' lines count in."""
    outlives_capture = False
    """Whether the caller goes on using the module."""

    @abstractmethod
    def load_module(self) -> tuple[nn.Module, ExampleInputs]:
        """Return the model and the arguments to call it with."""

    def create_inputs(self, module: nn.Module, specs: list[InputSpec]) -> ExampleInputs:
        """Return tensors for `specs`, and for a transformers model also for the required inputs that they omit."""
        if not is_transformers_model(module):
            return create_example_inputs(module, specs, self.location)
        specs, default_specs = complete_inputs(module, specs)
        if not specs and not default_specs:
            hint = f"state them, as in --input {module.main_input_name}=DIMS"
            raise create_error(f"cannot choose the inputs of a {type(module).__name__}", self.location, hint)
        if default_specs:
            options = " ".join(f"--input {spec.field}={format_dims(spec.dims)}" for spec in default_specs)
            self.report(Severity.NOTE, f"chose the input dims; to change them, edit and pass {options}")
        example = create_example_inputs(module, specs + default_specs, self.location)
        if "use_cache" in get_forward_parameters(module):
            example.kwargs["use_cache"] = False
        return example

    def report(self, severity: Severity, message: str, *details: str) -> None:
        """Add a diagnostic about the whole model."""
        self.diagnostics.append(Diagnostic(severity, message, self.location, details))

    def build_graph(self) -> Graph:
        with _isolate_global_state():
            module, example = self.load_module()
            module = unwrap_compiled_module(module)
            tree = ModuleTree(module)
            check_signature(module, example, self.location)
            gradient_hook_count = tree.count_gradient_hooks()  # a copy of a lazy module loses those of its tensors
            if any(is_lazy(stored.tensor) for stored in tree.tensors.values()):
                tree = self._initialize_lazy_modules(tree, example)
            recording = self._capture_pass(tree, example)
            recorder, graph, error, _ = recording
            if recorder.has_read_numbers:
                self._erase_read_numbers(recorder, tree, example)
            assign_roles(graph, recorder.ops, recorder.derivations)
            graph = contract_leaves(graph, recorder.layer_list, recorder.ops)
            if is_transformers_model(module):
                graph.config = flatten_config(module.config)
        graph.gradient_hook_count = gradient_hook_count
        scopes = {scope[:depth] for scope in {layer.scope for layer in graph.layers} for depth in range(len(scope) + 1)}
        graph.scope_types = {scope: name for scope, name in recorder.stack.scope_types.items() if scope in scopes}
        if error is None:
            self._report_capture_warnings(recorder, graph)
        else:
            self._report_failure(recording, graph, example.format_inputs(module))
        return graph

    def _initialize_lazy_modules(self, tree: ModuleTree, example: ExampleInputs) -> ModuleTree:
        """The first pass changes a lazy module permanently, so a copy makes that pass."""
        tensors = [stored.tensor for stored in tree.tensors.values()]
        lazy_tensors: list[Any] = list(filter(is_lazy, tensors))  # deepcopy fails on an uninitialized buffer
        lazy_copies = {id(each): type(each)(each.requires_grad, each.device, each.dtype) for each in lazy_tensors}
        module = copy.deepcopy(tree.root, lazy_copies).eval()
        args, kwargs = map_tensors(torch.clone, example)
        mode = ConstructionMode() if any(tensor.is_meta for tensor in tensors) else nullcontext()
        with suppress(*MODEL_ERRORS), torch.no_grad(), mode:  # the recorded pass reports an error
            call_model(module, args, kwargs)
        return ModuleTree(module)

    def _capture_pass(self, tree: ModuleTree, example: ExampleInputs) -> _Recording:
        meta = self._record_pass(tree, example, is_real=False)
        if meta.error is None or meta.graph.weight_bytes().value + meta.graph.activation_bytes().value > MAX_REAL_BYTES:
            return meta
        try:  # after any error, because torch explains it better on real tensors
            with _isolate_global_state():  # a perturbed pass must draw the same random numbers
                real = self._record_pass(tree, example, is_real=True)
        except MemoryLimitError:
            return meta
        if not isinstance(meta.error, UnsupportedLayoutError):
            real.recorder.first_data_read = real.recorder.first_data_read or locate_error(meta.error)[0]
        return real

    def _erase_read_numbers(self, recorder: Recorder, tree: ModuleTree, example: ExampleInputs) -> None:
        with suppress(MemoryLimitError), _isolate_global_state():
            perturbed = self._record_pass(tree, example, is_real=recorder.values.is_real, is_perturbed=True)
            erase_read_numbers(recorder.layer_list.layers, perturbed.graph.layers, recorder.ops)

    def _record_pass(
        self, tree: ModuleTree, example: ExampleInputs, *, is_real: bool, is_perturbed: bool = False
    ) -> _Recording:
        recorder = Recorder(tree, self.code_file, is_real=is_real, is_perturbed=is_perturbed)
        results: list[tuple[str, Port]] = []
        error = None
        failed_call = ""
        try:
            results = _run_forward(recorder, tree.root, example)
        except MODEL_ERRORS as caught:
            traceback.clear_frames(caught.__traceback__)  # their locals are not tensors that the model stored
            error = caught
            failed_call = recorder.add_faulty_layer(error)
        finally:
            device = next((each.tensor.device for each in tree.tensors.values() if not each.tensor.is_meta), CPU)
            if not recorder.release_tensors(device) and self.outlives_capture:
                self.report(
                    Severity.WARNING,
                    "the pass stored tensors outside the module, and their values could not be computed",
                    "clear the caches and globals that forward fills before you call the module",
                )
        file = self.files[0].name if self.code_file else ""
        layers = recorder.layer_list.layers
        ports = [port for _, port in results]
        graph = Graph(self.stem, layers, recorder.values.weights, ports, framework="pytorch", file=file)
        if not are_positional(paths := [path for path, _ in results]):
            graph.result_keys = paths
        return _Recording(recorder, graph, error, failed_call)

    def _report_failure(self, recording: _Recording, graph: Graph, inputs_line: str) -> None:
        recorder, _, error, failed_call = recording
        assert error is not None
        if not recorder.values.is_real and is_data_dependent_error(error):
            self.diagnostics += create_memory_limit_error(error, self.location).problems
            return
        details = [failed_call]
        if ports := graph.layers[-1].inputs:
            producers = (f"{graph.layers[port[0]].name} ({graph.tensor(port).format_dims()})" for port in ports)
            details.append(f"operands from: {', '.join(producers)}")
        details.append(inputs_line)
        if failed_call.startswith("embedding") and "indices" in str(error):
            details.append("token ids need a dtype, as in --input 1x128:int64")
        self.diagnostics += create_model_error(error, self.location, *details).problems

    def _report_capture_warnings(self, recorder: Recorder, graph: Graph) -> None:
        if (location := recorder.first_data_read) is not None:
            message = "this line needs real values; other inputs or weights may give another graph"
            self.diagnostics.append(Diagnostic(Severity.NOTE, message, location if location.file else self.location))
        if recorder.layer_list.has_untraced_tensors:
            message = (
                "some tensors were computed outside torch's Python functions, so their layers and edges are missing"
            )
            self.report(Severity.WARNING, message)
        elif uncounted := dict.fromkeys(layer.op.type for layer in recorder.layer_list.layers if layer.macs is None):
            self.report(Severity.WARNING, f"cannot count the MACs of {', '.join(uncounted)}")
        used = {name for layer in graph.layers for name in layer.weights}
        if unused := [name for name, weights in graph.weights.items() if weights.learnable and name not in used]:
            listed = [*unused[:MAX_LISTED_NAMES], "..."] if len(unused) > MAX_LISTED_NAMES else unused
            count = graph.parameters(unused)
            message = f"{count.value:,} parameters count in the total, but this pass does not use them"
            if not count.complete:
                message = "this pass does not use some lazy parameters, so their dims are unknown"
            self.report(Severity.NOTE, message, ", ".join(listed))


def _run_forward(recorder: Recorder, root: nn.Module, example: ExampleInputs) -> list[tuple[str, Port]]:
    distinct = ExampleInputs(*map_tensors(torch.Tensor.detach, example))  # a tensor passed twice is two inputs
    for name, tensor in distinct.find_tensors(root):
        recorder.add_input(name, tensor)
    args, kwargs = map_tensors(lambda tensor: recorder.values.get_value(tensor).tensor, distinct)
    # Without torch._dynamo nothing is compiled, and setting the stance would import it.
    stance = torch.compiler.set_stance("force_eager") if "torch._dynamo" in sys.modules else nullcontext()
    with stance, preserve_module_state(root, distinct):
        with recorder.stack.track_calls(), recorder:
            returned = call_model(root, args, kwargs)
        results = recorder.add_results(returned)
        if recorder.values.new_parameters:
            recorder.values.update_parameters({name for each in recorder.layer_list.layers for name in each.weights})
    return results
