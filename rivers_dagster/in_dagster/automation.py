"""The sensors that do what rivers' daemon does unasked."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import dagster as dg

from rivers_dagster.conditions import Condition
from rivers_dagster.conditions.tree import CHECK_AND_FRESHNESS_OPS
from rivers_dagster.engines.dagster.building import MOST_ASSETS, disable_dagster_warnings
from rivers_dagster.engines.dagster.condition_sensors import automation_sensors
from rivers_dagster.engines.dagster.private_api import needs_user_code
from rivers_dagster.engines.rivers.assembled import names_of
from rivers_dagster.findings import Rule, Severity
from rivers_dagster.graph import Graph
from rivers_dagster.host.automation.scope import conditions_of
from rivers_dagster.in_dagster.layout import Layout
from rivers_dagster.in_dagster.partitions import add_mirrored_keys

SPLIT_CASCADE = Rule(
    "split-cascade", Severity.WARNING, "More connected assets have conditions than one Dagster sensor takes."
)

CONDITION_LEFT_OFF = Rule("condition-left-off", Severity.WARNING, "A condition reads what only rivers has.")

_RUNNING = dg.DefaultSensorStatus.RUNNING


def condition_sensors(
    layout: Layout, automated: Collection[str], custom: Collection[str]
) -> Iterator[dg.SensorDefinition]:
    """`custom` are those of the `automated` assets whose conditions only the code server can evaluate.

    A request cascades within a tick only among the assets of one sensor, so connected assets stay together.
    """
    name = layout.sensor_name("conditions")
    plain: list[str] = []
    bins: list[list[str]] = []
    for group in sorted(_connected(layout, automated), key=len, reverse=True):
        if not any(each in custom for each in group):
            plain += group
            continue
        if len(group) > MOST_ASSETS:
            message = (
                f"{len(group)} connected assets have conditions, and a sensor takes {MOST_ASSETS}. "
                f"From {group[MOST_ASSETS]} on, an asset may follow its parent in a later run."
            )
            layout.findings.append(SPLIT_CASCADE.finding(message))
        for start in range(0, len(group), MOST_ASSETS):
            _pack(bins, group[start : start + MOST_ASSETS])
    if plain:
        target = dg.AssetSelection.assets(*(layout.keys[each] for each in plain))
        yield dg.AutomationConditionSensorDefinition(name, target=target, default_status=_RUNNING)
    for number, members in enumerate(bins, 1):
        keys = [layout.keys[each].to_user_string() for each in members]
        yield from automation_sensors(keys, f"{name}_{number}", default_status=_RUNNING)


def exact_conditions(layout: Layout, exact: Graph | None) -> dict[str, Condition]:
    """The Dagster conditions of a ported or adapted repository, by rivers name."""
    names, found = names_of(layout.repository), {}
    for key, tree in (
        each for asset in (exact.assets.values() if exact else ()) for each in conditions_of(asset)
    ):
        if ":" in key or any(node.op in CHECK_AND_FRESHNESS_OPS for node in tree.walk()):
            message = "Its condition is left off, as Dagster does not see a port's checks or freshness."
            layout.findings.append(CONDITION_LEFT_OFF.finding(message, asset=key))
        else:
            found[names.name(key)] = tree
    return found


def declared_sensors(
    layout: Layout, exact: Graph | None, automated: Collection[str], custom: Collection[str]
) -> Iterator[dg.SensorDefinition]:
    """The automation sensors of a ported or adapted repository, as Dagster's again."""
    for sensor in exact.sensors if exact else ():
        if own := [name for name in names_of(layout.repository).names(sensor.assets) if name in automated]:
            with disable_dagster_warnings():
                defined = dg.AutomationConditionSensorDefinition(
                    sensor.name,
                    target=dg.AssetSelection.assets(*(layout.keys[name] for name in own)),
                    run_tags=dict(sensor.run_tags),
                    default_status=_RUNNING if sensor.running else dg.DefaultSensorStatus.STOPPED,
                    minimum_interval_seconds=int(sensor.interval.total_seconds()),
                    description=sensor.description,
                    emit_backfills=sensor.emit_backfills,
                    use_user_code_server=any(name in custom for name in own),
                )
            yield defined


def _pack(bins: list[list[str]], group: Sequence[str]) -> None:
    roomy = next((each for each in bins if len(each) + len(group) <= MOST_ASSETS), None)
    if roomy is None:
        bins.append(list(group))
    else:
        roomy += group


def _connected(layout: Layout, automated: Collection[str]) -> list[list[str]]:
    """Groups joined by edges or by a shared function, each with parents first."""
    graph = layout.graph
    group_of: dict[str, str] = {}
    for seed in sorted(automated):
        stack = [seed]
        while stack:
            name = stack.pop()
            if name in automated and name not in group_of:
                group_of[name] = seed
                stack += (*graph.parents[name], *graph.children[name], *graph.assets[name].siblings)
    groups: dict[str, list[str]] = {}
    for name in filter(group_of.__contains__, graph.order if automated else ()):
        groups.setdefault(group_of[name], []).append(name)
    return list(groups.values())


def mirror_sensors(layout: Layout) -> Iterator[dg.SensorDefinition]:
    schemes = [each for each in layout.schemes_of(layout.schemes) if each.mirrors]

    def add_keys(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        for scheme in schemes:
            add_mirrored_keys(scheme, context.instance)
        return dg.SkipReason("The partitions are up to date.")

    if schemes:
        yield dg.SensorDefinition(
            layout.sensor_name("partitions"),
            evaluation_fn=add_keys,
            description="Adds the keys of the rivers partitions that Dagster cannot list itself.",
            default_status=_RUNNING,
        )


def needs_code_server(specs: Mapping[str, dg.AssetSpec]) -> set[str]:
    conditions = {id(spec.automation_condition): spec.automation_condition for spec in specs.values()}
    custom = {identity for identity, each in conditions.items() if each and needs_user_code(each)}
    return {name for name, spec in specs.items() if id(spec.automation_condition) in custom}
