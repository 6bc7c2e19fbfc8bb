"""Infer arrival times and run lengths from real history."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from statistics import median, median_low

from rivers_dagster.cadence.history.replay import Steps
from rivers_dagster.cadence.history.steps import with_changes
from rivers_dagster.cadence.wording import DAY, HOUR, MINUTE, WEEK, count, length, listed, moment
from rivers_dagster.engines.history_records import History
from rivers_dagster.graph import Graph
from rivers_dagster.simulation import Scenario
from rivers_dagster.simulation.arrivals import untriggered

_PERIODS = (
    *(MINUTE * each for each in (5, 10, 15, 20, 30)),
    *(HOUR * each for each in (1, 2, 3, 4, 6, 8, 12)),
)
_MONTH = 31 * DAY
_SHOWN = 5
_TIMED_RUNS = 10


def learn(graph: Graph, scenario: Scenario, history: History, steps: Steps) -> tuple[Scenario, list[str]]:
    """The scenario with arrivals and run lengths where it had none, and a note of what was learned."""
    unknown = {asset.key for asset in untriggered(graph, scenario)}
    assets, arrivals, lengths = dict(scenario.assets), [], []
    for key in sorted(history.events):
        own = scenario.of(key)
        if key in unknown:
            # An observation that repeats the data version triggers nothing. A materialization does.
            updates = [
                event.at for event, is_new in with_changes(history, key) if is_new or not event.is_observation
            ]
            crons, text = _arrivals(updates, history.start, history.end)
            own = own.model_copy(update={"arrives": crons})
            arrivals.append(f"From history: {key} {text}.")
        timed = [each.finished - each.started for each in steps.get(key, ()) if each.run and not each.failed]
        if timed and own.takes is None:
            seconds = max(round(median(timed[-_TIMED_RUNS:])), 1)
            own = own.model_copy(update={"takes": timedelta(seconds=seconds)})
            lengths.append((seconds, key))
        assets[key] = own
    notes = arrivals[:_SHOWN]
    if len(arrivals) > _SHOWN:
        notes.append(f"From history: the arrivals of {count(len(arrivals) - _SHOWN, 'more asset')}.")
    if lengths:
        longest = [f"{key} ({length(seconds)})" for seconds, key in sorted(lengths, reverse=True)]
        notes.append(f"From history: the median run length of {listed(longest)}.")
    return scenario.model_copy(update={"assets": assets}), notes


def _arrivals(updates: Sequence[float], start: float, now: float) -> tuple[tuple[str, ...], str]:
    """Crons that go on as `updates` have, and how they were chosen."""
    # Updates in one minute, such as a run's partitions, are one arrival.
    recent = sorted({each // MINUTE * MINUTE for each in updates if each > now - _MONTH})
    if not recent:
        return (), f"has not updated since {moment(updates[-1])}, and is taken never to"
    if cron := _regular(recent, now):
        return (cron,), f'arrives at "{cron}" ({count(len(recent), "update")})'
    day, week = ([each for each in recent if each > now - span] for span in (DAY, WEEK))
    if day and now - start < WEEK - DAY:
        repeated, name, fields = day, "day", "* * *"
    else:
        repeated, name, fields = (week, "week", "* * %w") if len(week) > 1 else (recent, "month", "%d * *")
    minutes = defaultdict(list)
    for time in (datetime.fromtimestamp(each, UTC) for each in repeated):
        minutes[f"{time.hour} {time:{fields}}"].append(str(time.minute))
    crons = tuple(f"{','.join(values)} {rest}" for rest, values in minutes.items())
    return crons, f"arrives irregularly, so its last {name} is repeated ({count(len(repeated), 'update')})"


def _regular(updates: Sequence[float], now: float) -> str | None:
    """A cron that nine in ten of the updates are close to, and that nine in ten of its ticks have one for."""
    if len(updates) < 3:
        return None
    gap = median(later - earlier for earlier, later in pairwise(updates))
    period = min((*_PERIODS, DAY, WEEK), key=lambda each: abs(each - gap))
    anchor = updates[len(updates) // 2]
    offsets = [(each - anchor + period / 2) % period - period / 2 for each in updates]
    usual = median_low(offsets)
    close = sum(abs(offset - usual) <= min(period / 10, 30 * MINUTE) for offset in offsets)
    if close < 0.9 * max(len(updates), (now - updates[0]) // period):
        return None
    time = datetime.fromtimestamp(anchor + usual, UTC)
    if period < HOUR:
        return f"{time.minute % (period // MINUTE)}-59/{period // MINUTE} * * * *"
    if period < DAY:
        hours = period // HOUR
        return f"{time.minute} {'*' if hours == 1 else f'{time.hour % hours}-23/{hours}'} * * *"
    return f"{time.minute} {time.hour} * * {'*' if period == DAY else f'{time:%w}'}"
