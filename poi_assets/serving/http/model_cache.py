"""The models that a server holds ready, swapped for newly published ones between requests."""

import logging
import math
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from poi_assets.errors import NotFound, UserError
from poi_assets.serving.http.warming import warm
from poi_assets.serving.http.workers import Workers
from poi_assets.serving.lists.served_model import ServedModel
from poi_assets.serving.recommender import Recommender
from poi_assets.store.files import Stamp, stamp
from poi_assets.store.fits import publication_file, published
from poi_assets.store.home import DatasetHome, Home

POLL_S = 0.25
RETRY_S = 10
SWITCH_S = 60
"""The longest that a worker waits for the others to load a new version."""

log = logging.getLogger(__name__)


class Unavailable(Exception):
    """A model that exists but cannot be loaded. The fault is not the client's."""


@contextmanager
def _not_the_clients_fault() -> Iterator[None]:
    try:
        yield
    except NotFound:
        raise
    except (UserError, OSError) as error:
        raise Unavailable(str(error)) from error


def available(recommender: Recommender, model: str | None) -> ServedModel:
    """The model, once it and the catalogue have been read."""
    with _not_the_clients_fault():
        served = recommender.served(model)
        served.restrictions.now()
    return served


class Entry(NamedTuple):
    pointer: Stamp
    recommender: Recommender


class ModelCache:
    def __init__(self, home: Home, workers: Workers | None = None) -> None:
        self.home, self.workers = home, workers
        self.entries: dict[str, Entry] = {}
        self._waiting: dict[str, tuple[Entry, float]] = {}
        """A new version that is warm, and how long it waits for the other workers."""
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._failed: dict[str, tuple[Stamp, float]] = {}

    def _current(self, name: str) -> Entry | None:
        if self.workers and (waiting := self._waiting.get(name)):
            entry, until = waiting
            if self.workers.all_reached((name, entry.pointer)) or time.monotonic() > until:
                self.entries[name] = entry
                self._waiting.pop(name, None)
        return self.entries.get(name)

    def loaded(self, name: str, model: str | None) -> ServedModel | None:
        """The model, if it is loaded."""
        entry = self._current(name)
        return entry.recommender.loaded(model) if entry else None

    def recommender(self, name: str) -> Recommender:
        """The dataset's live models. Only a dataset that has none yet makes the caller wait."""
        with _not_the_clients_fault():
            dataset, entry = self.home.dataset(name), self._current(name)
            return (entry if entry and entry.pointer else self._refresh(dataset)).recommender

    def served(self, name: str, model: str | None) -> ServedModel:
        return available(self.recommender(name), model)

    def sync(self) -> None:
        """Catch up with the home folder. A dataset that fails keeps its old model and holds up no other."""
        names = self.home.names()
        for name in self.entries.copy().keys() - names:
            del self.entries[name]
        for dataset in map(self.home.slot, names):
            pointer = stamp(publication_file(dataset))
            failed_pointer, failed_at = self._failed.get(dataset.name, (None, -math.inf))
            if failed_pointer == pointer and time.monotonic() < failed_at + RETRY_S:
                continue
            try:
                if served := self._refresh(dataset).recommender.loaded():
                    served.restrictions.now()
            except Exception as error:
                if failed_pointer != pointer:
                    expected = isinstance(error, UserError | OSError)
                    log.error("%s: cannot load the model: %s", dataset.name, error, exc_info=not expected)
                self._failed[dataset.name] = pointer, time.monotonic()

    def _refresh(self, dataset: DatasetHome) -> Entry:
        with self._locks[dataset.name]:
            pointer, entry = stamp(publication_file(dataset)), self._current(dataset.name)
            if entry and (entry.pointer == pointer or dataset.name in self._waiting):
                return entry
            new = Entry(pointer, _open(dataset))
            if self.workers:
                self.workers.reach((dataset.name, pointer))
                if entry and entry.pointer and pointer:
                    self._waiting[dataset.name] = new, time.monotonic() + SWITCH_S
                    return entry
            self.entries[dataset.name] = new
            return new


def _open(dataset: DatasetHome) -> Recommender:
    if (publication := published(dataset)) is None:
        return Recommender(dataset, None)
    recommender = Recommender.of(dataset, publication)
    warm(recommender.served())
    for model in publication.models.keys() - {recommender.model}:
        with suppress(UserError):  # whoever asks for that model is told why
            warm(recommender.served(model))
    log.info("%s: serving version %s (%s)", dataset.name, publication.version, recommender.model)
    return recommender
