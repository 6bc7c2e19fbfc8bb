"""Random trees, graphs and traces. Each takes a `random.Random`, seeded or from Hypothesis' `randoms()`."""

from dataclasses import replace
from datetime import timedelta
from itertools import permutations

from rivers_dagster.conditions import Condition, DagsterCondition, Op, RiversCondition
from rivers_dagster.engine import Engine
from rivers_dagster.graph import (
    AssetKind,
    DynamicKeys,
    MappingKind,
    MultiKeys,
    PartitionMapping,
    StaticKeys,
    TimeWindows,
)
from rivers_dagster.graph.partitions import time_dimension
from tests.parity.harness.graphs import asset, graph, hourly
from tests.parity.harness.trace import moment

START = "2026-01-05T00:47:00"
EVERY = 71
"""Play random traces with `start=START, every=EVERY`. An hourly window then closes at the eleventh tick."""
CRON = "*/5 * * * *"

KEYS = ("p", "q", "r")
WINDOWS = ("2026-01-04T21:00", "2026-01-04T22:00", "2026-01-04T23:00", "2026-01-05T00:00")
PARTITIONS = {
    "time": hourly(WINDOWS[0]),
    "static": StaticKeys(KEYS),
    "dynamic": DynamicKeys("keys"),
    "multi": MultiKeys((("hour", hourly(WINDOWS[0])), ("key", StaticKeys(KEYS[:2])))),
}
_TWO_HOURS = replace(hourly("2026-01-04T20:00"), cron="0 */2 * * *")

_PLAIN = (
    Op.MISSING,
    Op.RUN_IN_PROGRESS,
    Op.BACKFILL_IN_PROGRESS,
    Op.EXECUTION_FAILED,
    Op.NEWLY_UPDATED,
    Op.NEWLY_UPDATED,
    Op.NEWLY_REQUESTED,
    Op.INITIAL_EVALUATION,
    Op.CODE_VERSION_CHANGED,
    Op.DATA_VERSION_CHANGED,
)
_ON_DEPS = (Op.NEWLY_UPDATED, Op.NEWLY_UPDATED, Op.WILL_BE_REQUESTED, Op.WILL_BE_REQUESTED, Op.RAN_WITH_ROOT)
_TAGS = (Op.LAST_RUN_HAS_TAGS, Op.ANY_NEW_RUN_HAS_TAGS, Op.ALL_NEW_RUNS_HAVE_TAGS)
_OPERATORS = (Op.AND, Op.AND, Op.OR, Op.OR, Op.NOT, Op.NEWLY_TRUE, Op.SINCE, Op.SINCE_LAST_HANDLED)
_HOPS = (Op.ANY_DEPS, Op.ANY_DEPS, Op.ALL_DEPS, Op.ON_ASSETS)


def random_tree(rng, engine, deps=(), *, depth=3, windows=False, hops=1, without=(), on_dep=False):
    """A tree that `engine` can write, for an asset with these `deps`.

    `windows` allows `in_latest_time_window`, `hops` is how deep dep operators nest, and `without` lists `Op`s
    to leave out.
    """

    def below(**changes):
        options = {"deps": deps, "windows": windows, "hops": hops, "without": without, "on_dep": on_dep}
        return random_tree(rng, engine, depth=rng.randrange(depth), **options | changes)

    if depth == 0:
        return _leaf(rng, windows, on_dep, without)
    hop_ops = [op for op in _HOPS if hops and (deps or op is not Op.ON_ASSETS)]
    op = rng.choice([op for op in (*_OPERATORS, *hop_ops) if op not in without])
    if op in _HOPS:
        return _hop(rng, engine, op, deps, below(deps=(), hops=hops - 1, on_dep=True, windows=False))
    if op is Op.SINCE_LAST_HANDLED and engine == Engine.DAGSTER:
        return DagsterCondition(below()).since_last_handled().tree
    return Condition(op, tuple(below() for _ in range(2 if op in (Op.AND, Op.OR, Op.SINCE) else 1)))


def _leaf(rng, windows, on_dep, without):
    leaves = [Condition(op) for op in _PLAIN + (_ON_DEPS if on_dep else ())]
    leaves += [Condition(Op.CRON_TICK_PASSED, cron=CRON, timezone="UTC")] * 2
    leaves += [Condition(op, tag_keys=("k",)) for op in _TAGS]
    if windows:
        leaves += [Condition(Op.IN_LATEST_TIME_WINDOW, lookback=each) for each in (None, timedelta(hours=2))]
    return rng.choice([leaf for leaf in leaves if leaf.op not in without])


def _hop(rng, engine, op, deps, child):
    if op is Op.ON_ASSETS:
        return Condition(op, (child,), keys=(rng.choice(deps),))
    if engine == Engine.DAGSTER and deps and rng.random() < 0.25:
        return Condition(op, (child,), **{rng.choice(["allow", "ignore"]): frozenset({rng.choice(deps)})})
    return Condition(op, (child,))


def random_preset(rng, engine):
    """A preset, or one of the spellings that projects commonly build from them."""
    build = DagsterCondition if engine == Engine.DAGSTER else RiversCondition
    updated, tick = build.any_deps_updated(), build.cron_tick_passed(CRON)
    gates = [build.on_cron(CRON) & updated, tick & updated.since_last_handled() & ~build.in_progress()]
    return rng.choice([build.eager(), build.eager(), build.on_cron(CRON), build.on_missing(), *gates]).tree


def random_graph(
    rng, engine, size=8, *, partitions=None, presets=0.3, observed=False, multi=False, wide=False, **options
):
    """Sources `a` and `b`, and `size` assets `n0`, `n1`... with conditions, of which a share are `presets`.

    `partitions` is a key of `PARTITIONS`, or "mixed"; some assets stay unpartitioned even so. `observed` adds
    the observable source `x`, `multi` makes a multi-asset of the last two, and `wide` gives every other asset
    five deps more, with more kinds of mapping. Other options are `random_tree`'s.
    """
    engine = Engine(engine)
    family = _family(partitions, engine)
    assets = [asset("a", partitions=family[0], code_version="1"), asset("b", partitions=rng.choice(family))]
    if observed:
        assets.append(asset("x", kind=AssetKind.OBSERVABLE))
    sources = list(assets)
    for number in range(size):
        own = rng.choice(family)
        nearby = sources + (rng.sample(assets, 2) if number > size / 2 else [])
        chosen = rng.sample(nearby, rng.choice([1, 2, 2]))
        chosen += rng.sample(assets, min(len(assets), 5)) if wide and number % 2 else []
        parents = {parent.key: parent for parent in chosen}
        deps = {key: _mapping(rng, engine, own, parent.partitions, wide) for key, parent in parents.items()}
        if rng.random() < presets:
            tree = random_preset(rng, engine)
        else:
            windows = isinstance(own, TimeWindows) or (engine is Engine.DAGSTER and time_dimension(own))
            tree = random_tree(rng, engine, tuple(deps), windows=bool(windows), **options)
            tree = tree & ~Condition(Op.RUN_IN_PROGRESS) if rng.random() < 0.6 else tree
        assets.append(asset(f"n{number}", deps, tree, partitions=own, code_version=rng.choice(["1", None])))
    if multi:
        assets[-2:] = _outputs(rng, engine, *assets[-2:])
    return graph(engine, *assets)


def _family(partitions, engine):
    """Partitions that can depend on each other, the main one first."""
    if partitions is None:
        return [None]
    if partitions == "mixed":
        kinds = [PARTITIONS["time"], PARTITIONS["multi"], StaticKeys(KEYS[:2]), None]
        return [_as_read(each, engine) for each in kinds] + [_TWO_HOURS] * (engine is Engine.DAGSTER)
    main = PARTITIONS[partitions]
    return [_as_read(main, engine)] * 3 + [None]


def _as_read(partitions, engine):
    if isinstance(partitions, MultiKeys):
        return MultiKeys(tuple((name, _as_read(each, engine)) for name, each in partitions.dimensions))
    is_open = engine is Engine.RIVERS and isinstance(partitions, TimeWindows)
    return replace(partitions, end_offset=1) if is_open else partitions


def _mapping(rng, engine, own, parent, wide):
    if own and parent and own != parent:
        is_dimension = any(
            isinstance(a, MultiKeys) and b in dict(a.dimensions).values()
            for a, b in permutations((own, parent))
        )
        are_windows = isinstance(own, TimeWindows) and isinstance(parent, TimeWindows)
        return None if is_dimension or are_windows else PartitionMapping(MappingKind.ALL)
    if parent is None or rng.random() < 0.6:
        return None
    choices = [PartitionMapping(MappingKind.ALL)]
    if isinstance(parent, StaticKeys) and (own is None or engine is Engine.DAGSTER):
        choices.append(PartitionMapping(MappingKind.SPECIFIC, keys=("p",)))
    if isinstance(own, TimeWindows):
        choices += [PartitionMapping(MappingKind.TIME_WINDOW, -1, -1, allow_absent=True)] * 2
        if engine is Engine.DAGSTER:
            choices += [PartitionMapping(MappingKind.TIME_WINDOW, -1, 0), PartitionMapping(MappingKind.LAST)]
    if isinstance(own, MultiKeys):
        earlier = PartitionMapping(MappingKind.TIME_WINDOW, -1, -1, allow_absent=True)
        dimensions = (("hour", "hour", earlier), ("key", "key", PartitionMapping(MappingKind.IDENTITY)))
        choices += [PartitionMapping(MappingKind.MULTI, dimensions=dimensions)] * wide
    if own == PARTITIONS["static"]:
        choices.append(PartitionMapping(MappingKind.STATIC, pairs=(("p", "q"), ("q", "q"), ("r", "p"))))
    return rng.choice(choices)


def _outputs(rng, engine, first, second):
    shared = {"siblings": frozenset({first.key, second.key}), "can_subset": rng.random() < 0.5}
    condition = first.condition if engine is Engine.RIVERS else rng.choice([first.condition, None])
    return replace(first, **shared), replace(first, key=second.key, condition=condition, **shared)


def random_trace(rng, graph, ticks=20, *, overlap=True, ties=True, restarts=True, same_versions=True):
    """Manual, failing, held and joint runs, backfills and observations, from a warm or a cold start.

    Without `overlap`, held runs finish before a manual one starts. Without `ties`, nothing happens in a gap
    that holds a boundary of `CRON`. Without `same_versions`, each run gives a new data version.
    """
    writer = _TraceWriter(rng, graph, overlap, same_versions)
    steps = writer.history()
    for tick in range(ticks):
        before = moment(START).timestamp() + EVERY * tick
        writer.closed = len(WINDOWS) if before >= moment("2026-01-05T01:00").timestamp() else len(WINDOWS) - 1
        if tick and (ties or before // 300 == (before + EVERY) // 300):
            steps += [step for _ in range(rng.choice([0, 1, 1, 2, 3])) for step in writer.event()]
            if restarts and rng.random() < 0.06:
                steps += ["d", "restart"]
        steps.append("t")
    return "; ".join(steps)


class _TraceWriter:
    def __init__(self, rng, graph, overlap, same_versions):
        self.rng, self.graph, self.overlap, self.same_versions = rng, graph, overlap, same_versions
        self.closed = len(WINDOWS) - 1
        self.added = 2
        self.dynamic = any(isinstance(each.partitions, DynamicKeys) for each in graph.assets.values())

    def history(self):
        warm = self.rng.random() < 0.6
        keys = self.graph.order if warm else self.rng.sample(self.graph.order, self.rng.randrange(4))
        steps = [f"add keys {','.join(KEYS[: self.added])}"] if self.dynamic else []
        for key in keys:
            if self.graph.assets[key].kind is AssetKind.OBSERVABLE:
                steps.append(f"o {key}")
            else:
                steps += [f"m {key} #{each}" for each in self.partitions(key)] or [f"m {key}"]
        return steps

    def event(self):
        rng, assets = self.rng, self.graph.assets
        key = rng.choice(
            [rng.choice([key for key in assets if not key.startswith("n")]), "a", rng.choice([*assets])]
        )
        roll = rng.random()
        if roll < 0.35:
            return [rng.choice(["d", "d", "d", f"d !{rng.choice([*assets])}", f"d {key}", f"n {key}"])]
        if self.dynamic and self.added < len(KEYS) and roll < 0.42:
            self.added += 1
            return [f"add keys {KEYS[self.added - 1]}"]
        return [*([] if self.overlap else ["d"]), self.manual(key)]

    def manual(self, key):
        rng, assets = self.rng, self.graph.assets
        version = " =same" if self.same_versions and rng.random() < 0.25 else ""
        if assets[key].kind is AssetKind.OBSERVABLE:
            return f"o {key}{version}"
        partitions = self.partitions(key)
        if len(partitions) > 1 and rng.random() < 0.12:
            return f"b {key} #{','.join(sorted(rng.sample(partitions, 2)))}"
        alike = [
            child for child in self.graph.children[key] if assets[child].partitions == assets[key].partitions
        ]
        keys = [key, rng.choice(alike)] if alike and rng.random() < 0.25 else [key]
        verb = rng.choice("mmmmmfss")
        partition = f" #{rng.choice([*partitions, partitions[-1]])}" if partitions else ""
        failing = f" !{keys[-1]}" if verb == "f" else ""
        return f"{verb} {','.join(keys)}{partition}{failing}{version}{rng.choice(['', ' k=v'])}"

    def partitions(self, key):
        """Keys that both engines list by now."""
        match self.graph.assets[key].partitions:
            case windows if windows == _TWO_HOURS:
                return "2026-01-04T20:00", "2026-01-04T22:00"
            case TimeWindows():
                return WINDOWS[: self.closed]
            case MultiKeys():
                return [f"{window}|{each}" for window in WINDOWS[: self.closed] for each in KEYS[:2]]
            case DynamicKeys():
                return KEYS[: self.added]
            case StaticKeys(keys):
                return keys
        return ()
