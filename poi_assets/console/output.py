"""Messages go to stderr, and leave stdout to the results."""

import sys
import unicodedata

from poi_assets.errors import redacted


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return "".join("�" if unicodedata.category(c) == "Cc" and c not in "\n\t" else c for c in text)


def say(text: str) -> None:
    print(printable(redacted(text)), file=sys.stderr, flush=True)
