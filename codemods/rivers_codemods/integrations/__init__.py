"""The names of `dagster_*` packages that have an equivalent in `rivers_dagster.compat.integrations`."""

from rivers_codemods.integrations import dbt, sdk_resources
from rivers_codemods.integrations.model import Equivalent, LibraryName

__all__ = ["BY_SPELLING", "EQUIVALENTS", "NAMES", "Equivalent", "LibraryName"]

EQUIVALENTS: tuple[Equivalent, ...] = (*sdk_resources.CLASSES, *dbt.CLASSES)
NAMES: tuple[LibraryName, ...] = (*EQUIVALENTS, *dbt.NAMES)
BY_SPELLING = {spelling: one for one in EQUIVALENTS for spelling in one.spellings}
