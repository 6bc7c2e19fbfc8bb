"""Partitions. The traces start on 5 January, and daily keys are the day of the month."""

from dataclasses import replace
from datetime import timedelta

from rivers_dagster.conditions import RiversCondition as R
from rivers_dagster.graph import DynamicKeys, MappingKind, MultiKeys, PartitionMapping, StaticKeys
from tests.parity.differences.row import HOURLY, Row, alone
from tests.parity.harness import asset, daily

DAYS = replace(daily("2026-01-03"), fmt="%y%m%d")
KEYS = StaticKeys(("p", "q"))
BOTH = MultiKeys((("day", DAYS), ("key", KEYS)))


def pair(dep, own, condition=lambda C: C.eager(), probes=lambda C: None, mapping=None):
    def assets(C):
        return [
            asset("a", partitions=dep),
            asset("b", {"a": mapping}, condition(C), probes(C), partitions=own),
        ]

    return assets


def watching(dep, own, leaf):
    return pair(dep, own, lambda C: None, lambda C: {"p": leaf(C)})


def lookback(days):
    def leaf(C):
        length = timedelta(days=days)
        return C.in_latest_time_window(length.total_seconds() if C is R else length)

    return watching(None, DAYS, leaf)


def backfilled(C):
    return [asset("a", "", C.initial_evaluation(), {"p": C.backfill_in_progress()}, partitions=KEYS)]


def running(C):
    return C.in_progress() if C is R else C.run_in_progress()


# fmt: off
ROWS = [
    Row("the open window", watching(None, DAYS, lambda C: C.missing()),
        "t", "{p#260103#260104#260105}", "{p#260103#260104}"),
    Row("a new window under on_missing", alone(lambda C: C.on_missing(), partitions=DAYS),
        "m a #260103; m a #260104; t; d; t; t@2026-01-06T00:00:30", "a#260105 . a#260106", ". . a#260105"),
    Row("the latest window", lookback(0.5), "t", "{p#260105}", "."),
    Row("a lookback of one window", lookback(1), "t", "{p#260104#260105}", "{p#260104}"),
    Row("the latest window of static keys", watching(None, KEYS, lambda C: C.in_latest_time_window()),
        "t", None, "{p#p#q}"),
    Row("the latest window of a dep with static keys",
        watching(KEYS, KEYS, lambda C: C.any_deps_match(C.in_latest_time_window())), "t", ".", "{p#p#q}"),
    Row("the latest window of no partitions", watching(None, None, lambda C: C.in_latest_time_window()),
        "t", None, "{p}"),

    Row("eager on an old window", pair(DAYS, DAYS), "t; m a #260103; t; d; t; m a #260104; t",
        ". b#260103 . b#260104", ". . . b#260104"),
    Row("on_cron on daily partitions", alone(lambda C: C.on_cron(HOURLY), partitions=DAYS),
        "t; t@01:00:20", ". a#260103,a#260104,a#260105", ". a#260104"),
    Row("eager on static keys", pair(KEYS, KEYS), "t; m a #p; t; d; t; m a #q; t",
        ". b#p . b#q", ". b#p . b#q"),
    Row("eager on a new dynamic key", pair(DynamicKeys("keys"), DynamicKeys("keys")),
        "t; add keys p,q; t; m a #p; t; d; drop keys p; t", ". . b#p .", ". . b#p ."),
    Row("eager on two dimensions", pair(BOTH, BOTH), "t; m a #260103|p; m a #260104|q; t",
        ". b#260103|p,b#260104|q", ". b#260104|q"),
    Row("eager from one dimension to two", pair(KEYS, BOTH), "t; m a #q; t",
        ". b#260103|q,b#260104|q,b#260105|q", ". b#260104|q"),
    Row("eager from two dimensions to one", pair(BOTH, DAYS), "t; m a #260104|p; t; m a #260104|q; t",
        ". . b#260104", ". . b#260104"),
    Row("eager on the window before",
        pair(DAYS, DAYS, mapping=PartitionMapping(MappingKind.TIME_WINDOW, -1, -1, allow_absent=True)),
        "m b #260103; t; m a #260103; t; d; t; m a #260104; t", ". b#260104 . b#260105", ". b#260104 . ."),

    Row("an unpartitioned child of partitions", pair(KEYS, None), "t; m a #p; t; d; t; m a #q; t",
        ". b . b", ". . . b"),
    Row("a partitioned child of an unpartitioned dep",
        watching(None, KEYS, lambda C: C.any_deps_updated() & ~C.missing()),
        "m a; m b #p; m b #q; t; m a; t; m b #p; t; m b #q; t", ". {p#p#q} {p#p#q} .", ". {p#p#q} . ."),

    Row("a request for several partitions is a backfill", backfilled, "t; t; d; t",
        "a#p,a#q {p#p#q} .", "a#p,a#q . ."),
    Row("a backfill runs one partition at a time", watching(None, KEYS, running), "b b #p,q; t; d #p; t",
        "{p#p} {p#q}", "{p#p#q} {p#q}"),
    Row("in_progress on a partitioned dep", watching(KEYS, KEYS, lambda C: C.any_deps_in_progress()),
        "t; s a #p; t; m a #q; t", ". . .", ". {p#p} {p#p}"),
]
