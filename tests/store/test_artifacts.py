import importlib
import json
import os
import shutil

import numpy as np
import pytest

from poi_assets.errors import Unsupported, UserError
from poi_assets.store import artifacts, types
from poi_assets.store.artifacts import Document


@pytest.fixture
def stored(tmp_path, city):
    artifacts.save(tmp_path / "one", city)
    return tmp_path / "one"


def test_an_output_comes_back_whole_from_parquet_and_npy(stored, city):
    loaded = artifacts.load(stored)
    assert loaded.data.pois.equals(city.data.pois) and loaded.test.checkins.equals(city.test.checkins)
    np.testing.assert_equal(tuple(loaded.data.visits), tuple(city.data.visits))
    assert (loaded.rule, loaded.data.region_names) == (city.rule, city.data.region_names)
    assert {path.suffix for path in stored.iterdir()} == {".npy", ".parquet", ".json"}


def test_documents_and_plain_values_keep_their_form(tmp_path):
    value = {"a/b": (1, None), "page": [Document("report.html", "é\r\n")]}
    artifacts.save(tmp_path / "one", value)
    assert artifacts.load(tmp_path / "one") == value


@pytest.mark.parametrize("harm", ["delete", "truncate", "flip", "manifest"])
def test_damage_is_noticed(stored, harm):
    assert artifacts.intact(stored)
    file = stored / "data.xyz.npy"
    content = file.read_bytes()
    if harm == "delete":
        file.unlink()
    elif harm == "manifest":
        (stored / artifacts.MANIFEST).write_text("{")
    else:
        file.write_bytes(content[:-8] if harm == "truncate" else content[:-1] + bytes([content[-1] ^ 1]))
    assert not artifacts.intact(stored)


def test_a_copy_with_new_time_stamps_is_intact(stored, tmp_path):
    shutil.copytree(stored, tmp_path / "copy", copy_function=shutil.copyfile)
    assert artifacts.intact(tmp_path / "copy")


def test_a_write_that_fails_leaves_nothing(tmp_path):
    with pytest.raises(TypeError):
        artifacts.save(tmp_path / "one", {"fine": np.ones(3), "not": os})
    assert not list(tmp_path.iterdir())


def test_a_skipped_output_raises_its_reason_unless_it_is_optional(tmp_path):
    artifacts.save(tmp_path / "one", None, {"skipped": "no text"})
    recipe = {"artifact": "one", "field": None}
    with pytest.raises(Unsupported, match="no text"):
        artifacts.load_recipe(tmp_path, recipe)
    assert artifacts.load_recipe(tmp_path, {"maybe": recipe}) is None


def test_a_newer_format_is_refused(stored):
    manifest = stored / artifacts.MANIFEST
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": artifacts.FORMAT + 1}))
    with pytest.raises(UserError, match="newer"):
        artifacts.load(stored)


def test_a_manifest_names_no_module_and_every_registered_name_has_its_type(stored):
    assert "poi_assets" not in (stored / artifacts.MANIFEST).read_text()
    assert [name for name in types._OURS if types.name_of(types.named(name)) != name] == []


def test_a_type_of_another_package_is_stored_under_its_entry_points_name(tmp_path, monkeypatch):
    (tmp_path / "theirs.py").write_text(
        "from typing import NamedTuple\nclass Weights(NamedTuple):\n  b: object\n"
    )
    (info := tmp_path / "theirs-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[{types.GROUP}]\nease_weights = theirs:Weights\n")
    monkeypatch.syspath_prepend(tmp_path)
    types._others.cache_clear()
    weights = importlib.import_module("theirs").Weights(np.ones(2))
    artifacts.save(tmp_path / "one", weights)
    assert artifacts.manifest(tmp_path / "one")["value"]["class"] == "ease_weights"
    np.testing.assert_equal(artifacts.load(tmp_path / "one"), weights)


@pytest.mark.parametrize(("old", "new"), [('"sparse_rows"', '"renamed"'), ('"indptr": ', '"pointers": ')])
def test_an_output_whose_type_has_changed_is_known_not_to_load(stored, old, new):
    recipe, manifest = {"artifact": stored.name, "field": "data"}, stored / artifacts.MANIFEST
    assert artifacts.can_load(stored.parent, recipe)
    manifest.write_text(manifest.read_text().replace(old, new))
    assert not artifacts.can_load(stored.parent, recipe)
    with pytest.raises(UserError, match="other code"):
        artifacts.load(stored)
