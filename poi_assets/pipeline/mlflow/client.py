"""Reaching an MLflow server: without showing its password, and without waiting long for a dead one."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import unquote

import requests
from mlflow import MlflowClient, MlflowException

from poi_assets.errors import MlflowUnavailable, redacted

# By default MLflow waits two minutes for each of eight tries, and prints a link after every run.
CLIENT_DEFAULTS = {
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "12",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
PROBE_SECONDS = 1
ANSWERS = ("RESOURCE_DOES_NOT_EXIST", "RESOURCE_ALREADY_EXISTS", "INVALID_PARAMETER_VALUE")
"""The errors by which a working server says no."""

_failed: set[str] = set()


def remote_uri() -> str | None:
    """`MLFLOW_TRACKING_URI`. MLflow quotes it in messages, so a login moves to variables of its own."""
    uri = os.environ.get("MLFLOW_TRACKING_URI")
    if login := re.fullmatch(r"(https?://)([^:]*):?(.*)@(.*)", uri or ""):
        scheme, user, password, address = login.groups()
        os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(user)
        os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(password)
        uri = os.environ["MLFLOW_TRACKING_URI"] = scheme + address
    return uri


def _hangs(uri: str) -> bool:
    with suppress(requests.RequestException):
        try:
            requests.get(f"{uri.rstrip('/')}/health", timeout=PROBE_SECONDS)
        except requests.Timeout:
            return True
    return False


def _unavailable(uri: str, trouble: str) -> MlflowUnavailable:
    return MlflowUnavailable(redacted(f"The MLflow server at {uri} {trouble}."))


@contextmanager
def reaching(uri: str) -> Iterator[None]:
    """Calls to the store at `uri`. Once a server has failed, it gets a second to show that it is back."""
    if uri in _failed and _hangs(uri):
        raise _unavailable(uri, "does not answer")
    _failed.discard(uri)
    try:
        yield
    except (MlflowException, requests.RequestException) as error:
        if not uri.startswith("http") or getattr(error, "error_code", None) in ANSWERS:
            raise
        _failed.add(uri)
        silent = isinstance(error.__context__, requests.ConnectionError | requests.Timeout)
        raise _unavailable(uri, "does not answer" if silent else f"failed: {str(error)[:300]}") from None


class Client:
    """An `MlflowClient` whose every call goes through `reaching`."""

    def __init__(self, uri: str) -> None:
        for name, value in CLIENT_DEFAULTS.items():
            os.environ.setdefault(name, value)
        self._uri, self._client = uri, MlflowClient(uri, uri)

    def __getattr__(self, name: str) -> Any:
        return reaching(self._uri)(getattr(self._client, name))
