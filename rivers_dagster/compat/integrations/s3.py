"""S3 clients, and pickles in S3, as dagster-aws made and kept them."""

import pickle
from datetime import datetime
from functools import cached_property
from io import BytesIO
from operator import itemgetter
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config
from botocore.handlers import disable_signing

from rivers_dagster.compat.integrations.base import Integration, as_function, secret
from rivers_dagster.compat.integrations.buckets import PICKLE_PROTOCOL, BucketIOManager
from rivers_dagster.compat.resources.io_managers import ConfigurableIOManager, InputContext, OutputContext
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.metadata import MetadataValue


class S3Resource(Integration):
    use_unsigned_session: bool = False
    region_name: str | None = None
    endpoint_url: str | None = None
    max_attempts: int = 5
    profile_name: str | None = None
    use_ssl: bool = True
    verify: bool | None = None
    aws_access_key_id: str | None = secret()
    aws_secret_access_key: str | None = secret()
    aws_session_token: str | None = secret()

    def get_client(self) -> Any:
        client = boto3.session.Session(profile_name=self.profile_name).client(
            "s3",
            region_name=self.region_name,
            use_ssl=self.use_ssl,
            verify=self.verify,
            endpoint_url=self.endpoint_url,
            aws_access_key_id=self.aws_access_key_id,
            aws_secret_access_key=self.aws_secret_access_key,
            aws_session_token=self.aws_session_token,
            config=Config(retries={"max_attempts": self.max_attempts, "mode": "standard"}),
        )
        if self.use_unsigned_session:
            client.meta.events.register("choose-signer.s3.*", disable_signing)
        return client

    def get_object_to_set_on_execution_context(self) -> Any:
        return self.get_client()


class PickledObjectS3IOManager(BucketIOManager):
    _scheme = "s3"

    def __init__(self, s3_bucket: str, s3_session: Any, s3_prefix: str | None = None) -> None:
        super().__init__(s3_bucket, s3_prefix or "")
        self.s3 = s3_session
        self.s3.list_objects(Bucket=s3_bucket, Prefix=s3_prefix or "", MaxKeys=1)  # fails if it has no access

    def dump_to_path(self, context: OutputContext, obj: Any, path: Any) -> None:
        self.s3.upload_fileobj(BytesIO(pickle.dumps(obj, PICKLE_PROTOCOL)), self.bucket, path.as_posix())

    def load_from_path(self, context: InputContext, path: Any) -> Any:
        if (found := self._object(path)) is None:
            raise FileNotFoundError(f"There is no object at {self._uri_for_path(path)}.")
        return pickle.loads(found["Body"].read())

    def path_exists(self, path: Any) -> bool:
        return self._object(path) is not None

    def unlink(self, path: Any) -> None:
        self.s3.delete_object(Bucket=self.bucket, Key=path.as_posix())

    def get_metadata(self, context: OutputContext, obj: Any) -> dict[str, Any]:
        return {"uri": MetadataValue.path(self._uri_for_path(self._get_path(context)))}

    def get_op_output_relative_path(self, context: Any) -> Any:
        return Path(
            "storage", *(part.replace("[", "--").replace("]", "") for part in context.get_identifier())
        )

    def _object(self, path: Any) -> Any:
        try:
            return self.s3.get_object(Bucket=self.bucket, Key=path.as_posix())
        except self.s3.exceptions.NoSuchKey:
            return None


class _Place(Integration):
    s3_bucket: str
    s3_prefix: str = "dagster"


class S3PickleIOManager(ConfigurableIOManager, _Place):
    s3_resource: S3Resource

    def inner_io_manager(self) -> PickledObjectS3IOManager:
        return self._made_once

    @cached_property
    def _made_once(self) -> PickledObjectS3IOManager:
        return PickledObjectS3IOManager(self.s3_bucket, self.s3_resource.get_client(), self.s3_prefix)

    def handle_output(self, context: OutputContext, obj: Any) -> None:
        self.inner_io_manager().handle_output(context, obj)

    def load_input(self, context: InputContext) -> Any:
        return self.inner_io_manager().load_input(context)


s3_resource = as_function(S3Resource, lambda resource, _: resource.get_client())
s3_pickle_io_manager = as_function(
    _Place,
    lambda place, context: PickledObjectS3IOManager(place.s3_bucket, context.resources.s3, place.s3_prefix),
    "s3",
)


def get_objects(
    bucket: str,
    prefix: str = "",
    since_key: str | None = None,
    since_last_modified: datetime | None = None,
    client: Any = None,
) -> list[dict[str, Any]]:
    """For a sensor: the bucket's objects, oldest first, that come after that key or else after that time."""
    pages = (client or boto3.client("s3")).get_paginator("list_objects_v2")
    listed = pages.paginate(Bucket=bucket, Prefix=prefix, Delimiter="")
    objects = sorted(
        (one for page in listed for one in page.get("Contents", ())), key=itemgetter("LastModified")
    )
    if not since_key:
        return [
            one for one in objects if not since_last_modified or one["LastModified"] > since_last_modified
        ]
    if since_key not in (keys := [one["Key"] for one in objects]):
        raise RiversDagsterError(f"The bucket {bucket} has no object {since_key} to go on from.")
    return objects[keys.index(since_key) + 1 :]


def get_s3_keys(
    bucket: str, prefix: str = "", since_key: str | None = None, s3_session: Any = None
) -> list[str]:
    return [one["Key"] for one in get_objects(bucket, prefix, since_key, client=s3_session)]
