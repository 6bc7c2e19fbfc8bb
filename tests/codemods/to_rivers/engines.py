"""Runs a project on Dagster and its port on rivers, and gives back what each did."""

import importlib
import json
import sys
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from textwrap import dedent

import dagster as dg
import rivers as rs

from rivers_codemods.migration import Options
from rivers_codemods.to_rivers import port
from rivers_dagster import from_dagster
from rivers_dagster.engines.dagster.hosted.values import check_metadata
from rivers_dagster.host.partitions.definitions import rivers_key
from tests.names import dagster_key, rivers_name

_numbers = count()
_PROBE = """
import json

def record(*values):
    with open({path!r}, "a") as file:
        file.write(json.dumps(values, default=str) + "\\n")
"""
_HEADER = "import dagster as dg\nfrom .probe import record\n"


@dataclass
class Package:
    folder: Path

    def load(self):
        sys.path.insert(0, str(self.folder.parent))
        try:
            return importlib.import_module(f"{self.folder.name}.definitions")
        finally:
            sys.path.pop(0)

    def records(self):
        """What the bodies recorded since the last call, in no particular order."""
        log = self.folder / "records"
        lines = sorted(log.read_text().splitlines()) if log.exists() else []
        log.unlink(missing_ok=True)
        return [json.loads(line) for line in lines]


class Pair:
    def __init__(self, root, files, options=None):
        files = {"definitions.py": files} if isinstance(files, str) else files
        texts = {"__init__.py": "", **{name: _with_header(name, text) for name, text in files.items()}}
        self.before, self.after = _write(root, texts), _write(root, texts)
        self.migration = self.migrate(options or Options())
        assert not port(self._texts(), options or Options()).texts, "a second run changed something"

    def _texts(self):
        return {path: path.read_text() for path in sorted(self.after.folder.rglob("*.py"))}

    def migrate(self, options):
        migration = port(self._texts(), options)
        for path, text in migration.texts.items():
            path.write_text(text)
        return migration

    @property
    def text(self):
        return "\n".join(self._texts().values())

    @property
    def bridged(self):
        return {
            one.name for one in self.migration.definitions if one.status == "bridged" and one.kind != "code"
        }

    def assert_same(self, *runs):
        """Each run is the keywords `assets`, `job`, `partition` and `config`. Returns the last outcome."""
        print(self.text)  # shown if the test fails
        defs, after = self.before.load().defs, self.after.load()
        repo = after.repo if self.migration.texts else from_dagster(after.defs)  # as the report advises
        with dg.DagsterInstance.ephemeral() as instance, repo:
            repo.resolve()
            for run in runs or [{}]:
                expected = _on_dagster(defs, instance, **run), self.before.records()
                actual = _on_rivers(repo, **run), self.after.records()
                assert actual == expected, f"rivers: {actual}\nDagster: {expected}"
        return expected


def _with_header(name, text):
    if not name.endswith(".py"):
        return dedent(text)
    text, header = dedent(text).lstrip("\n"), _HEADER.replace(".probe", "." * name.count("/") + ".probe")
    future, _, rest = text.partition("\n") if text.startswith("from __future__") else ("", "", text)
    return f"{future}\n{header}{rest}".lstrip("\n") if text else ""


def _write(root, texts):
    folder = root / f"project_{next(_numbers)}"
    for name, text in {**texts, "probe.py": _PROBE.format(path=str(folder / "records"))}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return Package(folder)


def _shown(metadata):
    return {name: value for name, value in metadata if name.startswith(("m_", "check/"))}


def _on_dagster(defs, instance, assets=None, job=None, partition=None, config=None):
    defs = defs if isinstance(defs, dg.Definitions) else defs()
    result = defs.resolve_job_def(job or "__ASSET_JOB").execute_in_process(
        run_config=config and {"ops": {name: {"config": values} for name, values in config.items()}},
        instance=instance,
        asset_selection=assets and [dg.AssetKey.from_user_string(key) for key in assets],
        partition_key=partition,
        raise_on_error=False,
    )
    events = (event.materialization for event in result.get_asset_materialization_events())
    made = {
        one.asset_key.to_user_string(): _shown((name, value.value) for name, value in one.metadata.items())
        for one in events
    }
    for check in result.get_asset_check_evaluations():
        entries = {name: value.value for name, value in check_metadata(check).items()}
        key = check.asset_key.to_user_string()
        made.setdefault(key if key in made else f"only checked: {key}", {}).update(entries)
    return result.success, made


def _on_rivers(repo, assets=None, job=None, partition=None, config=None):
    assets = assets and list(map(rivers_name, assets))
    launch = config and {"assets": {rivers_name(name): {"config": values} for name, values in config.items()}}
    partitions = (repo.assets[key].partitions_def for key in assets or repo.assets)
    key = partition and rivers_key(next(filter(None, partitions)), partition)
    if job:
        result = repo.get_job(job).execute(key, config=launch, raise_on_error=False)
    else:
        result = repo.materialize(assets, key, config=launch, raise_on_error=False)
    made = {}
    for event in repo.storage.get_events_for_run(result.run_id):
        if event.event_type == "Materialization":
            made[dagster_key(event.asset_key)] = _shown(map(_plain, event.metadata))
        elif event.event_type == "Observation" and (checks := _shown(map(_plain, event.metadata))):
            made[f"only checked: {dagster_key(event.asset_key)}"] = checks
    made.pop(job, None)  # a job of ops runs an asset of its own name
    return result.success, made


def _plain(entry):
    name, text = entry
    parsed = json.loads(text)
    ((kind, body),) = parsed.items() if isinstance(parsed, dict) else [(parsed, None)]
    value = body.get("value") if isinstance(body, dict) else body
    return name, json.loads(value) if kind == "Json" else value


def evaluate(repo, name):
    """The partition keys that one tick of a sensor or schedule asks for."""
    is_sensor = name in {sensor.name for sensor in repo.sensors}
    result = repo.evaluate_sensor(name) if is_sensor else repo.evaluate_schedule(name, "2026-01-05T02:00:00Z")
    return [request.partition_key for request in result.run_requests if isinstance(request, rs.RunRequest)]
