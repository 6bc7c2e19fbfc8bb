"""One dbt command, and the materializations and check results that its log reports."""

import json
import logging
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, Self

import rivers as rs
from rivers.integrations.dbt import DbtError, DbtResource

from rivers_dagster.compat.definitions.checks import CheckResult, CheckSeverity
from rivers_dagster.compat.integrations.dbt import table_metadata
from rivers_dagster.compat.integrations.dbt.definition import DbtDefinition
from rivers_dagster.compat.integrations.multi_assets import Results, RunningStep, with_metadata
from rivers_dagster.rivers_internals.dbt import log_events

Result = rs.Materialization | CheckResult

_BUILT = frozenset({"success", "no-op", "reused", "warn"})
_ENVIRONMENT = {"DAGSTER_DBT_CLI": "true"}
"""A project's macros may ask for this, to tell an orchestrated run from a developer's."""


@dataclass(frozen=True)
class DbtCommand:
    resource: DbtResource
    args: Sequence[str]
    target_path: Path
    log: logging.Logger
    is_exact: bool = False
    """dbt runs only the tests that are selected by name."""

    def events(self) -> Iterator[dict[str, Any]]:
        variables = _ENVIRONMENT | ({"DBT_INDIRECT_SELECTION": "empty"} if self.is_exact else {})
        return log_events(self.resource, self.args, self.target_path, self.log, variables)


@dataclass(frozen=True)
class DbtCliEventMessage:
    raw_event: dict[str, Any]
    invocation: "DbtCliInvocation" = field(repr=False)

    def __str__(self) -> str:
        return str(self.raw_event["info"]["msg"])

    @property
    def is_result_event(self) -> bool:
        return bool(self.raw_event["info"]["name"] == "NodeFinished")

    def to_default_asset_events(self, *arguments: object, **options: object) -> Iterator[Result]:
        """The command already has the manifest, translator and context that Dagster's takes."""
        return (result for _, result in self.invocation.results_of([self]))


class DbtCliInvocation:
    def __init__(
        self,
        command: DbtCommand,
        definition: DbtDefinition,
        step: RunningStep[DbtDefinition] | None,
        checks: Mapping[str, tuple[str, str]],
        raise_on_error: bool,
    ) -> None:
        self._command, self._definition, self._step = command, definition, step
        self.raise_on_error = raise_on_error
        self.manifest, self.dagster_dbt_translator = definition.manifest.data, definition.translator
        self.project_dir, self.target_path = command.resource.project_dir, command.target_path
        self._error: DbtError | None = None
        self._checks, self._unreported = checks, set(checks.values())
        self._log = self._read_log()
        self._unread = deque(islice(self._log, 1))  # dbt starts when its first event is asked for

    def _read_log(self) -> Iterator[DbtCliEventMessage]:
        try:
            for raw in self._command.events():
                if (event := DbtCliEventMessage(raw, self)).is_result_event or raw["info"][
                    "level"
                ] != "debug":
                    yield event
        except DbtError as error:
            self._error = error

    def stream_raw_events(self) -> Iterator[DbtCliEventMessage]:
        while event := self._unread.popleft() if self._unread else next(self._log, None):
            yield event
        if self._error and self.raise_on_error:
            raise self._error

    def wait(self) -> Self:
        deque(self.stream_raw_events(), maxlen=0)
        return self

    def get_error(self) -> DbtError | None:
        self._unread.extend(self._log)
        return self._error

    def is_successful(self) -> bool:
        return self.get_error() is None

    def get_artifact(self, artifact: str) -> dict[str, Any]:
        content: dict[str, Any] = json.loads((self.target_path / artifact).read_bytes())
        return content

    def stream(self) -> "DbtEventIterator":
        return DbtEventIterator(self.results_of(self.stream_raw_events()), self._command, self._definition)

    def results_of(self, messages: Iterable[DbtCliEventMessage]) -> Iterator[tuple[str, Result]]:
        """What these messages say of the selected assets and their checks, each with its node's unique id."""
        selected = self._step.selected if self._step else {}
        checks = self._checks
        for event in (one.raw_event for one in messages if one.is_result_event):
            node = event["data"]["node_info"]
            own, status = node["unique_id"], node["node_status"]
            if own in selected and status in _BUILT:
                yield own, rs.Materialization(output_name=selected[own], metadata=_metadata(event))
            elif checks.get(own) in self._unreported and status != "skipped":
                self._unreported.remove(checks[own])  # two tests of one name are one check
                yield own, _check_result(*checks[own], event)


def _metadata(event: Mapping[str, Any]) -> dict[str, Any]:
    node, result = event["data"]["node_info"], event["data"].get("run_result", {})
    return {
        "Execution Duration": float(result.get("execution_time", 0)),
        "unique_id": node["unique_id"],
        "invocation_id": event["info"]["invocation_id"],
        "status": node["node_status"],
    }


def _check_result(key: str, name: str, event: Mapping[str, Any]) -> CheckResult:
    entries, failures = _metadata(event), event["data"].get("run_result", {}).get("num_failures", 0)
    return CheckResult(
        passed=entries["status"] in ("pass", "success"),
        asset_key=key,
        check_name=name,
        severity=CheckSeverity.WARN if entries["status"] == "warn" else CheckSeverity.ERROR,
        metadata={**entries, "dagster_dbt/failed_row_count": failures},
    )


class DbtEventIterator(Results[Result]):
    """A command's results. What is fetched for them is looked up once dbt has ended."""

    def __init__(self, results: Iterable[tuple[str, Result]], command: DbtCommand, definition: DbtDefinition):
        self._command, self._definition = command, definition
        self._wanted: set[table_metadata.Lookup] = set()
        super().__init__(self._completed(results))

    def fetch_row_counts(self) -> Self:
        self._wanted.add("rows")
        return self

    def fetch_column_metadata(self, with_column_lineage: bool = True) -> Self:
        """rivers has no column lineage, so only the columns are recorded."""
        self._wanted.add("columns")
        return self

    def with_insights(self, skip_config_check: bool = False, record_observation_usage: bool = True) -> Self:
        """Only Dagster+ reads those costs."""
        return self

    def _completed(self, results: Iterable[tuple[str, Result]]) -> Iterator[Result]:
        built: dict[str, rs.Materialization] = {}
        error = None
        try:
            for own, result in results:
                if self._wanted and isinstance(result, rs.Materialization):
                    built[own] = result
                else:
                    yield result
        except DbtError as failure:
            error = failure
        found = table_metadata.look_up(self._query, self._definition.manifest, list(built), self._wanted)
        for own, result in built.items():
            yield with_metadata(result, found.get(own))
        if error:
            raise error

    def _query(self, template: str) -> Iterator[dict[str, Any]]:
        """Render Jinja against the warehouse, with the command's own target and variables."""
        command, args = self._command, ["compile", "--inline", template, "--no-write-json"]
        for before, given in zip(["", *command.args], command.args, strict=False):
            if {before, given.partition("=")[0]} & {
                "--vars",
                "--target",
                "-t",
                "--profile",
                "--profiles-dir",
            }:
                args.append(given)
        try:
            yield from replace(command, args=args, log=table_metadata.SILENT).events()
        except DbtError as error:
            command.log.warning("The tables' row counts and columns could not be read: %s", error)
