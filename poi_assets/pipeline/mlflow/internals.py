"""All that we need of MLflow beyond its public API. tests/pipeline/mlflow/test_internals.py pins it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def create_database(file: Path, artifact_root: str) -> None:
    """Create MLflow's tables, and close the file. A client would keep it open, and use ./mlruns."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore  # a server's client never needs it

    SqlAlchemyStore(f"sqlite:///{file}", artifact_root).engine.dispose()


def move_artifact_root(database: Path, old: str, new: str) -> None:
    with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        for table, column in PATH_COLUMNS:
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE substr({column}, 1, length(:old) + 1) = :old || '/'",
                {"new": new, "old": old},
            )


def delete_artifacts(artifact_uri: str, tracking_uri: str) -> None:
    files = get_artifact_repository(artifact_uri, tracking_uri)
    if files.list_artifacts():  # a run without files has no folder to delete
        files.delete_artifacts()
