"""Running one step on the real rivers engine, in a small repository made for it.

The slice holds the user's own definition and the resources that it uses. Each upstream node is replaced by an
external asset with the same handler, metadata and partitions, so rivers loads inputs as it always does.
"""

import multiprocessing
import os
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import rivers as rs

from rivers_dagster.engines.rivers.memory import Values, backed
from rivers_dagster.engines.rivers.model import Job, Node, Repository, Step
from rivers_dagster.engines.rivers.reachable import reachable
from rivers_dagster.engines.rivers.rebuilding import with_mappings
from rivers_dagster.engines.rivers.reimport import record_of
from rivers_dagster.engines.rivers.resources import opened, setup_skipped
from rivers_dagster.engines.rivers.validation import unchecked_mappings

_SESSIONS_PER_STORAGE = 100
_sessions = count()


@lru_cache(maxsize=1)
def _storage(generation: int) -> rs.Storage:
    """Opening one costs ten steps' time and it only ever grows, so sessions share it for a while."""
    return rs.Storage.memory()


def shared_storage() -> rs.Storage:
    return _storage(next(_sessions) // _SESSIONS_PER_STORAGE)


class Session:
    """What the steps of one run share in one process: open resources, and values in memory."""

    def __init__(self, repository: Repository, values: Values | None = None) -> None:
        """A session that runs no steps needs no `values`."""
        self.repository = repository
        self.values = values or Values(Path(), {})
        self._stack = ExitStack()
        self._open: set[str] = set()

    @cached_property
    def storage(self) -> rs.Storage:
        return shared_storage()

    @cached_property
    def _default_handler(self) -> rs.InMemoryIOHandler:
        return rs.InMemoryIOHandler()

    def handler(self, node: Node) -> Any:
        return self._default_handler if node.io_handler is None else node.io_handler

    def resources(self, keys: Iterable[str]) -> dict[str, Any]:
        resources = {key: self.repository.resources[key] for key in sorted(keys)}
        for key in sorted(resources.keys() - self._open):
            self._stack.enter_context(opened(key, resources[key], self.storage))
            self._open.add(key)
        return resources

    def close(self) -> None:
        self._stack.close()

    def stand_in(self, node: Node) -> rs.ExternalAsset:
        """It has a function, as rivers' parallel executor asks each upstream asset for its own."""
        return rs.Asset.external(
            lambda: None,
            name=node.name,
            io_handler=self.handler(node),
            metadata=dict(node.metadata) or None,
            partitions_def=node.partitions,
        )

    def load(self, node: Node, keys: list[rs.PartitionKey], type_hint: type | None) -> object:
        handler = self.handler(node)
        partition = rs.PartitionContext(keys, node.partitions) if keys and node.partitions else None
        context = rs.InputContext(node.name, node.name, dict(node.metadata) or None, partition, type_hint)
        with backed([handler], self.values, lambda _: True):
            return handler.load_input(context)


class Outcome(NamedTuple):
    events: list[rs.StoredEvent]
    """Those of the step's outputs and inner tasks, each one's oldest first."""
    error: BaseException | None


class Slice:
    def __init__(
        self, session: Session, step: Step, job: Job | None = None, action: str | None = None
    ) -> None:
        repository = session.repository
        own = {node.name for node in step.outputs}
        edges = [edge for node in step.outputs for edge in node.deps]
        upstream = {edge.name: None for edge in edges if edge.name not in own}
        used = (
            each.resources for node in step.outputs for verb, each in node.actions.items() if verb == action
        )
        self._session = session
        self._step = step
        self._job = job
        self._action = action
        self._upstream = [repository.nodes[name] for name in upstream]
        tasks = {task: repository.nodes[edge.name] for edge in edges for task in edge.tasks}
        self._upstream += (replace(graph, name=task) for task, graph in tasks.items())
        self._resource_keys = step.resources.union(
            *used, _reached(step, self._upstream, repository.resources)
        )
        self._repos: dict[frozenset[str], rs.CodeRepository] = {}
        self.names = [*own, *upstream, *self._resource_keys]
        """Every node and resource that a launch document may mention."""

    @cached_property
    def may_retry(self) -> bool:
        definitions = (self._step.definition, *(task.definition for task in self._step.tasks.values()))
        default = (self._job and self._job.retry) or self._session.repository.default_retry
        return bool(default) or any(record_of(each).arguments.get("retry") for each in definitions)

    def can_load_together(self, key: rs.PartitionKey | None, members: Sequence[rs.PartitionKey]) -> bool:
        """False if an in-memory input was stored by partition, as the handler keeps a batch as one value."""
        session = self._session
        for edge in (edge for node in self._step.outputs for edge in node.deps if edge.loads):
            node = session.repository.nodes[edge.name]
            if not (key and node.partitions and isinstance(session.handler(node), rs.InMemoryIOHandler)):
                continue
            if edge.mapping is None or isinstance(edge.mapping, rs.PartitionMapping.Identity):
                whole, *parts = (
                    session.values.stored_at(node.name, rs.PartitionContext([each], node.partitions))
                    for each in (key, *members)
                )
                if all(parts) and whole < max(parts):
                    return False
            elif not isinstance(edge.mapping, rs.PartitionMapping.AllPartitions):
                strategy = session.repository.step_of(node.name).backfill
                if strategy is None or isinstance(strategy, rs.BackfillStrategy.MultiRun):
                    return False
        return True

    @cached_property
    def stays_in_process(self) -> bool:
        """rivers' worker processes can reach no value in memory, and a daemonic process may start none."""
        definition = self._step.definition
        inner = getattr(definition, "node_io_handler", None)
        handlers = [
            *(getattr(task.definition, "io_handler", None) or inner for task in self._step.tasks.values()),
            *(node.io_handler for node in (*self._step.outputs, *self._upstream)),
        ]
        in_memory = any(each is None or isinstance(each, rs.InMemoryIOHandler) for each in handlers)
        return in_memory or multiprocessing.current_process().daemon

    def _repo(self, key: rs.PartitionKey | None, overridden: Collection[str]) -> rs.CodeRepository:
        mappings = unchecked_mappings(self._session.repository, self._step, key)
        if (case := frozenset(mappings)) not in self._repos:
            definition = with_mappings(self._step, mappings) if mappings else self._step.definition
            self._repos[case] = self._resolved(definition, overridden)
        return self._repos[case]

    def _resolved(self, definition: Any, overridden: Collection[str]) -> rs.CodeRepository:
        session, step, repository = self._session, self._step, self._session.repository
        executor = (self._job and self._job.executor) or repository.executor
        if self.stays_in_process or isinstance(executor, rs.Executor.Kubernetes):
            executor = rs.Executor.in_process()
        is_asset = isinstance(definition, rs.Asset)
        inner = list({id(task.definition): task.definition for task in step.tasks.values()}.values())
        resources = {key: repository.resources[key] for key in self._resource_keys}
        # rivers builds and sets up a new resource for each override. The original's setup() may well fail.
        unused = set(overridden)
        if unused:
            unused -= _reached(replace(step, resources=step.resources - unused), self._upstream, resources)
        session.resources(self._resource_keys - unused)
        repo = rs.CodeRepository(
            [*([definition] if is_asset else []), *map(session.stand_in, self._upstream)],
            inner if is_asset else [definition],
            default_executor=executor,
            resources=resources,
            partition_defs=dict(repository.partition_defs),
            retries=dict(repository.retries),
            default_retry_policy=(self._job and self._job.retry) or repository.default_retry,
        )
        # Pools are registered with the catalog, and rivers makes one for an asset with an exclusive action.
        needs_catalog = any(node.pools or node.actions for node in step.outputs)
        with setup_skipped(resources.values()), nullcontext() if needs_catalog else _without_catalog():
            repo.resolve(session.storage)
        return repo

    def run(
        self,
        selection: Sequence[str],
        key: rs.PartitionKey | None,
        document: Mapping[str, Any] | None,
        run_id: str,
        partitions: int = 1,
    ) -> Outcome:
        """`partitions` is how many keys `key` stands for."""
        try:
            repo, inner = self._repo(key, (document or {}).get("resources", ())), tuple(self._step.tasks)
        except Exception as raised:  # As from a resource's setup().
            return Outcome([], raised)
        config = {k: v for k, v in (document or {}).items() if k != "execution" or not self.stays_in_process}
        options: dict[str, Any] = {"partition_key": key, "config": config or None, "run_id_override": run_id}
        handlers = [repo.io_handler_for_output(node.name) for node in (*self._step.outputs, *self._upstream)]
        started, error = time.time_ns(), None
        with backed(handlers, self._session.values, lambda stored: not stored.startswith(inner)):
            try:
                if self._action:
                    repo.run_action(self._action, list(selection), **options)
                else:
                    repo.materialize(list(selection), **options)
            except BaseException as raised:
                error = raised
        # The steps of a run share its id, so reading the run's events would take time in their number.
        events = [
            event
            for name in (*inner, *(node.name for node in self._step.outputs))
            for event in reversed(self._session.storage.get_events_for_asset(name, 2 * partitions + 100))
            if event.run_id == run_id and event.timestamp >= started
        ]
        return Outcome(events, error)


def _reached(step: Step, upstream: Sequence[Node], resources: Mapping[str, Any]) -> set[str]:
    """The resources that a step uses without taking them: as globals, or as fields of what it does use."""
    keys = {id(resource): key for key, resource in resources.items()}
    if not keys:
        return set()
    hooks = (hook.__reduce__()[1][0] for hook in getattr(step.definition, "hooks", None) or ())
    stack = [step.function, *(task.function for task in step.tasks.values()), *hooks]
    stack += (node.io_handler for node in (*step.outputs, *upstream))
    stack += (resources[key] for key in step.resources)
    return {keys[id(each)] for each in reachable(stack) if id(each) in keys}


@contextmanager
def _without_catalog() -> Iterator[None]:
    """rivers' own step pods set this, to skip registering every asset, which takes quadratic time."""
    name = "RIVERS_RUN_ID"
    if name in os.environ:
        yield
        return
    os.environ[name] = "slice"
    try:
        yield
    finally:
        del os.environ[name]
