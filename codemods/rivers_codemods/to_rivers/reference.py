"""The page of rules. `python -m rivers_codemods.to_rivers.reference > docs/rules.md` writes it."""

import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages
from textwrap import dedent, fill

from rivers_codemods import to_dagster, to_rivers
from rivers_codemods.migration import SYNTAX_ERROR, Options
from rivers_codemods.to_dagster.rules import REWRITES
from rivers_codemods.to_rivers.analysis.site import Rewrite
from rivers_codemods.to_rivers.rules.catalog import RULES
from rivers_dagster.findings import Rule

_INTRODUCTION = """\
# Rules

What `rivers-dagster migrate` makes of each Dagster construct and, [further down](#porting-to-dagster), what
`--to dagster` makes of rivers' own. [compat.md](compat.md) describes the helpers that
the results call. This page is generated from the rules, and each "after" is their real output.

## What is ported, and what stays

Code is ported in units: a top-level statement, a member of a list or dictionary of definitions, or an
attached condition. A factory is one unit with all that it defines.

| A unit stays as Dagster code if it | Example |
|---|---|
| uses something that no rule below handles | `resource_defs=`, `instance.wipe_assets`, `dagster_fivetran` |
| calls, or is given, something that stays | a helper, a resource, the IO manager of its key |
| is given a Dagster object by another package | `partitions_def=shared.DAYS`, a resource class from there |
| is used by code that stays, and cannot be converted | a hook shared with a bridged asset |
| is used only by code that stays | the partitions of a bridged asset |
| is named in the YAML of a component that stays | the function of a `FunctionComponent` |
| is held back | `# rivers-dagster: skip`, `# rivers-dagster: skip-file`, `--select` |

Each definition that stays is `bridged`, and a finding gives the file and line of the cause. Depending on a
bridged asset is no cause: edges and loaded values cross both ways.

Code that stays is edited only where it meets ported code. `bridge.for_dagster(...)` goes around a ported
asset, key, selection, partitions definition, config, policy, condition or result, and
`dg.ResourceParam[...]` around the type of a ported resource. rivers evaluates every condition, so the
condition of a bridged asset is ported too, unless code that stays builds it.

Tests, modules that import pytest, and code under `if __name__ == "__main__":`, are not ported and hold
nothing back. Nor do the functions that only such code calls, in a script that nothing imports. Those that
use a ported definition are reported.

Where a project has several code locations, an asset depends only on the resources of those that hold it.
"""


def page() -> str:
    rows = (f"| `{rule.id}` | {rule.severity} | {rule.summary} |" for rule in findings())
    table = "\n".join(["| Rule | Severity | Meaning |", "|---|---|---|", *rows])
    note = (
        "`# rivers-dagster: ignore[rule]`, beside or above a line, hides a finding there. The `condition-*` "
        "findings are in [conditions.md](conditions.md)."
    )
    listed = f"## Findings\n\n{fill(note, 115)}\n\n{table}\n"
    return "\n".join(
        [_INTRODUCTION, *map(_section, RULES), listed, "## Porting to Dagster\n", *_back_to_dagster()]
    )


def _back_to_dagster() -> Iterator[str]:
    for rule in REWRITES:
        path, before = Path("example.py"), dedent(rule.example).lstrip("\n")
        after = to_dagster.port({path: before}, Options()).texts[path]
        yield f"### {rule.title}\n\n{fill(rule.summary, 115)}\n\n{_pair(before, after)}"


def _pair(before: str, after: str) -> str:
    return f"```py\n# Before\n{before}```\n\n```py\n# After\n{after}```\n"


def findings() -> list[Rule]:
    modules = (
        import_module(found.name) for found in walk_packages(to_rivers.__path__, f"{to_rivers.__name__}.")
    )
    rules = {one for module in modules for one in vars(module).values() if isinstance(one, Rule)}
    return sorted({SYNTAX_ERROR, *rules}, key=lambda rule: rule.id)


def ported_example(rule: Rewrite) -> str:
    path, text = Path("example.py"), f"import dagster as dg\n{dedent(rule.example)}"
    return to_rivers.port({path: text, Path("marketing.py"): ""}, Options()).texts[path]


def _section(rule: Rewrite) -> str:
    names = ", ".join(dict.fromkeys(f"`{name.rpartition('.')[2]}`" for name in rule.handlers))
    before, after = dedent(rule.example).lstrip("\n"), ported_example(rule).partition("\n\n")[2]
    return (
        f"## {rule.title}\n\n{fill(rule.summary, 115)}\n\n{fill(f'Handles {names}.', 115)}\n\n"
        f"{_pair(before, after)}"
    )


if __name__ == "__main__":
    sys.stdout.write(page())
