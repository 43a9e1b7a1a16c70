"""A hash of what a stage's code means, so that nobody bumps a version by hand.

It covers the stage's module, the modules that this imports, the files that they name, and the versions of the
libraries that they compute with. Comments, docstrings and layout are left out.
"""

import ast
import hashlib
import re
import sys
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata, util
from pathlib import Path

from platformdirs import user_cache_path

from poi_assets.store.files import read_json, write_json
from poi_assets.store.sql import FOLDER

PLUMBING = {"dagster", "dotenv", "mlflow", "platformdirs", "psutil", "pydantic", "threadpoolctl"}
"""Libraries that no result depends on."""
TEMPLATES = "templates"
"""A folder that Jinja reads without its being named."""
SQL_TOKEN = re.compile(r"""--.*|('[^']*'|"[^"]*"|[^\s'"-]+|\S)""")
FILE_NAME = re.compile(r"\w[\w/.]{1,60}", re.ASCII)


def _hash(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()


def _parse(text: str) -> tuple[str, list[str], list[str]]:
    """A hash of a module without its docstrings; what it imports; and its strings that may name a file."""
    tree, imports, names = ast.parse(text), set(), set()
    for node in ast.walk(tree):
        match node:
            case ast.Expr(ast.Constant(str())):
                node.value = ast.Constant(...)
            case ast.Import(aliases):
                imports |= {alias.name for alias in aliases}
            case ast.ImportFrom(module, aliases, level):
                source = "." * level + (f"{module}." if module else "")
                imports |= {source + alias.name for alias in aliases}
            case ast.Constant(str(name)) if FILE_NAME.fullmatch(name):
                names.add(name)
    lines = [line for line in ast.unparse(tree).splitlines() if line.strip() not in ("", "...")]
    return _hash(*lines), sorted(imports), sorted(names)


def _parsed(text: str) -> tuple[str, list[str], list[str]]:
    """Parsing every module would double the time of a run with nothing to do, so the results are kept."""
    kept = user_cache_path("poi-assets") / "code" / f"{_hash(_OWN_CODE, text)}.json"
    if not (found := read_json(kept)):
        found = _parse(text)
        with suppress(OSError):
            write_json(kept, found)
    return found


_OWN_CODE = _hash(Path(__file__).read_text(encoding="utf-8"), sys.version)


def _meaning(file: Path) -> str:
    text = file.read_text(encoding="utf-8", errors="backslashreplace")
    if file.suffix == ".sql":
        return " ".join(filter(None, SQL_TOKEN.findall(text)))
    return str(tomllib.loads(text) if file.suffix == ".toml" else text)


@cache
def _data_files(folder: Path) -> dict[str, list[Path]]:
    """What a module in this folder can name: a SQL statement, or a data file or folder beside it."""
    if folder == FOLDER:
        return {str(file.relative_to(FOLDER).with_suffix("")): [file] for file in FOLDER.glob("*/*.sql")}
    beside = (
        path for path in folder.iterdir() if path.suffix != ".py" and not (path / "__init__.py").exists()
    )
    found = {path.name: sorted(path.glob("*.*")) if path.name == TEMPLATES else [path] for path in beside}
    return _data_files(FOLDER) | {
        name: files for name, files in found.items() if all(map(Path.is_file, files))
    }


@cache
def _location(package: str) -> Path | None:
    spec = None if package in {*sys.stdlib_module_names, *PLUMBING} else util.find_spec(package)
    path = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    return Path(path).with_suffix("") if path else None


@cache
def _file(name: str) -> Path | None:
    """The module that a dotted name is, or is defined in."""
    package, *inner = name.split(".")
    path = (_location(package) or Path()).joinpath(*inner)
    found = next((file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()), None)
    return found or (_file(name.rpartition(".")[0]) if inner else None)


@cache
def _read(file: Path, package: str) -> tuple[str, list[str]]:
    """A hash of one module with the files that it names, and the absolute names that it imports."""
    code, imports, names = _parsed(file.read_text(encoding="utf-8"))
    named = (one for name in sorted({*names, TEMPLATES}) for one in _data_files(file.parent).get(name, ()))
    parent = ".".join(file.parent.relative_to((_location(package) or file).parent).parts)
    return _hash(code, *map(_meaning, named)), [util.resolve_name(name, parent) for name in imports]


@cache
def _version(package: str) -> str:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version({"sklearn": "scikit-learn"}.get(package, package))
    return " ".join(map(metadata.version, metadata.packages_distributions().get(package, ())))


def _parts(module: str) -> Iterator[str]:
    own, seen, waiting = {"poi_assets", module.partition(".")[0]}, set(), {module}
    while waiting:
        seen.add(name := waiting.pop())
        if not (location := _location(package := name.partition(".")[0])):
            continue
        if package not in own and location.parent.name in ("site-packages", "dist-packages"):
            yield f"{package} {_version(package)}"
        elif file := _file(name):
            code, imports = _read(file, package)
            waiting |= set(imports) - seen
            yield code


@cache
def code_hash(module: str) -> str:
    return _hash(*sorted(set(_parts(module))))
