from rivers_codemods.to_rivers.analysis import instance_uses
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import compat
from rivers_codemods.to_rivers.analysis.usage import port_context_type

RULE = Rewrite(
    "History queries",
    "`context.instance` answers queries for runs and events from rivers' storage, and takes filters of the "
    "same names. Code that asks it for anything else stays bridged.",
    """
    @dg.asset
    def failures(context: dg.AssetExecutionContext) -> int:
        failed = dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE])
        return context.instance.get_runs_count(failed)
    """,
)

_FILTERS = {
    "RunsFilter": (
        "run_ids job_name statuses tags",
        "updated_after updated_before created_after created_before",
    ),
    "EventRecordsFilter": (
        "event_type asset_key asset_partitions after_cursor before_cursor after_timestamp before_timestamp",
        "storage_ids",
    ),
    "AssetRecordsFilter": (
        "asset_key asset_partitions after_timestamp before_timestamp after_storage_id before_storage_id",
        "storage_ids",
    ),
    "RunStatusChangeRecordsFilter": (
        "event_type after_timestamp before_timestamp after_storage_id before_storage_id",
        "storage_ids job_names",
    ),
}
_RUN_EVENTS = ("ENQUEUED", "STARTING", "START", "SUCCESS", "FAILURE", "CANCELED")
EVENT_TYPES = frozenset(
    {"ASSET_MATERIALIZATION", "ASSET_OBSERVATION", "STEP_START", "STEP_SUCCESS", "STEP_FAILURE"}
    | {f"{prefix}_{name}" for prefix in ("RUN", "PIPELINE") for name in _RUN_EVENTS}
)
_STATUS_LISTS = {
    "FINISHED_STATUSES": "SUCCESS FAILURE CANCELED",
    "NOT_FINISHED_STATUSES": "STARTING STARTED CANCELING QUEUED NOT_STARTED",
    "IN_PROGRESS_RUN_STATUSES": "STARTING STARTED CANCELING",
    "ACTIVE_RUN_STATUSES": "STARTING STARTED CANCELING",
    "CANCELABLE_RUN_STATUSES": "STARTED QUEUED",
}
_ANNOTATIONS = {
    "DagsterInstance": ("Instance", instance_uses.INSTANCE),
    "DagsterRun": ("DagsterRun", instance_uses.RUN),
    "RunRecord": ("RunRecord", instance_uses.RUN_RECORD),
    "EventLogRecord": ("EventLogRecord", instance_uses.EVENT_RECORD),
    "EventLogEntry": ("MaterializationEvent", instance_uses.EVENT),
    "DagsterEvent": ("DagsterEvent", instance_uses.DAGSTER_EVENT),
}


@RULE.handles(*_FILTERS)
def port_filter(site: Site) -> None:
    site.swap(compat(site.symbol.name))
    if not site.is_annotation:
        if site.member:
            raise Unsupported(f"{site.symbol.name}.{site.member} has no equivalent in rivers")
        site.arguments(*_FILTERS[site.symbol.name])


@RULE.handles("DagsterRunStatus")
def port_run_status(site: Site) -> None:
    site.swap(compat("DagsterRunStatus"))


@RULE.handles(*_STATUS_LISTS)
def port_statuses(site: Site) -> None:
    names = _STATUS_LISTS[site.symbol.name].split()
    _, *members = (piece for name in names for piece in (", ", *compat(f"DagsterRunStatus.{name}")))
    site.swap(["[", *members, "]"])


@RULE.handles("DagsterEventType")
def port_event_type(site: Site) -> None:
    if not site.is_annotation and site.member not in EVENT_TYPES:
        raise Unsupported(f"rivers' history has no {site.member or 'such'} events")
    site.swap(compat("DagsterEventType"))


@RULE.handles(*_ANNOTATIONS)
def port_annotation(site: Site) -> None:
    name, allowed = _ANNOTATIONS[site.symbol.name]
    port_context_type(site, allowed, name)
