"""The run settings in a `dagster.yaml`. The adapter applies them, and `migrate` writes them into a port."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from rivers_dagster.errors import RiversDagsterError

_TOP_MARKS = (".git", "pyproject.toml", "setup.py")


@dataclass(frozen=True)
class FromEnvironment:
    """A number that the file gives as `{env: NAME}`."""

    name: str


class TagLimitSetting(NamedTuple):
    key: str
    limit: int
    value: str | None
    per_unique_value: bool


Setting = int | bool | str | FromEnvironment | list[TagLimitSetting]


def settings_files(module: Path) -> Iterator[Path]:
    """Nearest first: up to the top of the project, then one folder down from there, then Dagster's home."""
    above = list(module.absolute().parents)
    top = next((each for each in above if any((each / mark).exists() for mark in _TOP_MARKS)), above[0])
    files = [folder / "dagster.yaml" for folder in above[: above.index(top) + 1]]
    files += sorted(top.glob("*/dagster.yaml"))
    files += [Path(home, "dagster.yaml").expanduser()] if (home := os.environ.get("DAGSTER_HOME")) else []
    return filter(Path.is_file, dict.fromkeys(file.resolve() for file in files))


def read_run_settings(document: object) -> dict[str, Setting]:
    """By the names of `RunSettings`' fields, for those that the parsed file sets."""
    concurrency, retries = _section(document, "concurrency"), _section(document, "run_retries")
    coordinator, pools = _section(document, "run_coordinator"), _section(concurrency, "pools")
    queue = {
        **_section(document, "run_queue"),
        **_section(coordinator, "config"),
        **_section(concurrency, "runs"),
    }
    if coordinator.get("class") == "DefaultRunCoordinator":  # it launches each run at once
        queue = {"max_concurrent_runs": -1}
    numbers = {
        "max_concurrent_runs": queue.get("max_concurrent_runs"),
        "default_pool_limit": pools.get("default_limit", concurrency.get("default_op_concurrency_limit")),
        "max_retries": retries.get("max_retries"),
        "max_runtime_seconds": _section(document, "run_monitoring").get("max_runtime_seconds"),
    }
    if _section(document, "run_monitoring").get("enabled") is not True:
        del numbers["max_runtime_seconds"]
    found: dict[str, Setting] = {
        name: _number(name, each) for name, each in numbers.items() if each is not None
    }
    if limits := queue.get("tag_concurrency_limits"):
        found["tag_concurrency_limits"] = [_tag_limit(each) for each in limits]
    if (granularity := pools.get("granularity") or "op") not in ("op", "run"):
        raise RiversDagsterError(f"In dagster.yaml, `granularity` is 'op' or 'run', not {granularity!r}.")
    if granularity == "run":
        found["pool_granularity"] = "run"
    if retries.get("enabled") is False or (retries.get("max_retries") and not retries.get("enabled")):
        found["run_retries"] = False
    if retries.get("retry_on_asset_or_op_failure") is False:
        found["retry_on_asset_or_op_failure"] = False
    return found


def _section(parent: object, name: str) -> Mapping[str, Any]:
    section = parent.get(name) if isinstance(parent, Mapping) else None
    if section is not None and not isinstance(section, Mapping):
        raise RiversDagsterError(f"In dagster.yaml, `{name}` must be a mapping.")
    return section or {}


def _number(name: str, value: object) -> int | FromEnvironment:
    if isinstance(value, Mapping) and isinstance(value.get("env"), str):
        return FromEnvironment(value["env"])
    if type(value) is not int:
        raise RiversDagsterError(f"In dagster.yaml, the setting for {name} is {value!r}, not a whole number.")
    return value


def _tag_limit(entry: object) -> TagLimitSetting:
    match entry:
        case {"key": str(key), "limit": int(limit), **rest}:
            value = rest.get("value")
            per_value = isinstance(value, Mapping) and bool(value.get("applyLimitPerUniqueValue"))
            return TagLimitSetting(
                key, limit, None if value is None or isinstance(value, Mapping) else str(value), per_value
            )
    raise RiversDagsterError(
        "In dagster.yaml, each of the `tag_concurrency_limits` needs a `key` and a `limit`."
    )
