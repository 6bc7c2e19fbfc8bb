"""What every player shares: the meaning of each step, and the record of the ticks.

A player has `graph`, and the methods `load`, `set_time`, `tick`, `start`, `backfill`, `observe`, `held`,
`finish`, `add_keys`, `drop_keys` and `restart`.
"""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class Tick:
    at: datetime
    requests: frozenset[str] = frozenset()
    """What the conditions asked for: `asset`, or `asset#partition`."""
    skipped: bool = False
    """rivers evaluated nothing. It shows this only when ticks are more than a minute apart."""
    probes: dict = field(default_factory=dict)
    """The probes that were true, each with its partitions if it has any."""

    def __str__(self):
        probes = ",".join(
            name + "".join(f"#{key}" for key in keys) for name, keys in sorted(self.probes.items())
        )
        text = ",".join(sorted(self.requests)) + (f"{{{probes}}}" if probes else "")
        return text or ("zz" if self.skipped else ".")


class Played(list):
    """The ticks of one trace. As text, `b . zz {p}`: a request, none, a skipped tick, a true probe."""

    def __str__(self):
        return " ".join(map(str, self))

    @property
    def requests(self):
        return [tick.requests for tick in self]

    def of(self, asset):
        """The requests for one asset, tick by tick."""
        return [frozenset(each for each in tick.requests if each.partition("#")[0] == asset) for tick in self]

    def times(self, asset):
        return [tick.at for tick, requests in zip(self, self.of(asset), strict=True) if requests]


@dataclass
class Held:
    """A run that has started and not ended."""

    run: object
    batch: int
    """Counts the ticks and steps that start runs."""
    assets: tuple[str, ...]
    partition: str | None = None
    done: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)


def request(asset, partition):
    return asset if partition is None else f"{asset}#{partition}"


def play(player, steps, definitions, auto):
    """Take `player` through `steps`. With `auto`, requested runs finish right after their tick."""
    definitions = iter(definitions)
    player.load(next(definitions))
    played = Played()
    for step in steps:
        player.set_time(step.at)
        match step.verb:
            case "t":
                before = [held.batch for held in player.held()] if auto else []
                played.append(player.tick(step.at))
                if auto:
                    _finish_all(player, step, lambda held, before=before: held.batch not in before)
            case "m" | "f" | "s":
                held = player.start(_with_siblings(player.graph, step.names), step.partition, step.tags)
                if held and step.verb != "s":
                    _finish(player, held, held.assets, step)
            case "b":
                player.backfill(_with_siblings(player.graph, step.names), step.partitions, step.tags)
            case "o":
                player.observe(step.names[0], step.partition, step.version)
            case "n":
                if held := _oldest(player, lambda held, step=step: _can_step(player.graph, held, step)):
                    _finish(player, held, step.names, step)
            case "d":
                _finish_all(player, step, lambda held, step=step: _is_named(held, step))
            case "add":
                player.add_keys(step.names[0], step.partitions)
            case "drop":
                player.drop_keys(step.names[0], step.partitions)
            case "restart":
                player.restart()
            case "reload":
                player.load(next(definitions))
    return played


def _with_siblings(graph, names):
    fixed = [graph.assets[name] for name in names if graph and not graph.assets[name].can_subset]
    return tuple(sorted({*names, *(key for asset in fixed for key in asset.siblings)}))


def _is_named(held, step):
    has_asset = not step.names or not set(step.names).isdisjoint(held.assets)
    return has_asset and (not step.partitions or held.partition in step.partitions)


def _can_step(graph, held, step):
    """rivers runs level by level, so a step can finish only once all those of earlier levels have."""
    levels = _levels(graph, held.assets)
    waiting = set(held.assets) - held.done - held.failed
    name = step.names[0]
    return _is_named(held, step) and name in waiting and levels[name] == min(levels[key] for key in waiting)


def _levels(graph, assets):
    levels = {}
    for key in graph.order:
        if key in assets:
            outputs = graph.assets[key].siblings or {key}
            parents = {parent for output in outputs for parent in graph.parents[output]} - outputs
            levels[key] = 1 + max((levels.get(parent, 0) for parent in parents), default=0)
    return levels


def _oldest(player, wanted):
    def age(held):
        return held.batch, min(map(player.graph.order.index, held.assets)), held.partition or ""

    return min(filter(wanted, player.held()), key=age, default=None)


def _finish_all(player, step, wanted):
    while held := _oldest(player, wanted):  # ending one run of a rivers backfill starts the next
        _finish(player, held, held.assets, step)


def _finish(player, held, names, step):
    """End the named steps of a run. A multi-asset is one step, and a failure takes those below with it."""
    graph, levels = player.graph, _levels(player.graph, held.assets)
    outcomes = {}
    for key in sorted(held.assets, key=lambda key: (levels[key], graph.order.index(key))):
        outputs = (graph.assets[key].siblings or {key}) & set(held.assets)
        if key in held.done | held.failed:
            continue
        blocked = any(parent in held.failed for output in outputs for parent in graph.parents[output])
        if blocked or not outputs.isdisjoint(names):
            outcomes[key] = not blocked and outputs.isdisjoint(step.failing)
            (held.done if outcomes[key] else held.failed).add(key)
    player.finish(held, outcomes, step.version, ends=len(held.done | held.failed) == len(held.assets))
