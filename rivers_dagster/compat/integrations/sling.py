"""`rivers.integrations.sling`, with the asset keys and arguments of a project that used dagster-sling."""

import hashlib
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

import rivers as rs
from pydantic import Field, PrivateAttr
from pydantic_settings import SettingsConfigDict
from rivers.integrations import sling as rivers_sling

from rivers_dagster.compat.definitions.declarations import Dep, Spec
from rivers_dagster.compat.execution.context import AssetContext
from rivers_dagster.compat.integrations.base import Integration, secret
from rivers_dagster.compat.integrations.multi_assets import (
    Decorator,
    Results,
    multi_asset,
    running_step,
    with_default_methods,
    with_metadata,
)
from rivers_dagster.conditions.policies import Policy
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.asset_keys import AssetKey
from rivers_dagster.host.config import PermissiveConfig, resolved

Stream = Mapping[str, Any]
"""A stream's `name` and `config`."""
ReplicationSource = Mapping[str, Any] | str | Path

SlingEventType = rs.Materialization


@with_default_methods
@dataclass
class DagsterSlingTranslator:
    target_prefix: str = "target"

    def get_asset_spec(self, stream_definition: Stream) -> Spec:
        stream = stream_definition
        return Spec(
            self.get_asset_key(stream),
            deps=[one if isinstance(one, Dep) else Dep(one) for one in self.get_deps_asset_key(stream) or ()],
            description=self.get_description(stream),
            metadata=self.get_metadata(stream),
            tags=self.get_tags(stream),
            kinds=self.get_kinds(stream),
            group_name=self.get_group_name(stream),
            automation_condition=self.get_auto_materialize_policy(stream),
        )

    def sanitize_stream_name(self, stream_name: str) -> str:
        return re.sub(r"[^A-Za-z0-9_.]+", "_", stream_name.replace('"', "")).lower()

    def get_asset_key(self, stream_definition: Stream) -> AssetKey:
        if written := _meta(stream_definition).get("asset_key"):
            return AssetKey(written.split("."))
        name = _config(stream_definition).get("object") or stream_definition["name"]
        return AssetKey([self.target_prefix, *self.sanitize_stream_name(name).split(".")])

    def get_deps_asset_key(self, stream_definition: Stream) -> Iterable[AssetKey]:
        names = _meta(stream_definition).get("deps") or self.sanitize_stream_name(stream_definition["name"])
        return [AssetKey(name.split(".")) for name in ([names] if isinstance(names, str) else names)]

    def get_description(self, stream_definition: Stream) -> str | None:
        text: str | None = _config(stream_definition).get("sql", _meta(stream_definition).get("description"))
        return text

    def get_metadata(self, stream_definition: Stream) -> Mapping[str, Any]:
        return {"stream_config": stream_definition.get("config", {})}

    def get_tags(self, stream_definition: Stream) -> Mapping[str, Any]:
        return {}

    def get_kinds(self, stream_definition: Stream) -> set[str]:
        return {"sling"}

    def get_group_name(self, stream_definition: Stream) -> str | None:
        return _meta(stream_definition).get("group")

    def get_auto_materialize_policy(self, stream_definition: Stream) -> Policy | None:
        return Policy.eager() if "auto_materialize_policy" in _meta(stream_definition) else None


def _config(stream: Stream) -> Mapping[str, Any]:
    return stream.get("config") or {}


def _meta(stream: Stream) -> Mapping[str, Any]:
    found: Mapping[str, Any] = _config(stream).get("meta", {}).get("dagster", {})
    return found


@dataclass(frozen=True)
class _Replication:
    config: Mapping[str, Any]
    translator: DagsterSlingTranslator

    @property
    def streams(self) -> dict[str, Any]:
        """The config of each enabled stream, with the `meta.dagster` of the defaults."""
        defaults, found = _meta({"config": self.config.get("defaults")}), {}
        for name, config in self.config.get("streams", {}).items():
            own = config or {}
            meta = {**own.get("meta", {}), "dagster": {**defaults, **_meta({"config": own})}}
            if not own.get("disabled"):
                found[name] = {**own, "meta": meta} if defaults else config
        return found

    def specs(self) -> dict[str, Spec]:
        streams = self.streams.items()
        return {name: self.translator.get_asset_spec({"name": name, "config": one}) for name, one in streams}


def _by_stream(source: ReplicationSource) -> rivers_sling.SlingReplication:
    return rivers_sling.SlingReplication(source, lambda stream: rs.AssetDef(stream.name))


def sling_assets(
    *,
    replication_config: ReplicationSource,
    dagster_sling_translator: DagsterSlingTranslator | None = None,
    **options: Any,
) -> Decorator:
    """A multi-asset of the replication's enabled streams."""
    config = _by_stream(replication_config).config
    replication = _Replication(config, dagster_sling_translator or DagsterSlingTranslator())
    version = hashlib.md5(str(config).encode(), usedforsecurity=False).hexdigest()
    specs = {
        name: replace(spec, code_version=spec.code_version or version, skippable=True)
        for name, spec in replication.specs().items()
    }
    return multi_asset(replication, specs, **options)


class SlingConnectionResource(PermissiveConfig):
    model_config = SettingsConfigDict(hide_input_in_errors=True)

    name: str
    type: str
    connection_string: str | None = secret()

    def __repr_args__(self) -> list[tuple[str, str]]:
        """Any other field may be a secret."""
        return [(name, vars(self)[name]) for name in ("name", "type")]


class SlingResource(Integration):
    connections: list[SlingConnectionResource] = Field([], json_schema_extra={"writeOnly": True})

    _log_lines: list[str] = PrivateAttr(default_factory=list)

    def replicate(
        self,
        *,
        context: AssetContext,
        replication_config: ReplicationSource | None = None,
        dagster_sling_translator: DagsterSlingTranslator | None = None,
        debug: bool = False,
        stream: bool = False,
    ) -> "SlingEventIterator":
        """Unless `stream` is set, no stream is recorded before all have succeeded."""
        step = running_step(context, _Replication)
        own = step.definition if step else None
        if replication_config:
            translator = dagster_sling_translator or DagsterSlingTranslator()
            replication = _Replication(_by_stream(replication_config).config, translator)
        elif own:
            replication = own
        else:
            raise RiversDagsterError("Outside `@sling_assets`, give `replicate` a replication_config.")
        # As in Dagster, a run that has any run config selects its streams only through that.
        settings = context.run_config.get("ops", {}).get(context.op.name, {}).get("config", {})
        streams = settings.get("context_streams")
        if step and not context.run_config:
            streams = {name: one for name, one in step.definition.streams.items() if name in step.selected}
        if streams:
            replication = replace(replication, config={**replication.config, "streams": streams})
        keys = {name: spec.key for name, spec in replication.specs().items()}
        keys |= {name: key for name, key in step.selected.items() if name in keys} if step else {}
        return SlingEventIterator(self._run(context, replication, keys, stream))

    def _run(
        self, context: AssetContext, replication: _Replication, keys: Mapping[str, str], is_streamed: bool
    ) -> Iterator[rs.Materialization]:
        def log(level: int, template: str, line: str) -> None:
            self._log_lines.append(line)
            context.log.log(level if is_streamed or level > logging.INFO else logging.DEBUG, template, line)

        self._log_lines, selected = [], context.selected_asset_keys
        selection: Any = SimpleNamespace(output_selection=list(keys), log=SimpleNamespace(log=log))
        resource = rivers_sling.SlingResource(connections=list(map(_connection, self.connections)))
        results = resource.replicate(selection, _by_stream(replication.config))
        for result in results if is_streamed else list(results):
            if keys[name := result.output_name or ""] in selected:
                yield with_metadata(result, {"stream_name": name}, keys[name])

    def stream_raw_logs(self) -> Iterator[str]:
        yield from self._log_lines


def _connection(written: SlingConnectionResource) -> rivers_sling.SlingConnection:
    settings: dict[str, Any] = {
        name: os.getenv(value["env"]) if isinstance(value, dict) and value.keys() == {"env"} else value
        for name, value in resolved(written)
    }
    if url := settings.pop("connection_string"):
        settings["url"] = url
    return rivers_sling.SlingConnection(**settings)


class SlingEventIterator(Results[rs.Materialization]):
    def fetch_row_count(self) -> Self:
        """rivers records the rows that were written, and does not query the target."""
        return self

    fetch_column_metadata = fetch_row_count
