"""A small trace for each situation in which a translation differs. The manual shows these."""

from dataclasses import dataclass

from rivers_dagster.conditions import DagsterCondition as D
from rivers_dagster.conditions import RiversCondition as R
from rivers_dagster.findings import Rule
from rivers_dagster.graph import (
    AssetKind,
    DynamicKeys,
    Graph,
)
from rivers_dagster.lowering import situations
from tests.parity.harness import asset, daily, graph
from tests.parity.translation.directed import DAY_BEFORE, HOURLY, KEYS
from tests.parity.translation.pairs import compare


@dataclass(frozen=True)
class Example:
    """The condition that matters is `b`'s."""

    situation: Rule
    setting: str
    graph: Graph
    trace: str
    source: str
    target: str
    reloads: tuple[Graph, ...] = ()
    start: str = "2026-01-05T00:10:00"

    def pair(self):
        pairs = compare(self.graph, self.trace, reloads=self.reloads, start=self.start)
        return next(pair for pair in pairs if pair.asset == "b")


def below(condition, partitions=None, deps="a", **fields):
    engine = "dagster" if isinstance(condition, D) else "rivers"
    sources = [asset(key, partitions=partitions) for key in (deps.split() if isinstance(deps, str) else deps)]
    return graph(engine, *sources, asset("b", deps, condition, partitions=partitions, **fields))


def _versioned(version):
    return below(D.code_version_changed(), code_version=version)


_GATED = D.any_deps_updated().since_last_handled() & D.cron_tick_passed(HOURLY)
_OBSERVED = asset("x", kind=AssetKind.OBSERVABLE)
_TAGGED = R.any_deps_match(R.has_run_with_tags(tag_keys=["k"]))

EXAMPLES = [
    Example(situations.SAME_GAP, "", below(D.on_cron(HOURLY)), "t; @00:59:50; m a; t@01:00:20", ". .", ". b"),
    Example(
        situations.MID_RUN,
        "",
        graph("dagster", asset("a"), asset("c", "a"), asset("b", "a", D.eager())),
        "m a,b; t; s a,c; n a; t; d c; t",
        ". b .",
        ". . b",
    ),
    Example(
        situations.OVERLAPPING_RUNS, "", below(D.eager()), "m a,b; t; s a; m a; t; d a; t", ". b .", ". . b"
    ),
    Example(situations.RESTART, "", below(D.eager()), "m b; m a =1; t; m a =1; restart; t", ". b", ". ."),
    Example(
        situations.TREE_EDIT,
        "`reload` adds `& ~missing()`",
        below(_GATED),
        "m a,b; t; m a; t; reload; t; t@01:00:20",
        ". . . b",
        ". . . .",
        (below(_GATED & ~D.missing()),),
    ),
    Example(
        situations.IDLE_TICK,
        "",
        below(R.eager()),
        "m a,b; t; m a; t; d; m a; t; t; m a; t",
        ". b . . b",
        ". b . b .",
    ),
    Example(
        situations.ON_BOUNDARY, "", below(D.cron_tick_passed(HOURLY)), "t; t@01:00:00; t", ". b b", ". b ."
    ),
    Example(
        situations.CLOCK_CHANGE,
        "on 2026-11-01",
        below(D.cron_tick_passed("30 1 * * *", "America/New_York")),
        "t; t@05:31; t@06:31",
        ". . b",
        ". b .",
        start="2026-11-01T05:00",
    ),
    Example(
        situations.CODE_VERSION,
        "`reload` changes the version",
        _versioned("1"),
        "t; reload; t",
        ". b",
        ". .",
        (_versioned("2"),),
    ),
    Example(
        situations.EARLIER_OBSERVATION,
        "`x` is an observable dep",
        graph("dagster", _OBSERVED, asset("a"), asset("b", "a x", D.eager())),
        "m a,b; t; m a; t",
        ". .",
        ". b",
    ),
    Example(
        situations.BACKFILL,
        "partitions `p`, `q`",
        below(R.missing() & ~R.in_progress(), KEYS, ""),
        "t; t",
        "b#p,b#q b#q",
        "b#p,b#q .",
    ),
    Example(
        situations.DEP_PARTITION_RUNNING,
        "partitions `p`, `q`; deps `a`, `c`",
        below(D.eager(), KEYS, "a c"),
        "m a,c,b #p; t; s c #p; m a #p; t; d c; t",
        ". . b#p",
        ". b#p .",
    ),
    Example(
        situations.LAST_PARTITION_RUN,
        "partitions `p`, `q`",
        below(D.any_deps_match(D.executed_with_tags(tag_keys={"k"})), KEYS),
        "t; m a #p k=v; m a #q; t",
        ". .",
        ". b#p",
    ),
    Example(
        situations.PARTITION_VERSION,
        "partitions `p`, `q`",
        below(D.any_deps_match(D.data_version_changed()), KEYS),
        "m a #p =1; m a #q =2; t; m a #p =1; t",
        ". .",
        ". b#p",
    ),
    Example(
        situations.NEW_PARTITION,
        "dynamic partitions",
        below(
            R.initial_evaluation().since(R.execution_failed()) & R.cron_tick_passed(HOURLY),
            DynamicKeys("keys"),
        ),
        "add keys p; t; add keys q; t@01:00:20",
        ". b#p,b#q",
        ". b#p",
    ),
    Example(
        situations.UNMAPPED_PARTITION,
        "daily; each day reads the day before",
        below(
            R.any_deps_match(R.initial_evaluation()),
            daily("2026-01-04", 1),
            {"a": DAY_BEFORE},
        ),
        "t",
        "b#2026-01-04,b#2026-01-05",
        "b#2026-01-05",
    ),
    Example(
        situations.WHOLE_ASSET,
        "only `a` has partitions, `p` and `q`",
        graph("dagster", asset("a", partitions=KEYS), asset("b", "a", D.eager())),
        "t; m a #p; t; d; m a #q; t",
        ". . b",
        ". b .",
    ),
    Example(
        situations.SELF_DEPENDENCY,
        "daily; each day reads its own day before",
        graph("dagster", asset("b", {"b": DAY_BEFORE}, D.eager(), partitions=daily())),
        "m b #2026-01-04; t; t@2026-01-06T00:01; d !b; t@2026-01-07T00:01",
        ". b#2026-01-05 .",
        ". b#2026-01-05 b#2026-01-06",
    ),
    Example(
        situations.SHARED_LATCH,
        "",
        below((~D.run_in_progress()).newly_true() | (~D.missing()).newly_true()),
        "t; d !b; t; d !b; t",
        "b b b",
        "b . .",
    ),
    Example(
        situations.ALWAYS_INITIAL,
        "only `b` has partitions, dynamic ones",
        graph(
            "dagster",
            asset("a"),
            asset("b", "a", D.any_deps_match(D.initial_evaluation()), partitions=DynamicKeys("keys")),
        ),
        "add keys p; t; t",
        "b#p b#p",
        "b#p .",
    ),
    Example(
        situations.WINDOW_TIMEZONE,
        "daily in New York; the first tick is at 00:11 UTC",
        below(D.on_cron(HOURLY), daily(timezone="America/New_York"), ""),
        "t; t@01:00:20; d; t; t@06:00:20",
        ". b#2026-01-03 . b#2026-01-04",
        ". b#2026-01-04 . b#2026-01-04",
    ),
    Example(
        situations.MID_RUN,
        "",
        graph("rivers", asset("a"), asset("c", "a"), asset("b", "a", _TAGGED)),
        "t; s a,c k=v; n a; t; d c; t",
        ". . b",
        ". b .",
    ),
    Example(situations.RESTART, "", below(_TAGGED), "t; m a k=v; restart; t", ". .", ". b"),
    Example(
        situations.TREE_EDIT,
        "`reload` adds `& ~execution_failed()`",
        below(R.initial_evaluation()),
        "t; d; reload; t",
        "b b",
        "b .",
        (below(R.initial_evaluation() & ~R.execution_failed()),),
    ),
]
