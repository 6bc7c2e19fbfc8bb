"""A second repository on the same storage, whose assets only record events.

rivers stores an event only from a run. An action on the real assets could make that run, but the UI would
show it as a button on each, and it would wait for a slot in their pools.
"""

import os
import threading
from collections.abc import Callable, Sequence

import rivers as rs

from rivers_dagster.host.instance import Host
from rivers_dagster.host.partitions.definitions import definition_of

_RUN_POD = "RIVERS_RUN_ID"
"""While it is set, resolving a repository leaves the stored catalog and pools alone."""
_resolving = threading.Lock()


def with_action(host: Host, keys: Sequence[str], action: rs.AssetAction) -> rs.CodeRepository:
    return _resolved(host, [_stub(host, key, _nothing, actions=[action]) for key in keys])


def with_function(host: Host, key: str, function: Callable[[], rs.Materialization]) -> rs.CodeRepository:
    """It has the asset's deps, so that rivers records which of their versions the asset has read."""
    parents = host.names.names(host.catalog.parents[key])
    stub = _stub(host, key, function, deps=list(map(rs.AssetDef.dep, parents)))
    return _resolved(host, [stub, *(rs.Asset(name=str(name))(_nothing) for name in parents)])


def _stub(
    host: Host,
    key: str,
    function: Callable[[], rs.Materialization],
    actions: list[rs.AssetAction] | None = None,
    deps: list[rs.DepDef] | None = None,
) -> rs.SingleAsset:
    node = host.catalog.nodes[key]
    stub: rs.SingleAsset = rs.Asset(
        name=str(host.names.name(key)),
        partitions_def=definition_of(node.partitions) if node.partitions else None,
        code_version=node.code_version,
        actions=actions,
        deps=deps or [],
    )(function)
    return stub


def _resolved(host: Host, assets: Sequence[rs.SingleAsset]) -> rs.CodeRepository:
    repository, storage = (
        rs.CodeRepository(assets, default_executor=rs.Executor.in_process()),
        host.repository.storage,
    )
    if _RUN_POD in os.environ:
        repository.resolve(storage)
        return repository
    with _resolving:
        os.putenv(_RUN_POD, "stub")  # rivers sees it, and other threads' `os.environ` does not
        try:
            repository.resolve(storage)
        finally:
            os.unsetenv(_RUN_POD)
    return repository


def _nothing() -> rs.Materialization:
    return rs.Materialization()
