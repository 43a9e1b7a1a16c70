"""Text files of any encoding, as the plain UTF-8 that DuckDB reads."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from poi_assets.data.ingest.formats.packing import BLOCK
from poi_assets.data.ingest.formats.table import Reader
from poi_assets.errors import UserError

WESTERN = "cp1252"  # which covers Latin-1's letters
LATIN = (WESTERN, "cp1250", "cp1254", "cp1257")
OTHER_SCRIPTS = (
    "cp1251",
    "cp1253",
    "cp1255",
    "cp1256",
    "cp874",
    "cp932",
    "euc_jis_2004",
    "gb18030",
    "cp949",
    "big5hkscs",
)
# How far chardet's best guess must lead the usual encoding: to be taken, and to be worth a question.
SURE_LEAD, DOUBTFUL_LEAD = 0.05, 0.01
SAMPLE_CELLS = 2000
# Byte-order marks and NULs go. No-break spaces, and the two separators that our SQL uses, become spaces.
UNWANTED = {"\ufeff": "", "\0": "", "\xa0": " ", "\u202f": " ", "\x1e": " ", "\x1f": " "}


def blocks(path: Path) -> Iterator[bytes]:
    """The file's bytes, cut at line breaks where there are any."""
    with path.open("rb") as file:
        while block := file.read(BLOCK) + file.readline(BLOCK):
            yield block


def known_encoding(name: str) -> str:
    try:
        "".encode(name) or b"a".decode(
            name, "ignore"
        )  # `codecs.lookup` alone would let in base64 and the like
        return codecs.lookup(name).name
    except LookupError, ValueError:
        raise UserError(
            f"--encoding {name} is not a known encoding. Some are cp1251, shift_jis and gbk."
        ) from None


def _accented_cells(path: Path) -> list[bytes]:
    """The first different cells that are not ASCII. Ids and numbers would only drown the evidence."""
    cells: dict[bytes, None] = {}
    for looked_at, block in enumerate(block for block in blocks(path) if not block.isascii()):
        lines = b"\n".join(line for line in block.splitlines() if not line.isascii())
        cells |= dict.fromkeys(cell for cell in re.split(rb'[\n\t,;"]', lines) if not cell.isascii())
        if len(cells) >= SAMPLE_CELLS or looked_at >= 3:
            break
    return list(cells)[:SAMPLE_CELLS]


def detect(reader: Reader, path: Path) -> tuple[str, str | None]:
    """A file's encoding, and another that it may well be instead."""
    import chardet

    with path.open("rb") as file:
        head = file.read(4096)
    if b"\0" in head and (wide := chardet.detect(head, compat_names=False)["encoding"] or "").startswith(
        ("utf-16", "utf-32")
    ):
        return wide, None
    cells, given = _accented_cells(path), reader.chosen.encoding
    # Detectors rule UTF-8 out at the first cut byte, yet text in another encoding is hardly ever valid UTF-8.
    sound = sum(cell.decode(errors="ignore").encode() == cell for cell in cells)
    if sound == len(cells) or (not given and sound >= len(cells) / 2):
        return "utf-8", None
    return (given, None) if given else _code_page(b" ".join(cells), reader.remembered.encoding or WESTERN)


def _code_page(sample: bytes, usual: str) -> tuple[str, str | None]:
    import chardet

    whole_words = re.search(rb"[\x81-\xff].?[\x81-\xff].?[\x81-\xff]", sample)  # as other scripts have
    candidates = {usual, *LATIN, *(OTHER_SCRIPTS if whole_words else ())}
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=candidates, compat_names=False
    )
    scores = {str(guess["encoding"]): guess["confidence"] for guess in guesses if guess["encoding"]}
    best = next(iter(scores), usual)
    lead = scores.get(best, 0) - scores.get(usual, 0)
    as_usual, as_best = (sample.decode(name, "replace") for name in (usual, best))
    if "\ufffd" not in as_usual and (as_usual == as_best or lead < DOUBTFUL_LEAD):
        return usual, None
    return (best, None) if lead >= SURE_LEAD else (usual, best)


def as_utf8(reader: Reader, path: Path, encoding: str) -> Path:
    """The text with lines that end in LF, and without `UNWANTED`. It is copied only if it differs."""
    texts = (block.decode(errors="replace") for block in blocks(path))
    if encoding == "utf-8" and not any(odd in text for text in texts for odd in (*UNWANTED, "\r", "\ufffd")):
        return path
    copy = reader.new_file()
    with path.open(encoding=encoding, errors="replace") as file, copy.open("w", encoding="utf-8") as out:
        while text := file.read(BLOCK):
            for old, new in UNWANTED.items():
                text = text.replace(old, new)
            out.write(text)
    return copy
