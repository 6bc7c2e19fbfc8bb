"""Each way to select assets for a job."""

import dagster as dg

S = dg.AssetSelection
feed = dg.AssetSpec("feed", group_name="raw", kinds={"s3"})


@dg.asset(
    key_prefix=["shop", "raw"], group_name="raw", deps=[feed], kinds={"s3"}, tags={"tier": "gold", "pii": ""}
)
def orders() -> None: ...


@dg.asset(key_prefix="shopping", compute_kind="s3", owners=["team:data"])
def carts() -> None: ...


@dg.asset(key_prefix="shop", deps=[orders, carts], tags={"dagster/kind/sql": "", "tier": "silver"})
def clean() -> None: ...


@dg.multi_asset(
    specs=[dg.AssetSpec("left", deps=[clean]), dg.AssetSpec("right", group_name="side")], can_subset=True
)
def optional(context: dg.AssetExecutionContext):
    for key in context.selected_asset_keys:
        yield dg.MaterializeResult(asset_key=key)


@dg.multi_asset(specs=[dg.AssetSpec("one", deps=["left"]), dg.AssetSpec("two")])
def together(): ...


SELECTIONS = {
    "all": S.all(),
    "star": "*",
    "assets": S.assets(orders, "shop/clean", ["shopping", "carts"]),
    "keys": S.keys("shop/clean"),
    "list_of_keys": [dg.AssetKey(["shop", "clean"])],
    "list_of_text": ["shop/clean", "+left"],
    "groups": S.groups("raw", "side"),
    "default_group": S.groups("default"),
    "prefixes": S.key_prefixes("shop"),
    "long_prefix": S.key_prefixes(["shop", "raw"], "shopping"),
    "tag": S.tag("tier", "gold"),
    "flag": S.tag("pii", ""),
    "kind_as_tag": S.tag("dagster/kind/s3", ""),
    "kind": S.kind("s3"),
    "tag_as_kind": S.kind("sql"),
    "no_kind": S.kind(None),
    "owner": S.owner("team:data"),
    "up": S.assets("left").upstream(),
    "up_one": S.assets("left").upstream(1, include_self=False),
    "down": S.assets("feed").downstream(depth=2, include_self=False),
    "below": S.assets(clean, "left").downstream(include_self=False) | S.assets("two"),
    "roots": S.assets(orders, "left", carts).roots(),
    "sinks": S.assets(orders, "left", "right").sinks(),
    "subset_neighbors": S.assets("left").required_multi_asset_neighbors(),
    "neighbors": S.assets("one").required_multi_asset_neighbors(),
    "both": S.groups("raw") & S.kind("s3"),
    "but": S.all() - S.groups("default"),
    "no_checks": S.groups("raw").without_checks(),
    "ancestors": "*shop/clean",
    "around": "+shop/clean+",
    "two_up": S.from_string("++left"),
}
jobs = [dg.define_asset_job(f"job_{name}", selection) for name, selection in SELECTIONS.items()]
FILES = {
    "jobs.txt": """
    all star assets keys list_of_keys list_of_text groups default_group prefixes long_prefix tag
    flag kind_as_tag kind tag_as_kind no_kind owner up up_one down below roots sinks subset_neighbors
    neighbors both but no_checks ancestors around two_up
"""
}
defs = dg.Definitions(assets=[feed, orders, carts, clean, optional, together], jobs=jobs)


def scenario(engine):
    from pathlib import Path

    ran = {name: engine.run_job(f"job_{name}").materialized for name in Path("jobs.txt").read_text().split()}
    assert all(ran.values())
    assert ran["prefixes"] == ["shop/clean", "shop/raw/orders"]
