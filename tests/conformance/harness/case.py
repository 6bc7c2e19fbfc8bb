"""Reading a case file: a Dagster project, its settings and its scenario."""

import ast
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from importlib.metadata import version
from pathlib import Path
from textwrap import dedent

from packaging.version import Version

CASES = Path(__file__).parents[1] / "cases"
ROUTES = ("dagster", "adapted", "ported")


@dataclass(frozen=True)
class Settings:
    """What a case can set, each as a literal under the field's name in capitals."""

    files: Mapping[str, str] = field(default_factory=dict)
    module: str = "definitions"
    env: Mapping[str, str] = field(default_factory=dict)
    needs: tuple[str, ...] = ()
    needs_dagster: str = "1.12"
    now: str | None = None
    bridged: tuple[str, ...] = ()
    imports_dagster: bool = False
    migrate: tuple[str, ...] = ()
    example: str | None = None
    edits: Mapping[str, str] = field(default_factory=dict)
    own_executor: bool = False
    commands: bool = False
    differs: Mapping[str, str] = field(default_factory=dict)
    xfail: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Case:
    path: Path
    project: str
    """The file, with blank lines in the place of its settings and scenario."""
    scenario: ast.FunctionDef
    settings: Settings

    @property
    def name(self):
        return f"{self.path.parent.name}/{self.path.stem}"

    @property
    def is_supported(self):
        return Version(version("dagster")) >= Version(self.settings.needs_dagster)

    @property
    def calls(self):
        """The names of the methods that the scenario calls."""
        return {node.attr for node in ast.walk(self.scenario) if isinstance(node, ast.Attribute)}

    @property
    def uses_daemon(self):
        return not self.calls.isdisjoint({"start", "tick", "backfill"})

    def files(self):
        """The project's files by relative path. The case's own module is `definitions.py`."""
        side = {name: dedent(text).lstrip("\n") for name, text in self.settings.files.items()}
        return {"definitions.py": self._with_example() if self.settings.example else self.project, **side}

    def _with_example(self):
        from rivers_codemods.to_rivers.rules.catalog import RULES

        example = dedent(next(rule.example for rule in RULES if rule.title == self.settings.example))
        for old, new in self.settings.edits.items():
            assert old in example, f"The example no longer has {old!r}."
            example = example.replace(old, new)
        imports = (
            node for node in ast.parse(self.project).body if isinstance(node, ast.Import | ast.ImportFrom)
        )
        lines, end = self.project.splitlines(keepends=True), max(node.end_lineno for node in imports)
        return "".join([*lines[:end], example, *lines[end:]])

    def write(self, folder):
        if (side := self.path.with_suffix("")).is_dir():
            shutil.copytree(side, folder)
        for name, text in self.files().items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        shutil.copy(Path(__file__).with_name("probe.py"), folder)


def read(path):
    lines = path.read_text().splitlines(keepends=True)
    names = {each.name.upper(): each.name for each in fields(Settings)}
    settings, scenario = {}, None
    for node in ast.parse("".join(lines), path).body:
        match node:
            case ast.FunctionDef(name="scenario"):
                scenario = node
            case ast.Assign(targets=[ast.Name(id=name)]) if name in names:
                settings[names[name]] = ast.literal_eval(node.value)
            case _:
                continue
        lines[node.lineno - 1 : node.end_lineno] = "\n" * (node.end_lineno - node.lineno + 1)
    assert scenario, f"{path} has no `scenario(engine)`."
    pins = any(isinstance(node, ast.Assert) for node in ast.walk(scenario))
    assert pins, f"The scenario of {path} asserts nothing, so three empty results would pass."
    return Case(path, "".join(lines).rstrip() + "\n", scenario, Settings(**settings))


def cases(area="*"):
    return [read(path) for path in sorted(CASES.glob(f"{area}/*.py"))]
