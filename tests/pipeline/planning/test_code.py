import importlib
from importlib import metadata
from pathlib import Path

import pytest

from poi_assets.pipeline.planning import code

FILES = {
    "stage.py": '"""A stage."""\nfrom . import helper\nfrom other.deep import VALUE\nx = "table.toml"\n',
    "helper.py": 'def work():\n    """Does it."""\n    return 1  # one\n',
    "unused.py": "x = 1\n",
    "table.toml": "# A table\nkey = 1\n",
    "../other/__init__.py": "",
    "../other/deep.py": "VALUE = 1\n",
    "__init__.py": "",
}


def forget_what_was_read():
    for cached in vars(code).values():
        getattr(cached, "cache_clear", lambda: None)()
    importlib.invalidate_caches()


@pytest.fixture
def hash_with(tmp_path, monkeypatch):
    """The hash of a stage in a package of its own, after an edit to one file."""
    for folder in ("mine", "other"):
        (tmp_path / folder).mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def edited(file="", old="", new=""):
        for name, text in FILES.items():
            (tmp_path / "mine" / name).write_text(text.replace(old, new) if name == file else text)
        forget_what_was_read()
        return code.code_hash("mine.stage")

    yield edited
    forget_what_was_read()


@pytest.mark.parametrize(
    ("file", "old", "new", "matters"),
    [
        ("helper.py", "# one", "# a comment\n", False),
        ("helper.py", "Does it.", "Does it well.\n\n    More.\n    ", False),
        ("stage.py", '"""A stage."""', "", False),
        ("table.toml", "A table", "Another", False),
        ("unused.py", "1", "2", False),
        ("helper.py", "return 1", "return 2", True),
        ("table.toml", "1", "2", True),
        ("../other/deep.py", "1", "2", True),
    ],
)
def test_the_hash_follows_meaning_through_any_import(hash_with, file, old, new, matters):
    assert (hash_with(file, old, new) != hash_with()) == matters


@pytest.mark.parametrize(
    ("library", "changed", "unchanged"),
    [
        ("implicit", ["baselines"], "maps"),
        ("scikit-learn", ["fused"], "baselines"),
        ("mlflow", [], "publish"),
    ],
)
def test_a_new_release_of_a_library_changes_the_stages_that_compute_with_it(
    monkeypatch, library, changed, unchanged
):
    def hashes():
        forget_what_was_read()
        return {name: code.code_hash(f"poi_assets.pipeline.stages.{name}") for name in (*changed, unchanged)}

    before, version = hashes(), metadata.version
    with monkeypatch.context() as patch:
        patch.setattr(metadata, "version", lambda name: version(name) + "+1" * (name == library))
        after = hashes()
    assert [name for name in before if before[name] != after[name]] == changed
    assert hashes() == before


@pytest.mark.parametrize(
    ("edited", "addition", "changed", "unchanged"),
    [
        ("models/topics/lda.py", "\nx = 1", ["topics"], "baselines"),
        ("errors.py", "\n# a comment", [], "baselines"),
        ("sql/split/temporal.sql", "\nLIMIT 1", ["data"], "baselines"),
        ("sql/split/temporal.sql", "\n-- it's a comment", [], "data"),
        ("data/categories.toml", "\nmore = 1", ["data"], None),
        ("report/templates", "\n", ["report"], "evaluation"),
    ],
)
def test_our_stages_follow_their_imports_sql_and_data(monkeypatch, edited, addition, changed, unchanged):
    def hashes():
        forget_what_was_read()
        names = filter(None, (*changed, unchanged))
        return {name: code.code_hash(f"poi_assets.pipeline.stages.{name}") for name in names}

    before, read, read_bytes = hashes(), Path.read_text, Path.read_bytes
    with monkeypatch.context() as patch:
        patch.setattr(
            Path, "read_text", lambda path, **how: read(path, **how) + addition * (edited in str(path))
        )
        patch.setattr(
            Path, "read_bytes", lambda path: read_bytes(path) + addition.encode() * (edited in str(path))
        )
        after = hashes()
    assert [name for name in before if before[name] != after[name]] == changed
    assert hashes() == before
