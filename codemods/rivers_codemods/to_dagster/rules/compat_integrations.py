"""Turning the `compat` helpers that replace a library outside `dagster` itself back into that library's."""

from rivers_codemods.edits import Imported
from rivers_codemods.integrations import NAMES
from rivers_codemods.to_dagster.porter import Porter, Rewrite, short_name

_THEIRS = {
    **{str(short_name(each.ours.dotted)): each.theirs for each in NAMES},
    "compat.InvalidPropertyError": Imported("dagster._core.errors", "DagsterInvalidPropertyError"),
    "compat.backoff": Imported("dagster._utils.backoff", "backoff"),
    "compat.cached_method": Imported("dagster_shared.utils.cached_method", "cached_method"),
    "compat.check": Imported("dagster_shared", "check"),
    "compat.exponential_delay_generator": Imported("dagster._utils.backoff", "exponential_delay_generator"),
    "compat.run_shell": Imported("dagster_shell", "execute_shell_command"),
}


def run(porter: Porter) -> None:
    for name, theirs in _THEIRS.items():
        for reference in porter.take(name, f"{name}.*"):
            porter.replace(reference, theirs, (porter.name_of(reference) or "").removeprefix(name))


REWRITE = Rewrite(
    "Ported integrations",
    "A resource, IO manager or utility that a port replaced comes from its Dagster package again.",
    """
from rivers_dagster.compat.integrations.duckdb import DuckDBResource

warehouse = DuckDBResource(database="shop.duckdb")
""",
    run,
)
