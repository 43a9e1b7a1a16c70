"""The id with which a home folder tags what it creates in MLflow, to tell its own from others'."""

import secrets
from dataclasses import asdict, dataclass
from pathlib import Path

from poi_assets.store.files import read_required, write_json
from poi_assets.store.home import Home

FILE = "identity.json"
REMEDY = "Restore it from a backup. Deleting it disowns what this folder has created in MLflow."


@dataclass(frozen=True)
class Identity:
    id: str
    root: str
    """Where the folder was last used."""
    copied_from: tuple[str, ...] = ()


def _read(root: Path) -> Identity | None:
    return read_required(root / FILE, Identity, REMEDY)


def _is_copy(known: Identity, home: Home) -> bool:
    """A folder that was moved has left nothing behind."""
    try:
        original = _read(Path(known.root))
    except PermissionError:
        return True
    return original is not None and original.id == known.id and not home.root.samefile(known.root)


def identity(home: Home) -> Identity:
    """A moved folder keeps its id, and a copy gets a new one."""
    if (known := _read(home.root)) and known.root == str(home.root):
        return known
    with home.lock("identity"):
        known = _read(home.root)
        if known and not _is_copy(known, home):
            found = Identity(known.id, str(home.root), known.copied_from)
        else:
            ancestors = (*known.copied_from, known.id) if known else ()
            found = Identity(secrets.token_hex(4), str(home.root), ancestors)
        write_json(home.root / FILE, asdict(found))
    return found
