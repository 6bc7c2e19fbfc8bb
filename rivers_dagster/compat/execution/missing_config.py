"""The config and environment variables that ported steps need, and a run does not give them."""

from collections.abc import Iterator, Mapping

from rivers_dagster.compat.definitions.nodes import PortedAsset
from rivers_dagster.compat.execution.store import ValueStore
from rivers_dagster.compat.resources.definitions import PartialResource, Resource, ResourceDefinition
from rivers_dagster.host.assets.nodes import AssetEdge
from rivers_dagster.host.config import missing_entries, missing_in_step, unknown_entries, unset_variables
from rivers_dagster.host.instance import Host
from rivers_dagster.host.steps.model import ConfigQuery


def missing_config(
    by_key: Mapping[str, PortedAsset], store: ValueStore, query: ConfigQuery, host: Host
) -> Iterator[str]:
    run_config = host.step_config(query.run_id)
    steps, keys = set(query.steps), set[str]()
    for key in query.assets:
        declared = by_key[key]
        if (body := declared.body) is None or body.options.is_job:
            continue
        if body.config and key in steps:
            entry = (run_config.get("ops") or {}).get(body.op_name) or {}
            yield from missing_in_step(body.config, entry, body.op_name)
        managers = map(store.manager, [*declared.inputs.values(), AssetEdge(key)])
        keys.update(body.resources, body.options.resources, filter(None, managers))
    for key in sorted(keys - query.launched_resources.keys()):
        given = ((run_config.get("resources") or {}).get(key) or {}).get("config")
        yield from _missing_in_resource(store.pool.definitions.get(key), given, f"resources.{key}.config")
    for key, fields in query.launched_resources.items():
        if isinstance(definition := store.pool.definitions.get(key), Resource):
            yield from unknown_entries(type(definition), fields, f"resources.{key}")


def _missing_in_resource(definition: object, given: Mapping[str, object] | None, path: str) -> list[str]:
    if isinstance(definition, Resource) and given is None:
        return unset_variables(definition)
    if isinstance(definition, ResourceDefinition) and not isinstance(definition, PartialResource):
        return missing_entries(model, given, path) if (model := definition.config_model) else []
    return []
