"""`rivers.integrations.airbyte`, with the asset keys and arguments of a project that used dagster-airbyte."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import rivers as rs
from rivers.integrations.airbyte import AirbyteResource

from rivers_dagster.compat.definitions.declarations import Spec
from rivers_dagster.compat.execution.context import AssetContext
from rivers_dagster.compat.integrations.airbyte.client import AirbyteClient
from rivers_dagster.compat.integrations.base import Integration, secret
from rivers_dagster.compat.integrations.multi_assets import Decorator, multi_asset, running_step
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.metadata import table_column, table_schema
from rivers_dagster.rivers_internals.airbyte import Json


@dataclass(frozen=True)
class AirbyteConnectionTableProps:
    table_name: str
    stream_prefix: str | None
    stream_name: str
    json_schema: Json
    connection_id: str
    connection_name: str
    destination_type: str | None
    database: str | None
    schema: str | None

    @property
    def fully_qualified_table_name(self) -> str | None:
        return f"{self.database}.{self.schema}.{self.stream_name}" if self.database and self.schema else None


class DagsterAirbyteTranslator:
    def get_asset_spec(self, props: AirbyteConnectionTableProps) -> Spec:
        fields = props.json_schema.get("properties") or props.json_schema.get("items", {}).get(
            "properties", {}
        )
        columns = [table_column(name, str(fields[name].get("type", "unknown"))) for name in sorted(fields)]
        entries = {
            "dagster/column_schema": table_schema(columns),
            "dagster/table_name": props.fully_qualified_table_name,
            "dagster-airbyte/connection_id": props.connection_id,
            "dagster-airbyte/connection_name": props.connection_name,
        }
        return Spec(
            props.table_name,
            metadata={name: value for name, value in entries.items() if value},
            kinds={"airbyte", props.destination_type or "airbyte"},
        )


@dataclass(frozen=True)
class _Connection:
    id: str
    name: str
    stream_prefix: str | None
    destination_id: str
    streams: Mapping[str, Json]
    """The JSON schema of each selected stream."""


class _Workspace(Integration):
    workspace_id: str
    client_id: str | None = None
    client_secret: str | None = secret()
    request_max_retries: int = 3
    request_retry_delay: float = 0.25
    request_timeout: int = 15
    max_items_per_page: int = 100
    poll_interval: float = 10
    poll_timeout: float | None = None
    cancel_on_termination: bool = True
    poll_previous_running_sync: bool = False

    def get_client(self) -> AirbyteClient:
        return AirbyteClient(_resource(self), self.workspace_id, self.max_items_per_page)

    def sync_and_poll(self, context: AssetContext) -> Iterator[rs.Materialization]:
        """Airbyte syncs the whole connection. Those of its streams that the run selected are recorded."""
        if (step := running_step(context, _Connection)) is None:
            raise RiversDagsterError("`sync_and_poll` needs the context of an `@airbyte_assets`.")
        client = self.get_client()
        streams = _connection(client, step.definition.id).streams
        job = client.resource.sync(step.definition.id, log=context.log)
        for name, key in step.selected.items():
            if name in streams:
                yield rs.Materialization(output_name=key, metadata={"airbyte/job_id": job.job_id})
            else:
                context.log.warning("The connection no longer syncs the stream of %s.", key)


class AirbyteWorkspace(_Workspace):
    rest_api_base_url: str
    configuration_api_base_url: str
    username: str | None = None
    password: str | None = secret()


class AirbyteCloudWorkspace(_Workspace):
    rest_api_base_url: ClassVar[str] = AirbyteResource.model_fields["api_url"].default
    configuration_api_base_url: ClassVar[str] = AirbyteResource.model_fields["configuration_api_url"].default


def _resource(workspace: _Workspace) -> AirbyteResource:
    shared = (
        "client_id client_secret username password request_timeout request_max_retries request_retry_delay "
        "rest_api_base_url configuration_api_base_url"
    )
    settings: dict[str, Any] = {name: getattr(workspace, name, None) for name in shared.split()}
    return AirbyteResource(
        api_url=settings.pop("rest_api_base_url"),
        configuration_api_url=settings.pop("configuration_api_base_url"),
        cancel_on_interrupt=workspace.cancel_on_termination,
        poll_interval=workspace.poll_interval,
        poll_timeout=workspace.poll_timeout or None,
        **settings,
    )


def _connection(client: AirbyteClient, connection_id: str) -> _Connection:
    """rivers' own `get_connection` gives neither the streams' schemas nor the destination."""
    found = client.get_connection_details(connection_id)
    streams = found.get("syncCatalog", {}).get("streams", ())
    selected = (one["stream"] for one in streams if one["config"].get("selected"))
    schemas = {one["name"]: one.get("jsonSchema", {}) for one in selected}
    return _Connection(connection_id, found["name"], found.get("prefix"), found["destinationId"], schemas)


def _specs(
    client: AirbyteClient, connection: _Connection, translator: DagsterAirbyteTranslator | None
) -> dict[str, Spec]:
    destination = client.get_destination_details(connection.destination_id)
    place = destination["destinationType"], *map(destination["configuration"].get, ("database", "schema"))
    prefix = connection.stream_prefix
    return {
        name: (translator or DagsterAirbyteTranslator()).get_asset_spec(
            AirbyteConnectionTableProps(
                f"{prefix or ''}{name}", prefix, name, schema, connection.id, connection.name, *place
            )
        )
        for name, schema in connection.streams.items()
    }


def airbyte_assets(
    *,
    connection_id: str,
    workspace: AirbyteWorkspace | AirbyteCloudWorkspace,
    dagster_airbyte_translator: DagsterAirbyteTranslator | None = None,
    **options: Any,
) -> Decorator:
    """A multi-asset of the connection's selected streams, which are read from Airbyte at import."""
    client = workspace.get_client()
    connection = _connection(client, connection_id)
    return multi_asset(connection, _specs(client, connection, dagster_airbyte_translator), **options)


def build_airbyte_assets_definitions(
    *,
    workspace: AirbyteWorkspace | AirbyteCloudWorkspace,
    dagster_airbyte_translator: DagsterAirbyteTranslator | None = None,
    connection_selector_fn: Callable[[_Connection], bool] | None = None,
) -> list[rs.MultiAsset]:
    """A multi-asset for each connection. They take the workspace as the resource `airbyte`."""

    def sync(context: AssetContext, airbyte: _Workspace) -> Iterator[rs.Materialization]:
        yield from airbyte.sync_and_poll(context)

    client, assets = workspace.get_client(), []
    for connection in (_connection(client, one["connectionId"]) for one in client.get_connections()):
        if connection.streams and (connection_selector_fn is None or connection_selector_fn(connection)):
            name = "airbyte_" + re.sub(r"[^A-Za-z0-9_]+", "_", connection.name).lower()
            specs = _specs(client, connection, dagster_airbyte_translator)
            assets.append(multi_asset(connection, specs, name=name)(sync))
    return assets
