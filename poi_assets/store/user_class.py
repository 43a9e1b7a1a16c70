"""A class of the user's, named `package.module:Class`: finding it, and importing one version of its code."""

import importlib
import re
import sys
import threading
import traceback
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import cache_from_source
from pathlib import Path

from poi_assets.errors import PluginFailed, Unsupported, UserError
from poi_assets.store.source import Code, SourceReader, text_hash

NAME = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*:[A-Za-z_]\w*", re.ASCII)
MAX_MESSAGE = 500

_importing = threading.RLock()


def short_name(name: str) -> str:
    """`ease`, for `mypkg.ease:Ease`."""
    return name.rpartition(":")[2].lower()


def full_name(name: str, known: Collection[str]) -> str:
    """The one known name that this is short for, or else itself."""
    fitting = [one for one in known if ":" in one and short_name(one) == name.lower()]
    return fitting[0] if len(fitting) == 1 and name not in known else name


@contextmanager
def blaming(name: str, doing: str) -> Iterator[None]:
    """Whatever the user's code raises in the block becomes one line, with its place in their files."""
    try:
        yield
    except Unsupported, PluginFailed:
        raise
    except (Exception, SystemExit) as error:
        package = name.partition(":")[0].partition(".")[0]
        places = [
            f" ({Path(frame.f_code.co_filename).name}, line {line})"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__", "").partition(".")[0] == package
        ]
        cause = f"{type(error).__name__}: {str(error)[:MAX_MESSAGE]}".removesuffix(": ")
        raise PluginFailed(f"{name} raised {cause} {doing}{''.join(places[-1:])}") from error


def _code(name: str, folder: Path | None) -> Code:
    if not NAME.fullmatch(name):
        raise UserError(f'{name!r} names no class. Write it as "package.module:Class".')
    module = name.partition(":")[0]
    package = module.partition(".")[0]
    if package == "__main__":
        raise UserError(f"{name} must be in a module of its own, so that other processes can import it.")
    importlib.invalidate_caches()
    reader = SourceReader(folder, ignoring=["poi_assets"])
    file = reader.file(module)
    if folder and (folder / f"{package}.py").is_file() and reader.location(package) != folder / package:
        raise UserError(f"{folder / package}.py has the name of an installed module. Rename the file.")
    if not file or module.rpartition(".")[2] not in (file.stem, file.parent.name):
        beside = f", or put {module.replace('.', '/')}.py in {folder}" if folder else ""
        hint = " Leave `.py` out of the name." * module.endswith(".py")
        raise UserError(f"There is no module {module}, for {name}. Install its package{beside}.{hint}")
    with blaming(name, "on import"):
        return reader.code(module)


@dataclass(frozen=True)
class UserClass:
    name: str
    folder: Path | None
    """Where its module is looked for first."""
    source: str
    """A hash of its own source files. A fit is scored by no other code than made it."""
    libraries: str = ""
    """A hash of their versions. An upgrade makes a fit stale, but does not stop it from being served."""

    @staticmethod
    def find(name: str, folder: Path | None) -> UserClass:
        """The class as its files are now. Nothing is imported."""
        files, libraries, _ = _code(name, folder)
        return UserClass(name, folder, text_hash(*sorted(files.values())), text_hash(*sorted(libraries)))

    @property
    def fingerprint(self) -> str:
        return text_hash(self.source, self.libraries)

    def is_current(self) -> bool:
        with suppress(UserError):
            return UserClass.find(self.name, self.folder).source == self.source
        return False

    def load(self) -> type:
        with _importing:
            return _imported(UserClass(self.name, self.folder, self.source))


def _forget(files: Collection[Path]) -> None:
    """Have the next import read these files again. What was imported from them goes on working."""
    paths = set(map(str, files))
    for name, module in list(sys.modules.items()):
        if getattr(module, "__dict__", {}).get("__file__") in paths and name != "__main__":
            del sys.modules[name]
            parent, _, child = name.rpartition(".")
            getattr(sys.modules.get(parent), "__dict__", {}).pop(child, None)
    for file in files:
        with suppress(OSError):  # Python takes it for current after a quick edit that keeps the size
            if (compiled := Path(cache_from_source(str(file)))).stat().st_mtime < file.stat().st_mtime:
                compiled.unlink()


def _forget_packages(packages: Collection[str]) -> None:
    for name in [name for name in list(sys.modules) if name.partition(".")[0] in packages]:
        del sys.modules[name]


@dataclass(frozen=True)
class _Finder(MetaPathFinder):
    """Finds these names in the folder, whose other files thus hide nothing."""

    folder: Path | None
    packages: set[str]

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(self.folder)]) if name in self.packages else None


@contextmanager
def _importing_from(folder: Path | None, names: Collection[str]) -> Iterator[None]:
    finder = _Finder(folder, {name.partition(".")[0] for name in names})
    _forget_packages(finder.packages)  # they may be another home's
    sys.meta_path.insert(0, finder)
    try:
        yield
        for name in names:  # a function may import it later
            importlib.import_module(name)
    finally:
        sys.meta_path.remove(finder)


@cache
def _imported(wanted: UserClass) -> type:
    """A server or a notebook outlives an edit, so each version of the code is imported afresh."""
    module, _, attribute = wanted.name.partition(":")
    if not wanted.is_current():
        raise UserError(f"The code of {wanted.name} has changed since it was fitted. `poi run` refits it.")
    files, _, beside = _code(wanted.name, wanted.folder)
    _forget(files)
    if module in sys.modules:  # so from another file
        _forget_packages([module.partition(".")[0]])
    with blaming(wanted.name, "on import"), _importing_from(wanted.folder, beside):
        found = getattr(importlib.import_module(module), attribute, None)
    if not isinstance(found, type):
        raise UserError(f"The module {module} has no class {attribute}.")
    return found
