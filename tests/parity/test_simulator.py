"""The simulator against the real engines. `simulator_fuzz` is the long form of the first test."""

from datetime import timedelta

import pytest

from rivers_dagster import simulate
from rivers_dagster.conditions import DagsterCondition as D
from rivers_dagster.conditions import RiversCondition as R
from rivers_dagster.engine import Engine
from rivers_dagster.simulation import Cause
from rivers_dagster.simulation.respelling import respelled
from tests.parity.harness import asset, graph, hourly, play, play_simulator
from tests.parity.simulator_fuzz import mismatches, random_case
from tests.simulation.projects import ported


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("engine", Engine)
def test_random_conditions_and_traces(engine, seed):
    case = random_case(engine, seed)
    real = case.play(play)
    assert any(real.requests)
    assert mismatches(case, real, case.play(play_simulator)) == []


@pytest.mark.parametrize(("engine", "seed"), [("dagster", 0), ("dagster", 2), ("rivers", 0), ("rivers", 1)])
def test_translations_of_them(engine, seed):
    """These have the custom leaves that Dagster is given, and the markers."""
    source = random_case(engine, seed)
    case = source._replace(graph=ported(source.graph), reloads=list(map(ported, source.reloads)))
    assert mismatches(case, case.play(play), case.play(play_simulator)) == []


def test_the_comparison_rejects_the_other_engines_model():
    case = random_case(Engine.RIVERS, 0)
    other = case._replace(graph=respelled(case.graph), reloads=[respelled(each) for each in case.reloads])
    assert mismatches(case, case.play(play), other.play(play_simulator))


def as_trace(timeline):
    """Every tick of a simulation, with its arrivals and the ends of its steps in between."""
    tick = timeline.scenario.tick
    events = [
        (timeline.start + number * tick, 1, "t") for number in range((timeline.end - timeline.start) // tick)
    ]
    for key in timeline.graph.order:
        for run in timeline.runs(key):
            verb = "m" if run.cause is Cause.ARRIVAL else "n"
            for number, partition in enumerate(run.partitions or [None]):
                in_turn = timeline.engine is Engine.RIVERS and verb == "n" and partition
                at = (
                    run.started + (run.finished - run.started) * (number + 1) / len(run.partitions)
                    if in_turn
                    else run.finished
                )
                step = f"{verb} {key}" + f" #{partition}" * bool(partition) + f" !{key}" * run.failed
                events.append((at - timedelta(seconds=5), 0, step))
    steps, previous = [], None
    for at, _, step in sorted(events, key=lambda event: event[:2]):
        time = f"@{at:%Y-%m-%dT%H:%M:%S}"
        steps += [f"t{time}"] if step == "t" else [time] * (at != previous) + [step]
        previous = at
    return "; ".join(steps)


@pytest.mark.parametrize(("engine", "C"), [("dagster", D), ("rivers", R)])
def test_a_whole_simulation_replays_on_the_real_engine(engine, C):
    hours = hourly("2026-01-04T23:00")
    project = graph(
        engine,
        asset("raw"),
        asset("gated", "raw", C.on_cron("0 * * * *") & C.any_deps_updated()),
        asset("slow", "gated", C.eager()),
        asset("last", "slow raw", C.eager()),
        asset("flaky", "raw", C.eager()),
        asset("hours", "", C.on_cron("20 * * * *"), partitions=hours),
        asset("per_hour", "hours", C.eager(), partitions=hours),
    )
    said = {"raw": {"arrives": "10,41 * * * *"}, "slow": {"takes": "23m"}, "flaky": {"fails": "0 1 * * *"}}
    scenario = {"start": "2026-01-05T00:00:10", "days": 0.125, "tick": "4m", "takes": "5m", "assets": said}
    timeline = simulate(project, scenario)
    windows = ["2026-01-04T23:00", "2026-01-05T00:00"][: 1 + (engine == "rivers")]
    history = [f"m {key}" for key in project.order if not project.assets[key].partitions]
    history += [f"m {key} #{window}" for key in ("hours", "per_hour") for window in windows]
    real = play(project, "; ".join([*history, as_trace(timeline)]), start="2026-01-05T00:00:00")
    assert all(timeline.requests.values())
    assert {key: real.times(key) for key in timeline.requests} == timeline.requests
