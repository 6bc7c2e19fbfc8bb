"""Dagster's names, and what kind of thing each one makes."""

import ast
from enum import StrEnum, auto
from functools import cache
from typing import NamedTuple

from rivers_codemods.edits import Imported, Piece
from rivers_codemods.index import Function, Index
from rivers_codemods.integrations import dbt, ingestion, sdk_resources

RS = Imported("rivers", alias="rs")
COMPAT = Imported("rivers_dagster", "compat")
BRIDGE = Imported("rivers_dagster.in_rivers", "bridge")


def rs(text: str) -> tuple[Piece, ...]:
    return RS, f".{text}"


def compat(text: str) -> tuple[Piece, ...]:
    return COMPAT, f".{text}"


class ValueKind(StrEnum):
    """What a value is. The names of definitions are also their `kind` in the inventory."""

    ASSET = auto()
    EXTERNAL_ASSET = auto()
    CHECK = auto()
    CONDITION = auto()
    PARTITIONS = auto()
    JOB = auto()
    SCHEDULE = auto()
    SENSOR = auto()
    OP = auto()
    GRAPH = auto()
    HOOK = auto()
    RESOURCE = auto()
    IO_MANAGER = auto()
    CONFIG = auto()
    SCHEMA = auto()
    DEFINITIONS = auto()
    COMPONENT = auto()
    POLICY = auto()
    EXECUTOR = auto()
    KEY = auto()
    SELECTION = auto()
    ENV_VAR = auto()
    RESULT = auto()
    METADATA = auto()
    CODE = auto()
    """In the inventory, any other code that needs Dagster."""
    OTHER = auto()


DBT_KEYS = ("dagster_dbt.get_asset_key_for_model", "dagster_dbt.asset_utils.get_asset_key_for_model")
DBT_LOOKUPS = {
    **dict.fromkeys(DBT_KEYS, Imported("rivers_dagster.compat", "dbt_model_key")),
    **{name: one.ours for one in (dbt.SOURCE_KEY, dbt.SOURCE_KEYS, dbt.SELECTION) for name in one.spellings},
}
"""The functions that take keys from a `@dbt_assets`, each with the one that takes that of either engine."""
CHECK_BUILDERS = tuple(
    f"build_{kind}_checks"
    for kind in (
        "last_update_freshness",
        "time_partition_freshness",
        "metadata_bounds",
        "column_schema_change",
    )
)
_MAKERS = {
    ValueKind.ASSET: "asset multi_asset graph_asset graph_multi_asset observable_source_asset "
    "multi_observable_source_asset " + " ".join(ingestion.AIRBYTE_ASSETS.spellings),
    ValueKind.EXTERNAL_ASSET: "AssetSpec SourceAsset",
    ValueKind.CHECK: " ".join(["asset_check multi_asset_check", *CHECK_BUILDERS, *dbt.FRESHNESS.spellings]),
    ValueKind.CONDITION: "AutomationCondition AutoMaterializePolicy AutoMaterializeRule",
    ValueKind.PARTITIONS: "HourlyPartitionsDefinition DailyPartitionsDefinition WeeklyPartitionsDefinition "
    "MonthlyPartitionsDefinition TimeWindowPartitionsDefinition StaticPartitionsDefinition "
    "DynamicPartitionsDefinition MultiPartitionsDefinition",
    ValueKind.JOB: "define_asset_job job",
    ValueKind.SCHEDULE: "schedule ScheduleDefinition build_schedule_from_partitioned_job "
    + " ".join(dbt.SCHEDULE.spellings),
    ValueKind.SENSOR: "sensor SensorDefinition asset_sensor multi_asset_sensor run_status_sensor "
    "run_failure_sensor AutomationConditionSensorDefinition make_email_on_run_failure_sensor "
    "build_sensor_for_freshness_checks " + " ".join(sdk_resources.SLACK_SENSOR.spellings),
    ValueKind.OP: "op",
    ValueKind.GRAPH: "graph",
    ValueKind.HOOK: "success_hook failure_hook",
    ValueKind.RESOURCE: "resource",
    ValueKind.IO_MANAGER: "io_manager",
    ValueKind.DEFINITIONS: "Definitions load_from_defs_folder load_defs load_definitions_from_modules "
    "load_definitions_from_module load_definitions_from_package_module load_definitions_from_package_name "
    "create_repository_using_definitions_args",
    ValueKind.KEY: " ".join(["AssetKey", *DBT_KEYS, *dbt.SOURCE_KEY.spellings]),
    ValueKind.ENV_VAR: "EnvVar",
    ValueKind.POLICY: "RetryPolicy BackfillPolicy",
    ValueKind.RESULT: "Output MaterializeResult AssetCheckResult AssetCheckSpec",
    ValueKind.METADATA: "MetadataValue",
    ValueKind.SELECTION: " ".join(
        ["AssetSelection", *dbt.SELECTION.spellings, *dbt.MANIFEST_SELECTION.spellings]
    ),
}
MAKES = {name: thing for thing, names in _MAKERS.items() for name in names.split()}
DEFINITIONS_CALLS = ("Definitions", "create_repository_using_definitions_args")
LOADERS = frozenset(
    f"load_assets_from_{source}" for source in ("modules", "package_module", "package_name", "current_module")
)
CODE_LINKERS = (
    "with_source_code_references",
    "link_code_references_to_git",
    "dagster_cloud.metadata.source_code.link_code_references_to_git_if_cloud",
)

_CHAINED = frozenset(
    [
        "since",
        "since_last_handled",
        "newly_true",
        "with_label",
        "allow",
        "ignore",
        "without",
        "replace",
        "with_prefix",
        "with_resources",
        "with_rules",
        "without_rules",
        "values",
        "upstream",
        "downstream",
        "roots",
        "sinks",
        "required_multi_asset_neighbors",
        "without_checks",
        "materializable",
    ]
)
"""Methods that give the same kind of thing as they are called on."""


class Symbol(NamedTuple):
    name: str
    """`AssetKey`, wherever in `dagster` it is imported from. An integration's is its whole dotted name."""
    members: tuple[str, ...] = ()


def needs_dagster(dotted: str) -> bool:
    """Dagster, its integrations, and the packages or modules that are named after it. Not the library
    for the processes of Pipes, which depends on nothing."""
    top, *parts = dotted.split(".")
    return top not in ("rivers_dagster", "dagster_pipes") and ("dagster" in top or "dagster" in parts[:-1])


@cache
def parse_symbol(dotted: str) -> Symbol | None:
    if not needs_dagster(dotted):
        return None
    top, *parts = dotted.split(".")
    if top != "dagster" or not parts:
        return Symbol(dotted.replace("dagster_embedded_elt.", "dagster_"))  # dlt's and Sling's former package
    start = 0
    if parts[0].startswith("_") or parts[0] in ("components", "preview", "core"):
        last = len(parts) - 1 - dotted.endswith(("_io_manager.configured", "_executor.configured"))
        start = next((number for number, part in enumerate(parts) if part[0].isupper()), last)
    return Symbol(parts[start], tuple(parts[start + 1 :]))


def symbol_of(index: Index, node: ast.AST | None) -> Symbol | None:
    """The Dagster name that a node is, or calls."""
    dotted = index.qualified(node.func if isinstance(node, ast.Call) else node)
    return parse_symbol(dotted) if dotted else None


def name_of(index: Index, node: ast.AST | None) -> str | None:
    symbol = symbol_of(index, node)
    return symbol.name if symbol else None


def made_by(name: str | None) -> ValueKind | None:
    is_integration = name and "." in name and name.endswith("_assets")
    return MAKES.get(name or "", ValueKind.ASSET if is_integration or name in LOADERS else None)


def value_kinds(index: Index, node: ast.expr) -> set[ValueKind]:
    """What an expression may be or hold. Constants count for nothing."""
    found: set[ValueKind] = set()
    pending, seen = [node], set[ast.AST]()
    while pending and len(seen) < 200:
        for value in index.values(pending.pop()):
            if value not in seen:
                seen.add(value)
                thing, parts = _look_into(index, value)
                found.update(filter(None, [thing]))
                pending += parts
    return found


def _look_into(index: Index, value: ast.AST) -> tuple[ValueKind | None, list[ast.expr]]:
    match value:
        case ast.Constant() | ast.JoinedStr():
            return None, []
        case ast.List() | ast.Tuple() | ast.Set():
            return None, value.elts
        case ast.Dict():
            return None, value.values
        case ast.BinOp():
            return None, [value.left, value.right]
        case ast.UnaryOp():
            return None, [value.operand]
        case ast.Starred() | ast.Subscript() | ast.DictComp():
            return None, [value.value]
        case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
            return None, [value.elt]
        case ast.Call(func=ast.Call() as decorator):
            return made_by(name_of(index, decorator)) or ValueKind.OTHER, []
        case ast.Call(func=ast.Attribute(value=owner) as method) if not index.target(method):
            if method.attr == "to_job":
                return ValueKind.JOB, []
            return (None, [owner]) if method.attr in _CHAINED else (ValueKind.OTHER, [])
        case ast.Call() if (callee := index.binding(value.func)) and isinstance(callee.node, ast.ClassDef):
            is_partitions = any(
                made_by(name_of(index, base)) is ValueKind.PARTITIONS for base in callee.node.bases
            )
            return ValueKind.PARTITIONS if is_partitions else ValueKind.OTHER, []
        case ast.Call():
            return made_by(name_of(index, value)) or ValueKind.OTHER, []
    if isinstance(value, Function) and value.decorator_list:
        return made_by(name_of(index, value.decorator_list[0])) or ValueKind.OTHER, []
    return ValueKind.OTHER, []
