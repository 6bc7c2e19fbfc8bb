"""The rivers time windows that stand for Dagster's."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import pairwise

import rivers as rs

from rivers_dagster.cron import parse, rewrite, zone
from rivers_dagster.cron.clock_changes import clock_changes
from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import TimeWindows
from rivers_dagster.host.partitions.windows import grid
from rivers_dagster.partitions.clocks import keeps_format, shown_cron

_PLAIN_FORMAT = "%Y-%m-%dT%H:%M"
_YEARS_AHEAD = 3
_YEAR = 366 * 86400


def to_rivers(windows: TimeWindows) -> rs.PartitionsDefinition:
    fmt = windows.fmt if keeps_format(windows) else _PLAIN_FORMAT
    dagster = grid(windows)

    def as_shown(seconds: int) -> datetime:
        return datetime.strptime(dagster.moment(seconds).strftime(fmt), fmt)

    end = None if dagster.end is None else as_shown(dagster.end)
    if end is None and _outruns_host_clock(windows):
        end = datetime(datetime.now().year + _YEARS_AHEAD, 1, 1)
    cron = shown_cron(rewrite(dagster.cron, Engine.DAGSTER, Engine.RIVERS), fmt)
    try:
        return rs.PartitionsDefinition.time_window(as_shown(dagster.first), cron, end=end, fmt=fmt)
    except rs.exceptions.PartitionDefinitionError as error:
        raise RiversDagsterError(f"rivers cannot hold the partitions {dagster.cron!r}: {error}") from None


def _outruns_host_clock(windows: TimeWindows) -> bool:
    """Whether Dagster can list a window whose key lies in the future by this machine's clock.

    rivers has no time zone for partitions, and refuses such a key unless the definition has an end.
    """
    if windows.end_offset > 1:
        return True
    dagster = grid(windows)
    length = timedelta(seconds=dagster.after(dagster.first) - dagster.first)
    seasons = (dagster.moment(datetime(datetime.now().year, month, 1).timestamp()) for month in range(1, 13))
    lead = max(there.replace(tzinfo=None) - there.astimezone().replace(tzinfo=None) for there in seasons)
    return lead > length * (1 - windows.end_offset)


@lru_cache(maxsize=1024)
def _second_passes(windows: TimeWindows) -> tuple[Mapping[str, str], Mapping[str, str]]:
    """rivers' key for each window of the second pass through a repeated hour, and the reverse.

    rivers' windows have no zone. So it has no key for such a window, and one to spare for the hour that the
    clocks skipped in the spring before. A window whose spring precedes the first one keeps Dagster's key,
    which rivers refuses.
    """
    spares: dict[str, str] = {}
    if windows.cron and len(parse(windows.cron, Engine.DAGSTER).hours) == 24:
        dagster, fmt = grid(windows), windows.fmt if keeps_format(windows) else _PLAIN_FORMAT
        horizon = int(datetime(datetime.now().year + _YEARS_AHEAD, 1, 1).timestamp())
        until = min(dagster.end or horizon, horizon)
        for spring, autumn in pairwise(clock_changes(zone(windows.timezone), dagster.first - _YEAR, until)):
            gap = dagster.moment(spring - 1).replace(tzinfo=None) + timedelta(seconds=1)
            for start in dagster.starts(max(autumn, dagster.first), min(autumn + 7200, until)):
                if dagster.moment(start).fold:
                    spare, key = gap + timedelta(seconds=start - autumn), dagster.key(start)
                    spares[key] = spare.strftime(fmt) if spring > dagster.first else key
    return spares, {spare: key for key, spare in spares.items()}


def rivers_text(windows: TimeWindows, key: str) -> str:
    if spare := _second_passes(windows)[0].get(key):
        return spare
    if keeps_format(windows):
        return key
    return grid(windows).moment(grid(windows).start_of(key)).strftime(_PLAIN_FORMAT)


def dagster_text(windows: TimeWindows, key: str) -> str:
    if repeated := _second_passes(windows)[1].get(key):
        return repeated
    if keeps_format(windows):
        return key
    return grid(windows).key(int(grid(windows).seconds(datetime.strptime(key, _PLAIN_FORMAT))))
