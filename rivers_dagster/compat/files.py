"""IO managers that keep a file for each asset or partition, at the paths where Dagster kept it."""

import os
import pickle
from abc import abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from rivers_dagster.compat.io import InputContext, IOContext, IOManager, IOManagerFactory, OutputContext
from rivers_dagster.compat.resources import ResourceContext
from rivers_dagster.compat.values import MetadataValue
from rivers_dagster.errors import RiversDagsterError


class PathIOManager(IOManager):
    """A subclass says how to write and read one file. `base_path` is a `Path` or a `UPath`."""

    extension: str | None = None

    def __init__(self, base_path: Any = None) -> None:
        self._base_path = base_path or Path()

    @abstractmethod
    def dump_to_path(self, context: OutputContext, obj: Any, path: Any) -> None: ...

    @abstractmethod
    def load_from_path(self, context: InputContext, path: Any) -> Any: ...

    def get_metadata(self, context: OutputContext, obj: Any) -> Mapping[str, Any]:
        return {}

    def make_directory(self, path: Any) -> None:
        path.mkdir(parents=True, exist_ok=True)

    def get_path_for_partition(self, context: IOContext, path: Any, partition: str) -> Any:
        escaped = "/".join("%2E%2E" if part == ".." else part for part in partition.split("/"))
        return path / (f"%2F{escaped[1:]}" if escaped.startswith("/") else escaped)

    def handle_output(self, context: OutputContext, obj: Any) -> None:
        if not context.has_asset_partitions:
            path = self._get_path(context)
        else:
            path = self._partition_path(context, context.asset_partition_key)
            if path.parent.is_file():  # the value from before the asset had partitions
                path.parent.unlink()
        self.make_directory(path.parent)
        self.dump_to_path(context=context, obj=obj, path=path)
        shown = {} if obj is None else {"path": MetadataValue.path(path)}
        context.add_output_metadata({**shown, **self.get_metadata(context=context, obj=obj)})

    def load_input(self, context: InputContext) -> Any:
        """One value or, for several partitions, a dictionary of them by key."""
        if not context.has_asset_partitions:
            return self._load_single_input(self._get_path(context), context)
        values = {key: self._load_partition(context, key) for key in context.asset_partition_keys}
        if len(values) <= 1:
            return next(iter(values.values()), None)
        return {key: value for key, value in values.items() if value is not None}

    def _load_partition(self, context: InputContext, key: str) -> Any:
        may_be_missing = context.definition_metadata.get("allow_missing_partitions")
        with suppress(*[FileNotFoundError] * bool(may_be_missing)):
            return self.load_from_path(context=context, path=self._partition_path(context, key))

    def _partition_path(self, context: IOContext, key: str) -> Any:
        dimensions = getattr(key, "keys_by_dimension", {"": key})
        partition = "/".join(value for _, value in sorted(dimensions.items()))
        asset_path = self._get_path_without_extension(context)
        return self._with_extension(self.get_path_for_partition(context, asset_path, partition))

    # Subclasses written for Dagster call and override the rest.

    def _load_single_input(self, path: Any, context: InputContext) -> Any:
        return self.load_from_path(context=context, path=path)

    def _get_paths_for_partitions(self, context: IOContext) -> dict[str, Any]:
        return {key: self._partition_path(context, key) for key in context.asset_partition_keys}

    def _get_path(self, context: IOContext) -> Any:
        return self._with_extension(self._get_path_without_extension(context))

    def _get_path_without_extension(self, context: IOContext) -> Any:
        return self._base_path.joinpath(*context.asset_key.path)

    def _with_extension(self, path: Any) -> Any:
        return path.with_suffix(path.suffix + self.extension) if self.extension else path


class PickleIOManager(PathIOManager):
    def dump_to_path(self, context: OutputContext, obj: Any, path: Path) -> None:
        """The value that was there stays until the new one is whole."""
        draft = path.with_name(f".{uuid4().hex}")
        try:
            with draft.open("wb") as file:
                pickle.dump(obj, file)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def load_from_path(self, context: InputContext, path: Path) -> Any:
        with path.open("rb") as file:
            return pickle.load(file)


class FilesystemIOManager(IOManagerFactory):
    """The default. It reads and writes the pickles of Dagster's default IO manager."""

    base_dir: str | None = None

    def create_io_manager(self, context: ResourceContext) -> PickleIOManager:
        return PickleIOManager(Path(self.base_dir) if self.base_dir else storage_folder())


def storage_folder() -> Path:
    if folder := os.environ.get("RIVERS_DAGSTER_STORAGE"):
        return Path(folder)
    if not (home := os.environ.get("DAGSTER_HOME")):
        return Path(".rivers-dagster", "storage").absolute()
    settings = Path(home, "dagster.yaml").expanduser()
    if settings.is_file() and b"\nlocal_artifact_storage" in b"\n" + settings.read_bytes():
        raise RiversDagsterError(
            f"{settings} moves Dagster's stored values with `local_artifact_storage`. "
            "Set RIVERS_DAGSTER_STORAGE to the `storage` folder under its `base_dir`."
        )
    return settings.with_name("storage")
