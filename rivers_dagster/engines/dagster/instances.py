"""Opening a Dagster instance without changing it.

Dagster writes to the storage that it opens: it creates folders and tables, and stamps the schema. So SQLite
files are read from a copy, and a database server is told to create nothing.
"""

import os
import re
import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dagster as dg
import yaml
from dagster._core.instance.ref import InstanceRef
from sqlalchemy.exc import SQLAlchemyError

from rivers_dagster.errors import RiversDagsterError

_DRIVER = "postgresql+psycopg2"
# Each storage's setting, its folder below the instance's, and its files. Each run's own file is not needed.
_SQLITE = {
    "run_storage": ("history", ["runs.db"]),
    "event_log_storage": ("history/runs", ["index.db", "event_log.db"]),
    "schedule_storage": ("schedules", ["schedules.db"]),
}


@contextmanager
def read_only(home: Path) -> Iterator[dg.DagsterInstance]:
    """The instance whose DAGSTER_HOME is `home`. Only its storage is configured."""
    with TemporaryDirectory(prefix="rivers-dagster-") as scratch:
        try:
            settings = _storage_settings(home, Path(scratch)) | {"telemetry": {"enabled": False}}
            instance = dg.DagsterInstance.from_ref(InstanceRef.from_dir(scratch, overrides=settings))
            _ = instance.run_storage, instance.event_log_storage, instance.schedule_storage
        except RiversDagsterError:
            raise
        except Exception as error:
            raise RiversDagsterError(
                f"The Dagster instance in {home} cannot be opened: {_why(error)}"
            ) from None
        try:
            with instance:
                yield instance
        except SQLAlchemyError as error:
            raise RiversDagsterError(
                f"The Dagster instance in {home} cannot be read: {_why(error)}\n"
                "If an older Dagster made it, run `dagster instance migrate` first."
            ) from None


def _why(error: BaseException) -> str:
    """Dagster's errors about config quote all of it, password included."""
    if isinstance(error, dg.DagsterInvalidConfigError):
        places = {".".join(each.stack.levels) or "storage" for each in error.errors}
        return f"in dagster.yaml, {', '.join(sorted(places))} is wrong, or names a variable that is not set."
    if isinstance(error, ImportError) or "Couldn't import module" in str(error):
        return "a package that its storage needs is missing. For PostgreSQL, install dagster-postgres."
    while cause := getattr(error, "orig", None) or error.__cause__:
        error = cause
    return str(error).strip().partition("\n")[0]


def _storage_settings(home: Path, scratch: Path) -> dict[str, Any]:
    settings = _settings(home)
    unified = settings.get("storage") or {}
    if unified and "sqlite" not in unified:
        return {"storage": {kind: _creating_nothing(kind, config) for kind, config in unified.items()}}
    base = Path(_text(unified["sqlite"]["base_dir"])) if unified else home
    found: dict[str, Any] = {}
    for name, (folder, files) in _SQLITE.items():
        own = settings.get(name)
        if own and "Sqlite" not in own["class"]:
            found[name] = {**own, "config": _creating_nothing(own["module"], own.get("config", {}))}
            continue
        source = Path(_text(own["config"]["base_dir"])) if own else base / folder
        present = [file for file in files if (source / file).is_file()]
        if name == "event_log_storage" and not present:
            raise RiversDagsterError(
                f"{source} holds no Dagster event log. Is {home} the right DAGSTER_HOME?"
            )
        (scratch / folder).mkdir(parents=True, exist_ok=True)
        for file in present:
            _copy_database(source / file, scratch / folder / file)
        if own:
            found[name] = {**own, "config": {"base_dir": str(scratch / folder)}}
    return found


def _settings(home: Path) -> Mapping[str, Any]:
    if not home.is_dir():
        raise RiversDagsterError(f"{home} is not a folder. Name the one that holds dagster.yaml.")
    file = home / "dagster.yaml"
    try:
        settings = yaml.safe_load(file.read_bytes()) if file.exists() else None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise RiversDagsterError(f"{file}{f':{mark.line + 1}' if mark else ''} is not valid YAML.") from None
    if not isinstance(settings, Mapping | None):
        raise RiversDagsterError(f"{file} must hold a mapping of settings.")
    return settings or {}


def _creating_nothing(kind: str, config: Mapping[str, Any]) -> Mapping[str, Any]:
    if "postgres" not in kind:
        return config
    config = {**config, "should_autocreate_tables": False}
    # dagster-postgres comes with psycopg2, which is no longer SQLAlchemy's default.
    if "postgres_url" in config:
        config["postgres_url"] = re.sub("^postgresql(?=:)", _DRIVER, _text(config["postgres_url"]))
    elif config.get("postgres_db", {}).get("scheme", "postgresql") == "postgresql":
        config["postgres_db"] = {**config.get("postgres_db", {}), "scheme": _DRIVER}
    return config


def _text(setting: str | Mapping[str, str]) -> str:
    if isinstance(setting, str):
        return setting
    if setting["env"] not in os.environ:
        raise RiversDagsterError(f"dagster.yaml reads its storage from {setting['env']}, which is not set.")
    return os.environ[setting["env"]]


def _copy_database(source: Path, copy: Path) -> None:
    # Even a read-only connection leaves files beside a database that nobody has open.
    if not source.with_name(f"{source.name}-wal").exists():
        shutil.copyfile(source, copy)
        return
    address = f"{source.resolve().as_uri()}?mode=ro"
    with closing(sqlite3.connect(address, uri=True)) as reader, closing(sqlite3.connect(copy)) as writer:
        reader.backup(writer)
