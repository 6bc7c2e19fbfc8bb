from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import DBT_KEYS, ValueKind, compat
from rivers_codemods.to_rivers.analysis.usage import KEY_ATTRIBUTES, keep_key_text, port_methods

RULE = Rewrite(
    "Asset keys",
    "A key that is spelled out where an asset is declared becomes a plain name. Any other `AssetKey` "
    "becomes a `compat.AssetKey`, which is that name as a string and still has `.path`. The key of a dbt "
    "model is read from its definition, whether that is ported or bridged.",
    """
    ORDERS = dg.AssetKey(["raw", "orders"])


    @dg.asset(key=dg.AssetKey(["clean", "orders"]), deps=[ORDERS])
    def orders() -> None:
        print("from", ORDERS.path[-1])
    """,
)


@RULE.handles("AssetKey")
def port_key(site: Site) -> None:
    site.swap(compat("AssetKey"), ValueKind.KEY)
    if site.member not in (None, "from_user_string", "from_coercible"):
        raise Unsupported(f"AssetKey.{site.member} has no equivalent in rivers")
    if site.member == "from_coercible":
        site.edits.override(site.node, *compat("key"))
    if site.call:
        port_methods(site, site.call, KEY_ATTRIBUTES)
        keep_key_text(site.project, site.call)


@RULE.handles(*DBT_KEYS)
def port_dbt_key(site: Site) -> None:
    site.arguments("dbt_assets model_name")
    site.swap(compat("dbt_model_key"), ValueKind.KEY)
    port_methods(site, site.whole, KEY_ATTRIBUTES)
    keep_key_text(site.project, site.whole)
