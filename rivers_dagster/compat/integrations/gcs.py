"""Cloud Storage clients, and pickles in Cloud Storage, as dagster-gcp made and kept them."""

import pickle
from functools import cached_property
from pathlib import Path
from typing import Any

from google.api_core.exceptions import Forbidden, ServiceUnavailable, TooManyRequests
from google.cloud.storage import Client

from rivers_dagster.compat.integrations.base import Integration, as_function
from rivers_dagster.compat.integrations.buckets import PICKLE_PROTOCOL, BucketIOManager
from rivers_dagster.compat.resources.io_managers import ConfigurableIOManager, InputContext, OutputContext
from rivers_dagster.compat.utilities import backoff
from rivers_dagster.errors import RiversDagsterError


class GCSResource(Integration):
    project: str | None = None

    def get_client(self) -> Any:
        return Client(project=self.project)

    def get_object_to_set_on_execution_context(self) -> Any:
        return self.get_client()


class PickledObjectGCSIOManager(BucketIOManager):
    _scheme = "gs"

    def __init__(self, bucket: str, client: Any = None, prefix: str = "dagster") -> None:
        super().__init__(bucket, prefix)
        self.client, self.prefix = client or Client(), prefix
        self.bucket_obj = self.client.bucket(bucket)
        if not self.bucket_obj.exists():
            raise RiversDagsterError(f"The bucket {bucket} does not exist.")

    def dump_to_path(self, context: OutputContext, obj: Any, path: Any) -> None:
        blob, content = self.bucket_obj.blob(path.as_posix()), pickle.dumps(obj, PICKLE_PROTOCOL)
        backoff(blob.upload_from_string, (TooManyRequests, Forbidden, ServiceUnavailable), [content])

    def load_from_path(self, context: InputContext, path: Any) -> Any:
        return pickle.loads(self.bucket_obj.blob(path.as_posix()).download_as_bytes())

    def path_exists(self, path: Any) -> bool:
        """Whether any object's name starts so."""
        return any(True for _ in self.client.list_blobs(self.bucket, prefix=path.as_posix()))

    def unlink(self, path: Any) -> None:
        if (blob := self.bucket_obj.blob(path.as_posix())).exists():
            blob.delete()

    def get_op_output_relative_path(self, context: Any) -> Any:
        run_id, *output = context.get_identifier()
        return Path("storage", run_id, "files", *output)


class _Place(Integration):
    gcs_bucket: str
    gcs_prefix: str = "dagster"


class GCSPickleIOManager(ConfigurableIOManager, _Place):
    gcs: GCSResource

    @cached_property
    def _internal_io_manager(self) -> PickledObjectGCSIOManager:
        return PickledObjectGCSIOManager(self.gcs_bucket, self.gcs.get_client(), self.gcs_prefix)

    def handle_output(self, context: OutputContext, obj: Any) -> None:
        self._internal_io_manager.handle_output(context, obj)

    def load_input(self, context: InputContext) -> Any:
        return self._internal_io_manager.load_input(context)


gcs_resource = as_function(GCSResource, lambda resource, _: resource.get_client())
gcs_pickle_io_manager = as_function(
    _Place,
    lambda place, context: PickledObjectGCSIOManager(
        place.gcs_bucket, context.resources.gcs, place.gcs_prefix
    ),
    "gcs",
)
