"""IO managers that keep a file for each asset or partition, at the paths where Dagster kept it."""

import pickle
from abc import abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any
from uuid import uuid4

from rivers_dagster.compat.resources.definitions import ResourceContext
from rivers_dagster.compat.resources.io_managers import (
    InputContext,
    IOContext,
    IOManager,
    IOManagerFactory,
    OutputContext,
)
from rivers_dagster.compat.resources.storage_folder import storage_folder
from rivers_dagster.host.metadata import MetadataValue
from rivers_dagster.host.partitions.definitions import MultiPartitionKey


class PathIOManager(IOManager):
    """A subclass says how to write and read one file. `base_path` may be a `UPath` too."""

    extension: str | None = None

    def __init__(self, base_path: Path | None = None) -> None:
        self._base_path = base_path or Path()

    @abstractmethod
    def dump_to_path(self, context: OutputContext, obj: Any, path: Path) -> None: ...

    @abstractmethod
    def load_from_path(self, context: InputContext, path: Path) -> Any: ...

    def get_metadata(self, context: OutputContext, obj: Any) -> Mapping[str, object]:
        return {}

    def make_directory(self, path: Path) -> None:
        path.mkdir(parents=True, exist_ok=True)

    def path_exists(self, path: Path) -> bool:
        return path.exists()

    def unlink(self, path: Path) -> None:
        path.unlink()

    def has_output(self, context: OutputContext) -> bool:
        return self.path_exists(self._get_path(context))

    def get_asset_relative_path(self, context: IOContext) -> PurePosixPath:
        return PurePosixPath(*context.asset_key.path)

    def get_op_output_relative_path(self, context: IOContext) -> PurePosixPath:
        """For an op that is still Dagster's."""
        return PurePosixPath(*context.get_identifier())

    def get_path_for_partition(self, context: IOContext, path: Path, partition: str) -> Path:
        return self.make_safe_partition_path(path, partition)

    def make_safe_partition_path(self, base_path: Path, partition: str) -> Path:
        return base_path / (f"%2F{partition[1:]}" if partition.startswith("/") else partition)

    def handle_output(self, context: OutputContext, obj: object) -> None:
        if not context.has_asset_partitions:
            path = self._get_path(context)
        else:
            path = self._get_paths_for_partitions(context)[context.asset_partition_key]
            self._handle_transition_to_partitioned_asset(context, path.parent)
        self.make_directory(path.parent)
        self.dump_to_path(context=context, obj=obj, path=path)
        shown = {} if obj is None else {"path": MetadataValue.path(path)}
        context.add_output_metadata({**shown, **self.get_metadata(context=context, obj=obj)})

    def load_input(self, context: InputContext) -> object:
        if not (context.has_asset_key and context.has_asset_partitions):
            return self._load_single_input(self._get_path(context), context)
        return self.load_partitions(context) if context.asset_partition_keys else None

    def load_partitions(self, context: InputContext) -> object:
        """One value or, for several partitions, a dictionary of them by key."""
        paths = self._get_paths_for_partitions(context)
        values = {key: self._load_partition(context, key, paths[key]) for key in context.asset_partition_keys}
        if len(values) == 1:
            return next(iter(values.values()))
        return {key: value for key, value in values.items() if value is not None}

    def _load_partition(self, context: InputContext, key: str, path: Path) -> object:
        may_be_missing = (context.definition_metadata or {}).get("allow_missing_partitions")
        with suppress(*[FileNotFoundError] * bool(may_be_missing)):
            try:
                return self.load_from_path(context=context, path=path)
            except FileNotFoundError:
                if isinstance(key, MultiPartitionKey):  # Dagster once kept these under the whole key
                    old = self.make_safe_partition_path(self._get_path_without_extension(context), key)
                    with suppress(FileNotFoundError):
                        return self.load_from_path(context=context, path=self._with_extension(old))
                raise
        return None

    # Subclasses written for Dagster call and override the rest.

    def _load_single_input(self, path: Path, context: InputContext) -> object:
        return self.load_from_path(context=context, path=path)

    def _handle_transition_to_partitioned_asset(self, context: OutputContext, path: Path) -> None:
        if path.is_file():  # the value from before the asset had partitions
            path.unlink()

    def _get_paths_for_partitions(self, context: IOContext) -> dict[str, Path]:
        paths, folder = {}, self._get_path_without_extension(context)
        for key in context.asset_partition_keys:
            dimensions = getattr(key, "keys_by_dimension", {"": key})
            partition = "/".join(value for _, value in sorted(dimensions.items()))
            paths[key] = self._with_extension(self.get_path_for_partition(context, folder, partition))
        return paths

    def _get_path(self, context: IOContext) -> Path:
        return self._with_extension(self._get_path_without_extension(context))

    def _get_path_without_extension(self, context: IOContext) -> Path:
        relative = self.get_asset_relative_path if context.has_asset_key else self.get_op_output_relative_path
        first, *rest = (path := relative(context)).parts
        parts = [f"%2F{rest[0]}", *rest[1:]] if path.is_absolute() else [first, *rest]
        return self._base_path.joinpath(*parts)

    def _with_extension(self, path: Path) -> Path:
        return path.with_suffix(path.suffix + self.extension) if self.extension else path


class PickleIOManager(PathIOManager):
    def make_safe_partition_path(self, base_path: Path, partition: str) -> Path:
        escaped = "/".join("%2E%2E" if part == ".." else part for part in partition.split("/"))
        return super().make_safe_partition_path(base_path, escaped)

    def dump_to_path(self, context: OutputContext, obj: Any, path: Path) -> None:
        """The value that was there stays until the new one is whole."""
        draft = path.with_name(f".{uuid4().hex}")
        try:
            with draft.open("wb") as file:
                pickle.dump(obj, file)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def load_from_path(self, context: InputContext, path: Path) -> object:
        with path.open("rb") as file:
            return pickle.load(file)


class FilesystemIOManager(IOManagerFactory):
    """The default. It reads and writes the pickles of Dagster's default IO manager."""

    base_dir: str | None = None

    def create_io_manager(self, context: ResourceContext) -> PickleIOManager:
        return PickleIOManager(Path(self.base_dir) if self.base_dir else storage_folder())
