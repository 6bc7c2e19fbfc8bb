"""Names of Dagster's packages that take and give only plain values, so that ported code can keep them."""

import ast

from rivers_codemods.to_rivers.analysis.site import Site
from rivers_codemods.to_rivers.analysis.units import BridgedPart, Obstacle
from rivers_dagster.findings import Rule, Severity

CALLS_DAGSTER = Rule("calls-dagster", Severity.WARNING, "Code asks a Dagster server, which rivers is not.")

_GRAPHQL = "dagster_graphql."
_FUNCTIONS = (".fetch_last_updated_timestamps",)
_NOT_PLAIN = ("get_run_status", "RunConfig(", "asset_selection=")
"""With these, a GraphQL client takes or gives Dagster's own classes."""


def keep_plain_name(site: Site) -> bool:
    """Whether the name is one. If so, it is listed as what still needs Dagster, and holds nothing back."""
    name, unit = site.symbol.name, site.unit
    is_client = name.startswith(_GRAPHQL) and not any(map(unit.module.mentions, _NOT_PLAIN))
    if not (is_client or name.endswith(_FUNCTIONS) or _is_compared_constant(site)):
        return False
    list_package(site, name.partition(".")[0])
    if is_client and site.call:
        message = "This client needs a Dagster webserver, and sees none of the runs or assets in rivers."
        site.report(CALLS_DAGSTER, message)
    return True


def list_package(site: Site, package: str) -> None:
    """If the site is ported, the inventory gets one row for its file's use of the package."""
    unit, sites = site.unit, site.project.sites
    every = (one for name, some in sites.items() if name.startswith(f"{package}.") for one in some)
    at = min(unit.module.location(one.node) for one in every if one.unit.module is unit.module)
    advice = "Ported code can use it. To be rid of Dagster, do without it."
    part = BridgedPart("code", package, Obstacle(f"{package} needs Dagster", at, advice))
    unit.finishers.append(lambda: unit.bridged_parts.append(part))


def _is_compared_constant(site: Site) -> bool:
    """As in `format == FileFormat.JSON`."""
    is_constant = "." in site.symbol.name and site.symbol.name.rpartition(".")[2].isupper()
    return is_constant and isinstance(site.index.parent(site.node), ast.Compare)
