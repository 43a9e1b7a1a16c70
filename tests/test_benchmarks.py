"""The benchmarks need peers that the tests do not install, so their imports are read and not run."""

import ast
import importlib
from pathlib import Path

import pytest

SCRIPTS = sorted((Path(__file__).parents[1] / "benchmarks").glob("[a-z]*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_a_benchmark_imports_only_what_the_package_has(script):
    missing = [
        f"{node.module}.{alias.name}"
        for node in ast.walk(ast.parse(script.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("poi_assets")
        for alias in node.names
        if not hasattr(importlib.__import__(node.module, fromlist=[alias.name]), alias.name)
    ]
    assert missing == []
