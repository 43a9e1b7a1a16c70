import shutil

from mlflow import MlflowClient

from poi_assets.pipeline.mlflow import internals


def test_a_database_is_created_moved_with_its_files_and_rid_of_a_runs_files(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.mkdir()
    internals.create_database(old / "mlflow.db", old.as_uri())
    client = MlflowClient(*[f"sqlite:///{old}/mlflow.db"] * 2)
    run = client.create_run("0").info
    client.log_text(run.run_id, "text", "model/note.txt")
    client.create_registered_model("model")
    client.create_model_version("model", f"{run.artifact_uri}/model", run.run_id)

    shutil.copytree(old, new)
    internals.move_artifact_root(new / "mlflow.db", old.as_uri(), new.as_uri())
    client = MlflowClient(*[uri := f"sqlite:///{new}/mlflow.db"] * 2)
    moved = client.get_run(run.run_id).info.artifact_uri
    places = client.get_experiment("0").artifact_location, client.get_model_version("model", "1").source
    places += moved, client.get_model_version_download_uri("model", "1")
    assert all(place.startswith(new.as_uri()) for place in places)

    for _ in range(2):
        internals.delete_artifacts(moved, uri)
    assert not list(new.rglob("note.txt")) and list(old.rglob("note.txt"))
