import ast

from rivers_codemods.edits import Imported
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import compat

RULE = Rewrite(
    "Dagster's errors",
    "One that the project raises becomes `compat.FrameworkError`, which no policy retries. A handler is "
    "ported if it is for a cancelled run, or is only around reads of a context's partitions or resources. "
    "Any other may wait for an error that only Dagster raises, and stays.",
    """
    @dg.asset
    def orders(context: dg.AssetExecutionContext) -> None:
        try:
            day = context.partition_key
        except dg.DagsterInvariantViolationError:
            day = None
        if day is None:
            raise dg.DagsterInvariantViolationError("Choose a day")
    """,
)

OWN_ERRORS = (
    "DagsterError",
    "DagsterInvariantViolationError",
    "DagsterInvalidDefinitionError",
    "DagsterInvalidInvocationError",
    "DagsterUnknownPartitionError",
)
_PARTITION_READS = ("partition_key", "partition_time_window", "asset_partition_key")
_BASE_ERROR = Imported("rivers_dagster.errors", "RiversDagsterError")


@RULE.handles(*OWN_ERRORS)
def port_own_error(site: Site) -> None:
    """Dagster raises these too, so other code that catches one cannot be ported, nor what it may catch."""
    if _guards_partition_read(site):
        site.swap([_BASE_ERROR])
        return
    every = (one for name in OWN_ERRORS for one in site.project.sites.get(name, ()))
    for other in (one for one in every if one.unit not in site.project.outside):
        if not (isinstance(site.index.parent(other.whole), ast.Raise) or _guards_partition_read(other)):
            raise Unsupported(f"{other.symbol.name} is used as more than an error to raise", other.node)
    if any(one.call is None and not one.is_annotation for one in site.project.sites.get("Failure", ())):
        raise Unsupported(f"code that catches a Failure would catch the port of {site.symbol.name}")
    site.swap(compat("FrameworkError"))


def _guarded(site: Site) -> list[ast.AST]:
    """All the nodes of the `try` block whose handler names the error."""
    handler = site.index.enclosing(site.node, (ast.ExceptHandler, ast.stmt))
    block = site.index.parent(handler) if isinstance(handler, ast.ExceptHandler) else None
    return [node for statement in getattr(block, "body", ()) for node in ast.walk(statement)]


def _guards_partition_read(site: Site) -> bool:
    """As around `context.partition_key`, in a step that may have no partition."""
    nodes = _guarded(site) if site.symbol.name in OWN_ERRORS[:2] else []
    reads = {one.attr for one in nodes if isinstance(one, ast.Attribute)}
    return (
        bool(reads) and reads <= {*_PARTITION_READS} and not any(isinstance(one, ast.Call) for one in nodes)
    )


@RULE.handles("DagsterUnknownResourceError")
def port_unknown_resource(site: Site) -> None:
    """Dagster's is an `AttributeError` too, which is what the port's `context.resources` raises."""
    nodes = _guarded(site)
    owners = (one.value for one in nodes if isinstance(one, ast.Attribute) and one.attr != "resources")
    calls = (one.func for one in nodes if isinstance(one, ast.Call))
    is_plain = all(getattr(one, "attr", "") == "resources" for one in owners)
    if not (nodes and is_plain and all(getattr(one, "id", "") == "getattr" for one in calls)):
        raise Unsupported(f"{site.symbol.name} is caught around more than a read of context.resources")
    site.swap(["AttributeError"], None)


@RULE.handles("DagsterExecutionInterruptedError")
def port_interrupt(site: Site) -> None:
    """A cancelled run's steps get SIGINT on both engines. Dagster's error is no `Exception` either."""
    if not _guarded(site):
        raise Unsupported(f"{site.symbol.name} is used as more than an error to catch")
    site.swap(["KeyboardInterrupt"])
