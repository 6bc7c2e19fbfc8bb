"""A translator that keeps the spelling, for the tests to reject."""

from dataclasses import replace

from rivers_dagster.lowering import Mode, lower_graph


def by_name(graph):
    """Native trees, passed off as exact: they claim only the situations that an exact translation would."""
    exact = lower_graph(graph)
    named = lower_graph(graph, Mode.NATIVE)
    return {key: replace(exact[key], tree=each.tree or exact[key].tree) for key, each in named.items()}
