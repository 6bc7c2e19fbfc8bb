"""The ports as commands: `python -m libcst.tool codemod -x rivers_codemods.libcst_command.ToRivers PATH`.

libcst hands over one file at a time, in several processes, and writes each back as soon as it is done. A port
needs the whole project as it was. So the project is ported once, while the arguments are read, and each
process finds its file's result in a temporary folder.
"""

import argparse
import atexit
import os
import shutil
import sys
from hashlib import sha256
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, ClassVar

import libcst as cst
from libcst.codemod import CodemodCommand, CodemodContext

from rivers_codemods.files.discovery import discover
from rivers_codemods.files.source import Source
from rivers_codemods.migration import Options
from rivers_codemods.runner import Plan, plan_files, plan_source
from rivers_dagster.engine import Engine
from rivers_dagster.engines.references import PROJECT_FILES
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Report
from rivers_dagster.findings.formats import Format, render


def _result_file(folder: str, path: str | Path) -> Path:
    return Path(folder, sha256(os.fsencode(os.path.realpath(path))).hexdigest())


def _print_findings(plan: Plan) -> None:
    sys.stderr.write(render(Report(plan.findings), Format.TEXT))


class _PortProject(argparse.Action):
    """A positional argument that takes nothing, and so runs as soon as the paths before it are known."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, *_: Any, **__: Any
    ) -> None:
        if "-" in namespace.path:
            return
        try:
            found = discover(map(Path, namespace.path))
        except RiversDagsterError as error:
            parser.error(str(error))
        # libcst writes only Python files, so project files are reported as any outside the paths are.
        found.files = [path for path in found.files if path.name not in PROJECT_FILES]
        plan = plan_files(found, self.const, Options())
        _print_findings(plan)
        namespace.results = mkdtemp(prefix="rivers-dagster-")
        atexit.register(shutil.rmtree, namespace.results)
        for change in plan.changes:
            _result_file(namespace.results, change.path).write_bytes(change.after)


class _Port(CodemodCommand):
    to: ClassVar[Engine]

    def __init__(self, context: CodemodContext, results: str | None = None) -> None:
        super().__init__(context)
        self.results = results

    @classmethod
    def add_args(cls, arg_parser: argparse.ArgumentParser) -> None:
        arg_parser.add_argument(
            "results", nargs="?", action=_PortProject, const=cls.to, help=argparse.SUPPRESS
        )

    def transform_module_impl(self, tree: cst.Module) -> cst.Module:
        if self.results and self.context.filename:
            result = _result_file(self.results, self.context.filename)
            return cst.parse_module(result.read_bytes()) if result.exists() else tree
        source = Source.decode(Path(self.context.filename or "stdin.py"), tree.bytes)
        plan = plan_source(source, self.to, Options())
        for finding in plan.findings:
            self.warn(f"line {finding.line}: {finding.rule}: {finding.message}")
        return cst.parse_module(plan.changes[0].after) if plan.changes else tree


class ToRivers(_Port):
    DESCRIPTION = "Port Dagster definitions to rivers."
    to = Engine.RIVERS


class ToDagster(_Port):
    DESCRIPTION = "Port rivers definitions to Dagster."
    to = Engine.DAGSTER
