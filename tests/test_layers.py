"""Imports point down the table in docs/architecture.md."""

import ast
import graphlib
from collections import Counter

from tests.support.paths import ROOT

LAYERS = [
    "cli",
    "demo",
    "console",
    "serve",
    "topology.client",
    "topology.trainer",
    "topology.worker",
    "topology.runtime",
    "topology.codec",
    "topology",
    "kafka",
    "learning",
    "model",
    "text.tokenizers",
    "text",
    "corpus",
    "documents",
    "jit",
]
SOURCES = {
    ".".join(path.relative_to(ROOT / "streamclf").with_suffix("").parts): ast.parse(path.read_text())
    for path in ROOT.glob("streamclf/*/**/*.py")
}


def imports(module):
    for node in ast.walk(SOURCES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                yield whole if whole.removeprefix("streamclf.") in SOURCES else node.module


def own_imports(module):
    return {name.removeprefix("streamclf.") for name in imports(module) if name.startswith("streamclf.")}


def rank(module):
    return next(place for place, layer in enumerate(LAYERS) if f"{module}.".startswith(f"{layer}."))


def users(*libraries):
    return {module for module in SOURCES if any(name.split(".")[0] in libraries for name in imports(module))}


def test_imports_point_down():
    upward = [
        f"{module} imports {name}"
        for module in SOURCES
        for name in own_imports(module) - {"errors"}
        if rank(name) < rank(module)
    ]
    assert upward == []


def test_no_modules_import_each_other_in_a_circle():
    graphlib.TopologicalSorter({module: own_imports(module) for module in SOURCES}).prepare()


def test_libraries_stay_where_they_belong():
    assert users("faust", "mode", "aiokafka") == {"topology.runtime.faust_app"}
    assert max(map(rank, users("confluent_kafka"))) == LAYERS.index("kafka")
    assert not users("pickle", "multiprocessing")


def test_a_class_name_means_one_thing():
    names = Counter(
        node.name for tree in SOURCES.values() for node in tree.body if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []
