"""Imports follow the table in docs/architecture.md, and form no cycle. Lazy imports count too."""

import ast
import graphlib

import pytest

from tests.support import ROOT

BASE = {"diagnostics", "gc_control", "processes", "progress", "text", "version"}
CORE = {"ir", "passes", "analysis", "diagram", "layout", "renderers", "export"}
ALLOWED_IMPORTS = {
    **{name: set() for name in BASE},
    "schema": set(),
    "ir": set(),
    "passes": {"ir"},
    "analysis": {"ir", "passes"},
    "frontends": {"ir", "passes", "schema"},
    "diagram": {"ir", "passes", "analysis"},
    "layout": {"diagram"},
    "renderers": CORE - {"export"},
    "export": CORE,
    "model": {"ir", "schema", "frontends"},
    "callbacks": {*CORE, "model"},
    "runtime": {*CORE, "schema", "frontends", "model", "callbacks"},
    "api": {*CORE, "frontends", "model", "callbacks", "runtime"},
    "cli": {"api"},
    "sphinx": {"api"},
    "__init__": {"api"},
    "__main__": {"cli"},
}
MODULE_PATHS = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted((ROOT / "dumpgraph").rglob("*.py"))
}


def find_imports(node, *, with_type_checking):
    """Yield the names of the project's modules that `node` imports."""
    names = []
    if isinstance(node, ast.ImportFrom):
        submodules = (f"{node.module}.{alias.name}" for alias in node.names)
        names = [name if name in MODULE_PATHS else node.module for name in submodules]
    elif isinstance(node, ast.Import):
        names = [alias.name for alias in node.names]
    elif with_type_checking or not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from find_imports(child, with_type_checking=with_type_checking)
    yield from (name for name in names if name.partition(".")[0] == "dumpgraph")


def build_import_graph(*, with_type_checking):
    trees = {name: ast.parse(path.read_text("utf-8")) for name, path in MODULE_PATHS.items()}
    return {name: set(find_imports(tree, with_type_checking=with_type_checking)) for name, tree in trees.items()}


def get_package(module, depth=1):
    return [*module.split("."), "__init__", "__init__"][depth]


IMPORTS = build_import_graph(with_type_checking=True)


@pytest.mark.parametrize("package", sorted(set(map(get_package, MODULE_PATHS))))
def test_import_table(package):
    allowed = {package, *BASE, *ALLOWED_IMPORTS[package]}
    edges = [(module, target) for module in IMPORTS if get_package(module) == package for target in IMPORTS[module]]
    assert [edge for edge in edges if get_package(edge[1]) not in allowed] == []


def test_modules_form_no_cycle():
    order = list(graphlib.TopologicalSorter(build_import_graph(with_type_checking=False)).static_order())
    assert set(order) == set(MODULE_PATHS)


def test_import_table_has_no_cycle():
    table = {package: allowed - {package} for package, allowed in ALLOWED_IMPORTS.items()}
    assert set(graphlib.TopologicalSorter(table).static_order()) == set(table)


@pytest.mark.parametrize("framework", ["lbann", "pytorch", "onnx"])
def test_frontends_are_independent(framework):
    modules = [module for module in IMPORTS if module.startswith(f"dumpgraph.frontends.{framework}")]
    imported = {get_package(target, 2) for module in modules for target in IMPORTS[module]}
    assert imported & {"lbann", "pytorch", "onnx"} == {framework}
