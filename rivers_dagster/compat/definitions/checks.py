"""Asset checks. rivers has none, so each result is kept as the entry `check/<name>` of its asset's event."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum
from typing import Any, NamedTuple, Self

import rivers as rs

from rivers_dagster.conditions import DagsterCondition
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host import asset_keys
from rivers_dagster.host.metadata import metadata as typed_metadata
from rivers_dagster.host.metadata import plain
from rivers_dagster.host.steps.errors import FinalFailure
from rivers_dagster.host.steps.records import CheckRecord, CheckStatus


class CheckSeverity(Enum):
    WARN = "WARN"
    ERROR = "ERROR"


class CheckKey(str):
    """`<asset key>:<check name>`."""

    __slots__ = ()

    def __new__(cls, asset_key: object, name: str | None = None) -> Self:
        """A copy or a pickle passes the whole text."""
        return super().__new__(cls, f"{asset_keys.key(asset_key)}:{name}" if name else str(asset_key))

    @property
    def asset_key(self) -> asset_keys.AssetKey:
        return asset_keys.AssetKey(self.rpartition(":")[0])

    @property
    def name(self) -> str:
        return self.rpartition(":")[2]

    def to_user_string(self) -> str:
        return str(self)


@dataclass(frozen=True)
class CheckSpec:
    name: str
    _: KW_ONLY
    asset: object
    description: str | None = None
    blocking: bool = False
    metadata: Mapping[str, object] | None = None
    automation_condition: DagsterCondition | None = None
    partitions_def: rs.PartitionsDefinition | None = None
    """The asset's own, for a check that has a result for each partition."""

    @property
    def asset_key(self) -> asset_keys.AssetKey:
        return asset_keys.key(self.asset)

    @property
    def key(self) -> CheckKey:
        return CheckKey(self.asset, self.name)


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    passed: bool
    asset_key: object = None
    check_name: str | None = None
    metadata: Mapping[str, object] | None = None
    severity: CheckSeverity = CheckSeverity.ERROR
    description: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.passed, bool):
            raise TypeError(f"A check's `passed` must be True or False, not {self.passed!r:.80}.")
        object.__setattr__(self, "asset_key", self.asset_key and asset_keys.key(self.asset_key))
        object.__setattr__(self, "metadata", typed_metadata(self.metadata))


class Checked(NamedTuple):
    """An asset's result, together with those of its checks."""

    result: rs.Output | rs.Materialization
    check_results: Sequence[CheckResult] | None


@dataclass(frozen=True, eq=False)
class Check:
    """A function that runs in its asset's step, once the asset's own has ended."""

    function: Callable[..., object]
    specs: Sequence[CheckSpec]
    op_name: str
    resources: Collection[str] = ()
    ins: Mapping[str, Any] = field(default_factory=dict)
    """By parameter, an `In` for each further asset that it loads. These must come before its own."""
    pool: str | None = None
    retry_policy: rs.RetryPolicy | None = None

    @property
    def asset_key(self) -> asset_keys.AssetKey:
        keys = {spec.asset_key for spec in self.specs}
        if len(keys) != 1:
            raise RiversDagsterError(f"{self.op_name} must check one asset. Write a function for each.")
        return keys.pop()


def asset_check(
    *,
    name: str | None = None,
    required_resource_keys: Collection[str] | None = None,
    additional_ins: Mapping[str, Any] | None = None,
    pool: str | None = None,
    retry_policy: rs.RetryPolicy | None = None,
    **options: Any,
) -> Callable[[Callable[..., object]], Check]:
    """Takes the keywords of `CheckSpec`."""

    def define(function: Callable[..., object]) -> Check:
        spec = CheckSpec(name or function.__name__, **options)
        op_name = f"{spec.asset_key.to_python_identifier()}_{spec.name}"
        return Check(
            function, [spec], op_name, required_resource_keys or (), additional_ins or {}, pool, retry_policy
        )

    return define


def multi_asset_check(
    *,
    specs: Iterable[CheckSpec],
    name: str | None = None,
    description: str | None = None,
    required_resource_keys: Collection[str] | None = None,
    pool: str | None = None,
    retry_policy: rs.RetryPolicy | None = None,
) -> Callable[[Callable[..., object]], Check]:
    """One function for several checks of one asset."""
    listed, keys = list(specs), required_resource_keys or ()
    return lambda function: Check(function, listed, name or function.__name__, keys, {}, pool, retry_policy)


class DagsterAssetCheckFailedError(Exception):
    """Under Dagster's name, which failure sensors report."""


@dataclass
class CheckResults:
    """The results that one call of a function owes and has given, each by its asset's key and its name."""

    owed: Mapping[tuple[str, str], CheckSpec]
    given: dict[tuple[str, str], CheckResult] = field(default_factory=dict)

    def take(self, result: CheckResult) -> CheckRecord:
        which = [
            (key, name)
            for key, name in self.owed
            if result.asset_key in (None, key) and result.check_name in (None, name)
        ]
        if len(which) != 1 or (result.asset_key is None and len({key for key, _ in self.owed}) > 1):
            raise FinalFailure(
                f"A check's result has asset_key={result.asset_key!r} and check_name={result.check_name!r}. "
                f"It must name one of this step's checks: {_listed(self.owed) or 'it declares none'}."
            )
        if which[0] in self.given:
            raise FinalFailure(f"The check {_listed(which)} was given two results.")
        self.given[which[0]] = result
        (key, name), status = which[0], CheckStatus.SUCCEEDED if result.passed else CheckStatus.FAILED
        values = {label: plain(value) for label, value in (result.metadata or {}).items()}
        spec = self.owed[key, name]
        return CheckRecord(
            key,
            name,
            status,
            result.severity.value,
            spec.blocking,
            result.description,
            values,
            spec.description,
        )

    def require_all(self) -> None:
        if missing := self.owed.keys() - self.given.keys():
            raise FinalFailure(f"No result was given for the check {_listed(missing)}.")

    def raise_if_blocked(self) -> None:
        blocked = [
            which
            for which, result in self.given.items()
            if self.owed[which].blocking and not result.passed and result.severity is CheckSeverity.ERROR
        ]
        if blocked:
            count = f"{len(blocked)} blocking asset check{'s' if len(blocked) > 1 else ''}"
            names = "\n".join(f"{key}: {name}" for key, name in blocked)
            cause = DagsterAssetCheckFailedError(f"{count} failed with ERROR severity:\n{names}")
            raise FinalFailure(f"The blocking check {_listed(blocked)} did not pass.") from cause


def _listed(checks: Iterable[tuple[str, str]]) -> str:
    return ", ".join(f"{key}:{name}" for key, name in sorted(checks))
