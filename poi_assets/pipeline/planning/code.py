"""A hash of a stage's code, as it was when this process first asked."""

from functools import cache

from poi_assets.store.source import SourceReader

_reader = cache(SourceReader)


@cache
def code_hash(module: str) -> str:
    return _reader().code(module).hash
