"""What a ported function returns, with the attributes that tests read from Dagster's results."""

import inspect
from collections.abc import AsyncIterator, Awaitable, Mapping
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import rivers as rs

from rivers_dagster.compat.definitions.checks import Checked, CheckResult
from rivers_dagster.compat.definitions.types import type_test
from rivers_dagster.compat.execution.failures import FrameworkError
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.asset_keys import AssetKey
from rivers_dagster.host.metadata import plain
from rivers_dagster.host.triggers import requests

ERRORS = (FrameworkError, RiversDagsterError)
"""For `pytest.raises`, in the place of any of Dagster's own errors."""

MaterializeResult = type_test("MaterializeResult", rs.Materialization, rs.Output, Checked)
Output = type_test("Output", rs.Output)
AssetCheckResult = type_test("AssetCheckResult", CheckResult)
RunRequest = type_test("RunRequest", rs.RunRequest, requests.RunRequest)
SkipReason = type_test("SkipReason", rs.SkipReason)
SensorResult = type_test("SensorResult", rs.SensorResult, requests.SensorResult)

_CONTENT = ("value", "text", "data", "md_str", "url", "path")


class _Entry:
    """A metadata entry. The port does not keep whether the source typed it, so it serves both ways."""

    value: object

    def __getattr__(self, name: str) -> object:
        if name not in _CONTENT or name == "value":
            raise AttributeError(name)
        return self.value

    def __eq__(self, other: object) -> bool:
        return bool(self.value == (other.value if isinstance(other, _Entry) else plain(other)))

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.value)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __repr__(self) -> str:
        return repr(self.value)


_ENTRY_CLASSES = {kind: type(kind.__name__, (_Entry, kind), {}) for kind in (int, float, str, list, dict)}


def entries(metadata: Mapping[str, object] | None, are_typed: bool = True) -> dict[str, object]:
    """Dagster leaves the metadata of a `MaterializeResult` untyped, where `is True` must then hold."""

    def entry(given: object) -> object:
        value = plain(given)
        if type(value) not in _ENTRY_CLASSES and not (are_typed or isinstance(given, rs.MetadataValue)):
            return value
        made: _Entry = _ENTRY_CLASSES[type(value)](value) if type(value) in _ENTRY_CLASSES else _Entry()
        made.value = value
        return made

    return {name: entry(value) for name, value in (metadata or {}).items()}


class Result:
    def __init__(self, returned: object, **attributes: object) -> None:
        self._returned = returned
        vars(self).update(attributes)

    def __wrapped_definition__(self) -> object:
        return self._returned

    def _attributes(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_returned"}

    def __eq__(self, other: object) -> bool:
        other = other if isinstance(other, Result) else result(other)
        return isinstance(other, Result) and self._attributes() == other._attributes()

    def __repr__(self) -> str:
        return f"{type(self._returned).__name__}({self._attributes()})"


def result(returned: Any) -> Any:
    """Any other value is given back as it is."""
    match returned:
        case Checked():
            attributes = result(returned.result)._attributes()
            return Result(
                returned, **attributes | {"check_results": result(list(returned.check_results or ()))}
            )
        case rs.Materialization() | rs.Output():
            return _output(returned)
        case CheckResult():
            return Result(returned, **vars(returned) | {"metadata": entries(returned.metadata)})
        case rs.RunRequest() | requests.RunRequest():
            given = {name: getattr(returned, name, None) for name in vars(requests.RunRequest())}
            return Result(returned, **given | {name: given[name] or {} for name in ("run_config", "tags")})
        case rs.SkipReason():
            return Result(returned, skip_message=returned.message)
        case rs.SensorResult() | requests.SensorResult():
            return _sensor_result(returned)
        case list() | tuple() if type(returned) in (list, tuple) and any(map(_is_result, returned[:100])):
            return type(returned)(map(result, returned))
    if inspect.isgenerator(returned):
        return (result(each) for each in returned)
    if inspect.isasyncgen(returned):
        return _each(returned)
    return _awaited(returned) if inspect.iscoroutine(returned) else returned


def _is_result(value: object) -> bool:
    return isinstance(value, (MaterializeResult, AssetCheckResult, RunRequest, SkipReason, SensorResult))


def _output(returned: rs.Materialization | rs.Output) -> Result:
    name, version = returned.output_name, returned.data_version
    return Result(
        returned,
        value=getattr(returned, "value", None),
        output_name=name or "result",
        asset_key=name and AssetKey(name),
        metadata=entries(returned.metadata, isinstance(returned, rs.Output)),
        data_version=version and SimpleNamespace(value=version),
        tags=dict(tag.partition("=")[::2] for tag in returned.tags or ()),
        check_results=[],
    )


def _sensor_result(returned: rs.SensorResult | requests.SensorResult) -> Result:
    given = requests.SensorResult(
        **{name: getattr(returned, name, None) for name in vars(requests.SensorResult())}
    )
    reason = rs.SkipReason(given.skip_reason) if isinstance(given.skip_reason, str) else given.skip_reason
    given = replace(given, skip_reason=result(reason), asset_events=given.asset_events or [])
    asked = None if given.run_requests is None else list(map(result, given.run_requests))
    return Result(returned, **vars(given) | {"run_requests": asked})


async def _awaited(returned: Awaitable[object]) -> object:
    return result(await returned)


async def _each(returned: AsyncIterator[object]) -> AsyncIterator[object]:
    async for each in returned:
        yield result(each)
