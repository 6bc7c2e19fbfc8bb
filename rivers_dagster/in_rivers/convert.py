"""What code that is still Dagster's needs in the place of a ported thing."""

from collections.abc import Iterable, Iterator
from typing import Any

import dagster as dg
import rivers as rs

from rivers_dagster.compat.definitions.checks import Checked, CheckResult, CheckSpec
from rivers_dagster.compat.definitions.declarations import Spec
from rivers_dagster.compat.definitions.loading import LoadedAsset
from rivers_dagster.compat.execution.failures import retry_arguments
from rivers_dagster.conditions import DagsterCondition
from rivers_dagster.conditions.edit import resolve_selections
from rivers_dagster.conditions.policies import Policy, WrittenRule
from rivers_dagster.engines.dagster import conditions
from rivers_dagster.engines.dagster.hosted.declared import targeted_keys
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.annotations import ByIdentity
from rivers_dagster.host.asset_keys import AssetKey, keys
from rivers_dagster.host.config import Config, EnvVar
from rivers_dagster.host.partitions.definitions import MultiPartitionKey, describe
from rivers_dagster.host.selection import Selection
from rivers_dagster.in_rivers.config_classes import config_value, is_config_class, parameter_class
from rivers_dagster.in_rivers.metadata import dagster_metadata, dagster_value
from rivers_dagster.in_rivers.project import holding
from rivers_dagster.in_rivers.stand_ins import dagster_partitions

_ASSETS = rs.Asset | Spec | LoadedAsset
_ASSET_OF_KEY: ByIdentity[object] = ByIdentity()
"""For each key that took the place of an asset, that asset."""


def for_dagster(thing: Any) -> Any:
    """Dagster's form of a ported asset, key, selection, policy, config, condition, result, or the like.

    Collections are converted item by item. Anything else is returned as it is.
    """
    match thing:
        case AssetKey():
            return dg.AssetKey(thing.path)
        case MultiPartitionKey():
            return dg.MultiPartitionKey(thing.keys_by_dimension)
        case EnvVar() | Config() if not isinstance(thing, rs.Resource):
            return config_value(thing)
        case _ if is_config_class(thing):
            return parameter_class(thing)
        case rs.Asset() | Spec() | LoadedAsset():
            found = _keys_of(thing)
            return found if isinstance(thing, rs.MultiAsset) or len(found) != 1 else found[0]
        case rs.PartitionsDefinition():
            return dagster_partitions(describe(thing))
        case WrittenRule():
            return getattr(dg.AutoMaterializeRule, thing.name)(**dict(thing.arguments))
        case Policy():
            return dg.AutoMaterializePolicy(for_dagster(thing.rules), thing.limit)
        case DagsterCondition():
            return conditions.write(resolve_selections(thing.tree, _named_keys))
        case Selection(spelling=(str(name), tuple(arguments), dict(options))):
            given = for_dagster(list(arguments))
            owner = given.pop(0) if given and isinstance(given[0], dg.AssetSelection) else dg.AssetSelection
            return getattr(owner, name)(*given, **options)
        case Selection():
            return dg.AssetSelection.assets(*map(dg.AssetKey.from_user_string, sorted(_named_keys(thing))))
        case rs.RetryPolicy():
            retries, delay, backoff, jitter = retry_arguments(thing)
            shape = dg.Backoff[backoff.upper()] if backoff else None
            return dg.RetryPolicy(retries, delay, shape, dg.Jitter[jitter.upper()] if jitter else None)
        case rs.BackfillStrategy.SingleRun():
            return dg.BackfillPolicy.single_run()
        case rs.BackfillStrategy.MultiRun():
            return dg.BackfillPolicy.multi_run()
        case rs.Output() | rs.Materialization():
            return _result(thing)
        case Checked():
            return _result(thing.result, check_results=for_dagster(list(thing.check_results or ())))
        case CheckResult():
            severity = dg.AssetCheckSeverity(thing.severity.value)
            return dg.AssetCheckResult(**for_dagster(vars(thing)) | {"severity": severity})
        case CheckSpec():
            return dg.AssetCheckSpec(**for_dagster(vars(thing) | {"asset": thing.asset_key}))
        case rs.CodeRepository() if project := holding(thing):
            return project.defs
    if type(thing) in (list, tuple, set, frozenset):
        return type(thing)(_spliced(thing))
    if type(thing) is dict:
        return {for_dagster(key): for_dagster(value) for key, value in thing.items()}
    return dagster_value(thing)


def targeted_assets(triggers: Iterable[Any]) -> list[Any]:
    """The assets that Dagster's schedules and sensors were given as their target, and got as keys."""
    return [asset for asset in map(_ASSET_OF_KEY.get, targeted_keys(triggers)) if asset is not None]


def _keys_of(asset: object) -> list[dg.AssetKey]:
    found = [dg.AssetKey(key.path) for key in keys(asset)]
    if isinstance(asset, dg.AssetsDefinition):  # a part of its keys may hold a `/`
        found = [dg.AssetKey(key.path) for key in sorted(asset.keys)]
    for key in found:
        _ASSET_OF_KEY.attach(key, asset)
    return found


def _spliced(things: Iterable[Any]) -> Iterator[Any]:
    things = list(things)
    as_keys = any(isinstance(thing, _ASSETS) for thing in things)
    for thing in things:
        if as_keys and isinstance(thing, dg.AssetsDefinition):  # a selection takes no mix of the two
            yield from _keys_of(thing)
            continue
        converted = for_dagster(thing)
        yield from converted if isinstance(thing, _ASSETS) and type(converted) is list else [converted]


def _result(result: rs.Output | rs.Materialization, **checks: Any) -> Any:
    details: dict[str, Any] = {
        "metadata": dagster_metadata(result.metadata or {}),
        "data_version": dg.DataVersion(result.data_version) if result.data_version else None,
        "tags": {name: value for name, _, value in (tag.partition("=") for tag in result.tags or ())},
    }
    name = result.output_name
    if isinstance(result, rs.Output):
        if not checks:
            return dg.Output(result.value, name or "result", **details)
        details["value"] = result.value
    details |= checks
    return dg.MaterializeResult(asset_key=dg.AssetKey.from_user_string(name) if name else None, **details)


def _named_keys(selection: object) -> Iterable[str]:
    if not isinstance(selection, Selection) or selection.named is None:
        raise RiversDagsterError(
            "A condition that Dagster code uses can allow or ignore only assets that it names. "
            "Write this one with dagster.AutomationCondition."
        )
    return selection.named
