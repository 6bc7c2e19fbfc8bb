"""IO managers that keep an object in a bucket for each asset or partition."""

from pathlib import Path
from typing import Any

from rivers_dagster.compat.resources.path_io_managers import PathIOManager
from rivers_dagster.errors import RiversDagsterError

PICKLE_PROTOCOL = 4


class BucketIOManager(PathIOManager):
    """A path here is an object's key, and says nothing of the local disk."""

    _scheme: str

    def __init__(self, bucket: str, prefix: str) -> None:
        if "://" in prefix:
            raise RiversDagsterError(
                f"The prefix {prefix!r} is a URL. Give the part after the bucket's name."
            )
        super().__init__(Path(prefix))
        self.bucket = bucket

    def make_directory(self, path: Any) -> None:
        pass

    def _handle_transition_to_partitioned_asset(self, context: Any, path: Any) -> None:
        pass

    def _uri_for_path(self, path: Any) -> str:
        return f"{self._scheme}://{self.bucket}/{path.as_posix()}"
