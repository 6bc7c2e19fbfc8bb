"""Selections pick what Dagster's pick."""

import dagster as dg
import pytest

from rivers_dagster import RiversDagsterError
from rivers_dagster.compat import Selection
from rivers_dagster.host.assets.nodes import AssetEdge, AssetNode
from rivers_dagster.host.selection import Catalog

DEPS = {"raw/a": ["outside"], "raw/b": [], "c": ["raw/a", "raw/b"], "d": ["c"], "e": ["d"]}
GROUPS = {"c": "middle", "d": "middle"}
CATALOG = Catalog(
    {key: AssetNode(key, tuple(map(AssetEdge, deps)), group=GROUPS.get(key)) for key, deps in DEPS.items()}
    | {"outside": AssetNode("outside", external=True)}
)


@pytest.mark.parametrize(
    "select",
    [
        lambda it: it.all() - it.groups("middle"),
        lambda it: it.key_prefixes("raw") | it.assets("e"),
        lambda it: it.assets("d").upstream(),
        lambda it: it.assets("raw/a").downstream(2, include_self=False),
        lambda it: it.assets("raw/b", "d", "e").roots(),
        lambda it: it.assets("raw/b", "raw/a", "d").sinks(),
        lambda it: it.groups("default") & it.from_string("+c*"),
    ],
)
def test_the_same_keys(select):
    parse = dg.AssetKey.from_user_string
    assets = [
        dg.asset(key=parse(key), deps=list(map(parse, deps)), group_name=GROUPS.get(key))(lambda: None)
        for key, deps in DEPS.items()
    ]
    theirs = select(dg.AssetSelection).resolve(dg.Definitions(assets).resolve_asset_graph())
    assert select(Selection).resolve(CATALOG) == {key.to_user_string() for key in theirs}


def test_an_unknown_key_is_named():
    with pytest.raises(RiversDagsterError, match="Did you mean 'raw/a'"):
        Selection.of("raw/aa").resolve(CATALOG)
