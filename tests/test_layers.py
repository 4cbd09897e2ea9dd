"""Imports point down the table in docs/architecture.md."""

import ast

from tests.support.needs import ROOT

LAYERS = ["cli", "demo", "console", "topology", "kafka", "learning", "model", "text", "corpus", "documents"]
BROKER_LIBRARIES = {"confluent_kafka", "faust", "aiokafka", "mode"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_down():
    packages = {path.parent.name for path in ROOT.glob("streamclf/*/__init__.py")}
    assert packages == set(LAYERS)
    upward = [
        f"{path.relative_to(ROOT)} imports {'.'.join(name)}"
        for rank, layer in enumerate(LAYERS)
        for path in (ROOT / "streamclf" / layer).rglob("*.py")
        for name in imports(path)
        if (name[0] == "streamclf" and name[1] in LAYERS[:rank])
        or (name[0] in BROKER_LIBRARIES and rank > LAYERS.index("kafka"))
        or name[0] in ("pickle", "multiprocessing")
    ]
    assert upward == []
