import ast

from rivers_codemods.edits import Piece
from rivers_codemods.index import Function
from rivers_codemods.index.flow import passed_through
from rivers_codemods.to_rivers.analysis.partition_methods import METHODS
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, rs
from rivers_codemods.to_rivers.analysis.usage import port_methods
from rivers_codemods.to_rivers.rules.resources import subclass_of
from rivers_dagster.findings import Rule, Severity

RULE = Rewrite(
    "Partitions",
    "Each becomes a real `rs.PartitionsDefinition`. Time windows go through `compat`, which keeps "
    "Dagster's keys, time zone and `end_offset`. Mappings keep their names, and are fitted to rivers' at "
    "import. A `@daily_partitioned_config` and its kin give their job the same partitions and config.",
    """
    days = dg.DailyPartitionsDefinition(start_date="2026-01-01", timezone="Europe/Oslo")
    regions = dg.StaticPartitionsDefinition(["north", "south"])
    files = dg.DynamicPartitionsDefinition(name="files")

    FIRST_REGION = regions.get_partition_keys()[0]
    """,
)

OPEN_WINDOW = Rule("open-window", Severity.INFO, "rivers lists the time window that is still open.")

_CALENDAR = "start_date end_date minute_offset"
_WINDOWS = {
    "HourlyPartitionsDefinition": ("hourly_partitions", _CALENDAR),
    "DailyPartitionsDefinition": ("daily_partitions", f"{_CALENDAR} hour_offset"),
    "WeeklyPartitionsDefinition": ("weekly_partitions", f"{_CALENDAR} hour_offset day_offset"),
    "MonthlyPartitionsDefinition": ("monthly_partitions", f"{_CALENDAR} hour_offset day_offset"),
    "TimeWindowPartitionsDefinition": ("time_window_partitions", "start fmt end"),
}
_MAPPINGS = (
    "TimeWindowPartitionMapping AllPartitionMapping LastPartitionMapping IdentityPartitionMapping "
    "StaticPartitionMapping SpecificPartitionsPartitionMapping MultiToSingleDimensionPartitionMapping"
)
_CONFIGS = {
    "static_partitioned_config": ("static_partitions", "partition_keys", ""),
    **{
        f"{period}_partitioned_config": (
            f"{period}_partitions",
            "start_date",
            "minute_offset hour_offset day_offset timezone fmt end_offset",
        )
        for period in ("hourly", "daily", "weekly", "monthly")
    },
}
"""Each with the helper for its partitions, its first argument, and its further keywords."""
_OTHERS = ("StaticPartitionsDefinition", "DynamicPartitionsDefinition", "MultiPartitionsDefinition")


@RULE.handles(*_WINDOWS, *_OTHERS, "PartitionsDefinition")
def port_partitions(site: Site) -> None:
    if site.is_annotation:
        site.swap(rs("PartitionsDefinition"))
        return
    site.unit.makes.add(ValueKind.PARTITIONS)
    if is_tested_for(site):
        name = site.symbol.name.removesuffix("PartitionsDefinition")
        is_native = name in ("Multi", "TimeWindow")
        site.swap(rs(f"PartitionsDefinition.{name}") if is_native else compat(f'partitions_kind("{name}")'))
        return
    if subclass := subclass_of(site):
        _port_subclass(site, subclass)
        return
    port_methods(site, site.whole, "name", METHODS)
    site.swap(_constructor(site), ValueKind.PARTITIONS)


def is_tested_for(site: Site) -> bool:
    """As in `isinstance(x, MultiPartitionsDefinition)`."""
    call = site.index.enclosing(site.node, ast.Call)
    is_test = call and (ast.unparse(call.func) == "isinstance" or passed_through(site.index, call))
    return bool(is_test) and site.symbol.name != "PartitionsDefinition" and not (site.call or site.member)


def _port_subclass(site: Site, subclass: ast.ClassDef) -> None:
    """A subclass that only chooses its base's arguments can give rivers' own definition when it is called."""
    binding, name = site.index.binding(subclass), site.symbol.name
    helper = _WINDOWS[name][0] if name in _WINDOWS else "static_partitions" * name.startswith("Static")
    methods = [one.name for one in subclass.body if isinstance(one, Function)]
    if not helper or binding is None or methods not in (["__init__"], ["__new__"]) or len(subclass.bases) > 1:
        raise Unsupported(f"{subclass.name} is a {name} with methods of its own")
    for use in site.index.uses(binding):
        user = Site(site.project, site.project.units.of(use), site.symbol, use)
        if user.call:
            port_methods(site, user.call, "name", METHODS)
        elif not (user.is_annotation or is_tested_for(user) or use in ast.walk(subclass)):
            raise Unsupported(f"{subclass.name} is used without being called", use)
    site.swap([*compat("partitions_base("), *compat(f"{helper})")], ValueKind.PARTITIONS)


def _constructor(site: Site) -> tuple[Piece, ...]:
    name = site.symbol.name
    if name in _WINDOWS:
        helper, positional = _WINDOWS[name]
        site.arguments(positional, "timezone fmt end_offset cron_schedule")
        message = (
            "rivers lists the window that is still open too. Conditions pass over it, and a run for it fails."
        )
        site.report(OPEN_WINDOW, message)
        return compat(helper)
    if name == "DynamicPartitionsDefinition":
        site.arguments(keywords="name")
        return rs("PartitionsDefinition.dynamic")
    if name == "MultiPartitionsDefinition":
        site.arguments("partitions_defs")
        return compat("multi_partitions")
    if name != "StaticPartitionsDefinition":
        raise Unsupported("PartitionsDefinition is used as more than an annotation")
    keys = site.project.constant(site.arguments("partition_keys").get("partition_keys"))
    is_plain = isinstance(keys, list) and keys and all(key and not {",", "|"} & set(str(key)) for key in keys)
    return (
        rs("PartitionsDefinition.static_")
        if is_plain and site.call and site.call.args
        else compat("static_partitions")
    )


@RULE.handles(*_CONFIGS, "partitioned_config")
def port_partitioned_config(site: Site) -> None:
    name = site.symbol.name
    site.unit.makes.update((ValueKind.PARTITIONS, ValueKind.OTHER))
    function = site.require_function()
    port_methods(site, function, "partitions_def get_run_config_for_partition_key", is_callable=True)
    if name not in _CONFIGS:
        site.arguments("partitions_def")
        site.swap(compat("partitioned_config"))
        return
    helper, first, keywords = _CONFIGS[name]
    site.arguments(first, keywords)
    site.swap(compat(helper))
    site.edits.wrap(site.whole, compat("partitioned_config("), [", takes_window=True" * bool(keywords), ")"])


@RULE.handles(*_MAPPINGS.split(), "MultiPartitionKey", "TimeWindow")
def port_same_name(site: Site) -> None:
    if site.member or (site.call is None and not site.is_annotation and site.symbol.name.endswith("Mapping")):
        raise Unsupported(f"this use of {site.symbol.name} has no equivalent in rivers")
    suits_both = site.symbol.name == "MultiPartitionKey" and is_tested_for(site)
    site.swap(compat(site.symbol.name), None if suits_both else ValueKind.OTHER)


@RULE.handles("AddDynamicPartitionsRequest", "DeleteDynamicPartitionsRequest")
def port_request(site: Site) -> None:
    site.swap(compat(site.symbol.name.replace("Dynamic", "").removesuffix("Request")))
