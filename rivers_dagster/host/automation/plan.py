"""Who evaluates each of a repository's conditions: one of its automation sensors, or rivers' own daemon."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from functools import cache

import rivers as rs

from rivers_dagster.conditions import Condition, ConditionError, legacy
from rivers_dagster.conditions.edit import resolve_selections, with_keys
from rivers_dagster.conditions.spelling import describe
from rivers_dagster.engine import Engine
from rivers_dagster.errors import some
from rivers_dagster.evaluation.support import condition_fault, with_downstream_conditions
from rivers_dagster.findings import Finding, Rule, Severity
from rivers_dagster.graph import Asset, AssetKind, Graph, Sensor, check_key
from rivers_dagster.host.automation.choices import Choices
from rivers_dagster.host.automation.evaluator import Shared, UserCodeEvaluator
from rivers_dagster.host.automation.jobs import job_name, with_job_conditions
from rivers_dagster.host.automation.scope import conditions_of
from rivers_dagster.host.automation.sensor import AutomationSensor, ConditionSensor
from rivers_dagster.host.automation.switches import DEFAULT_SENSOR
from rivers_dagster.host.repository import Automation
from rivers_dagster.host.runs.jobs import text_tags
from rivers_dagster.host.selection import Catalog, Selection
from rivers_dagster.lowering import Mode, lower_graph, summarize
from rivers_dagster.rivers_internals.conditions import write

STOPPED = Rule("conditions-stopped", Severity.WARNING, "No running sensor evaluates an asset's condition.")
LEFT_OFF = Rule("condition-unsupported", Severity.ERROR, "A condition cannot be evaluated on rivers.")
STAYS_EXACT = Rule(
    "condition-stays-exact", Severity.WARNING, "rivers' own conditions cannot stand for this one."
)

SHOWN = "automation_condition"
"""The metadata entry in which rivers' UI shows a condition that a sensor evaluates."""

_INTERVAL = timedelta(seconds=30)
_ERRORS_SHOWN = 10
_spelled = cache(
    lambda tree: legacy.spelled(tree) if legacy.is_policy(tree) else describe(tree, Engine.DAGSTER)
)


class Conditions:
    def __init__(
        self,
        graph: Graph,
        automation: Automation,
        choices: Choices,
        *,
        as_steps: Callable[[Graph], Graph] = lambda graph: graph,
        user_code: UserCodeEvaluator | None = None,
        is_ported: bool = False,
    ) -> None:
        """`as_steps` splits multi-assets into rivers' steps, which can have one native condition each."""
        self._automation, self._choices, self.findings = automation, choices, list[Finding]()
        catalog = automation.catalog
        resolved = cache(
            lambda tree: resolve_selections(tree, lambda chosen: Selection.of(chosen).resolve(catalog))
        )
        declares_default = any(each.name == DEFAULT_SENSOR for each in graph.sensors)
        graph = _with_observations(with_job_conditions(graph))
        graph = self.graph = _with_default_sensor(_edited(graph, lambda key, tree: resolved(tree)))
        """With each condition as it is written, and only the automation sensors."""
        on = {key for each in self._sensors(Shared(graph)) for key in each.evaluated()}
        assets = {key: each for key, each in graph.assets.items() if not job_name(key)}
        self.steps = as_steps(_only(replace(graph, assets=assets), on & choices.native(assets)))
        self.by_asset = self._lower(self.steps)
        """The conditions that rivers' own daemon evaluates."""
        replaced = cache(choices.replaced)
        exact = _edited(
            with_downstream_conditions(graph),
            lambda key, tree: None if key in self.by_asset else replaced(tree),
        )
        self.shared = Shared(self._supported(exact, on, user_code is not None), user_code)
        self.sensors = self._sensors(self.shared, always_on=is_ported and not declares_default)
        self.findings += self._stopped()

    def _sensors(self, shared: Shared, always_on: bool = False) -> list[AutomationSensor]:
        return [
            AutomationSensor(shared, each, self._choices.switches, always_on and each.name == DEFAULT_SENSOR)
            for each in shared.graph.sensors
        ]

    def _lower(self, steps: Graph) -> dict[str, rs.AutomationCondition]:
        if not any(asset.condition for asset in steps.assets.values()):
            return {}
        results = lower_graph(steps, Mode.NATIVE, self._choices.replacement_trees)
        lowered = {key: each for key, each in results.items() if each.tree and not each.errors}
        self.findings += summarize(lowered)
        if kept := sorted(key for key in results.keys() - lowered.keys() if steps.assets[key].condition):
            reason = next((error for key in kept for error in results[key].errors), "")
            self.findings.append(
                STAYS_EXACT.finding(f"The conditions of {some(kept)} stay exact. {reason}".strip())
            )
        return {
            key: write(with_keys(each.tree, self._automation.names.name))
            for key, each in lowered.items()
            if each.tree
        }

    def _supported(self, graph: Graph, on: Collection[str], runs_user_code: bool) -> Graph:
        fault = cache(lambda tree: condition_fault(tree, graph, runs_user_code))
        trees = (each for asset in graph.assets.values() for each in conditions_of(asset))
        errors = {key: f"{key} {reason}." for key, tree in trees if (reason := fault(tree))}
        fatal = [] if self._choices.stop_unsupported else [errors[key] for key in errors if key in on]
        if fatal:
            more = [f"and {len(fatal) - _ERRORS_SHOWN} more"] if len(fatal) > _ERRORS_SHOWN else []
            advice = "To go on without an asset's condition, name it in `stop`."
            lines = ["These conditions cannot run on rivers.", *fatal[:_ERRORS_SHOWN], *more, advice]
            raise ConditionError("\n".join(lines))
        unexpected = errors.keys() - self._choices.switches.stop
        self.findings += (
            LEFT_OFF.finding(f"{errors[key]} It is left off.", asset=key) for key in sorted(unexpected)
        )
        return _edited(graph, lambda key, tree: None if key in errors else tree)

    def _stopped(self) -> Iterator[Finding]:
        """Of the conditions that are off although nobody chose to stop them."""
        stop = self._choices.switches.stop
        off = {
            each.declared.name: keys
            for each in self.sensors
            if each.declared.name not in stop and (keys := each.evaluated(stored=True) - each.evaluated())
        }
        if off:
            yield STOPPED.finding(
                f"The conditions of {some(sorted(set().union(*off.values())))} will not run: their sensor "
                "is stopped by default, unless carry-state finds it running in Dagster. To start them, pass "
                f"start={list(off)!r}. Pass the same as `stop` to leave them off without this warning."
            )

    def metadata(self, key: str) -> dict[str, str]:
        """What rivers' UI is to show of the conditions of an asset and its checks."""
        asset = self.graph.assets.get(key)
        return {
            SHOWN if own == key else f"{SHOWN}/{own.partition(':')[2]}": _spelled(tree)
            for own, tree in (conditions_of(asset) if asset else ())
            if own not in self.by_asset
        }

    def attach(self) -> None:
        """Add the sensors to a repository whose assets are built."""
        self._automation.host.conditions = self
        self._automation.sensors += (
            each.rivers_sensor() for each in self.sensors if each.keys or each.declared.name != DEFAULT_SENSOR
        )

    def as_evaluated(self) -> Graph:
        """The graph that the sensors evaluate, with `start` and `stop` applied."""
        on = {key for each in self.sensors for key in each.evaluated()}
        graph = self.shared.graph
        off = {
            key: replace(each, evaluated=False)
            for key, each in graph.assets.items()
            if each.condition and key not in on
        }
        sensors = (replace(each.declared, running=bool(each.evaluated())) for each in self.sensors)
        return replace(graph, assets={**graph.assets, **off}, sensors=tuple(sensors))


def with_sensors(graph: Graph, declared: Iterable[ConditionSensor], catalog: Catalog) -> Graph:
    """The graph, with the automation sensors that ported source declares."""
    for each in declared:
        keys = sorted(Selection.of(each.target).resolve(catalog))
        sensor = Sensor(
            each.name,
            timedelta(seconds=each.minimum_interval_seconds or 0) or _INTERVAL,
            tuple(keys),
            each.running,
            evaluates_conditions=True,
            checks=tuple(check_key(key, check.name) for key in keys for check in graph.assets[key].checks),
            run_tags=tuple(text_tags(each.run_tags).items()),
            emit_backfills=each.emit_backfills,
            description=each.description,
            tags=tuple((each.tags or {}).items()),
        )
        default = each.default_condition and each.default_condition.tree
        given = {
            key: replace(graph.assets[key], condition=default)
            for key in keys
            if default and not graph.assets[key].condition
        }
        graph = replace(graph, assets={**graph.assets, **given}, sensors=(*graph.sensors, sensor))
    return graph


def _with_observations(graph: Graph) -> Graph:
    """Dagster's automation sensors also observe the assets that have an `auto_observe_interval_minutes`."""
    observed = {
        key: replace(each, condition=legacy.auto_observe(each.observe_minutes))
        for key, each in graph.assets.items()
        if each.observe_minutes and not each.condition
    }
    return replace(graph, assets={**graph.assets, **observed}) if observed else graph


def _with_default_sensor(graph: Graph) -> Graph:
    """Each condition has one sensor. Dagster's default sensor takes those that no other targets."""
    sensors = [each for each in graph.sensors if each.evaluates_conditions]
    keys = [key for asset in graph.assets.values() for key, _ in conditions_of(asset)]
    owners: dict[str, str] = {}
    for sensor in sensors:
        for key in set(keys).intersection((*sensor.assets, *sensor.checks)):
            if owners.setdefault(key, sensor.name) != sensor.name:
                raise ConditionError(
                    f"The sensors {owners[key]} and {sensor.name} both target {key}. Keep it in one."
                )
    rest = [key for key in keys if key not in owners]
    default = next((each for each in sensors if each.name == DEFAULT_SENSOR), None)
    others = [each for each in sensors if each is not default]
    if rest:
        default = default or Sensor(DEFAULT_SENSOR, _INTERVAL, evaluates_conditions=True)
        assets, checks = ([key for key in rest if (key in graph.assets) == side] for side in (True, False))
        default = replace(default, assets=(*default.assets, *assets), checks=(*default.checks, *checks))
    return Graph(Engine.DAGSTER, graph.assets, sensors=(*others, *filter(None, [default])))


def _edited(graph: Graph, edit: Callable[[str, Condition], Condition | None]) -> Graph:
    """The graph, with each condition of an asset or check edited. One that nothing can run has none."""

    def edited(asset: Asset) -> Asset:
        tree = asset.condition if asset.kind is not AssetKind.EXTERNAL else None
        tree = tree and edit(asset.key, tree)
        checks = tuple(
            replace(each, condition=edit(check_key(asset.key, each.name), each.condition))
            if each.condition
            else each
            for each in asset.checks
        )
        is_same = tree == asset.condition and checks == asset.checks
        return asset if is_same else replace(asset, condition=tree, checks=checks)

    return replace(graph, assets={key: edited(asset) for key, asset in graph.assets.items()})


def _only(graph: Graph, keys: Collection[str]) -> Graph:
    return _edited(graph, lambda key, tree: tree if key in keys else None)
