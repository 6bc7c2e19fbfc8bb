"""Every rule, in the order of the docs."""

from rivers_codemods.to_rivers.rules import (
    assets,
    checks,
    conditions,
    config,
    contexts,
    dbt,
    definitions,
    freshness,
    hooks,
    ingestion,
    integrations,
    io_managers,
    jobs,
    keys,
    loaders,
    metadata,
    multi_assets,
    ops,
    partitions,
    repositories,
    resources,
    results,
    retries,
    schedules,
    sensors,
    slack,
    utilities,
    value_types,
)

RULES = [
    module.RULE
    for module in (
        *(
            assets,
            multi_assets,
            keys,
            contexts,
            results,
            value_types,
            metadata,
            conditions,
            partitions,
            retries,
            hooks,
            checks,
            freshness,
        ),
        *(resources, config, io_managers, ops, jobs, schedules, sensors, definitions, repositories, loaders),
        utilities,
        integrations,
        dbt,
        ingestion,
        slack,
    )
]
HANDLERS = {name: handler for rule in RULES for name, handler in rule.handlers.items()}
