"""The scenario file: arrival times, run lengths, failures and other inputs that definitions do not hold."""

import os
import re
import tomllib
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from rivers_dagster.cron import CronError, parse, zone
from rivers_dagster.engine import Engine
from rivers_dagster.errors import RiversDagsterError, did_you_mean

MAX_DAYS = 366
MAX_BYTES = 5_000_000
_YEARS = range(1971, 2200)
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_AMOUNT = r"(\d+(?:\.\d+)?) *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?) *"


def _duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
    elif isinstance(value, str) and re.fullmatch(f"(?:{_AMOUNT})+", text := value.strip().lower()):
        seconds = sum(float(amount) * _UNITS[unit[0]] for amount, unit in re.findall(_AMOUNT, text))
    else:
        raise ValueError(f'{value!r} is not a length of time. Give it with a unit, as in "30s" or "1h30m".')
    if not 0 <= seconds <= MAX_DAYS * 86400:
        raise ValueError(f"a length of time must be between 0 and {MAX_DAYS} days.")
    return timedelta(seconds=seconds)


def _at_least_a_second(tick: timedelta) -> timedelta:
    if tick < timedelta(seconds=1):
        raise ValueError("the evaluation interval must be at least one second.")
    return tick


def read_moment(value: object) -> datetime:
    """In UTC. So is a time without an offset, and a date alone is its midnight."""
    try:
        moment = datetime.fromisoformat(value.strip()) if isinstance(value, str) else value
    except ValueError:
        moment = None
    if not isinstance(moment, date):
        raise ValueError(f"{str(value)!r} is not a date and time. Write one like 2026-01-05T00:00:10Z.")
    if moment.year not in _YEARS:
        raise ValueError(f"the year must be between {_YEARS[0]} and {_YEARS[-1]}.")
    whole = moment if isinstance(moment, datetime) else datetime.combine(moment, time())
    return whole.astimezone(UTC) if whole.tzinfo else whole.replace(tzinfo=UTC)


def _days(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError(f"{value!r} is not a number. Write it without quotes or a unit, as in days = 7.")
    if not 0 < value <= MAX_DAYS:
        raise ValueError(f"must be more than 0 and at most {MAX_DAYS}. Simulate a longer time in parts.")
    return value


def _times(value: object) -> tuple[str | datetime, ...]:
    if isinstance(value, str) and value.strip().lower() == "never":
        return ()
    return tuple(map(_cron_or_moment, value if isinstance(value, list | tuple) else [value]))


def _cron_or_moment(value: object) -> str | datetime:
    if isinstance(value, time) or (isinstance(value, str) and re.fullmatch(r"\d\d?:\d\d(:\d\d)?", value)):
        hour, minute = map(int, str(value).split(":")[:2])
        raise ValueError(f'for {value} on each day, write the cron "{minute} {hour} * * *".')
    if not isinstance(value, str) or re.match(r"\s*\d{4}-\d\d-\d\d", value):
        return read_moment(value)
    try:
        parse(value, Engine.DAGSTER)
    except CronError as error:
        raise ValueError(str(error)) from None
    return value


def _timezone(name: str) -> str:
    try:
        zone(name)
    except CronError as error:
        raise ValueError(str(error)) from None
    return name


def _names(value: object) -> object:
    """TOML reads an unquoted partition key such as 2026-01-05 as a date."""
    items = value if isinstance(value, list | tuple) else [value]
    return tuple(str(each) if type(each) is date else each for each in items)


def _history(value: object) -> object:
    if value not in ("warm", "cold"):
        raise ValueError(f'{value!r} is neither "warm" nor "cold".')
    return value


Duration = Annotated[timedelta, BeforeValidator(_duration)]
Times = Annotated[tuple[str | datetime, ...], BeforeValidator(_times)]
Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
History = Annotated[Literal["warm", "cold"], BeforeValidator(_history)]


class AssetScenario(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    arrives: Times | None = None
    """Crons or moments at which an update from outside lands. Empty for never, None if unknown."""
    takes: Duration | None = None
    fails: Times = ()
    """The first run that starts at or after each of these fails."""
    unchanged: Times = ()
    """The first run or arrival at or after each of these keeps the asset's data version."""
    check_fails: Mapping[str, Times] = {}
    """By the name of a check. It fails in the first run or arrival at or after each of these."""
    code_changes: Times = ()
    """At each of these the code is reloaded, and the asset has a new `code_version`."""
    history: History | None = None
    timezone: Annotated[str, AfterValidator(_timezone)] = "UTC"
    """Of all the crons above."""
    tags: Mapping[str, str] = {}
    """On the runs that bring arrivals."""


class ManualRun(BaseModel):
    """A run that a person, a sensor or a backfill launches."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    at: Times
    assets: Annotated[Names, Field(min_length=1)]
    partitions: Names = ()
    late_by: Duration = timedelta(0)
    """With no `partitions`, the run fills what an arrival would have filled this long before."""
    tags: Mapping[str, str] = {}


class Scenario(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    start: Annotated[datetime, BeforeValidator(read_moment)] | None = None
    """The first evaluation. By default ten seconds after the last midnight, UTC."""
    days: Annotated[int | float, BeforeValidator(_days)] = 7
    tick: Annotated[Duration, AfterValidator(_at_least_a_second)] | None = None
    """By default the interval of the automation sensor, or 30 seconds."""
    history: History = "warm"
    takes: Duration = timedelta(minutes=1)
    assets: Mapping[str, AssetScenario] = {}
    runs: tuple[ManualRun, ...] = ()
    reloads: Times = ()
    """When the code is reloaded unchanged. That restarts rivers' daemon."""

    def of(self, key: str) -> AssetScenario:
        return self.assets.get(key, _NOTHING_SAID)


_NOTHING_SAID = AssetScenario()
ScenarioSource = Scenario | Mapping[str, Any] | str | os.PathLike[str] | None


def read_scenario(source: ScenarioSource) -> Scenario:
    """From the path of a TOML file, or from what such a file would hold."""
    if isinstance(source, Scenario):
        return source
    is_file = isinstance(source, str | os.PathLike)
    document = _read_file(Path(source)) if isinstance(source, str | os.PathLike) else source
    try:
        return Scenario.model_validate({} if document is None else document)
    except ValidationError as error:
        problems = dict.fromkeys(_problem(each) for each in error.errors())
        where = f"The scenario {source}" if is_file else "The scenario"
        raise RiversDagsterError("\n  ".join([f"{where} cannot be used.", *list(problems)[:10]])) from None


def _read_file(path: Path) -> Mapping[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise RiversDagsterError(f"The scenario {path} is larger than {MAX_BYTES // 10**6} MB.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise RiversDagsterError(f"The scenario {path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise RiversDagsterError(f"The scenario {path} is not UTF-8. Save it with that encoding.") from None
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise RiversDagsterError(f"The scenario {path} is nested too deeply.") from None
    except ValueError as error:
        place = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1 if place else -1]
        raise RiversDagsterError(
            f"The scenario {path} is not valid TOML: {error}, in {line[:80]!a}. Use plain spaces, and put "
            'straight quotes around text and around a key with a slash: tick = "30s", [assets."a/b"].'
        ) from None


def _problem(error: Mapping[str, Any]) -> str:
    parts = [str(part) for part in error["loc"]]
    place = ".".join(parts) or "the whole"
    if error["type"] == "extra_forbidden":
        return f"{place}: no such key. {_advice(parts, error['input'])}"
    if parts[:1] == ["runs"] and error["type"] in ("model_type", "tuple_type"):
        return f"{place}: write each run as [[runs]], in double brackets, followed by its keys."
    if parts[-1:] == ["check_fails"]:
        return f'{place}: name the check, as in check_fails = {{ no_nulls = "0 3 * * 1" }}.'
    if error["type"] in ("model_type", "dict_type", "mapping_type"):
        return f"{place}: must be a table, as in [assets.name] followed by its keys."
    return f"{place}: {error['msg'].removeprefix('Value error, ')}"


def _advice(parts: list[str], value: object) -> str:
    here = Scenario if len(parts) == 1 else ManualRun if parts[0] == "runs" else AssetScenario
    if here is not Scenario and parts[-1] in Scenario.model_fields.keys() - AssetScenario.model_fields.keys():
        return "It belongs above the first table."
    if parts[-1] in AssetScenario.model_fields:
        return "It belongs in [assets.name]."
    if close := did_you_mean(parts[-1].lower(), here.model_fields):
        return close.strip()
    if isinstance(value, Mapping) and here is AssetScenario:
        return f'For an asset key of several parts, write [assets."{"/".join(parts[1:])}"].'
    return f"The keys are {', '.join(here.model_fields)}."
