"""The engine releases whose behaviour and private APIs this package has been tested against."""

from functools import cache
from importlib.metadata import requires, version

from packaging.requirements import Requirement

from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError


@cache
def require_supported(engine: Engine) -> None:
    needed = next(each for each in map(Requirement, requires("rivers-dagster") or ()) if each.name == engine)
    installed = version(engine)
    if not needed.specifier.contains(installed, prereleases=True):
        raise RiversDagsterError(
            f"{engine.display} {installed} is installed, and rivers-dagster supports {needed.specifier}. "
            f"Run: pip install '{needed}'"
        )
