"""`forgotten.json`: what has been erased from a dataset, which no import or undo brings back."""

import hashlib
import json
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date

from poi_assets.errors import UserError
from poi_assets.store.files import write_json
from poi_assets.store.home import DatasetHome

HEXADECIMAL = re.compile("[0-9a-f]{32,64}")


@dataclass(frozen=True)
class Forgotten:
    """Erased users, known only by salted hashes. Call it with an id to ask whether that user is one."""

    salt: str = field(default_factory=lambda: secrets.token_hex(16))
    digests: frozenset[str] = frozenset()
    places: frozenset[str] = frozenset()
    """The hashes of their homes, which no catalogue brings back."""
    before: date | None = None
    """The retention limit: check-ins of earlier days are erased."""

    def digest(self, text: str) -> str:
        return hashlib.sha256((self.salt + text).encode(errors="replace")).hexdigest()

    def __call__(self, user_id: str) -> bool:
        return self.digest(user_id) in self.digests

    @property
    def anything(self) -> bool:
        return bool(self.digests or self.before)

    @property
    def stamp(self) -> str:
        """Changes whenever there is more to erase."""
        return self.digest(f"{sorted(self.digests)} {self.before}")[:16] if self.anything else ""

    def parameters(self, digests: frozenset[str]) -> dict[str, object]:
        """What the SQL macro `among` takes."""
        return {"salt": self.salt, "digests": sorted(digests)}

    def masked(self, path: str) -> str:
        """A file's name without any forgotten user's id, since exports are often named after their user."""
        for word in (r"[^/]+(?=\.\w+$)", r"[^/.]+", r"[\w-]+", r"[^/._]+", r"[^\W_]+"):
            path = re.sub(word, lambda match: "…" if self(match[0]) else match[0], path)
        return path


def forgotten(dataset: DatasetHome) -> Forgotten:
    """The erased users. One small file is read, so a server can ask on every request."""
    path = dataset.root / "forgotten.json"
    try:
        stored = json.loads(path.read_bytes())
        found = Forgotten(
            stored["salt"],
            frozenset(stored["digests"]),
            frozenset(stored.get("places", ())),
            date.fromisoformat(stored["before"]) if stored.get("before") else None,
        )
        if not all(map(HEXADECIMAL.fullmatch, [found.salt, *found.digests, *found.places])):
            raise ValueError("not a hash")
    except FileNotFoundError:
        return Forgotten()
    except (ValueError, LookupError, TypeError) as error:  # taking it for empty would bring erased users back
        raise UserError(f"{path}, the list of erased users, is damaged. Restore it from a backup.") from error
    return found


def mark_forgotten(
    dataset: DatasetHome, user_ids: Iterable[str] = (), places: Iterable[str] = (), before: date | None = None
) -> None:
    """Add to the erased users or their homes, or move the retention limit on.

    The caller holds the warehouse lock.
    """
    known = forgotten(dataset)
    limit = max(filter(None, [known.before, before]), default=None)
    stored = {
        "salt": known.salt,
        "digests": sorted(known.digests.union(map(known.digest, user_ids))),
        "places": sorted(known.places.union(map(known.digest, places))),
        "before": limit and limit.isoformat(),
    }
    write_json(dataset.root / "forgotten.json", stored)
