"""Whatever no other rule took is left as it is, and reported."""

from rivers_codemods.to_dagster.porter import NOT_PORTED, Porter, Rewrite


def run(porter: Porter) -> None:
    for reference in porter.take("rivers*", "compat*", "bridge*"):
        message = f"`{porter.source(reference)}` has no Dagster form that the tool can write."
        porter.report(NOT_PORTED, reference, message)


REWRITE = Rewrite(
    "Anything else",
    "Any other use of rivers is left as it is, with a marker.",
    """
import rivers as rs

storage = rs.Storage.memory()
""",
    run,
)
