"""Settings for running unattended, from `POI_*` environment variables."""

import os
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field, ValidationError

from poi_assets.errors import UserError

CRON = r"^(@\w+|\S+( +\S+){4})$"


class Operations(BaseModel):
    cron: str = Field("0 3 * * *", pattern=CRON)
    """When stale partitions are refreshed."""
    gc_cron: str = Field("0 6 * * *", pattern=CRON)
    timezone: ZoneInfo = ZoneInfo("UTC")
    cluster: str | None = None
    """The Dask scheduler for scheduled runs."""
    settle_seconds: float = Field(30, ge=0)
    """How long a file in the inbox must stay unchanged before it counts as completely written."""
    stale_days: float = Field(7, gt=0)
    keep_versions: int = Field(3, ge=1)
    keep_days: float = Field(30, ge=0)
    """How long the Dagster and MLflow runs of scheduled work are kept."""


def operations() -> Operations:
    given = {name: os.environ.get(f"POI_{name.upper()}") for name in Operations.model_fields}
    try:
        return Operations.model_validate({name: value for name, value in given.items() if value})
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(
            f"POI_{str(first['loc'][0]).upper()} is {first['input']!r}: {first['msg']}."
        ) from None
