"""The frontend for a model that is named as `net.py:Name` or `package.module:name`."""

import ast
import importlib
import inspect
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from torch import nn

from dumpgraph.diagnostics import Diagnostic, DumpgraphError, SourceLocation, create_error
from dumpgraph.frontends.inputs import InputSpec
from dumpgraph.frontends.pytorch.capture import ModuleFrontend
from dumpgraph.frontends.pytorch.errors import MODEL_ERRORS, create_memory_limit_error, create_model_error
from dumpgraph.frontends.pytorch.examples import ExampleInputs
from dumpgraph.frontends.pytorch.isolation import call_isolated
from dumpgraph.frontends.pytorch.meta_device import (
    ConstructionMode,
    DataDependentError,
    MemoryBudget,
    MemoryLimitError,
    is_data_dependent_error,
)
from dumpgraph.ir.graph import Graph
from dumpgraph.text import format_suggestion, quote_text


class ReferenceFrontend(ModuleFrontend):
    """Runs the code that `reference` names in a child process, and captures the module that it gives."""

    def __init__(self, reference: str, inputs: list[InputSpec]) -> None:
        self._origin, _, self._name = (reference, "", "") if reference.endswith(".py") else reference.rpartition(":")
        self._inputs = inputs
        self.location = SourceLocation(self._origin)
        path = Path(self._origin)
        is_file = path.suffix == ".py"
        super().__init__(path.stem if is_file else self._name, [path] if is_file else [])
        if is_file and not path.is_file():
            raise create_error("no such file", self.location)
        if is_file and not self._name:
            raise create_error("name the model in this file", self.location, *_list_reference_hints(path))
        if not all(
            part.isidentifier() for part in (self._name if is_file else f"{self._origin}.{self._name}").split(".")
        ):
            raise create_error(
                f"cannot read {quote_text(reference)}", SourceLocation(), "expected net.py:Name or package.module:name"
            )
        self.code_file = str(path.absolute()) if is_file else ""

    def build_graph(self) -> Graph:
        directory = Path(self.code_file).parent if self.code_file else Path.cwd()
        try:
            result, self.diagnostics, self.files = call_isolated(self._build_in_child, directory, self._origin)
        except ChildProcessError as error:
            raise create_error(f"the model's code ended its process: {error}", self.location) from None
        if isinstance(result, DumpgraphError):
            raise result
        return result

    def _build_in_child(self) -> tuple[Graph | DumpgraphError, list[Diagnostic], list[Path]]:
        result: Graph | DumpgraphError
        try:
            result = super().build_graph()
        except DumpgraphError as error:
            result = error
        return result, self.diagnostics, self.files

    def load_module(self) -> tuple[nn.Module, ExampleInputs]:
        try:
            module = self._construct_module()
        except DumpgraphError:
            raise
        except MODEL_ERRORS as error:
            raise create_model_error(error, self.location) from None
        return module, self.create_inputs(module, self._inputs)

    def _construct_module(self) -> nn.Module:
        """Build the module on the meta device, or with real weights if its constructor reads them."""
        try:
            return self._construct_in_mode(ConstructionMode())
        except (RuntimeError, DataDependentError) as error:
            if not is_data_dependent_error(error):
                raise
            try:
                return self._construct_in_mode(ConstructionMode(MemoryBudget()))
            except MemoryLimitError:
                raise create_memory_limit_error(error, self.location) from None

    def _construct_in_mode(self, mode: ConstructionMode) -> nn.Module:
        # A library may read the tensors that it builds on import, so they keep their values.
        package = None if self.code_file else importlib.import_module(self._origin)
        if package is not None and package.__file__:
            self.files = [Path(package.__file__)]
        with mode:
            target = self._resolve_name(package or self._execute_file())
            if callable(target) and not isinstance(target, nn.Module):
                self._check_factory_signature(target)
                target = target()
        if not isinstance(target, nn.Module):
            raise create_error(
                f"{quote_text(self._name)} gives {type(target).__name__}, not a torch.nn.Module", self.location
            )
        return target

    def _execute_file(self) -> ModuleType:
        loader = SourceFileLoader(f"_dumpgraph_{self.stem.replace('.', '_')}", self.code_file)
        module = sys.modules[loader.name] = ModuleType(loader.name)
        module.__file__ = self.code_file
        loader.exec_module(module)
        return module

    def _resolve_name(self, owner: object) -> object:
        for part in self._name.split("."):
            if not hasattr(owner, part):
                raise create_error(
                    f"nothing here is named {quote_text(part)}{format_suggestion(part, dir(owner))}", self.location
                )
            owner = getattr(owner, part)
        return owner

    def _check_factory_signature(self, factory: Callable[..., object]) -> None:
        try:
            inspect.signature(factory).bind()
        except TypeError as error:
            hint = f"name a function that returns the model, such as: def build(): return {self._name}(...)"
            raise create_error(f"cannot call {self._name}(): {error}", self.location, hint) from None


def _list_reference_hints(path: Path) -> list[str]:
    """Return hints that list the definitions in `path`, without running it."""
    hint = [f"pass {path}:NAME, where NAME is a module class, an instance, or a function that returns one"]
    try:
        statements = ast.parse(path.read_bytes()).body
    except SyntaxError, ValueError, OSError:
        return hint
    names = [each.name for each in statements if isinstance(each, ast.ClassDef | ast.FunctionDef)]
    return [*hint, f"it defines: {', '.join(names)}"] if names else hint
