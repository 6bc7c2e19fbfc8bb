"""Wrong translators, for the tests to reject. Each claims the situations that the right one reports."""

from dataclasses import replace

from rivers_dagster.conditions import NEVER
from rivers_dagster.lowering import Mode, lower_graph


def by_name(graph):
    """Keeps the spelling: native trees, passed off as exact."""
    exact = lower_graph(graph)
    named = lower_graph(graph, Mode.NATIVE)
    return {key: replace(exact[key], tree=each.tree or exact[key].tree) for key, each in named.items()}


def never_fires(graph):
    return {key: replace(each, tree=NEVER) for key, each in lower_graph(graph).items()}
