import ast

from rivers_codemods.edits import literal
from rivers_codemods.to_rivers.analysis.literals import keyword
from rivers_codemods.to_rivers.analysis.site import DagsterProject, Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, name_of, rs
from rivers_codemods.to_rivers.analysis.units import Link
from rivers_codemods.to_rivers.rules.errors import OWN_ERRORS
from rivers_dagster.findings import Rule, Severity

RULE = Rewrite(
    "Retries, failures and backfills",
    "A constant delay is rivers' own. Dagster's exponential waits are longer than rivers', so "
    "`compat.retry_policy` lists them. `Failure(allow_retries=False)` and `RetryRequested` keep their "
    "meaning.",
    """
    STEADY = dg.RetryPolicy(max_retries=2, delay=30)
    PATIENT = dg.RetryPolicy(max_retries=5, delay=1, backoff=dg.Backoff.EXPONENTIAL)


    @dg.asset(retry_policy=STEADY, backfill_policy=dg.BackfillPolicy.single_run())
    def download() -> None:
        raise dg.Failure("The server is down")
    """,
)

JITTER = Rule("retry-jitter", Severity.INFO, "Jitter has the same mean in rivers, and another range.")
BACKFILL_SIZE = Rule(
    "backfill-size", Severity.WARNING, "rivers backfills one partition a run, or all in one."
)


@RULE.handles("RetryPolicy")
def port_policy(site: Site) -> None:
    if site.call is None:
        site.swap(rs("RetryPolicy"))
        return
    arguments = site.arguments("max_retries delay backoff jitter")
    if "jitter" in arguments:
        site.report(JITTER, "The waits have Dagster's mean. Their spread is a share of each wait.")
    delay = site.project.constant(arguments.get("delay"))
    is_constant = "delay" not in arguments or (isinstance(delay, int | float) and delay > 0)
    site.unit.makes.add(ValueKind.POLICY)

    def finish() -> None:
        if arguments.keys() & {"backoff", "jitter"} or not is_constant or _has_final_failures(site.project):
            site.swap(compat("retry_policy"), ValueKind.POLICY)
            return
        site.swap(rs("RetryPolicy"), ValueKind.POLICY)
        if "delay" in arguments:
            arguments.replace("delay", "backoff", *rs("Backoff.constant("), arguments.piece("delay"), ")")

    site.unit.finishers.append(finish)


def _has_final_failures(project: DagsterProject) -> bool:
    """Whether a policy must tell the failures that are not to be retried from the others."""
    calls = (site.call for site in project.sites.get("Failure", ()))
    is_final = any(call and (keyword(call, "allow_retries") or len(call.args) > 2) for call in calls)
    return is_final or any(name in project.sites for name in ("RetryRequested", *OWN_ERRORS))


@RULE.handles("Backoff", "Jitter")
def port_shape(site: Site) -> None:
    site.edits.replace(site.node, literal(site.member.lower()) if site.member else "str")
    is_given = name_of(site.index, site.index.enclosing(site.node, ast.Call)) == "RetryPolicy"
    site.unit.makes.add(ValueKind.POLICY if is_given else ValueKind.OTHER)


@RULE.handles("Failure", "RetryRequested")
def port_failure(site: Site) -> None:
    """A plain failure suits Dagster code too, as long as all that catches it is ported."""
    is_plain = site.symbol.name == "Failure" and not keyword(site.call, "allow_retries")
    site.swap(compat(site.symbol.name), None if is_plain else ValueKind.OTHER)
    if site.call is None:
        for raiser in site.project.sites[site.symbol.name]:
            if raiser.unit not in site.project.outside:
                raiser.unit.link(site.unit, Link.USES)


@RULE.handles("BackfillPolicy")
def port_backfill(site: Site) -> None:
    site.swap(rs("BackfillStrategy"), ValueKind.POLICY)
    if site.member == "multi_run":
        arguments = site.arguments("max_partitions_per_run")
        for name in arguments:
            arguments.take(name)
            if site.project.constant(arguments[name]) != 1:
                site.unit.makes.add(ValueKind.OTHER)  # the bridge could not give the size back
                size = ast.unparse(arguments[name])
                site.report(
                    BACKFILL_SIZE,
                    f"A backfill now has a run for each partition, where it had one for {size}.",
                )
    elif site.member != "single_run" and not site.is_annotation:
        raise Unsupported("this use of BackfillPolicy has no equivalent in rivers")
