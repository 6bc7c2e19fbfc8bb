"""The names of `dagster_*` packages that have an equivalent in `rivers_dagster.compat.integrations`."""

from rivers_codemods.integrations import components, dbt, ingestion, sdk_resources, tables
from rivers_codemods.integrations.model import Equivalent, LibraryName

__all__ = ["BY_SPELLING", "EQUIVALENTS", "NAMES", "Equivalent", "LibraryName"]

EQUIVALENTS: tuple[Equivalent, ...] = (
    *sdk_resources.CLASSES,
    *dbt.CLASSES,
    *ingestion.CLASSES,
    *tables.CLASSES,
)
NAMES: tuple[LibraryName, ...] = (
    *EQUIVALENTS,
    *components.NAMES,
    *dbt.NAMES,
    *ingestion.NAMES,
    *sdk_resources.FUNCTIONS,
    sdk_resources.SLACK_SENSOR,
    *tables.CHOICES,
    *tables.TYPES,
)
BY_SPELLING = {spelling: one for one in EQUIVALENTS for spelling in one.spellings}
