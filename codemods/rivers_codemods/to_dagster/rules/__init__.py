"""One rule a file. They run in this order: each may take a part of what a later one would."""

from rivers_codemods.to_dagster.rules import (
    assets,
    conditions,
    contexts,
    deps,
    external_assets,
    hooks,
    jobs,
    leftovers,
    multi_assets,
    partitions,
    policies,
    ported_names,
    repository,
    resources,
    results,
    schedules,
    sensors,
    unportable,
)

_IN_ORDER = (
    unportable,
    resources,
    conditions,
    assets,
    multi_assets,
    external_assets,
    hooks,
    jobs,
    schedules,
    sensors,
    repository,
    deps,
    partitions,
    policies,
    results,
    ported_names,
    contexts,
    leftovers,
)
REWRITES = tuple(module.REWRITE for module in _IN_ORDER)
