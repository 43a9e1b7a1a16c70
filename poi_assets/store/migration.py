"""Bringing a dataset that was stored in format 1 to the present format, when it is first opened.

Each step replaces whole files and can be repeated. The released warehouse is deleted last, so a migration
that is cut short starts again, and nothing reads the dataset in between.
"""

import duckdb

from poi_assets.errors import UserError
from poi_assets.store.home import DatasetHome
from poi_assets.store.upgrade_warehouse import upgrade_warehouse


def migrate(dataset: DatasetHome) -> None:
    released = dataset.released_warehouse
    try:
        with dataset.lock("migration"):
            if released.exists():
                upgrade_warehouse(released, dataset)
                released.unlink()
    except duckdb.Error as error:
        raise UserError(
            f"{released} cannot be read ({error}). Restore it from a backup, "
            f"or add the data again with `poi add {dataset.name} PATH --replace`."
        ) from error
    except OSError as error:
        raise UserError(
            f"{dataset.root} was written by an earlier poi-assets, and cannot be upgraded: {error.strerror}. "
            f"Run `poi status {dataset.name}` once where the folder can be written."
        ) from error
