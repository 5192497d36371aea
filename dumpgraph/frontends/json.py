"""A graph that was saved with `-f json`."""

import json
from collections.abc import Sequence
from pathlib import Path

from dumpgraph.diagnostics import Diagnostic, Severity, SourceLocation, create_error
from dumpgraph.frontends.base import Frontend
from dumpgraph.frontends.files import decode_text, read_file
from dumpgraph.frontends.inputs import InputSpec
from dumpgraph.ir.deserialization import DumpFormatError, deserialize_graph
from dumpgraph.ir.graph import Graph


class JsonFrontend(Frontend):
    """Reads the dump at `path`."""

    def __init__(self, path: Path, inputs: Sequence[InputSpec] = ()) -> None:
        super().__init__(path.stem, [path])
        self._location = SourceLocation(str(path))
        if inputs:
            message = "a saved dump keeps its dims; --input does not apply"
            self.diagnostics.append(Diagnostic(Severity.NOTE, message, self._location))
        try:
            self._document = json.loads(decode_text(read_file(path), str(path)))
        except json.JSONDecodeError as error:
            raise create_error(
                f"this is not valid JSON: {error.msg}", SourceLocation(str(path), error.lineno)
            ) from None
        except RecursionError, ValueError:
            raise create_error(
                "this JSON is nested too deeply, or has a number that is too long", self._location
            ) from None
        if not isinstance(self._document, dict) or "format_version" not in self._document:
            hint = "a Hugging Face configuration must be named config.json"
            raise create_error('this JSON is not a saved dump: it has no "format_version"', self._location, hint)

    def build_graph(self) -> Graph:
        try:
            return deserialize_graph(self._document)
        except DumpFormatError as error:
            raise create_error(str(error), self._location) from None
        finally:
            self._document = None
