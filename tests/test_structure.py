"""The package's layout shows which way data flows."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name

from bench import ROOT

LAYERS = ["_base", "_kernels", "_spline", "_model", "_data", "_noise", "_solve", "_search", "_select", "_engine"]
LAYERS += ["_inference", "_result", "_api", "sklearn"]
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path
    for path in (ROOT / "fastknots").rglob("*.py")
    if path.stem != "__init__"
}


def imports(module):
    found = set()
    for node in ast.walk(ast.parse(FILES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            found |= {source, *(f"{source}.{alias.name}" for alias in node.names)}
    return found & set(FILES)


def layer(module):
    return LAYERS.index(module.split(".")[1])


def test_there_is_no_import_circle():
    graph = {module: imports(module) for module in FILES}
    assert sum(map(len, graph.values())) > len(FILES)
    assert len(list(TopologicalSorter(graph).static_order())) == len(FILES)


def test_a_folder_imports_only_from_those_above_it():
    assert not [(module, other) for module in FILES for other in imports(module) if layer(other) > layer(module)]


def test_the_keywords_stop_at_the_public_functions():
    readers = [module for module, path in FILES.items() if "Options" in path.read_text(encoding="utf-8")]
    assert min(map(layer, readers)) == LAYERS.index("_api")
