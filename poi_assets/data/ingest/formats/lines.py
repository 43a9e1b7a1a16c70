"""A look at all the lines of a UTF-8 file, before any work is done on it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from poi_assets.data.ingest.formats.encoding import blocks
from poi_assets.data.ingest.formats.table import SAMPLE_ROWS
from poi_assets.errors import UserError
from poi_assets.progress import reporter

MAX_LINE_BYTES = 4 << 20
SAMPLE_BYTES = 4 * MAX_LINE_BYTES


@dataclass(frozen=True)
class Lines:
    head: list[str]  # the first ones
    unended: str | None  # the last one, if no line break follows it
    count: int  # up to the last that is not empty
    longest: int  # in bytes
    has_empty: bool  # among those counted
    has_quotes: bool
    has_padded_quotes: bool


def survey(path: Path, label: str) -> Lines:
    reached = reporter("reading", path.stat().st_size)
    done = ended = count = filled = longest = start = 0  # `start` is where the present line began
    quotes = padded = False
    for block in blocks(path):
        ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + done
        done += len(block)
        lengths = np.diff(ends, prepend=start - 1, append=done) - 1  # the last line is still open
        longest = max(longest, int(lengths.max()))
        if longest > MAX_LINE_BYTES:
            raise UserError(
                f"{label} has a line longer than {MAX_LINE_BYTES >> 20} MiB. Give one record per line."
            )
        if len(full := np.flatnonzero(lengths)):
            count = ended + int(full[-1]) + 1
        filled += int(np.count_nonzero(lengths[:-1]))
        ended, start = ended + len(ends), int(ends[-1]) + 1 if len(ends) else start
        if b'"' in block:
            quotes, padded = True, padded or b'  "' in block
        reached(done)
    with path.open("rb") as file:
        head: list[str] = []
        while len(head) < SAMPLE_ROWS and file.tell() < SAMPLE_BYTES and (line := file.readline()):
            head.append(line.decode().removesuffix("\n"))
        file.seek(start)
        unended = file.read().decode() or None
    return Lines(head, unended, count, longest, filled + bool(unended) < count, quotes, padded)
