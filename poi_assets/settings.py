"""The base of every table in an experiment file."""

from typing import ClassVar

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """Frozen settings that reject unknown keys.

    A list given for a scalar field in an experiment file is a grid. Fields that hold several values are
    tuples. A field named `seed` follows the experiment's `seeds`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    section: ClassVar[str]
    """The table's name in an experiment file."""

    search: ClassVar[dict[str, tuple[float, float] | list[object]]] = {}
    """What `poi tune` tries for each field: a (low, high) range, or a list of choices."""

    def tag(self) -> str:
        """The readable piece of a partition key, such as `d10_g0.5`."""
        return ""
