"""The failures that are not bugs."""

import re
from pathlib import Path


def redacted(text: str) -> str:
    """The text without the login of any address in it."""
    return re.sub(r"(?<=://)[^\s/@:]*:\S*@", "", text)


class UserError(ValueError):
    """A mistake in what the user gave. The message says what is wrong, where, and what to do."""


class NotFound(UserError):
    """A dataset, user, place or model that does not exist."""


class Damaged(UserError):
    """A file of the home folder that cannot be read."""

    def __init__(self, file: Path, remedy: str) -> None:
        super().__init__(file, remedy)

    def __str__(self) -> str:
        return "{} is damaged. {}".format(*self.args)


class Unwritable(UserError):
    """A folder that is read-only, or a disk that is full."""


class MlflowUnavailable(UserError):
    """The MLflow server is down, or refuses us."""


class PluginFailed(UserError):
    """A user's own model raised, or gave what it may not. In a run it fails alone."""


class Unsupported(Exception):
    """The data lacks what a step needs. The step is skipped with this reason, and the run goes on."""


class DataChanged(Exception):
    """The warehouse was replaced after a run was planned, so the run must be planned again."""

    def __str__(self) -> str:
        return "the dataset changed while this step ran"
