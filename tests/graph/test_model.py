import pytest

from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import Asset, Dep, Graph


def graph(**deps):
    return Graph(Engine.DAGSTER, {key: Asset(key, tuple(map(Dep, of))) for key, of in deps.items()})


def test_order_puts_parents_first_and_allows_a_self_dependency():
    chain = graph(c="bc", b="a", a="")
    assert chain.order == ("a", "b", "c")
    assert chain.children == {"a": ("b",), "b": ("c",), "c": ()}


def test_a_cycle_is_named():
    with pytest.raises(RiversDagsterError, match="cycle: a -> b -> a"):
        _ = graph(a="b", b="a").order
