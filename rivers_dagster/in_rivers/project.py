"""Loaded Dagster definitions, and how a parallel worker comes by the same ones."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

import dagster as dg

from rivers_dagster.engine import Engine
from rivers_dagster.engines.dagster.graph import repository
from rivers_dagster.engines.dagster.hosted.check_sensors import with_jobs_of_checks
from rivers_dagster.engines.dagster.hosted.declared import CheckGroup, check_groups
from rivers_dagster.engines.dagster.hosted.jobs import JobMaker
from rivers_dagster.engines.dagster.hosted.memory import with_shared_memory
from rivers_dagster.engines.references import Reference
from rivers_dagster.engines.targets import load
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.launch.dialog import Dialog

_by_token: WeakValueDictionary[str, "Project"] = WeakValueDictionary()


class Project:
    def __init__(
        self,
        defs: dg.Definitions,
        reference: Reference | None = None,
        roots: Sequence[object] = (),
        has_ported_triggers: bool = False,
    ) -> None:
        """Without a `reference`, a worker imports a module whose variable holds one of `roots`."""
        self.defs = with_jobs_of_checks(with_shared_memory(defs))
        self.reference = reference
        self.has_ported_triggers = has_ported_triggers
        """A ported job, schedule or sensor may give the run config that a step requires."""
        self.roots = list(roots)
        self.repository = repository(self.defs)
        self.token = uuid4().hex
        _by_token[self.token] = self

    @cached_property
    def keys(self) -> dict[str, dg.AssetKey]:
        """By rivers' name, which does not say whether a `/` is within a part of the key or between two."""
        return {key.to_user_string(): key for key in self.repository.asset_graph.get_all_asset_keys()}

    def node(self, name: str) -> Any:
        return self.repository.asset_graph.get(self.keys[name])

    @cached_property
    def jobs(self) -> JobMaker:
        return JobMaker(self.repository, self.defs.loggers)

    @cached_property
    def dialog(self) -> Dialog:
        return Dialog(self.defs, self.has_ported_triggers)

    @cached_property
    def checks(self) -> dict[str, list[CheckGroup]]:
        return check_groups(self.repository)

    @cached_property
    def home(self) -> Reference | None:
        return self.reference or next(_variables(self.roots), None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Address, (self.token, self.home, dict(os.environ), Path.cwd(), sys.path)


@dataclass(frozen=True)
class Address:
    """What a project becomes in a worker."""

    token: str
    home: Reference | None
    environment: dict[str, str]
    folder: Path
    search_path: list[str]

    def project(self) -> Project | None:
        """None if only the process that sent this has the definitions."""
        if here := _by_token.get(self.token):
            return here
        # rivers reuses its workers, where Dagster starts each from the parent's present state.
        for name in os.environ.keys() - self.environment.keys():
            del os.environ[name]
        os.environ.update(self.environment)
        os.chdir(self.folder)
        sys.path += [entry for entry in self.search_path if entry not in sys.path]
        return _imported(self.home, self.token) if self.home else None


def known(token: str) -> Project:
    return _by_token[token]


def holding(root: object) -> Project | None:
    """The project that was built from these definitions, or into this repository."""
    return next((each for each in list(_by_token.values()) if any(root is own for own in each.roots)), None)


@lru_cache(maxsize=4)
def _imported(home: Reference, token: str) -> Project | None:
    with suppress(RiversDagsterError):
        loaded = load(home, expect=None if home.attribute else Engine.DAGSTER)
        if project := holding(loaded.value):
            return project
        return Project(loaded.value, home) if loaded.engine is Engine.DAGSTER else None
    return None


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
