import ast

from rivers_codemods.edits import Imported
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, rs
from rivers_codemods.to_rivers.rules.jobs import check_selection
from rivers_codemods.to_rivers.rules.shared import triggers
from rivers_dagster.conditions import DagsterCondition
from rivers_dagster.conditions.policies import PolicyRule
from rivers_dagster.findings import Rule, Severity

RULE = Rewrite(
    "Conditions",
    "The presets of the two engines share names and not behaviour. A condition therefore keeps Dagster's "
    "spelling, as a `DagsterCondition`, and [a sensor evaluates it](automation.md) as Dagster did. With "
    "`--conditions native` or `--native PATTERN` it is written with rivers' own presets where the source "
    "says enough. An asset whose condition uses a subclass of the project's own stays bridged.",
    """
    def nightly(hour):
        return dg.AutomationCondition.on_cron(f"0 {hour} * * *")


    @dg.asset(automation_condition=nightly(3) & ~dg.AutomationCondition.in_progress())
    def report() -> None: ...
    """,
)

STOPPED_CONDITIONS = Rule(
    "conditions-stopped", Severity.WARNING, "A stopped automation sensor holds its conditions back."
)

_CONDITION = Imported("rivers_dagster.compat", "DagsterCondition")


@RULE.handles("AutomationCondition")
def port_condition(site: Site) -> None:
    site.swap([_CONDITION], ValueKind.CONDITION)
    if site.member is None and not (site.is_annotation or site.alias):
        raise Unsupported("AutomationCondition is subclassed, or used as a value")
    if site.member:
        _check_chain(site)


def _check_chain(site: Site) -> None:
    pending, seen = [site.whole], set()
    names = [(site.member or "", site.node)]
    while pending:
        for sink in site.project.sinks.of(pending.pop()):
            if isinstance(sink, ast.Attribute):
                names.append((sink.attr, sink))
            following = site.index.parent(sink) if isinstance(sink, ast.Attribute) else sink
            if (
                isinstance(sink, ast.Attribute | ast.BinOp | ast.UnaryOp)
                and isinstance(following, ast.expr)
                and sink not in seen
            ):
                seen.add(sink)
                pending.append(following)
    for name, node in names:
        if name == "as_auto_materialize_policy" and isinstance(node, ast.Attribute):
            _drop_conversion(site, node)
        elif not hasattr(DagsterCondition, name):
            site.project.units.of(node).block(f"AutomationCondition.{name} has no equivalent in rivers", node)


def _drop_conversion(site: Site, method: ast.Attribute) -> None:
    """Dagster evaluates such a policy as the condition that it was made from."""
    user, call = site.project.units.of(method), site.index.parent(method)
    if call and method not in site.project.claimed:
        site.project.claimed.add(method)
        module = user.module
        user.edits.replace_span((module.text.rindex(".", 0, module.span(method)[1]), module.span(call)[1]))
        user.uses_dagster = True
        user.makes.add(ValueKind.OTHER)


@RULE.handles("AutoMaterializePolicy")
def port_policy(site: Site) -> None:
    site.unit.makes.add(ValueKind.CONDITION)
    if site.member not in ("eager", "lazy", None) or not (site.call or site.is_annotation):
        raise Unsupported("this use of AutoMaterializePolicy has no equivalent in rivers")
    if site.call:
        _follow_policy(site, site.call)
    site.swap(compat("Policy"), None)


def _follow_policy(site: Site, call: ast.AST, depth: int = 0) -> None:
    methods = [sink for sink in site.project.sinks.of(call) if isinstance(sink, ast.Attribute)]
    for method in methods:
        changed = site.index.parent(method)
        if method.attr not in ("with_rules", "without_rules") or changed is None or depth > 20:
            raise Unsupported(f"AutoMaterializePolicy.{method.attr} has no equivalent in rivers", method)
        _follow_policy(site, changed, depth + 1)


@RULE.handles("AutoMaterializeRule")
def port_policy_rule(site: Site) -> None:
    if not (site.member and site.call and hasattr(PolicyRule, site.member)):
        raise Unsupported(f"AutoMaterializeRule.{site.member} has no equivalent in rivers")
    site.swap(compat("PolicyRule"), ValueKind.CONDITION)


@RULE.handles("AutomationConditionSensorDefinition")
def port_sensor(site: Site) -> None:
    site.swap(compat("ConditionSensor"), ValueKind.SENSOR)
    arguments = site.arguments(
        "name",
        "target default_status minimum_interval_seconds description use_user_code_server run_tags tags "
        "emit_backfills default_condition",
    )
    check_selection(site, arguments.get("target"))
    running = triggers.is_running(site)
    if running is None:
        status = arguments.piece("default_status")
        arguments.replace("default_status", "running", status, " == ", *rs("SensorStatus.Running"))
    elif "default_status" in arguments:
        site.claim(arguments["default_status"])
        arguments.replace("default_status", "running", str(running))
    if running is False:
        message = (
            "The conditions of this sensor's assets are off, unless carry-state finds it running. To start "
            "them, give it running=True."
        )
        site.report(STOPPED_CONDITIONS, message)
    if "use_user_code_server" in arguments:
        arguments.take("use_user_code_server")
