"""Short ways to write a graph and a scenario, and to read an audit."""

from dataclasses import replace
from datetime import UTC, datetime

from rivers_dagster.conditions import DagsterCondition as D
from rivers_dagster.conditions import RiversCondition as R
from rivers_dagster.graph import Job, Schedule
from tests.parity.harness import asset, graph

START = datetime(2026, 1, 5, 0, 0, 10, tzinfo=UTC)
HALF_PAST = "30 * * * *"


def scenario(assets=None, **settings):
    """A string in `assets` is that asset's arrival cron."""
    own = {key: {"arrives": each} if isinstance(each, str) else each for key, each in (assets or {}).items()}
    return {"start": START, "assets": own, **settings}


def at(hour, minute=0):
    return f"{minute} {hour} * * *"


def waiting(cron, builder=D):
    """The pattern that collapses on Dagster."""
    return builder.on_cron(cron) & builder.any_deps_updated()


def gate(cron, builder=D):
    if builder is R:
        return R.cron_tick_passed(cron) & R.any_deps_updated() & ~R.in_flight()
    return D.cron_tick_passed(cron) & D.any_deps_updated().since_last_handled() & ~D.in_progress()


def cascade(condition=waiting, engine="dagster"):
    builder = D if engine == "dagster" else R
    return graph(
        engine,
        asset("source"),
        asset("a", "source", condition(at(3), builder)),
        asset("b", "a", condition(at(4), builder)),
        asset("c", "b", condition(at(5), builder)),
    )


def scheduled(plain, **crons):
    """`plain` with a schedule for each named group of assets, as in `nightly=("0 2 * * *", "a b")`."""
    jobs = tuple(Job(f"{name}_job", tuple(keys.split())) for name, (_, keys) in crons.items())
    schedules = tuple(
        Schedule(name, (cron,), f"{name}_job", tuple(keys.split()), running=True)
        for name, (cron, keys) in crons.items()
    )
    return replace(plain, jobs=jobs, schedules=schedules)


def found(findings):
    return sorted((finding.rule, finding.asset) for finding in findings)


def times(result, key, engine=None):
    study = result.studies[engine or result.graph.engine]
    return study.timeline.times(key)


def times_after_fix(result, key):
    return result.fix.after.study.timeline.times(key)
