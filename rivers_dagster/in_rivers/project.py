"""Loaded Dagster definitions, and how a parallel worker comes by the same ones."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any
from uuid import uuid4
from weakref import WeakSet

import dagster as dg

from rivers_dagster.engine import Engine
from rivers_dagster.engines.dagster.graph import repository
from rivers_dagster.engines.dagster.hosted.check_sensors import with_jobs_of_checks
from rivers_dagster.engines.dagster.hosted.declared import CheckGroup, check_groups
from rivers_dagster.engines.dagster.hosted.jobs import JobFactory
from rivers_dagster.engines.dagster.hosted.memory import with_shared_memory
from rivers_dagster.engines.dagster.partitions import read_partitions
from rivers_dagster.engines.references import Reference
from rivers_dagster.engines.targets import load
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.workers.definitions import SharedDefinitions
from rivers_dagster.launch.dialog import Dialog

_projects: WeakSet["AdaptedProject"] = WeakSet()


class AdaptedProject:
    def __init__(
        self,
        defs: dg.Definitions,
        reference: Reference | None = None,
        roots: Sequence[object] = (),
        has_ported_triggers: bool = False,
    ) -> None:
        """A worker imports the module that builds the repository, `reference`, or one that holds a root."""
        self.defs = with_jobs_of_checks(with_shared_memory(defs))
        self.reference = reference
        self.has_ported_triggers = has_ported_triggers
        """A ported job, schedule or sensor may give the run config that a step requires."""
        self.roots = list(roots)
        self.repository = repository(self.defs)
        self.shared = SharedDefinitions[AdaptedProject].of(self, self._origin)
        _projects.add(self)
        self.selection = lru_cache(maxsize=16)(self._selection)
        self.partitions = lru_cache(maxsize=None)(read_partitions)

    @cached_property
    def keys(self) -> dict[str, dg.AssetKey]:
        """By rivers' name, which does not say whether a `/` is within a part of the key or between two."""
        return {key.to_user_string(): key for key in self.repository.asset_graph.get_all_asset_keys()}

    def node(self, name: str) -> Any:
        return self.repository.asset_graph.get(self.keys[name])

    def _selection(self, assets: tuple[str, ...]) -> frozenset[dg.AssetKey] | None:
        return frozenset(self.keys[key] for key in assets if key in self.keys) or None

    @cached_property
    def jobs(self) -> JobFactory:
        return JobFactory(self.repository, self.defs.loggers)

    @cached_property
    def dialog(self) -> Dialog:
        return Dialog(self.defs, self.has_ported_triggers)

    @cached_property
    def checks(self) -> dict[str, list[CheckGroup]]:
        return check_groups(self.repository)

    def _origin(self) -> "_ReferenceOrigin | None":
        reference = self.reference or next(_variables(self.roots), None)
        return _ReferenceOrigin(reference, uuid4().hex) if reference else None


@dataclass(frozen=True)
class _ReferenceOrigin:
    reference: Reference
    generation: str
    """A worker that rivers reuses loads the definitions again for each repository."""

    @property
    def module(self) -> str:
        return self.reference.module

    @property
    def root(self) -> Path:
        return self.reference.root

    def load(self) -> AdaptedProject | None:
        return _imported(self)


@lru_cache(maxsize=4)
def _imported(origin: _ReferenceOrigin) -> AdaptedProject | None:
    with suppress(RiversDagsterError):
        loaded = load(origin.reference, expect=None if origin.reference.attribute else Engine.DAGSTER)
        return holding(loaded.value) or (
            AdaptedProject(loaded.value) if loaded.engine is Engine.DAGSTER else None
        )
    return None


def holding(root: object) -> AdaptedProject | None:
    """The project that was built from these definitions, or into this repository."""
    return next((each for each in list(_projects) if any(root is own for own in each.roots)), None)


def _variables(values: Sequence[object]) -> Iterator[Reference]:
    wanted = {id(value) for value in values if not isinstance(value, str | type(sys))}
    for name, module in list(sys.modules.items()):
        variables = getattr(module, "__dict__", {})
        found = [variable for variable, value in list(variables.items()) if id(value) in wanted]
        if found and name != "__main__" and (file := variables.get("__file__")):
            depth = name.count(".") + (Path(file).stem == "__init__")
            home = Reference(name, found[0], Path(file).absolute().parents[0], Path.cwd())
            with suppress(IndexError):
                home = replace(home, root=Path(file).absolute().parents[depth])
            if home.file == Path(file).absolute():
                yield home
