"""The failures that are not bugs."""


class UserError(ValueError):
    """A mistake in what the user gave. The message says what is wrong, where, and what to do."""


class NotFound(UserError):
    """A dataset, user, place or model that does not exist."""


class Unsupported(Exception):
    """The data lacks what a step needs. The step is skipped with this reason, and the run goes on."""


class DataChanged(Exception):
    """The warehouse was replaced after a run was planned, so the run must be planned again."""

    def __str__(self) -> str:
        return "the dataset changed while this step ran"
