"""The graph facts for one condition, from whatever the caller of a translation gave."""

from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from typing import Any, NamedTuple

from rivers_dagster.conditions import ConditionError
from rivers_dagster.engine import Engine
from rivers_dagster.engines.read import read_graph
from rivers_dagster.engines.targets import load
from rivers_dagster.errors import did_you_mean
from rivers_dagster.graph import (
    AssetKind,
    Graph,
    Partitions,
)
from rivers_dagster.graph.mappings import mapping_in_force
from rivers_dagster.graph.partitions import with_end_offset
from rivers_dagster.lowering import MissingFact
from rivers_dagster.lowering.scope import Facts, Subject
from rivers_dagster.lowering.whole import facts_of

Resolve = Callable[[Any], Iterable[str]]


class _Unknown(Enum):
    UNKNOWN = "unknown"


UNKNOWN = _Unknown.UNKNOWN
"""For `partitions`, where None says that there are none."""


class Given(NamedTuple):
    asset: object
    definitions: object
    deps: Any
    partitions: object


def gather(given: Given, source: Engine) -> tuple[Facts, Resolve | None]:
    """The facts, and a way to resolve Dagster's asset selections if there is one."""
    key = None if given.asset is None else _key(given.asset)
    if given.definitions is not None:
        if given.deps is not None or given.partitions is not UNKNOWN:
            raise ConditionError("definitions= already gives the deps and partitions. Pass one or the other.")
        return _from_definitions(given.definitions, key, source)
    if given.partitions is UNKNOWN:
        root = Subject(key, has_condition=True)
    else:
        root = Subject(
            key, AssetKind.MATERIALIZABLE, _partitions(given.partitions, source), has_condition=True
        )
    if given.deps is None:
        return Facts(root), None
    if isinstance(given.deps, Mapping):
        deps = {_key(dep): _partitions(each, source) for dep, each in given.deps.items()}
    else:
        names = [given.deps] if isinstance(given.deps, str) else given.deps
        deps = dict.fromkeys(map(_key, names), root.partitions)
    subjects = (
        Subject(dep, None, each, mapping_in_force(root.partitions, each) if each else None)
        for dep, each in deps.items()
    )
    return Facts(root, deps=tuple(subjects)), None


def _from_definitions(target: object, key: str | None, source: Engine) -> tuple[Facts, Resolve | None]:
    if key is None:
        raise MissingFact("Say which asset in the definitions wears the condition: pass asset=.")
    loaded = None if isinstance(target, Graph) else load(target, expect=source)
    graph = read_graph(loaded or target)
    if key not in graph.assets:
        raise ConditionError(f"The definitions have no asset {key!r}.{did_you_mean(key, graph.assets)}")

    def resolve(selection: Any, checks: bool = False) -> Iterable[str]:
        assert loaded
        return map(_key, selection.resolve(loaded.value.resolve_asset_graph(), allow_missing=True))

    return facts_of(graph, key), resolve if loaded else None


def _key(asset: Any) -> str:
    """The name of a key, a spec or an asset of either engine."""
    if isinstance(asset, str):
        return asset
    if hasattr(asset, "to_user_string"):
        return str(asset.to_user_string())
    if isinstance(asset, list):
        return "/".join(asset)
    named = getattr(asset, "key", None) or getattr(asset, "asset_key", None) or getattr(asset, "name", None)
    if named is None:
        raise ConditionError(f"An asset is given by its key, not by {type(asset).__name__}.")
    return _key(named)


def _partitions(definition: Any, source: Engine) -> Partitions | None:
    if definition is None or isinstance(definition, Partitions):
        return definition
    packages = {each.__module__.partition(".")[0] for each in type(definition).__mro__}
    names = {each.__name__ for each in type(definition).__mro__}
    if "PartitionsDefinition" not in names:
        raise ConditionError(
            f"Partitions must be a PartitionsDefinition or None, not {type(definition).__name__}."
        )
    if "dagster" in packages:
        from rivers_dagster.engines.dagster.partitions import read_partitions as read_dagster

        return read_dagster(definition)
    from rivers_dagster.engines.rivers.partitions import read_partitions as read_rivers

    partitions = read_rivers(definition)
    return with_end_offset(partitions, 0) if source is Engine.DAGSTER else partitions
