from rivers_codemods.to_rivers.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.symbols import Thing, compat
from rivers_codemods.to_rivers.usage import KEY_ATTRIBUTES, keep_key_text, port_methods

RULE = Rewrite(
    "Asset keys",
    "A key that is spelled out where an asset is declared becomes a plain name. Any other `AssetKey` "
    "becomes a `compat.AssetKey`, which is that name as a string and still has `.path`.",
    """
    ORDERS = dg.AssetKey(["raw", "orders"])


    @dg.asset(key=dg.AssetKey(["clean", "orders"]), deps=[ORDERS])
    def orders() -> None:
        print("from", ORDERS.path[-1])
    """,
)


@RULE.handles("AssetKey")
def port_key(site: Site) -> None:
    site.swap(compat("AssetKey"), Thing.KEY)
    if site.member not in (None, "from_user_string"):
        raise Unsupported(f"AssetKey.{site.member} has no equal in rivers")
    if site.call:
        port_methods(site, site.call, KEY_ATTRIBUTES)
        keep_key_text(site.project, site.call)
