from rivers_codemods.to_rivers.literals import keyword, known_key
from rivers_codemods.to_rivers.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.symbols import Thing
from rivers_codemods.to_rivers.units import Obstacle

RULE = Rewrite(
    "Asset checks",
    "rivers has none, so a check stays Dagster code and the bridge runs it after its asset. An asset with a "
    "blocking check, or with `check_specs`, stays too.",
    """
    @dg.asset
    def orders() -> list:
        return []


    @dg.asset_check(asset=orders)
    def has_rows(orders):
        return dg.AssetCheckResult(passed=bool(orders))


    defs = dg.Definitions(assets=[orders], asset_checks=[has_rows])
    """,
)


@RULE.handles("asset_check", "AssetCheckSpec")
def leave_check(site: Site) -> None:
    blocking, asset = keyword(site.call, "blocking"), keyword(site.call, "asset")
    if blocking and asset and site.project.constant(blocking) is not False:
        key = known_key(site.project, asset)
        named = {site.project.units.of(value) for value in site.index.values(asset)}
        for unit in site.project.assets_by_name.get(key or "", named):
            if any(entry.kind is Thing.ASSET for entry in unit.entries):
                unit.obstacles.append(
                    Obstacle("it has a blocking check", site.unit.module.location(blocking))
                )
    raise Unsupported("rivers has no asset checks")
