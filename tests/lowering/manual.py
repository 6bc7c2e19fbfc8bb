"""The generated tables of docs/conditions.md. `python -m tests.lowering.manual` rewrites them in place."""

import inspect
import re
from pathlib import Path

from rivers_dagster.conditions.borrowed import borrowed_leaf
from rivers_dagster.conditions.spelling import BUILDERS, describe
from rivers_dagster.engine import Engine
from rivers_dagster.findings import Rule
from rivers_dagster.lowering import lower_graph, situations
from tests.parity.harness.graphs import asset, graph
from tests.parity.translation.directed import CASES, SHOWN
from tests.parity.translation.examples import EXAMPLES

PAGE = Path(__file__).parents[2] / "docs" / "conditions.md"
NOT_CONDITIONS = {"children", "description", "get_label", "label", "tree"}

# How to call the methods that take a condition, or that edit one. `x` is a node that is exact by itself.
_CALLS = {
    "allow": lambda C, x: C.any_deps_match(x).allow("a"),
    "ignore": lambda C, x: C.any_deps_match(x).ignore("a"),
    "resolve_through_virtual": lambda C, x: C.any_deps_match(x).resolve_through_virtual(),
    "asset_matches": lambda C, x: C.asset_matches("a", x),
    "on_selected": lambda C, x: x.on_selected("a"),
    "newly_true": lambda C, x: x.newly_true(),
    "since": lambda C, x: x.since(x),
    "since_last_handled": lambda C, x: x.since_last_handled(),
    "with_label": lambda C, x: x.with_label("label"),
    "replace": lambda C, x: C.execution_failed().replace("execution_failed", x),
    "without": lambda C, x: (x & x & ~x).without(~x),
}


def sample(engine, method):
    builder = BUILDERS[engine]
    if method in _CALLS:
        return _CALLS[method](builder, builder.missing())
    values = {"cron_schedule": "0 3 * * *", "condition": builder.missing(), "tag_keys": ["k"]}
    call = getattr(builder, method)
    return call(**{name: values[name] for name in inspect.signature(call).parameters if name in values})


def methods(engine):
    return [name for name in dir(BUILDERS[engine]) if name[0] != "_" and name not in NOT_CONDITIONS]


def lowered(engine, method):
    """On an unpartitioned asset with an unpartitioned dep. A leaf is taken on both."""
    condition = sample(engine, method)
    if not condition.tree.children and method != "any_downstream_conditions":
        condition = condition | condition.any_deps_match(condition)
    return lower_graph(graph(engine, asset("a"), asset("b", "a", condition)))["b"]


def _short(rule):
    return f"`{rule.id.removeprefix('condition-')}`"


def _table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def _support(engine):
    groups = {}
    for method in methods(engine):
        result = lowered(engine, method)
        # Every tree from rivers that has no cron has this one, so the text above the table says it once.
        named = sorted(_short(rule) for rule in result.situations if rule is not situations.IDLE_TICK)
        verdict = "unsupported" if result.errors else "exact except " + ", ".join(named) if named else "exact"
        custom = result.tree and any(map(borrowed_leaf, result.tree.walk()))
        groups.setdefault((bool(result.errors), len(verdict), verdict, bool(custom)), []).append(
            f"`{method}`"
        )
    rows = [
        [", ".join(names), verdict, "yes" * custom] for (*_, verdict, custom), names in sorted(groups.items())
    ]
    header = [f"{engine.display} method", f"On {engine.other.display}", "Custom leaf"]
    columns = 3 if engine is Engine.RIVERS else 2
    return _table(header[:columns], [row[:columns] for row in rows])


def _example(example):
    engine = example.graph.engine
    condition = describe(example.graph.assets["b"].condition, engine)
    setting = f" ({example.setting})" if example.setting else ""
    return (
        f"**`{example.situation.id}`** ({example.situation.severity}). {example.situation.summary}\n\n"
        f"```text\nb:      {condition}{setting.replace('`', '')}\ntrace:  {example.trace}\n"
        f"{example.source}    <- the source, on {engine.display}\n"
        f"{example.target}    <- its translation\n```"
    )


def _closed():
    rows = []
    for name, results in SHOWN.items():
        source, trace = CASES[f"dagster: {name}"]
        last = list(source.assets.values())[-1]
        setting = ", daily" * bool(last.partitions) + ", with an observable dep `x`" * ("x" in source.assets)
        condition = f"`{last.key}`: `{describe(last.condition, Engine.DAGSTER)}`{setting}"
        rows.append([name, condition, *(f"`{each}`" for each in (trace, *results))])
    return _table(["Difference", "Condition", "Trace", "Dagster", "rivers"], rows)


def _rules(wanted):
    shown = {example.situation for example in EXAMPLES}
    rules = [rule for rule in vars(situations).values() if isinstance(rule, Rule) and rule not in shown]
    rows = [[f"`{rule.id}`", rule.severity, rule.summary] for rule in rules if rule.id.startswith(wanted)]
    return _table(["Rule", "Severity", "Meaning"], rows)


def generated(text):
    parts = {
        "from-dagster": _support(Engine.DAGSTER),
        "from-rivers": _support(Engine.RIVERS),
        "closed": _closed(),
        "situations": "\n\n".join(map(_example, EXAMPLES)),
        "findings": _rules("condition-"),
        "native": _rules("native-"),
    }
    for name, part in parts.items():
        between = re.compile(rf"(<!-- generated: {name} -->\n).*?(<!-- end -->)", re.DOTALL)
        text, found = between.subn(lambda match, part=part: f"{match[1]}\n{part}\n\n{match[2]}", text)
        assert found == 1, name
    return text


if __name__ == "__main__":
    PAGE.write_text(generated(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
