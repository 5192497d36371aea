"""The frontend for a transformers model, which is built from its config alone."""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import transformers
from torch import nn

from dumpgraph.diagnostics import Severity, SourceLocation, create_error
from dumpgraph.frontends.files import decode_text, read_file
from dumpgraph.frontends.inputs import InputSpec
from dumpgraph.frontends.pytorch.capture import ModuleFrontend
from dumpgraph.frontends.pytorch.errors import MODEL_ERRORS, format_error_lines
from dumpgraph.frontends.pytorch.examples import ExampleInputs
from dumpgraph.frontends.pytorch.meta_device import ConstructionMode
from dumpgraph.frontends.pytorch.transformers_api import instantiate_model
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.shapes import UNKNOWN_DTYPE
from dumpgraph.text import format_suggestion, quote_text


@contextmanager
def _configure_transformers() -> Iterator[None]:
    """Silence the warnings about training and generating, and keep models from fetching compiled kernels."""
    with ExitStack() as stack:
        stack.callback(transformers.logging.set_verbosity, transformers.logging.get_verbosity())
        transformers.logging.set_verbosity(logging.ERROR)
        if "USE_HUB_KERNELS" in os.environ:
            stack.callback(os.environ.update, USE_HUB_KERNELS=os.environ["USE_HUB_KERNELS"])
        else:
            stack.callback(os.environ.pop, "USE_HUB_KERNELS")
        os.environ["USE_HUB_KERNELS"] = "NO"
        yield


class HuggingFaceFrontend(ModuleFrontend):
    """Reads `reference`: `hf:org/name`, a `config.json`, or its directory."""

    def __init__(self, reference: str, inputs: list[InputSpec]) -> None:
        self._inputs = inputs
        self._name_or_path = reference.removeprefix("hf:")
        path = Path(self._name_or_path)
        file = path / "config.json" if path.is_dir() else path
        if not self._name_or_path:
            raise create_error("name a model, as in hf:openai-community/gpt2")
        if file.is_file():
            self.location = SourceLocation(str(file))
            super().__init__(
                (file.resolve().parent.name if file.name == "config.json" else file.stem) or "model", [file]
            )
        elif path.is_dir() or self._name_or_path == reference or self._name_or_path.startswith((".", "/")):
            raise create_error("no such file", SourceLocation(str(file)))
        else:
            self.location = SourceLocation(reference)
            super().__init__(path.name)

    def build_graph(self) -> Graph:
        with _configure_transformers():
            graph = super().build_graph()
        if any("quantization_config." in name for name in graph.config):
            # The quantizer's library decides which matrices are packed, and what it stores beside them.
            for name, weights in graph.weights.items():
                if weights.learnable and len(weights.dims or ()) > 1:
                    graph.weights[name] = weights._replace(dtype=UNKNOWN_DTYPE)
            self.report(Severity.NOTE, "the config has a quantization_config, so the bytes of its matrices are unknown")
        return graph

    def load_module(self) -> tuple[nn.Module, ExampleInputs]:
        config = self._read_config()
        try:
            with ConstructionMode():
                model = instantiate_model(self._find_model_class(config), config)
        except MODEL_ERRORS as error:
            raise create_error(
                "transformers cannot build this model", self.location, *format_error_lines(error)
            ) from None
        return model, self.create_inputs(model, self._inputs)

    def _read_config(self) -> Any:
        if not self.files:
            return self._load_config(self._name_or_path)
        with tempfile.TemporaryDirectory() as directory:  # transformers takes only a path, and no BOM
            text = decode_text(read_file(self.files[0]), self.location.file)
            Path(directory, "config.json").write_text(text, "utf-8")
            return self._load_config(directory)

    def _load_config(self, name_or_path: str) -> Any:
        try:
            fields, _ = transformers.PreTrainedConfig.get_config_dict(name_or_path)
            model_type = str(fields.get("model_type", ""))
            if model_type in transformers.CONFIG_MAPPING:
                return transformers.AutoConfig.from_pretrained(name_or_path, trust_remote_code=False)
        except Exception as error:
            cause = error.__context__ if self.files and isinstance(error.__context__, ValueError) else error
            location = self.location._replace(line=getattr(cause, "lineno", None))
            raise create_error("cannot read the config", location, *format_error_lines(cause)) from None
        if "auto_map" in fields:
            hint = "if you trust it, build the model in a Python file and pass that as net.py:build"
            raise create_error("this model needs code of its own, which dumpgraph does not run", self.location, hint)
        if not model_type:
            raise create_error('this is no transformers config: it has no "model_type"', self.location)
        suggestion = format_suggestion(model_type, transformers.CONFIG_MAPPING.keys())
        raise create_error(
            f"transformers {transformers.__version__} has no model type {quote_text(model_type)}{suggestion}",
            self.location,
        )

    def _find_model_class(self, config: Any) -> Any:
        for name in config.architectures or ():
            candidate = getattr(transformers, name, None) if name in dir(transformers) else None
            if isinstance(candidate, type) and issubclass(candidate, transformers.PreTrainedModel):
                return candidate
        base_class: Any = transformers.MODEL_MAPPING[type(config)]
        base_class = base_class[0] if isinstance(base_class, tuple) else base_class
        message = f'"architectures" names no class of transformers, so this is {base_class.__name__}, without a head'
        self.report(Severity.NOTE, message)
        return base_class
