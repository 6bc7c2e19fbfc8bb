"""The steps of a run. All the outputs of a multi-asset are one step."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from graphlib import CycleError, TopologicalSorter

from rivers_dagster.graph import Graph


def step_numbers(graph: Graph) -> Mapping[str, int]:
    """The number of each asset's step, which is higher than those of the steps that it waits for."""
    first_of = cache(min)
    steps = {key: first_of(asset.siblings) if asset.siblings else key for key, asset in graph.assets.items()}
    before: dict[str, list[str]] = defaultdict(list)
    for key, step in steps.items():
        before[step] += [steps[parent] for parent in graph.parents[key] if steps[parent] != step]
    try:
        numbers = {step: number for number, step in enumerate(TopologicalSorter(before).static_order())}
    except CycleError:  # Dagster runs such a multi-asset as several steps
        return {key: number for number, key in enumerate(graph.order)}
    return {key: numbers[step] for key, step in steps.items()}
