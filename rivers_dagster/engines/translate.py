"""One engine's automation condition as the other's. Each engine is imported only if it is needed."""

import sys
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

from rivers_dagster.conditions import Condition, ConditionError, DagsterCondition, Op, RiversCondition
from rivers_dagster.conditions.edit import unlabelled
from rivers_dagster.engine import Engine
from rivers_dagster.engines.condition_facts import UNKNOWN, Given, gather
from rivers_dagster.engines.targets import Target
from rivers_dagster.errors import did_you_mean
from rivers_dagster.findings import Finding, Severity
from rivers_dagster.graph.downstream import Downstream
from rivers_dagster.lowering import Fidelity, Lowered, Mode, origin, situations
from rivers_dagster.lowering.scope import Facts
from rivers_dagster.lowering.single import Lowerer

if TYPE_CHECKING:
    import dagster as dg
    import rivers as rs

Deps = Iterable[object] | Mapping[object, object] | None


class TranslationWarning(UserWarning):
    """A translated condition needs attention. `translate_condition` returns the same as findings."""


@dataclass(frozen=True)
class Translation:
    condition: Any
    """The other engine's `AutomationCondition`, or None if a node is unsupported."""
    fidelity: Fidelity
    situations: tuple[str, ...]
    """The rules of the situations in which the two conditions can differ."""
    findings: tuple[Finding, ...]
    needs_sensor: bool
    """Dagster evaluates the condition only in a sensor from `automation_sensors`."""


def condition_to_rivers(
    condition: object,
    asset: object = None,
    *,
    definitions: Target = None,
    deps: Deps = None,
    partitions: object = UNKNOWN,
    mode: Mode | str = Mode.EXACT,
    replacements: Mapping[str, object] | None = None,
) -> "rs.AutomationCondition":
    """A Dagster condition or legacy policy, for an `rs.Asset`. The arguments are `translate_condition`'s.

    Raises `ConditionError` for a node that rivers has no equal for, and warns of what needs attention.
    """
    given = Given(asset, definitions, deps, partitions)
    return cast(
        "rs.AutomationCondition", _usable(_translate(condition, Engine.DAGSTER, given, mode, replacements))
    )


def condition_to_dagster(
    condition: object,
    asset: object = None,
    *,
    definitions: Target = None,
    deps: Deps = None,
    partitions: object = UNKNOWN,
    mode: Mode | str = Mode.EXACT,
    replacements: Mapping[str, object] | None = None,
) -> "dg.AutomationCondition[Any]":
    """A rivers condition, for a `dg.asset`. The arguments are `translate_condition`'s, and none is needed.

    Most exact translations have custom leaves: give the asset's key to `automation_sensors`.
    """
    given = Given(asset, definitions, deps, partitions)
    translation = _translate(condition, Engine.RIVERS, given, mode, replacements)
    return cast("dg.AutomationCondition[Any]", _usable(translation))


def translate_condition(
    condition: object,
    asset: object = None,
    *,
    definitions: Target = None,
    deps: Deps = None,
    partitions: object = UNKNOWN,
    mode: Mode | str = Mode.EXACT,
    replacements: Mapping[str, object] | None = None,
) -> Translation:
    """Translate to the other engine, and say how faithfully. An unsupported node is an error finding.

    Args:
        condition: Either engine's `AutomationCondition`, or an `AutoMaterializePolicy`.
        asset: The key of the asset that wears it.
        definitions: A target with that asset in it, which gives every fact.
        deps: Without `definitions`: the keys of the asset's deps, or a dict from each key to its partitions.
        partitions: Without `definitions`: the asset's partitions definition, or None if it has none.
        mode: `exact` keeps the source's behaviour, and `native` writes the target's own presets.
        replacements: From the label or name of a node to the target's condition to put in its place.
    """
    source = _engine_of(condition, "The condition")
    return _translate(condition, source, Given(asset, definitions, deps, partitions), mode, replacements)


def _usable(translation: Translation) -> object:
    if translation.fidelity is Fidelity.UNSUPPORTED:
        errors = (each.message for each in translation.findings if each.severity is Severity.ERROR)
        raise ConditionError("\n".join(errors))
    for each in translation.findings:
        # Native mode is the choice to live with the target's ways, so those do not warn.
        if each.rule == situations.NEEDS_SENSOR.id or (
            each.severity is Severity.WARNING and not each.rule.startswith("native-")
        ):
            warnings.warn(f"{each.rule}: {each.message}", TranslationWarning, stacklevel=3)
    return translation.condition


def _translate(
    condition: object,
    source: Engine,
    given: Given,
    mode: Mode | str,
    replacements: Mapping[str, object] | None,
) -> Translation:
    facts, resolve = gather(given, source)
    tree = _read(condition, source, "The condition", resolve)
    substitutes = {
        name: _read(each, source.other, f"The replacement for {name!r}")
        for name, each in (replacements or {}).items()
    }
    lowerer = Lowerer(source, Mode(mode), substitutes, Downstream(facts.graph) if facts.graph else None)
    names = {name for node in tree.walk() for name in lowerer.names_of(node)} if substitutes else set()
    if unused := sorted(substitutes.keys() - names):
        raise ConditionError(
            f"The condition has no node named {unused[0]!r}.{did_you_mean(unused[0], names)}"
        )
    result = lowerer.lower(tree, facts)[0]
    if result.tree and lowerer.mode is Mode.NATIVE and not _comes_back(result.tree, tree, lowerer, facts):
        result = replace(result, tree=origin.marked(result.tree, tree, source.other))
    result = replace(_with_assumptions(result, tree, source, facts), asset=facts.root.key)
    return Translation(
        result.tree and _write(result.tree, source.other),
        result.fidelity,
        tuple(rule.id for rule in result.situations),
        tuple(result.findings),
        result.needs_sensor,
    )


def _comes_back(lowered: Condition, tree: Condition, lowerer: Lowerer, facts: Facts) -> bool:
    """Whether mapping the names back gives the source, so that the result needs no marker."""
    if any(origin.marker_value(child) for child in tree.children):
        return True
    back = Lowerer(lowerer.source.other, Mode.NATIVE).lower(lowered, facts)[0].tree
    return back is not None and unlabelled(back) == unlabelled(tree)


def _with_assumptions(result: Lowered, tree: Condition, source: Engine, facts: Facts) -> Lowered:
    ops = {node.op for node in tree.walk()}
    asset = facts.graph.assets[facts.root.key] if facts.graph and facts.root.key else None
    to_rivers, deps_unknown = source is Engine.DAGSTER, facts.graph is None and facts.deps is None
    holds = {
        situations.ASSUMED_UNPARTITIONED: to_rivers
        and not facts.root.kind
        and Op.IN_LATEST_TIME_WINDOW in ops,
        situations.PARTITIONS_NOT_GIVEN: not to_rivers and not facts.root.kind and result.situations,
        situations.ASSUMED_DEPS: to_rivers
        and facts.root.partitions
        and deps_unknown
        and ops & {Op.ANY_DEPS, Op.ALL_DEPS},
        situations.MULTI_ASSET: asset and asset.siblings and (to_rivers or not asset.can_subset),
    }
    return result.also(*(rule for rule, applies in holds.items() if applies))


def _engine_of(condition: object, what: str) -> Engine:
    dagster, rivers = sys.modules.get("dagster"), sys.modules.get("rivers")
    if isinstance(condition, RiversCondition) or (
        rivers and isinstance(condition, rivers.AutomationCondition)
    ):
        return Engine.RIVERS
    kinds = (dagster.AutomationCondition, dagster.AutoMaterializePolicy) if dagster else ()
    if isinstance(condition, (DagsterCondition, *kinds)):
        return Engine.DAGSTER
    hint = " Call it, as in eager()." if callable(condition) else ""
    raise ConditionError(f"{what} must be an AutomationCondition, not {type(condition).__name__}.{hint}")


def _read(condition: Any, engine: Engine, what: str, resolve: Any = None) -> Condition:
    found = _engine_of(condition, what)
    if found is not engine:
        raise ConditionError(
            f"{what} is already {found.display}'s, and one of {engine.display}'s is needed here."
        )
    if isinstance(condition, DagsterCondition | RiversCondition):
        return condition.tree
    if engine is Engine.DAGSTER:
        from rivers_dagster.engines.dagster.conditions import read as read_dagster

        return read_dagster(condition, resolve)
    from rivers_dagster.rivers_internals.conditions import read as read_rivers

    return read_rivers(condition)


def _write(tree: Condition, engine: Engine) -> object:
    if engine is Engine.DAGSTER:
        from rivers_dagster.engines.dagster.conditions import write as write_dagster

        return write_dagster(tree)
    from rivers_dagster.rivers_internals.conditions import write as write_rivers

    return write_rivers(tree)
