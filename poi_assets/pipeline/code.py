"""A hash of the code behind a stage, so that nobody bumps a version by hand."""

import hashlib
import re
from functools import cache
from pathlib import Path

from poi_assets.store.sql import FOLDER, PACKAGE, statement

# Patterns rather than a parser, which would be the main cost of a run with nothing to do.
IMPORT = re.compile(r"^\s*(?:from|import) (poi_assets[\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE)
STATEMENT = re.compile(r"""statement\(\s*["']([\w/]+)["']""")


def _file(module: str) -> Path | None:
    path = PACKAGE.joinpath(*module.split(".")[1:])
    return next((file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()), None)


@cache
def _read(module: str) -> tuple[bytes, set[str]]:
    """A hash of one module with its SQL and templates, and the package's modules that it imports."""
    file = _file(module)
    assert file, module
    text = file.read_text(encoding="utf-8")
    pieces = [
        text,
        *(statement(name) for name in STATEMENT.findall(text) if (FOLDER / f"{name}.sql").exists()),
    ]
    pieces += [path.read_text(encoding="utf-8") for path in sorted(file.parent.glob("templates/*.*"))]
    imported = set()
    for source, names in IMPORT.findall(text):
        imported |= {source, *(f"{source}.{name}" for name in re.findall(r"\w+", names))}
    modules = {name for name in imported if name != "poi_assets" and _file(name)}
    return hashlib.sha256("\0".join(pieces).encode()).digest(), modules


@cache
def code_hash(module: str) -> str:
    """Changes with the module, any module of the package that it imports, or their SQL."""
    found, waiting = set(), {module}
    while waiting:
        found.add(name := waiting.pop())
        waiting |= _read(name)[1] - found
    return hashlib.sha256(b"".join(_read(name)[0] for name in sorted(found))).hexdigest()
