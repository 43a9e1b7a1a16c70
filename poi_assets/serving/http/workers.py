"""What the worker processes of one server share: a folder, where each says what it is ready to serve."""

import os
import zlib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Workers:
    folder: Path
    count: int

    def _roll(self, milestone: object) -> Path:
        return self.folder / f"{zlib.crc32(repr(milestone).encode()):x}"

    def reach(self, milestone: object) -> int:
        """Say that this worker is there, and count those that have been."""
        with self._roll(milestone).open("ab", buffering=0) as roll:
            roll.write(b".")
            return os.lseek(roll.fileno(), 0, os.SEEK_CUR)

    def all_reached(self, milestone: object) -> bool:
        """It turns true for every worker at the same moment."""
        return self._roll(milestone).stat().st_size >= self.count
