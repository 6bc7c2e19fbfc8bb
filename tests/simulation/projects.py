"""Small projects that several tests share."""

from dataclasses import replace

from rivers_dagster.conditions import DagsterCondition
from rivers_dagster.lowering import lower_graph
from tests.parity.harness import asset, graph

START = "2026-01-05T00:00:10Z"


def gate(C, hour):
    return C.on_cron(f"0 {hour} * * *") & C.any_deps_updated()


def cascade(engine="dagster", C=DagsterCondition):
    """The OmicIDX stages."""
    stages = [asset("a", "raw", gate(C, 3)), asset("b", "a", gate(C, 4)), asset("c", "a", gate(C, 5))]
    return graph(engine, asset("raw"), *stages)


def scenario(days=3, history="warm", **assets):
    return {"start": START, "days": days, "history": history, "assets": assets}


def clock(moments):
    return [f"{moment:%d %H:%M:%S}" for moment in moments]


def ported(source):
    trees = {key: each.tree for key, each in lower_graph(source).items()}
    assets = {key: replace(each, condition=trees.get(key)) for key, each in source.assets.items()}
    return replace(source, engine=source.engine.other, assets=assets)
