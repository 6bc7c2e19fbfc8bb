"""Each known difference between the engines, as a trace on which a translation must follow its source."""

from datetime import datetime, timedelta

from rivers_dagster.conditions import DagsterCondition as D
from rivers_dagster.conditions import RiversCondition as R
from rivers_dagster.graph import (
    AssetKind,
    DynamicKeys,
    MappingKind,
    MultiKeys,
    PartitionMapping,
    StaticKeys,
    TimeWindows,
)
from tests.parity.harness import asset, daily, graph, hourly

HOURLY = "0 * * * *"
KEYS = StaticKeys(("p", "q"))
DAY_BEFORE = PartitionMapping(MappingKind.TIME_WINDOW, -1, -1, allow_absent=True)
MIDNIGHT = "t@2026-01-06T00:00:20"


def days(C, **fields):
    return daily(end_offset=int(C is R), **fields)


def sites(C):
    return MultiKeys((("day", days(C)), ("site", KEYS)))


def child(condition, partitions=None, **source):
    return [asset("a", partitions=partitions, **source), asset("b", "a", condition, partitions=partitions)]


def two_deps(condition):
    return [asset("a"), asset("c"), asset("b", "a c", condition)]


def observed(condition, own=None):
    return [asset("x", "", own, kind=AssetKind.OBSERVABLE), asset("a"), asset("b", "x a", condition)]


def on_dep(C, leaf):
    return child(C.any_deps_match(leaf) & ~C.in_progress())


def tags(C, dagster, rivers):
    return getattr(C, dagster if C is D else rivers)(tag_keys=["k"])


def outputs(condition, can_subset, **deps):
    shared = {"siblings": deps.keys(), "can_subset": can_subset}
    return [asset("a"), asset("c"), *(asset(key, dep, condition, **shared) for key, dep in deps.items())]


# The name of the difference: the assets for either engine's builder, and the trace.
BOTH = {
    "a dep's update is a level or a pulse": (
        lambda C: on_dep(C, C.newly_updated()),
        "m a; t; t; d; t; m a; t; d !b; t; t; m a; t",
    ),
    "the first tick": (lambda C: child(C.eager()), "m b; m a; t; d; t; m a; t"),
    "after a failure": (lambda C: child(C.eager()), "m a,b; t; m a; t; d !b; t; m a; t; t"),
    "a run and then an update in one gap": (
        lambda C: child(C.eager()),
        "m a,b; t; m b; m a; t; d; t; m a; t",
    ),
    "an update just after a request": (lambda C: child(C.eager()), "m a,b; t; m a; t; d; m a; t; t; t"),
    "an update while the child runs": (lambda C: child(C.eager()), "m a,b; t; m a; t; t; m a; t; d; t; t"),
    "a chain": (
        lambda C: [*child(C.eager()), asset("c", "b", C.eager())],
        "m a,b,c; t; m a; t; d; t; m a,b; t; d; t",
    ),
    "waiting on another dep": (lambda C: two_deps(C.eager()), "m a,c,b; t; s c; m a; t; t; d !c; t; t"),
    "an unchanged data version": (
        lambda C: child(C.eager()),
        "m a =1; m b; t; m a =1; t; d; t; t; m a =1; t",
    ),
    "an update across a restart": (lambda C: child(C.eager()), "m a =1; m b; t; m a =1; restart; t; d; t"),
    "a second update across a restart": (lambda C: child(C.eager()), "m b; m a; t; d; t; m a; restart; t"),
    "on_missing with a missing dep": (lambda C: child(C.on_missing() | C.eager()), "t; t; m a; t; d; t"),
    "on_cron, updated before the boundary": (
        lambda C: child(C.on_cron(HOURLY)),
        "m a,b; t; m a; t; t@01:00:20; t; d; t; m a; t",
    ),
    "on_cron, updated just after the boundary": (
        lambda C: child(C.on_cron(HOURLY)),
        "m a,b; t; @01:00:05; m a; t@01:00:20; t; d; t",
    ),
    "on_cron, a run spans the boundary": (
        lambda C: [asset("a", "", C.on_cron(HOURLY))],
        "t; t@01:00:20; t; t@02:00:20; d; t",
    ),
    "on_cron, a manual run beside the boundary": (
        lambda C: [asset("a", "", C.on_cron(HOURLY))],
        "t; m a; t@01:00:20; d; t; t@02:00:20",
    ),
    "on_cron after an outage": (
        lambda C: [asset("a", "", C.on_cron(HOURLY)), asset("b", "a", C.on_cron(HOURLY))],
        "t; restart; t@04:20; d; t",
    ),
    "a boundary after a request": (
        lambda C: [asset("a", "", C.cron_tick_passed("* * * * *").since(C.newly_requested()))],
        "t; t; t; t",
    ),
    "since_last_handled on a gated pulse": (
        lambda C: child(C.any_deps_updated().since_last_handled() & C.cron_tick_passed(HOURLY)),
        "m a,b; t; m a; t; t; t@01:00:20; d; t",
    ),
    "since_last_handled on a level": (
        lambda C: [asset("a", "", C.missing().since_last_handled())],
        "t; t; t; t",
    ),
    "a failure during a retry": (
        lambda C: on_dep(C, C.execution_failed()),
        "t; f a; t; d; s a; t; d; t; t",
    ),
    "a new data version of a dep": (
        lambda C: child(C.any_deps_match(C.data_version_changed()) & C.cron_tick_passed("*/2 * * * *")),
        "m a =1; t; m a =2; t; t; m a =2; t; m a =3; t; t",
    ),
    "the tags of the last run": (
        lambda C: on_dep(C, tags(C, "executed_with_tags", "last_executed_with_tags")),
        "t; m a k=v; t; d; t; m a; d; t",
    ),
    "the tags of any new run": (
        lambda C: on_dep(C, tags(C, "any_new_update_has_run_tags", "has_run_with_tags")),
        "t; m a k=v; m a; t; d; m a; t",
    ),
    "the tags of all new runs": (
        lambda C: on_dep(C, tags(C, "all_new_updates_have_run_tags", "all_runs_have_tags")),
        "t; m a k=v; m a; t; t; m a k=v; t",
    ),
    "no deps": (
        lambda C: [asset("a", "", C.all_deps_match(C.missing()) & ~C.any_deps_match(~C.missing()))],
        "t; d; t",
    ),
    "an observed external": (
        lambda C: observed(C.eager() | C.initial_evaluation()),
        "m a; t; d; t; m a; t; o x =1; t; d; t; o x =1; t; m a; t; d; t; o x =2; t",
    ),
    "an external observed before the first tick": (
        lambda C: observed(C.eager() | C.initial_evaluation()),
        "o x; m a,b; t; d; t; m a; t",
    ),
    "an external that the daemon observes": (
        lambda C: observed(C.eager(), C.on_cron(HOURLY)),
        "m a; t; t@01:00:20; d =1; t; d; t; t@02:00:20; d =1; t; t@03:00:20; d =2; t",
    ),
    "on_cron on days": (
        lambda C: [asset("a", "", C.on_cron(HOURLY), partitions=days(C))],
        f"t; t@01:00:20; d; t; {MIDNIGHT}; d; t",
    ),
    "on_missing on days": (
        lambda C: [asset("a", "", C.on_missing(), partitions=days(C))],
        f"t; d; t; {MIDNIGHT}; d; t",
    ),
    "an update of one partition": (
        lambda C: child(C.eager(), days(C)),
        "m a,b #2026-01-04; m a,b #2026-01-02; t; m a #2026-01-02; t; d; t; m a #2026-01-04; t",
    ),
    "a lookback": (
        lambda C: [
            asset("a", "", C.in_latest_time_window(timedelta(2) if C is D else 86400), partitions=days(C))
        ],
        f"t; d; {MIDNIGHT}",
    ),
    "the day before": (
        lambda C: [
            asset("a", partitions=days(C)),
            asset("b", {"a": DAY_BEFORE}, C.eager(), partitions=days(C)),
        ],
        "m a #2026-01-03; m b #2026-01-04; m b #2026-01-02; t; d; t; m a #2026-01-03; t",
    ),
    "static partitions": (
        lambda C: child(C.eager(), KEYS),
        "m a,b #p; m a,b #q; t; m a #q; t; d; t; m a #p; m a #q; t; t; d; t",
    ),
    "dynamic partitions": (
        lambda C: child(C.eager(), DynamicKeys("keys")),
        "t; add keys p; t; m a #p; t; d; t; add keys q; m a #q; t",
    ),
    "partitions below an unpartitioned dep": (
        lambda C: [asset("a"), asset("b", "a", C.eager(), partitions=KEYS)],
        "m a; m b #p; m b #q; t; m a; t; d; t; t",
    ),
    "two dimensions below one": (
        lambda C: [asset("a", partitions=days(C)), asset("b", "a", C.eager(), partitions=sites(C))],
        "t; m a #2026-01-02; t; d; t; m a #2026-01-04; t; d; t",
    ),
    "a manual backfill": (
        lambda C: child(C.eager(), KEYS),
        "m a,b #p; m a,b #q; t; b a #p,q; t; t; d; t; d; t",
    ),
    "a multi-asset that can be subset": (
        lambda C: outputs(C.eager(), True, b="a", e="c"),
        "m a,c,b,e; t; m a; t; d; t; m c; t",
    ),
}
DAGSTER = {
    "allow": (two_deps(D.eager().allow("a")), "m a,b; t; m c; t; m a; t"),
    "ignore": (two_deps(D.on_cron(HOURLY).ignore("c")), "t; t@01:00:20; m c; t; m a; t"),
    "asset_matches": (two_deps(D.asset_matches("c", D.newly_updated())), "t; m a; t; m c; t; t"),
    "any_downstream_conditions": (
        [asset("a", "", D.any_downstream_conditions()), asset("b", "a", D.on_cron(HOURLY))],
        "t; t@01:00:20; d; t",
    ),
    "a window after the open one is not listed": (
        [asset("a", "", D.on_cron(HOURLY), partitions=daily(end_offset=-1))],
        "t; t@01:00:20",
    ),
    "the open window": ([asset("a", "", D.on_cron(HOURLY), partitions=daily(end_offset=1))], "t; t@01:00:20"),
    "partitions that have ended": (
        [
            asset(
                "a",
                "",
                D.on_cron(HOURLY),
                partitions=daily("2020-01-01", end=datetime(2020, 1, 4)),
            )
        ],
        "t; t@01:00:20",
    ),
    **{
        f"days in {zone}": (
            [
                asset("a", "", D.on_cron(HOURLY), partitions=daily(timezone=zone)),
                asset("b", "", D.on_missing(), partitions=daily(timezone=zone)),
            ],
            "t@12:10; "
            + "; d; t; ".join(
                f"t@2026-01-{each}:00:20"
                for each in ("05T14", "05T15", "05T23", "06T00", "06T04", "06T05", "06T13")
            ),
        )
        for zone in ("America/New_York", "Europe/Berlin", "Asia/Tokyo")
    },
    "hours in another timezone": (
        [
            asset(
                "a", "", D.on_cron(HOURLY), partitions=hourly("2026-01-04T12:00", timezone="America/Phoenix")
            )
        ],
        "t; t@01:00:20; d; t; t@02:00:20",
    ),
    "partitions that end later": (
        [asset("a", "", D.on_cron(HOURLY), partitions=daily(end=datetime(2100, 1, 1)))],
        f"t; t@01:00:20; d; t; {MIDNIGHT}",
    ),
    "a dep's new partition is not an update": (
        [
            asset("a", partitions=DynamicKeys("keys")),
            asset("b", {"a": PartitionMapping(MappingKind.ALL)}, D.any_deps_updated(), partitions=KEYS),
        ],
        "add keys p; t; add keys q; t; m a #q; t",
    ),
    "a latch does not hold for a later partition": (
        child(D.on_cron(HOURLY), DynamicKeys("keys")),
        "add keys p; m a,b #p; t; t@01:00:20; add keys q; t; m a #p; m a #q; t",
    ),
    "a legacy policy": (
        [asset("a"), asset("b", "a", D.legacy_eager())],
        "t; m a; t; d; t; m a; t; d; m a; t",
    ),
    "months": (
        [
            asset(
                "a",
                "",
                D.on_cron(HOURLY),
                partitions=TimeWindows(datetime(2025, 10, 1), "%Y-%m-%d", "0 0 1 * *"),
            )
        ],
        "t; t@01:00:20; d; t; t@2026-03-01T00:00:20",
    ),
    **{
        f"the cron {cron}": (
            [asset("a", "", D.on_cron(cron))],
            "t; t@00:15:20; d; t; t@03:00:20; d; t; t@05:00:20; d; t; " + MIDNIGHT,
        )
        for cron in (
            "0/15 * * * *",
            "0 0 * * SUN-TUE",
            "0 3 * * FRI-MON",
            "0 22-2 * * *",
            "0 5-5 * * *",
            "@midnight",
        )
    },
}
RIVERS = {
    "on_selected": (two_deps(R.newly_updated().on_selected(["c", "unknown"])), "t; m a; t; m c; t; t; d; t"),
    "runs that rivers files by partition": (
        [
            asset("a", "", R.execution_failed(), partitions=KEYS),
            asset("c", partitions=KEYS),
            asset("b", "a c", R.any_deps_match(R.has_run_with_tags(tag_keys=["k"]))),
        ],
        "t; m a #p k=v; t; m c #p k=v; t",
    ),
    "overlapping runs": (on_dep(R, ~R.in_progress()), "s a; m a; t; t; d; t"),
    "a stale code version": ([asset("a", "", R.code_version_changed(), code_version="1")], "t; t; d; t"),
    "look-alike latches": (
        [asset("a", "", (~R.in_progress()).newly_true() | (~R.missing()).newly_true())],
        "t; t; d; t; t; d; t; t",
    ),
    "a tie in since": (
        child(R.newly_updated().since(R.cron_tick_passed(HOURLY))),
        "t; @01:00:05; m b; t@01:00:20; m b; t",
    ),
    "a tick on the boundary": ([asset("a", "", R.on_cron(HOURLY))], "t; t@01:00:00; d; t; t"),
    "an unpartitioned child of partitions": (
        [asset("a", partitions=KEYS), asset("b", "a", R.eager())],
        "t; m a #p; t; d; t; m a #q; t",
    ),
    **{
        f"the cron {cron}": (
            [asset("a", "", R.cron_tick_passed(cron))],
            "t; t@00:15:20; t@00:15:40; t@05:00:20; t@06:00:20",
        )
        for cron in ("30 15 0 * * *", "0 0 5 * * *", "0 5-5 * * *", "0 5 5W * *")
    },
}
CASES = {
    **{f"dagster: {name}": (graph("dagster", *make(D)), trace) for name, (make, trace) in BOTH.items()},
    **{f"rivers: {name}": (graph("rivers", *make(R)), trace) for name, (make, trace) in BOTH.items()},
    **{f"dagster: {name}": (graph("dagster", *assets), trace) for name, (assets, trace) in DAGSTER.items()},
    **{f"rivers: {name}": (graph("rivers", *assets), trace) for name, (assets, trace) in RIVERS.items()},
}


# For the manual: what the same spelling requests for the last asset, on Dagster and on rivers.
SHOWN = {
    "a dep's update is a level or a pulse": (". . . b . . b", "b . . b . . b"),
    "the first tick": (". . b", "b . b"),
    "after a failure": (". b . b .", ". b . . ."),
    "a run and then an update in one gap": (". . . b", ". b . b"),
    "an update just after a request": (". b . . .", ". b . b ."),
    "an unchanged data version": (". b . . b", ". b . . b"),
    "on_cron, updated before the boundary": (". . . . . b", ". . . b . ."),
    "on_cron, updated just after the boundary": (". b . .", ". . b ."),
    "on_cron, a run spans the boundary": (". a . a .", ". a . . ."),
    "on_cron, a manual run beside the boundary": (". . . a", ". a . a"),
    "a boundary after a request": (". a a a", ". a . a"),
    "since_last_handled on a level": (". a . a", "a . a ."),
    "a failure during a retry": (". b . . .", ". b b . ."),
    "a new data version of a dep": (". b . . . .", ". b . . . b"),
    "an external observed before the first tick": ("b . b", "b . ."),
    "an update of one partition": (". . . b#2026-01-04", ". b#2026-01-02 . b#2026-01-04"),
    "a lookback": (
        "a#2026-01-03,a#2026-01-04 a#2026-01-04,a#2026-01-05",
        "a#2026-01-04,a#2026-01-05 a#2026-01-05,a#2026-01-06",
    ),
}
