import ast
import re

from rivers_codemods.edits import Piece, literal
from rivers_codemods.index.flow import own_nodes
from rivers_codemods.to_rivers.analysis.known_assets import listed_assets, partitions_of
from rivers_codemods.to_rivers.analysis.literals import first_argument, is_of_type, keyword
from rivers_codemods.to_rivers.analysis.site import Arguments, Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, name_of, rs
from rivers_codemods.to_rivers.analysis.usage import ALREADY_BROKEN
from rivers_codemods.to_rivers.rules.jobs import check_selection
from rivers_codemods.to_rivers.rules.shared import triggers
from rivers_dagster.cron import CronError, rewrite
from rivers_dagster.engine import Engine
from rivers_dagster.findings import Rule, Severity

RULE = Rewrite(
    "Schedules",
    "Each becomes an `rs.Schedule`, with its cron respelled where rivers reads it differently. "
    "`@compat.tick` calls a schedule's function as Dagster did, and honours run keys and run config.",
    """
    refresh = dg.define_asset_job("refresh")

    nightly = dg.ScheduleDefinition(job=refresh, cron_schedule="0 2 * * *", execution_timezone="UTC")


    @dg.schedule(job=refresh, cron_schedule="5/15 * * * *", default_status=dg.DefaultScheduleStatus.RUNNING)
    def often(context: dg.ScheduleEvaluationContext):
        return dg.RunRequest(run_key=context.scheduled_execution_time.isoformat())
    """,
)

MISLEADING_NAME = Rule(
    "schedule-name", Severity.WARNING, "A schedule fires less or more often than its name says."
)

SEVERAL_CRONS = Rule("several-crons", Severity.INFO, "A schedule with several crons becomes several.")

_LABELS = ("metadata", "owners")
_KEYWORDS = (
    "name cron_schedule job job_name target default_status execution_timezone description tags "
    "metadata owners"
)
_FUNCTIONS = ("should_execute", "run_config_fn", "tags_fn")
_PERIODS = ("hourly", "daily", "weekly", "monthly")


def _has_several_crons(site: Site) -> bool:
    cron = keyword(site.call, "cron_schedule") or (site.decorated and first_argument(site.call, ""))
    values = site.index.values(cron) if cron else ()
    return any(isinstance(value, ast.List | ast.Tuple | ast.ListComp) for value in values)


def _swap(site: Site) -> None:
    site.swap(
        compat("multi_cron_schedule") if _has_several_crons(site) else rs("Schedule"), ValueKind.SCHEDULE
    )


@RULE.handles("ScheduleDefinition")
def port_definition(site: Site) -> None:
    _swap(site)
    if site.is_annotation:
        return
    triggers.port_attributes(site, "name cron_schedule job_name description")
    arguments = site.arguments("name", f"{_KEYWORDS} run_config execution_fn {' '.join(_FUNCTIONS)}")
    name = _name(site, arguments)
    if "name" in arguments:
        arguments.rename("name", "name")
    else:
        arguments.add("name=", *name)
    _report_missing_key(site, arguments)
    _port_shared(site, arguments, name)
    if arguments.keys() & {"execution_fn", *_FUNCTIONS} or _has_several_crons(site):
        _port_functions(site, arguments)
        return
    carried = [[", ", f"{one}=", arguments.take(one)] for one in ("run_config", "tags") if one in arguments]
    if carried and site.call:
        request = [piece for pieces in carried for piece in pieces][1:]
        site.edits.prepend_argument(
            site.call, *compat("tick(lambda: "), *compat("RunRequest("), *request, "))"
        )


def _port_functions(site: Site, arguments: Arguments) -> None:
    assert site.call
    triggers.check_callbacks(site, arguments, ("execution_fn", *_FUNCTIONS), triggers.TICK_CONTEXT)
    if "execution_fn" in arguments and "tags" in arguments:
        raise Unsupported("it has both tags and an execution_fn", arguments["tags"])
    names = [name for name in ("execution_fn", *_FUNCTIONS, "run_config", "tags") if name in arguments]
    passed = [piece for name in names for piece in (", ", f"{name}=", arguments.take(name))][1:]
    site.edits.prepend_argument(site.call, *compat("schedule_tick("), *passed, ")")


@RULE.handles("schedule")
def port_decorator(site: Site) -> None:
    _swap(site)
    arguments = site.arguments("cron_schedule", f"{_KEYWORDS} required_resource_keys should_execute")
    function, tick = site.require_function(), compat("tick")
    triggers.check_callbacks(site, arguments, ["should_execute"], triggers.TICK_CONTEXT)
    guard = [
        (*compat("only_if("), arguments.take(name), ")") for name in arguments.keys() & {"should_execute"}
    ]
    triggers.add_tick(site, arguments, *guard, tick)
    triggers.port_attributes(site, "name cron_schedule job_name description")
    for statement in own_nodes(function):
        values = (
            site.index.values(statement.value)
            if isinstance(statement, ast.Return) and statement.value
            else ()
        )
        if any(name_of(site.index, value) == "RunConfig" for value in values):
            raise Unsupported("it returns a RunConfig in the place of a RunRequest", statement)
    tags = arguments.get("tags")
    if tags and not (
        isinstance(tags, ast.Dict) and all(is_of_type(site.project, one, str) for one in tags.values)
    ):
        raise Unsupported("its tags may not all be text", tags)
    _port_shared(site, arguments, [arguments["name"]] if "name" in arguments else [literal(function.name)])


def _name(site: Site, arguments: Arguments) -> list[Piece]:
    """A schedule without a name is called after its job."""
    if "name" in arguments:
        return [arguments["name"]]
    if isinstance(job_name := site.project.constant(arguments.get("job_name")), str):
        return [literal(f"{job_name}_schedule")]
    job = arguments.get("job") or arguments.get("target")
    if job is None or not ("job" in arguments or triggers.is_job(site, job)):
        raise Unsupported("its name cannot be told from the source")
    names = [site.project.constant(first_argument(value, "name")) for value in site.index.values(job)]
    if len(names) == 1 and isinstance(names[0], str):
        return [literal(f"{names[0]}_schedule")]
    if isinstance(job, ast.Call) and (name := first_argument(job, "name")) and name_of(site.index, job):
        return [name, ' + "_schedule"']
    return [job, '.name + "_schedule"']


def _port_shared(site: Site, arguments: Arguments, name: list[Piece]) -> None:
    _port_cron(site, arguments)
    arguments.drop_labels(*_LABELS)
    arguments.rename("execution_timezone", "timezone")
    if "job" in arguments or ("target" in arguments and triggers.is_job(site, arguments["target"])):
        triggers.port_job(site, arguments, "job" if "job" in arguments else "target")
    elif "target" in arguments:
        check_selection(site, arguments["target"])
        known = (
            site.project.constant(name[0])
            if isinstance(name[0], ast.expr)
            else ast.literal_eval(str(name[0]))
        )
        job_name: list[Piece] = (
            [literal(f"{known}_assets")] if isinstance(known, str) else [*name, ' + "_assets"']
        )
        opening = (*compat("job_name("), *compat("asset_job("), *job_name, ", ")
        arguments.replace("target", "job_name", *opening, arguments.piece("target"), "))")
    triggers.report_if_stopped(site)


def _port_cron(site: Site, arguments: Arguments) -> None:
    if "cron_schedule" not in arguments:
        raise Unsupported("it has no cron_schedule")
    cron = arguments["cron_schedule"]
    arguments.rename("cron_schedule", "cron_schedule")
    if _has_several_crons(site):
        message = "rivers lists a schedule for each cron: the second as `<name>_2`. Switch them on together."
        site.report(SEVERAL_CRONS, message, cron)
        return
    written = site.project.constant(cron)
    try:
        respelled = rewrite(written, Engine.DAGSTER, Engine.RIVERS) if isinstance(written, str) else None
    except CronError as error:
        raise Unsupported(f"its cron expression is refused: {error}".rstrip("."), cron) from None
    if respelled != written:
        if respelled and isinstance(cron, ast.Constant):
            site.edits.replace(cron, literal(respelled))
        else:
            site.edits.wrap(cron, compat("rivers_cron("))


def _assets_of(site: Site, target: ast.expr | None) -> list[ast.expr]:
    for value in site.index.values(target) if target else ():
        if isinstance(value, ast.Call) and name_of(site.index, value) == "define_asset_job":
            return _assets_of(site, keyword(value, "selection") or next(iter(value.args[1:]), None))
        if isinstance(value, ast.expr):
            return listed_assets(site.project, value) or []
    return []


def _report_missing_key(site: Site, arguments: Arguments) -> None:
    assets = _assets_of(site, arguments.get("job") or arguments.get("target"))
    if partitioned := [ast.unparse(one) for one in assets if partitions_of(site.project, one)]:
        message = (
            f"This schedule asks for a run without a partition key, but selects the partitioned "
            f"{', '.join(partitioned)}, which cannot run without one. Give each run a partition_key."
        )
        site.project.findings.append(ALREADY_BROKEN.finding(message, site.unit.module.location(site.node)))


@RULE.handles("build_schedule_from_partitioned_job")
def port_partitioned(site: Site) -> None:
    site.swap(compat("partitioned_schedule"), ValueKind.SCHEDULE)
    times = "minute_of_hour hour_of_day day_of_week day_of_month"
    arguments = site.arguments(
        f"job description name {times}",
        "default_status tags cron_schedule execution_timezone metadata owners",
    )
    arguments.drop_labels(*_LABELS)
    triggers.port_attributes(site)
    triggers.report_if_stopped(site)
    name = site.project.constant(arguments.get("name"))
    claimed = (
        set(re.split(r"[\W_]+", name.lower())).intersection(_PERIODS) if isinstance(name, str) else set()
    )
    makers = (
        name_of(site.index, partitions_of(site.project, one)) for one in _assets_of(site, arguments["job"])
    )
    actual = {(maker or "").removesuffix("PartitionsDefinition").lower() for maker in makers}.intersection(
        _PERIODS
    )
    if claimed and actual and claimed != actual:
        message = (
            f"{name} follows its job's partitions, so it fires {actual.pop()}, not {claimed.pop()}. It did "
            "in Dagster too."
        )
        site.project.findings.append(MISLEADING_NAME.finding(message, site.unit.module.location(site.node)))


@RULE.handles("DefaultScheduleStatus", "DefaultSensorStatus")
def port_status(site: Site) -> None:
    name = site.symbol.name.removeprefix("Default")
    if site.call or len(site.symbol.members) > 1 or isinstance(site.index.parent(site.node), ast.Subscript):
        raise Unsupported(f"this use of {site.symbol.name} has no equivalent in rivers")
    site.edits.replace(site.node, *rs(".".join([name, *(member.title() for member in site.symbol.members)])))
    if not site.is_annotation:
        site.unit.makes.add(ValueKind.OTHER)
