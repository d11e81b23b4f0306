"""pipeline/ and storage/ import neither each other nor jobs/."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def folders_imported(source, package):
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{module}.{alias.name}" for alias in node.names]
    return {name.split(".")[1] for name in names if name.startswith("corpusvec.")}


@pytest.mark.parametrize("folder", ["pipeline", "storage"])
def test_a_folder_imports_only_itself(folder):
    paths = list((ROOT / folder).rglob("*.py"))
    assert paths
    for path in paths:
        package = ".".join(("corpusvec", *path.relative_to(ROOT).parent.parts))
        assert folders_imported(path.read_text("utf-8"), package) <= {folder}, path


@pytest.mark.parametrize(
    "line", ["import corpusvec.jobs.cli", "from corpusvec import jobs", "from ..jobs import run"]
)
def test_each_spelling_of_an_import_is_seen(line):
    assert folders_imported(f"def late():\n    {line}", "corpusvec.storage") == {"jobs"}
