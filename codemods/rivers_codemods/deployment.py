"""Findings for the Dockerfiles, Compose files, Helm values, CI steps and scripts that run Dagster."""

import os
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from rivers_codemods.files.source import UnreadableSource, read_source
from rivers_dagster.engines.references import PROJECT_FILES, named_by_project, resolve
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Finding, Location, Rule, Severity

RUNS_DAGSTER = Rule("runs-dagster", Severity.WARNING, "A deployment file or script runs Dagster.")
WORKSPACE = Rule("workspace", Severity.WARNING, "Each code location of a workspace is a process in rivers.")

_GAP = r"""(?:["',\\ \t]|\n[ \t]*(?:- )?)+"""
"""Between the words of a command, which may be a line, a JSON array or a YAML list."""
_SERVE = "rivers serve {module} --surreal-endpoint URL"
_PYTHON = 'python -c "from {module} import repo; repo'
_HELM = "rivers' Helm chart, with a CodeLocation whose `module` is {module}"
_REPLACEMENTS = {
    "(?:dagster|dg) dev": "`rivers dev {module}`",
    "(?:dagster-webserver|dagit)(?= --?[a-z])|(?:CMD|ENTRYPOINT|command:|entrypoint:|exec|run)[ ]*\\[? "
    "(?:dagster-webserver|dagit)": "`rivers dev {module} --surreal-endpoint URL`, which is the daemon too",
    "dagster-daemon run": f"`{_SERVE}`, unless `rivers dev` runs that module already",
    "dagster (?:api grpc|code-server start)": f"`{_SERVE}`, which is the daemon too",
    "dagster asset materialize|dg launch --assets": (
        f'`rivers materialize {{module}}`, or for some assets `{_PYTHON}.materialize([NAME])"`'
    ),
    "dagster job (?:execute|launch)|dg launch --job": f'`{_PYTHON}.get_job(NAME).execute()"`',
    "dagster job backfill": "`rivers backfill {module} --assets NAMES --from KEY --to KEY`",
    "dagster definitions validate|dg check defs": f'`{_PYTHON}.validate()"`',
    "dagster instance migrate": "`rivers db migrate`",
    "dagster-dbt project prepare-and-package": "`dbt deps && dbt parse`",
    "dagster-cloud (?:ci|serverless|deployment|workspace)|dg plus deploy": _HELM,
    "dagster-io/dagster-cloud-action": _HELM,
    "(?:dagster-user-deployments|dagster(?:ApiGrpcArgs|Webserver|Daemon)|codeServerArgs)(?=:)": _HELM,
    "(?:pip3?|uv) (?:install|add)[^\\n&;]*?[ ]dagster(?![\\w-])": "`pip install rivers-dagster`",
}
_SPACE = re.compile(r"(?<!\[) ")
_COMMANDS = [
    (rf"(?<![\w.-])(?:{_SPACE.sub(lambda _: _GAP, pattern)})(?![\w-])", replacement)
    for pattern, replacement in _REPLACEMENTS.items()
]
_MAY_HAVE_COMMAND = re.compile(r"(dagster|dg)(?![._])|dagit|codeServerArgs")
"""Unlike a component's file, which only names Python's modules."""
_COMMENT = re.compile(r"(?:^|(?<=\s))#.*", re.MULTILINE)


def deployment_findings(
    files: Collection[Path], entry_points: Iterable[Path], variables: Mapping[str, str]
) -> Iterator[Finding]:
    """`entry_points` are the modules that have a `repo` after the port, and `variables` its other names."""
    module = _only_module(files, entry_points) or "MODULE"
    for path in (each for each in files if each.suffix != ".py"):
        with suppress(UnreadableSource):
            text = read_source(path, "utf-8-sig").text
            if path.name.startswith("workspace."):
                yield from _workspace(path, variables)
            elif _MAY_HAVE_COMMAND.search(text):
                yield from _commands(path, _COMMENT.sub("", text), module)


def _only_module(files: Collection[Path], entry_points: Iterable[Path]) -> str | None:
    with suppress(RiversDagsterError):
        folders = dict.fromkeys(path.parent for path in files if path.name in PROJECT_FILES)
        named = {one.module for folder in folders for one in named_by_project(folder) if not one.autoload}
        modules = named or {resolve(path).module for path in entry_points}
        return modules.pop() if len(modules) == 1 else None
    return None


def _commands(path: Path, text: str, module: str) -> Iterator[Finding]:
    for pattern, replacement in _COMMANDS:
        for match in re.finditer(pattern, text):
            at = Location(str(path), text.count("\n", 0, match.start()) + 1)
            yield RUNS_DAGSTER.finding(f"This runs Dagster. Use {replacement.format(module=module)}.", at)


def _workspace(path: Path, variables: Mapping[str, str]) -> Iterator[Finding]:
    with suppress(RiversDagsterError):
        references = named_by_project(path.parent)
        if len(references) > 1:
            ids = [one.location_name or one.module for one in references]
            if len(set(ids)) < len(ids):
                ids = [f"{name}-{number}" for number, name in enumerate(ids, 1)]
            commands = (
                f"  RIVERS_CODE_LOCATION_ID={shlex.quote(name)} "
                f"PYTHONPATH={shlex.quote(os.path.relpath(one.root))} {_SERVE.format(module=one.module)}"
                + (
                    f" --repo-var {variables[one.attribute]}"
                    if one.attribute and one.attribute in variables
                    else ""
                )
                for name, one in zip(ids, references, strict=True)
            )
            message = "Run `rivers db migrate` on one SurrealDB server, and start each code location on it:"
            yield WORKSPACE.finding("\n".join([message, *commands]), Location(str(path), 1))
