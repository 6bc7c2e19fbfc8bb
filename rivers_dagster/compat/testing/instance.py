"""`DagsterInstance.ephemeral()`: rivers' storage in memory, shared by the runs and ticks of one test."""

from functools import cached_property
from tempfile import TemporaryDirectory
from typing import Any, Self

import rivers as rs

from rivers_dagster.compat.definitions.bundle import Bundle
from rivers_dagster.compat.definitions.repository import parts_of, repository
from rivers_dagster.compat.resources.path_io_managers import FilesystemIOManager
from rivers_dagster.host.instance import Host


class Instance:
    """Has the methods of `context.instance`. The storage is made on first use."""

    def __init__(self) -> None:
        self._host: Host | None = None

    @cached_property
    def _storage(self) -> rs.Storage:
        return rs.Storage.memory()

    @cached_property
    def _folder(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="rivers-dagster-")

    def storage_directory(self) -> str:
        return self._folder.name

    def load(self, bundle: Bundle) -> Host:
        """Resolve these definitions on this storage. Values go to a scratch folder, as in Dagster."""
        own = {} if "io_manager" in bundle.resources else {"io_manager": self._default_manager}
        resolved = repository(bundle, resources=own, default_executor=rs.Executor.in_process())
        resolved.resolve(self._storage)
        self._host = parts_of(resolved)[0]
        return self._host

    @cached_property
    def _default_manager(self) -> FilesystemIOManager:
        return FilesystemIOManager(base_dir=self.storage_directory())

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._host or self.load(Bundle()), name)

    def dispose(self) -> None:
        if "_folder" in vars(self):
            self._folder.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.dispose()
