"""What a module's code means, as hashes, so that nobody bumps a version by hand.

That covers the module, the modules that it imports, the files that they name, and the versions of the
libraries that they compute with. Comments, docstrings and layout are left out.
"""

import ast
import hashlib
import re
import sys
import tomllib
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from importlib import metadata, util
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from poi_assets.store.files import read_json, write_json
from poi_assets.store.sql import FOLDER

PLUMBING = {"dagster", "dotenv", "mlflow", "platformdirs", "psutil", "pydantic", "threadpoolctl", "yaml"}
"""Libraries that no result depends on."""
DISTRIBUTIONS = {"sklearn": "scikit-learn", "opening_hours": "opening-hours-py"}
"""Those of ours that go by another name. Searching for one reads every installed package's files."""
TEMPLATES = "templates"
"""A folder that Jinja reads without its being named."""
SQL_TOKEN = re.compile(r"""--.*|('[^']*'|"[^"]*"|[^\s'"-]+|\S)""")
FILE_NAME = re.compile(r"\w[\w/.]{1,60}", re.ASCII)


def text_hash(*texts: str) -> str:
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
    return text_hash(*lines), sorted(imports), sorted(names)


def _parsed(text: str) -> tuple[str, list[str], list[str]]:
    """Parsing every module would double the time of a run with nothing to do, so the results are kept."""
    kept = user_cache_path("poi-assets") / "code" / f"{text_hash(_OWN_CODE, text)}.json"
    if not (found := read_json(kept)):
        found = _parse(text)
        with suppress(OSError):
            write_json(kept, found)
    return found


_OWN_CODE = text_hash(Path(__file__).read_text(encoding="utf-8"), sys.version)


def _meaning(file: Path) -> str:
    text = file.read_text(encoding="utf-8", errors="backslashreplace")
    if file.suffix == ".sql":
        return " ".join(filter(None, SQL_TOKEN.findall(text)))
    return str(tomllib.loads(text) if file.suffix == ".toml" else text)


@cache
def _statements() -> dict[str, list[Path]]:
    return {str(file.relative_to(FOLDER).with_suffix("")): [file] for file in FOLDER.glob("*/*.sql")}


def _data_files(folder: Path) -> dict[str, list[Path]]:
    """What a module in this folder can name: a data file or folder beside it."""
    beside = (
        path
        for path in folder.iterdir()
        if path.suffix != ".py" and (path.name == TEMPLATES or path.is_file())
    )
    found = {path.name: sorted(path.glob("*.*")) if path.name == TEMPLATES else [path] for path in beside}
    return {name: files for name, files in found.items() if all(map(Path.is_file, files))}


@cache
def _distributions(package: str) -> list[str]:
    with suppress(metadata.PackageNotFoundError):
        return [metadata.distribution(DISTRIBUTIONS.get(package, package)).name]
    return list(metadata.packages_distributions().get(package, ()))


def _root(spec: ModuleSpec | None) -> Path | None:
    """A package's folder, or a module's file without its suffix."""
    path = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    return Path(path).with_suffix("") if path else None


def _is_library(root: Path) -> bool:
    return root.parent.name in ("site-packages", "dist-packages")


class Code(NamedTuple):
    files: dict[Path, str]
    """The hash of each source file."""
    libraries: set[str]
    """Each with its version."""
    beside: set[str]
    """The modules that are imported from the reader's folder."""

    @property
    def hash(self) -> str:
        return text_hash(*sorted({*self.files.values(), *self.libraries}))


class SourceReader:
    """Reads each file once, so it takes a new reader to see an edit. It also imports from `folder`."""

    def __init__(self, folder: Path | None = None, ignoring: Collection[str] = ()) -> None:
        self._folder, self._ignored = folder, {*sys.stdlib_module_names, *PLUMBING, *ignoring}
        self.location, self.file = cache(self._location), cache(self._file)
        self._read, self._data_files = cache(self._read_file), cache(_data_files)
        self._version = cache(lambda package: " ".join(map(metadata.version, _distributions(package))))

    def _location(self, package: str) -> Path | None:
        """Where an import would find it, whatever has been imported under that name already."""
        if package in self._ignored:
            return None
        usual = _root(next(filter(None, (finder.find_spec(package, None) for finder in sys.meta_path)), None))
        beside = PathFinder.find_spec(package, [str(self._folder)]) if self._folder else None
        # The folder comes first, but hides no library, and nothing behind a mere subfolder.
        return (
            _root(beside) if beside and not (usual and (_is_library(usual) or not beside.origin)) else usual
        )

    def _file(self, name: str) -> Path | None:
        """The module that a dotted name is, or is defined in."""
        package, *inner = name.split(".")
        if not (root := self.location(package)):
            return None
        path = root.joinpath(*inner)
        found = next(filter(Path.is_file, (path / "__init__.py", path.with_suffix(".py"))), None)
        return found or (self.file(name.rpartition(".")[0]) if inner else None)

    def _read_file(self, file: Path, root: Path) -> tuple[str, list[str]]:
        """A hash of one module with the files that it names, and the absolute names that it imports."""
        code, imports, names = _parsed(util.decode_source(file.read_bytes()))
        nameable = self._data_files(file.parent) | (_statements() if root.name == "poi_assets" else {})
        named = (one for name in sorted({*names, TEMPLATES}) for one in nameable.get(name, ()))
        parent = ".".join(file.parent.relative_to(root.parent).parts)
        return text_hash(code, *map(_meaning, named)), [util.resolve_name(name, parent) for name in imports]

    def code(self, module: str) -> Code:
        own, seen, waiting = {"poi_assets", module.partition(".")[0]}, set(), {module}
        found = Code({}, set(), set())
        while waiting:
            seen.add(name := waiting.pop())
            if not (root := self.location(package := name.partition(".")[0])):
                continue
            if _is_library(root) and package != "poi_assets":
                found.libraries.add(f"{package} {self._version(package)}")
            if (package in own or not _is_library(root)) and (file := self.file(name)):
                found.files[file], imports = self._read(file, root)
                waiting |= set(imports) - seen
                if root.parent == self._folder:
                    parts = file.relative_to(root.parent).with_suffix("").parts
                    found.beside.add(".".join(parts).removesuffix(".__init__"))
        return found
