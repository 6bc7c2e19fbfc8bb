import ast
from collections.abc import Sequence

from rivers_codemods.edits import Piece, literal
from rivers_codemods.to_rivers.analysis.instance_uses import (
    DAGSTER_EVENT,
    EVENT,
    MULTI_ASSET_CONTEXT,
    RUN,
    STEP_FAILURE,
    ReturnedEach,
)
from rivers_codemods.to_rivers.analysis.known_assets import listed_assets, single_asset, static_key
from rivers_codemods.to_rivers.analysis.literals import first_argument, has_comment, known_key, written_key
from rivers_codemods.to_rivers.analysis.site import Arguments, Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, rs
from rivers_codemods.to_rivers.analysis.usage import allow, attributes_read, port_context_type
from rivers_codemods.to_rivers.rules.jobs import check_selection
from rivers_codemods.to_rivers.rules.shared import triggers
from rivers_codemods.to_rivers.rules.shared.asset_functions import is_generator
from rivers_codemods.to_rivers.rules.shared.integration_calls import DIFFERS
from rivers_dagster.findings import Rule, Severity

RULE = Rewrite(
    "Sensors",
    "Each becomes an `rs.Sensor` and keeps its body. `@compat.tick` supplies what rivers lacks: run keys "
    "that launch once, run config, dynamic partition requests and asset events.",
    """
    files = dg.DynamicPartitionsDefinition(name="files")


    @dg.asset(partitions_def=files)
    def parsed() -> None: ...


    @dg.sensor(asset_selection=[parsed], minimum_interval_seconds=600)
    def new_files(context: dg.SensorEvaluationContext):
        return dg.SensorResult(
            dynamic_partitions_requests=[files.build_add_request(["a.csv"])],
            run_requests=[dg.RunRequest(run_key="a.csv", partition_key="a.csv")],
        )
    """,
)

IGNORED_KEYWORD = Rule("ignored-keyword", Severity.WARNING, "A keyword had no effect in Dagster either.")
UNDEFINED_ASSET = Rule(
    "undefined-asset-event", Severity.WARNING, "A step reports an event of an asset that may not be defined."
)

_KEYWORDS = (
    "name default_status description minimum_interval_seconds required_resource_keys tags metadata owners"
)
_OLD_NAMES = {"job_selection": "monitored_jobs", "monitor_all_repositories": "monitor_all_code_locations"}
_MONITORING = " ".join([*_OLD_NAMES.values(), *_OLD_NAMES])
RUN_CONTEXT = {
    **triggers.TICK_CONTEXT,
    **allow(
        "partition_key",
        dagster_run=RUN,
        failure_event=DAGSTER_EVENT,
        dagster_event=DAGSTER_EVENT,
        get_step_failure_events=ReturnedEach(STEP_FAILURE),
    ),
}
_MULTI_ASSET_CONTEXT = {**triggers.TICK_CONTEXT, **MULTI_ASSET_CONTEXT}
_STATUSES = ("SUCCESS", "FAILURE", "CANCELED", "STARTED", "STARTING", "QUEUED")
_ONLY_IN_DAGSTER = "stale_assets_only asset_check_keys asset_graph_subset **"
_REQUESTS = {
    "RunRequest": "run_key run_config tags job_name asset_selection partition_key",
    "SensorResult": "run_requests skip_reason cursor dynamic_partitions_requests asset_events",
    "AssetMaterialization": "asset_key description metadata partition tags",
    "AssetObservation": "asset_key description metadata partition tags",
}


@RULE.handles("sensor", "SensorDefinition")
def port_sensor(site: Site) -> None:
    site.swap(rs("Sensor"), ValueKind.SENSOR)
    if site.is_annotation:
        return
    positional = "job_name" if site.symbol.name == "sensor" else "name"
    arguments = site.arguments(
        positional, f"{_KEYWORDS} evaluation_fn job_name job jobs asset_selection target"
    )
    decorators: list[Sequence[Piece]] = [compat("tick")]
    name = next((one for one in ("target", "asset_selection") if one in arguments), None)
    if name is None or "job" in arguments:
        decorators[:0] = _port_target(site, arguments, "job", "jobs")
    elif triggers.is_job(site, arguments[name]):
        triggers.port_job(site, arguments, name)
    elif name == "asset_selection" and (keys := _static_keys(site, arguments[name])):
        site.claim(arguments[name])
        arguments.replace(name, "asset_selection", f"[{', '.join(map(literal, keys))}]")
    else:
        check_selection(site, arguments[name])
        decorators = [(*compat("tick(selection="), arguments.piece(name), ")")]
        arguments.replace(name, "job_name", *compat("ANY_JOB"))
    triggers.add_tick(site, arguments, *decorators)
    _port_shared(site, arguments)


def _static_keys(site: Site, selection: ast.expr) -> list[str] | None:
    project, keys = site.project, []
    for member in listed_assets(project, selection) or ():
        function = single_asset(project, member)
        key = static_key(project, function.decorator_list[0], function.name) if function else None
        keys.append(key or written_key(project, member) or "*")
    return None if has_comment(project, selection) or any("*" in key or "+" in key for key in keys) else keys


def _port_target(site: Site, arguments: Arguments, job: str, jobs: str) -> list[Sequence[Piece]]:
    """Write the sensor's `job_name`. Returns the decorator that it needs if it has several jobs."""
    if job in arguments:
        triggers.port_job(site, arguments, job)
    elif jobs in arguments:
        arguments.replace(jobs, "job_name", *compat("ANY_JOB"))
        return [(*compat("with_jobs("), arguments.piece(jobs), ")")]
    elif "job_name" in arguments:
        arguments.rename("job_name", "job_name")
    else:
        arguments.add("job_name=", *compat("ANY_JOB"))
    return []


def _port_shared(site: Site, arguments: Arguments) -> None:
    arguments.rename("name", "name")
    arguments.drop_labels("metadata", "owners")
    triggers.port_attributes(site, "name description")
    triggers.report_if_stopped(site)
    if (seconds := arguments.get(name := "minimum_interval_seconds")) is None:
        return
    if isinstance(seconds, ast.Constant) and isinstance(seconds.value, int):
        arguments.replace(name, "minimum_interval", literal(f"{seconds.value}s"))
    else:
        arguments.replace(name, "minimum_interval", *compat("seconds("), arguments.piece(name), ")")


@RULE.handles("asset_sensor", "AssetSensorDefinition")
def port_asset_sensor(site: Site) -> None:
    site.swap(rs("Sensor"), ValueKind.SENSOR)
    if site.is_annotation:
        return
    positional = "asset_key" if site.decorated else "name asset_key job_name asset_materialization_fn"
    arguments = site.arguments(positional, f"{_KEYWORDS} job jobs job_name")
    jobs = _port_target(site, arguments, "job", "jobs")
    tick = (*compat("asset_tick("), arguments.take("asset_key"), ")")
    for function in triggers.add_tick(site, arguments, *jobs, tick):
        for event in function.args.args[1:2]:
            attributes_read(site.project, event, EVENT, event.arg)
    _port_shared(site, arguments)


@RULE.handles("multi_asset_sensor")
def port_multi_asset_sensor(site: Site) -> None:
    site.swap(rs("Sensor"), ValueKind.SENSOR)
    arguments = site.arguments("monitored_assets", f"{_KEYWORDS} job jobs job_name request_assets")
    jobs = _port_target(site, arguments, "job", "jobs")
    selection = [", selection=", arguments.take("request_assets")] if "request_assets" in arguments else []
    tick = (*compat("multi_asset_tick("), arguments.take("monitored_assets"), *selection, ")")
    triggers.add_tick(site, arguments, *jobs, tick, context=_MULTI_ASSET_CONTEXT)
    _port_shared(site, arguments)


@RULE.handles("MultiAssetSensorEvaluationContext")
def port_multi_asset_context(site: Site) -> None:
    port_context_type(site, _MULTI_ASSET_CONTEXT, "TickContext")


@RULE.handles("run_status_sensor", "run_failure_sensor")
def port_run_sensor(site: Site) -> None:
    site.swap(rs("Sensor"), ValueKind.SENSOR)
    is_failure = site.symbol.name == "run_failure_sensor"
    arguments = site.arguments(
        "" if is_failure else "run_status", f"{_KEYWORDS} {_MONITORING} request_job request_jobs"
    )
    status = "FAILURE" if is_failure else getattr(arguments.get("run_status"), "attr", "")
    if status not in _STATUSES:
        raise Unsupported("rivers has no such run status")
    if not is_failure:
        site.claim(arguments["run_status"])
        arguments.take("run_status")
    jobs = _port_target(site, arguments, "request_job", "request_jobs")
    watched = [name for name in _MONITORING.split() if name in arguments]
    given = [part for name in watched for part in (f", {_OLD_NAMES.get(name, name)}=", arguments.take(name))]
    tick = (*compat(f"run_status_tick({literal(status)}"), *given, ")")
    triggers.add_tick(site, arguments, *jobs, tick, context=RUN_CONTEXT)
    _port_shared(site, arguments)


@RULE.handles("JobSelector", "RepositorySelector", "CodeLocationSelector")
def port_selector(site: Site) -> None:
    site.swap(compat(site.symbol.name))


@RULE.handles("make_email_on_run_failure_sensor")
def port_email_sensor(site: Site) -> None:
    site.swap(compat("email_on_run_failure"), ValueKind.SENSOR)
    arguments = site.arguments(
        "email_from email_password email_to email_body_fn email_subject_fn smtp_host smtp_type smtp_port",
        f"smtp_user name webserver_base_url default_status {_MONITORING}",
    )
    arguments.modernize(**_OLD_NAMES)
    triggers.check_callbacks(site, arguments, ("email_body_fn", "email_subject_fn"), RUN_CONTEXT)
    triggers.port_attributes(site, "name")
    triggers.report_if_stopped(site)
    if url := arguments.get("webserver_base_url"):
        site.report(DIFFERS, "The message links to a run under this address. Change it to rivers' UI.", url)


@RULE.handles(
    "SensorEvaluationContext",
    "ScheduleEvaluationContext",
    "RunStatusSensorContext",
    "RunFailureSensorContext",
)
def port_context(site: Site) -> None:
    """Dagster does not look at the annotation, so a sensor of any kind may have any of these."""
    port_context_type(site, {**RUN_CONTEXT, **MULTI_ASSET_CONTEXT}, "TickContext")


@RULE.handles("RunStatusSensorDefinition", "MultiAssetSensorDefinition")
def port_type(site: Site) -> None:
    site.require_annotation()
    site.swap(rs("Sensor"))


@RULE.handles(*_REQUESTS)
def port_request(site: Site) -> None:
    site.swap(compat(site.symbol.name))
    if site.call:
        given = (one.arg or "**" for one in site.call.keywords if site.symbol.name == "RunRequest")
        ignored = [
            name for name in given if name not in f"{_REQUESTS['RunRequest']} {_ONLY_IN_DAGSTER}".split()
        ]
        arguments = site.arguments(_REQUESTS[site.symbol.name], " ".join(ignored))
        for name in ignored:
            site.report(
                IGNORED_KEYWORD, f"Dagster ignores RunRequest({name}=), so it is left out.", arguments[name]
            )
            site.claim(arguments[name])
            arguments.take(name)
    is_event = site.symbol.name.startswith("Asset")
    if is_event and site.call and _leaves_a_step(site) and not _is_defined(site):
        message = (
            "rivers records this event only if its asset is defined, and otherwise logs a warning. To keep "
            "it, list a compat.Spec of that key among the assets."
        )
        site.report(UNDEFINED_ASSET, message)


def _is_defined(site: Site) -> bool:
    given = first_argument(site.call, "asset_key")
    key, project = known_key(site.project, given), site.project
    return (
        key in project.assets_by_name
        or key in project.externals_by_name
        or getattr(given, "attr", "")
        in (
            "asset_key",
            "key",
        )
    )


def _leaves_a_step(site: Site) -> bool:
    """A step's function makes the event, or a helper does that one of them may yield from."""
    taker = getattr(site.index.parent(site.whole), "func", None)
    if getattr(taker, "attr", "") == "report_runless_asset_event":
        return False
    function = site.index.function_around(site.node)
    steps = (entry.node for entry in site.unit.entries if entry.kind in (ValueKind.ASSET, ValueKind.OP))
    return function is not None and (is_generator(function) or function in map(site.index.parent, steps))


@RULE.handles("SkipReason")
def port_skip(site: Site) -> None:
    site.swap(rs("SkipReason"))
    if site.call and site.call.keywords:
        site.arguments("skip_message").rename("skip_message", "message")
