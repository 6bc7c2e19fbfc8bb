import ast

from rivers_codemods.integrations.sdk_resources import SLACK_SENSOR
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind
from rivers_codemods.to_rivers.analysis.usage import attributes_read, port_methods
from rivers_codemods.to_rivers.rules.sensors import RUN_CONTEXT
from rivers_codemods.to_rivers.rules.shared import integration_calls, triggers

RULE = Rewrite(
    "Slack's failure sensor",
    "It posts the same message for each failed run, through the client of `rivers.integrations.slack`.",
    """
    from dagster_slack import make_slack_on_run_failure_sensor

    alerts = make_slack_on_run_failure_sensor(
        "#data",
        os.environ["SLACK_TOKEN"],
        text_fn=lambda context: f"{context.dagster_run.job_name} needs a look",
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    """,
)


@RULE.handles(*SLACK_SENSOR.spellings)
def port_sensor(site: Site) -> None:
    integration_calls.swap(site, SLACK_SENSOR, ValueKind.SENSOR)
    arguments = site.arguments(
        "channel slack_token text_fn blocks_fn name",
        "minimum_interval_seconds monitored_jobs default_status webserver_base_url "
        "monitor_all_code_locations dagit_base_url job_selection monitor_all_repositories",
    )
    arguments.modernize(
        dagit_base_url="webserver_base_url",
        job_selection="monitored_jobs",
        monitor_all_repositories="monitor_all_code_locations",
    )
    port_methods(site, site.whole, "name")
    for given in (arguments[name] for name in ("text_fn", "blocks_fn") if name in arguments):
        for function in site.index.values(given):
            if not isinstance(function, ast.FunctionDef | ast.Lambda | ast.Constant):
                raise Unsupported(
                    "the function that writes its message cannot be told from the source", given
                )
            for context in () if isinstance(function, ast.Constant) else function.args.args[:1]:
                attributes_read(site.project, context, RUN_CONTEXT, context.arg)
    if url := arguments.get("webserver_base_url") or arguments.get("dagit_base_url"):
        message = "The message's button links to a run under this address. Change it to that of rivers' UI."
        site.report(integration_calls.DIFFERS, message, url)
    triggers.report_if_stopped(site)
