"""What ported code may ask of `context.instance`, which rivers' storage then answers."""

from rivers_codemods.to_rivers.analysis.usage import KEY, Each, Returned, allow

_STORED = allow("partition", asset_key=KEY, metadata=Each(allow("value")))
EVENT = allow(
    "run_id timestamp",
    asset_materialization=_STORED,
    dagster_event=allow("partition", asset_key=KEY, event_specific_data=allow("", materialization=_STORED)),
)
INSTANCE = allow(
    "get_dynamic_partitions add_dynamic_partitions has_dynamic_partition delete_dynamic_partition "
    "get_materialized_partitions",
    get_latest_materialization_event=Returned(EVENT),
    get_run_stats=Returned(allow("run_id start_time")),
)
