import ast

from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, name_of, rs, value_kinds
from rivers_codemods.to_rivers.analysis.third_party import leave_what_is_given
from rivers_codemods.to_rivers.analysis.units import Obstacle
from rivers_codemods.to_rivers.analysis.usage import port_methods
from rivers_dagster.findings import Rule, Severity

RULE = Rewrite(
    "Definitions",
    "The `Definitions` that nothing else merges becomes `repo`, a real `rs.CodeRepository`; the others "
    "become bundles. If any part is left as Dagster code, `bridge.repository` runs it beside the rest.",
    """
    @dg.asset
    def orders() -> None: ...


    sales = dg.Definitions(assets=[orders])
    defs = dg.Definitions.merge(sales, dg.Definitions(executor=dg.in_process_executor))
    """,
)

RESOURCE_LIFETIME = Rule("resource-lifetime", Severity.WARNING, "A run's steps no longer share a resource.")

_LISTS = "assets schedules sensors jobs resources"
_ONLY_IN_DAGSTER = frozenset({"loggers", "metadata", "executor"})
_EXECUTORS = {"in_process_executor": "Executor.in_process()", "multiprocess_executor": "Executor.parallel()"}


@RULE.handles("Definitions")
def port_definitions(site: Site) -> None:
    if site.is_annotation:
        site.swap(compat("Bundle"))
        return
    site.unit.makes.add(ValueKind.DEFINITIONS)
    if site.member not in (None, "merge") or site.call is None:
        raise Unsupported(
            f"this use of Definitions{f'.{site.member}' if site.member else ''} has no equivalent in rivers"
        )
    site.unit.assembles = True
    check_uses(site, site.call)
    site.project.bundles[site.call] = site
    if site.member:
        return
    arguments = site.arguments(_LISTS, " ".join(["asset_checks", *_ONLY_IN_DAGSTER]))
    if "asset_checks" in arguments:
        leave_what_is_given(site.project, arguments["asset_checks"])
    for name in arguments:
        arguments.rename(name, name)
    copied = {name for name, value in arguments.items() if _is_copied(site, name, value)}
    left = _ONLY_IN_DAGSTER.intersection(arguments) - copied
    if executor := rivers_executor(site, arguments.get("executor")):
        site.claim(arguments["executor"])
        arguments.replace("executor", "default_executor", *rs(executor))
        left -= {"executor"}
        if executor == _EXECUTORS["in_process_executor"] and "resources" in arguments:
            message = (
                "Under this executor Dagster set each resource up once for a run. The port does so for "
                "each step, so what a resource keeps in memory does not reach the next step."
            )
            site.report(RESOURCE_LIFETIME, message, arguments["executor"])
    for name in sorted(left):
        advice = f"It applies only to bridged definitions. Once there are none, delete {name}=."
        at = site.unit.module.location(arguments[name])
        site.unit.bridge_part("setting", name, Obstacle(f"rivers has no such {name} setting", at, advice))


def _is_copied(site: Site, name: str, value: ast.expr) -> bool:
    """As in `executor=other.executor`, which asks for the bridge only if the other does."""
    owner = (
        site.index.binding(value.value) if isinstance(value, ast.Attribute) and value.attr == name else None
    )
    if owner is None:
        return False
    is_annotated = name_of(site.index, getattr(owner.node, "annotation", None)) == "Definitions"
    return is_annotated or value_kinds(site.index, getattr(value, "value", value)) == {ValueKind.DEFINITIONS}


def check_uses(site: Site, call: ast.Call) -> None:
    """Of the definitions that a call gives, only the lists can be read."""
    port_methods(site, call, " ".join([_LISTS, "asset_checks", *_ONLY_IN_DAGSTER]))
    for sink in site.project.sinks.of(call):
        user = site.project.units.of(sink)
        is_late = site.index.function_around(sink) and user.parent is None
        if isinstance(sink, ast.Attribute) and is_late and user not in site.project.outside:
            user.block("it reads from Definitions at run time", sink, "Read the lists at import instead.")


def rivers_executor(site: Site, executor: ast.expr | None) -> str | None:
    written = _EXECUTORS.get(name_of(site.index, executor) or "")
    if not isinstance(executor, ast.Call):
        return written
    config = site.project.constant(executor.args[0]) if executor.args else None
    if written == "Executor.parallel()" and isinstance(config, dict) and config.keys() == {"max_concurrent"}:
        return f"Executor.parallel(max_workers={config['max_concurrent']!r})"
    return None


@RULE.handles("definitions")
def port_lazy(site: Site) -> None:
    site.swap(compat("lazy"), ValueKind.DEFINITIONS)
    function = site.require_function()
    if function.args.args or site.call:
        raise Unsupported("it takes a component's context")
    site.unit.assembles = True
