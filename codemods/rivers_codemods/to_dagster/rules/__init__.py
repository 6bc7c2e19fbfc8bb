"""One rule a file. They run in this order: each may take a part of what a later one would."""

from rivers_codemods.to_dagster.rules import (
    aliases,
    assets,
    bridged,
    conditions,
    contexts,
    deps,
    external_assets,
    hooks,
    jobs,
    multi_assets,
    partitions,
    policies,
    repository,
    resources,
    results,
    schedules,
    sensors,
    tasks,
)
from rivers_codemods.to_dagster.rules import compat_graphs as ported_graphs
from rivers_codemods.to_dagster.rules import compat_integrations as ported_libraries
from rivers_codemods.to_dagster.rules import compat_names as ported_names
from rivers_codemods.to_dagster.rules import unported as leftovers

_IN_ORDER = (
    bridged,
    resources,
    conditions,
    tasks,
    assets,
    multi_assets,
    external_assets,
    ported_graphs,
    hooks,
    jobs,
    schedules,
    sensors,
    repository,
    deps,
    partitions,
    policies,
    results,
    ported_libraries,
    ported_names,
    contexts,
    leftovers,
    aliases,
)
REWRITES = tuple(module.REWRITE for module in _IN_ORDER)
