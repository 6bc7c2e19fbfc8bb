"""BigQuery clients, as dagster-gcp made them."""

import os
import threading
from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import mkstemp
from typing import Any

from google.cloud.bigquery import Client

from rivers_dagster.compat.integrations.base import Integration, as_function, secret
from rivers_dagster.errors import RiversDagsterError

_VARIABLE = "GOOGLE_APPLICATION_CREDENTIALS"
_changing = threading.RLock()
_holders: list[str] = []
"""The credentials of each block that is open, all the same."""


class BigQueryResource(Integration):
    project: str | None = None
    location: str | None = None
    gcp_credentials: str | None = secret()

    @contextmanager
    def get_client(self) -> Iterator[Any]:
        with _as_default(self.gcp_credentials) if self.gcp_credentials else nullcontext():
            yield Client(project=self.project, location=self.location)

    def get_object_to_set_on_execution_context(self) -> Any:
        """Dagster's is a generator too, so code takes the client with `next`."""
        with self.get_client() as client:
            yield client


@contextmanager
def _as_default(encoded: str) -> Iterator[None]:
    """Any Google client that is made in the block finds the key. Steps in one process share its file."""
    with _changing:
        if encoded not in _holders:
            if _VARIABLE in os.environ:
                raise RiversDagsterError(f"gcp_credentials cannot be used while {_VARIABLE} is set.")
            key = b64decode(encoded)
            descriptor, path = mkstemp(".json")
            with os.fdopen(descriptor, "wb") as file:
                file.write(key)
            os.environ[_VARIABLE] = path
        path = os.environ[_VARIABLE]
        _holders.append(encoded)
    try:
        yield
    finally:
        with _changing:
            _holders.pop()
            if not _holders:
                os.environ.pop(_VARIABLE, None)
                Path(path).unlink()


bigquery_resource = as_function(BigQueryResource, lambda one, _: one.get_object_to_set_on_execution_context())
