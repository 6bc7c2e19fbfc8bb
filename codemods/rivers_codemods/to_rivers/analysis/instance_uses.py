"""What ported code may ask of `context.instance`, which rivers' storage then answers."""

from rivers_codemods.to_rivers.analysis.usage import EITHER_HAS, KEY, Allowed, Each, Entries, Returned, allow


class ReturnedEach(Returned, Each):
    """What may be read from each member of the collection that a method returns."""


def _passed_on(allowed: Allowed) -> Allowed:
    """For a plain value, which other code may be given too."""
    return {**allowed, "": None}


_STORED = allow(
    "partition",
    tags=Entries({"dagster/data_version": None}),
    asset_key=KEY,
    metadata=Each(allow("value data text url path md_str")),
)
_ERROR = _passed_on(allow("message stack cls_name to_string cause"))
_FAILURE = allow("", error=_ERROR)
STEP_FAILURE = allow(
    "message job_name step_key event_type event_type_value is_step_failure",
    event_specific_data=_FAILURE,
    step_failure_data=_FAILURE,
)
_DATA = allow(
    "",
    materialization=_STORED,
    asset_observation=_STORED,
    error=_ERROR,
    first_step_failure_event=STEP_FAILURE,
)
DAGSTER_EVENT = allow(
    "partition message job_name step_key event_type event_type_value is_step_failure",
    asset_key=KEY,
    event_specific_data=_DATA,
    step_failure_data=_DATA,
    step_materialization_data=_DATA,
    job_failure_data=_DATA,
    asset_materialization={EITHER_HAS: {}},  # a constructor, which projects mistake for the event's data
)
EVENT = allow(
    "run_id timestamp step_key job_name dagster_event_type",
    asset_materialization=_STORED,
    asset_observation=_STORED,
    dagster_event=DAGSTER_EVENT,
)
EVENT = {
    **EVENT,
    EITHER_HAS: allow(
        "asset_check_evaluation count error_info from_json get_dagster_event index is_dagster_event level "
        "message tags to_json user_message"
    ),
}
EVENT_RECORD = allow(
    "storage_id run_id timestamp event_type partition_key",
    asset_key=KEY,
    asset_materialization=_STORED,
    asset_observation=_STORED,
    event_log_entry=EVENT,
)
RUN = allow(
    "run_id job_name status tags run_config asset_selection parent_run_id root_run_id is_finished is_success "
    "is_failure is_failure_or_canceled"
)
RUN = {
    **RUN,
    EITHER_HAS: allow(
        "asset_check_selection count dagster_execution_info entity_selection execution_plan_snapshot_id "
        "get_parent_run_id get_resolved_partitions_subset_for_events get_root_run_id "
        "has_repository_load_data "
        "index is_cancelable is_complete_and_waiting_to_retry is_partitioned is_resume_retry job_code_origin "
        "job_snapshot_id op_selection partitions_subset previous_run_id remote_job_origin "
        "resolved_op_selection run_op_concurrency step_keys_to_execute tags_for_backfill_id "
        "tags_for_schedule tags_for_sensor tags_for_storage tags_for_tick_id "
        "with_job_origin with_status with_tags"
    ),
}
RUN_RECORD = allow("storage_id create_timestamp update_timestamp start_time end_time", dagster_run=RUN)
RUN_RECORD = {
    **RUN_RECORD,
    EITHER_HAS: allow("blocking_get blocking_get_many count gen gen_many index prepare"),
}
_ASSET_ENTRY = allow(
    "last_run_id", asset_key=KEY, last_materialization=EVENT, last_materialization_record=EVENT_RECORD
)
_PAGE = Returned(allow("cursor has_more", records=Each(EVENT_RECORD)))
INSTANCE = allow(
    "get_dynamic_partitions add_dynamic_partitions has_dynamic_partition delete_dynamic_partition "
    "get_materialized_partitions get_runs_count get_run_ids has_run add_run_tags report_runless_asset_event "
    "has_asset_key get_latest_materialization_code_versions",
    get_asset_keys=ReturnedEach(KEY),
    all_asset_keys=ReturnedEach(KEY),
    get_latest_materialization_event=Returned(EVENT),
    get_latest_materialization_events=ReturnedEach(EVENT),
    get_run_stats=Returned(
        allow(
            "run_id steps_succeeded steps_failed materializations enqueued_time launch_time "
            "start_time end_time"
        )
    ),
    get_asset_records=ReturnedEach(allow("", asset_entry=_ASSET_ENTRY)),
    get_runs=ReturnedEach(RUN),
    get_run_by_id=Returned(RUN),
    get_run_records=ReturnedEach(RUN_RECORD),
    get_run_record_by_id=Returned(RUN_RECORD),
    get_event_records=ReturnedEach(EVENT_RECORD),
    fetch_materializations=_PAGE,
    fetch_observations=_PAGE,
    fetch_run_status_changes=_PAGE,
    get_records_for_run=_PAGE,
    all_logs=ReturnedEach(EVENT),
)

# Records go back to `advance_cursor`.
_RECORDS = ReturnedEach(_passed_on(EVENT_RECORD))
MULTI_ASSET_CONTEXT = allow(
    "asset_keys advance_cursor advance_all_cursors get_cursor_partition all_partitions_materialized",
    latest_materialization_records_by_key=_RECORDS,
    materialization_records_for_key=_RECORDS,
    get_trailing_unconsumed_events=_RECORDS,
    latest_materialization_records_by_partition=_RECORDS,
    latest_materialization_records_by_partition_and_asset=ReturnedEach(
        _passed_on(allow("items keys values get"))
    ),
)
