"""What an assembled repository does with its conditions."""

from rivers_dagster.engines.rivers.assembled import host_of
from rivers_dagster.engines.rivers.repository import describe


def condition_of(repo, key):
    """The tree that a sensor evaluates for the asset while it runs."""
    tree = host_of(describe(repo)).conditions.shared.graph.assets[key].condition
    assert tree
    return tree


def evaluated(repo):
    """The assets and checks whose conditions its sensors evaluate, unless a stored switch says otherwise."""
    return sorted(key for each in host_of(describe(repo)).conditions.sensors for key in each.evaluated())
