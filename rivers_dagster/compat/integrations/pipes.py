"""The host's side of the Pipes protocol, which an outside process speaks through `dagster-pipes`."""

import json
import logging
import os
import signal
import subprocess
import sys
import zlib
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import rivers as rs

from rivers_dagster.compat.definitions.checks import Checked, CheckResult, CheckSeverity
from rivers_dagster.compat.execution.context import AssetContext
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph.partitions import MultiKeys, TimeWindows
from rivers_dagster.host.metadata import MetadataValue
from rivers_dagster.host.metadata import metadata as typed_metadata

_TYPED: dict[str, Callable[[Any], Any]] = {
    name: getattr(MetadataValue, name)
    for name in ("text", "url", "path", "json", "md", "float", "int", "bool", "timestamp")
}


class Invocation:
    """What one process is told, and what it has reported."""

    def __init__(self, context: AssetContext, extras: Mapping[str, Any] | None) -> None:
        if not isinstance(context, AssetContext):
            raise RiversDagsterError(
                "This Pipes client is ported, so it takes only a ported asset's context."
            )
        self._context, self._is_open = context, False
        self._results: list[rs.Materialization | CheckResult] = []
        self._messages: list[Any] = []
        self.facts = _facts(context) | {"extras": extras or {}}

    def receive(self, message: Mapping[str, Any]) -> None:
        given, log = message["params"] or {}, self._context.log
        match message["method"]:
            case "opened":
                self._is_open = True
            case "closed":
                if error := given.get("exception"):
                    log.error("The process raised %s%s", error["message"], "".join(error["stack"]))
            case "log":
                log.log(logging.getLevelNamesMapping()[given.get("level", "info").upper()], given["message"])
            case "log_external_stream":
                (sys.stdout if given["stream"] == "stdout" else sys.stderr).write(given["text"])
            case "report_custom_message":
                self._messages.append(given["payload"])
            case "report_asset_materialization":
                result = rs.Materialization(
                    output_name=given["asset_key"],
                    metadata=_metadata(given),
                    data_version=given["data_version"],
                )
                self._results.append(result)
            case "report_asset_check":
                check = CheckResult(
                    asset_key=given["asset_key"],
                    check_name=given["check_name"],
                    passed=given["passed"],
                    severity=CheckSeverity(given["severity"]),
                    metadata=_metadata(given),
                )
                self._results.append(check)
            case unknown:
                raise RiversDagsterError(f"The process sent a Pipes message of the unknown kind {unknown!r}.")

    def end(self, status: int) -> "Invocation":
        if not self._is_open:
            self._context.log.warning("The process sent no Pipes message. See its own output.")
        if status:
            raise RiversDagsterError(f"The process ended with status {status}.")
        return self

    def get_results(self, *, implicit_materializations: bool = True) -> tuple[Any, ...]:
        reported = {one.output_name for one in self._results if isinstance(one, rs.Materialization)}
        silent = [
            key for key in self.facts["asset_keys"] if key not in reported and implicit_materializations
        ]
        return *self._results, *(rs.Materialization(output_name=key) for key in silent)

    def get_materialize_result(self, *, implicit_materialization: bool = True) -> Any:
        results = self.get_results(implicit_materializations=implicit_materialization)
        made = [one for one in results if isinstance(one, rs.Materialization)]
        if len(made) != 1:
            raise RiversDagsterError(f"The process reported {len(made)} materializations. Use get_results().")
        checks = [one for one in results if isinstance(one, CheckResult)]
        return Checked(made[0], checks) if checks else made[0]

    def get_custom_messages(self) -> tuple[Any, ...]:
        return tuple(self._messages)


def variables(facts: Mapping[str, Any], messages: Mapping[str, Any]) -> dict[str, str]:
    """These tell the process where to find its context, and where to write."""
    places = {"DAGSTER_PIPES_CONTEXT": facts, "DAGSTER_PIPES_MESSAGES": messages}
    return {name: b64encode(zlib.compress(json.dumps(one).encode())).decode() for name, one in places.items()}


@dataclass
class PipesSubprocessClient:
    env: Mapping[str, str] | None = field(default=None, repr=False)
    cwd: str | None = None
    _: KW_ONLY
    forward_termination: bool = True
    forward_stdio: bool = True
    termination_timeout_seconds: float = 20

    def run(
        self,
        *,
        context: AssetContext,
        command: str | Sequence[str],
        extras: Mapping[str, Any] | None = None,
        env: Mapping[str, str] | None = None,
        cwd: str | None = None,
    ) -> Invocation:
        invocation = Invocation(context, extras)
        output = None if self.forward_stdio else subprocess.DEVNULL
        with _files(invocation) as (told, read_messages):
            environment = {**os.environ, **(self.env or {}), **(env or {}), **told}
            process = subprocess.Popen(
                command, cwd=cwd or self.cwd, env=environment, stdout=output, stderr=output
            )
            try:
                while process.returncode is None:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(0.2)
                    read_messages()
            finally:
                if process.returncode is None and self.forward_termination:
                    process.send_signal(signal.SIGINT)
                    process.wait(self.termination_timeout_seconds)
        return invocation.end(process.wait())


@contextmanager
def _files(invocation: Invocation) -> Iterator[tuple[dict[str, str], Callable[[], None]]]:
    """The process's variables, and a function that takes in the whole lines written since its last call."""
    with TemporaryDirectory() as folder, (path := Path(folder, "messages")).open("w+b") as file:
        (facts := Path(folder, "context")).write_text(json.dumps(invocation.facts), "utf-8")

        def read_messages() -> None:
            *lines, begun = file.read().split(b"\n")
            file.seek(-len(begun), os.SEEK_CUR)
            for line in lines:
                invocation.receive(json.loads(line))

        messages = {"path": str(path), "include_stdio_in_messages": False}
        yield variables({"path": str(facts)}, messages), read_messages


def _facts(context: AssetContext) -> dict[str, Any]:
    keys = sorted(context.selected_asset_keys, key=lambda key: key.path)
    key = context.partition_key if context.has_partition_key else None
    partitions = context.own.partitions
    parts = dict(partitions.dimensions).values() if isinstance(partitions, MultiKeys) else [partitions]
    has_window = key is not None and sum(isinstance(part, TimeWindows) for part in parts) == 1
    window = context.partition_time_window if has_window else None
    return {
        "asset_keys": keys,
        "code_version_by_asset_key": {key: context.node(key).code_version for key in keys},
        "provenance_by_asset_key": dict.fromkeys(keys),
        "partition_key": key,
        "partition_key_range": None if key is None else {"start": key, "end": key},
        "partition_time_window": window
        and {"start": window.start.isoformat(), "end": window.end.isoformat()},
        "run_id": context.run.run_id,
        "job_name": context.job_name,
        "retry_number": context.retry_number,
    }


def _metadata(report: Mapping[str, Any]) -> dict[str, Any]:
    """A type that rivers lacks, such as a table, becomes JSON or text."""
    entries = (report["metadata"] or {}).items()
    return typed_metadata(
        {name: _TYPED.get(one["type"], lambda raw: raw)(one["raw_value"]) for name, one in entries}
    )
