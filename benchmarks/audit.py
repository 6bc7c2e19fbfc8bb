"""How the audit's time grows with the number of assets: `python -m benchmarks.audit`."""

import random
import time
from collections.abc import Callable, Iterator

from rivers_dagster.cadence import examine
from rivers_dagster.cadence.page import page
from rivers_dagster.conditions import DagsterCondition
from rivers_dagster.engine import Engine
from rivers_dagster.graph import Asset, Dep, Graph
from rivers_dagster.simulation import simulate

SIZES = (1_000, 10_000)
EAGER = DagsterCondition.eager()


def asset(key: str, parents: list[str], condition: DagsterCondition | None) -> Asset:
    return Asset(key, tuple(map(Dep, parents)), condition=condition and condition.tree)


def nightly(hour: int, minute: int = 0) -> DagsterCondition:
    return DagsterCondition.on_cron(f"{minute} {hour} * * *")


def healthy(size: int) -> Iterator[Asset]:
    """Ten layers of eager assets, each with three parents, below nightly roots."""
    chance, width = random.Random(1), size // 10
    for number in range(size):
        layer = number // width
        above = [f"a{each}" for each in chance.sample(range((layer - 1) * width, layer * width), 3)]
        yield asset(f"a{number}", above if layer else [], EAGER if layer else nightly(number % 4))


def collapsed(size: int) -> Iterator[Asset]:
    """Staggered gates below sources that arrive at unknown times. Half of all assets need a fix."""
    for number in range(size):
        stage = number % 4
        gate = nightly(2 + stage, number // 4 % 4 * 5) & DagsterCondition.any_deps_updated()
        yield asset(f"a{number}", [f"a{number - 1}"] if stage else [], gate if stage else None)


def deep(size: int) -> Iterator[Asset]:
    for number in range(size):
        yield asset(f"a{number}", [f"a{number - 1}"] if number else [], EAGER if number else nightly(1))


def cpu_seconds(action: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    action(*arguments)
    return time.process_time() - start


def main() -> None:
    print("shape      assets  findings  one simulation  audit  page  audit / simulation")
    for shape in (healthy, collapsed, deep):
        for size in SIZES:
            graph = Graph(Engine.DAGSTER, {each.key: each for each in shape(size)})
            once, start = cpu_seconds(simulate, graph), time.process_time()
            result = examine(graph)
            whole, drawn = time.process_time() - start, cpu_seconds(page, result, "benchmark")
            print(
                f"{shape.__name__:<10} {size:>6,} {len(result.findings):>9,} {once:>14.1f}s "
                f"{whole:>5.1f}s {drawn:>4.1f}s {whole / once:>18.1f}x"
            )


if __name__ == "__main__":
    main()
