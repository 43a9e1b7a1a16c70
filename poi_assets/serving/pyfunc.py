"""The code that MLflow keeps with each registered version. What it imports must stay where it is."""

import mlflow

from poi_assets.serving.registered_model import PublishedModel

mlflow.models.set_model(PublishedModel(__file__))
