"""rivers' dbt project and resource, with the arguments that dagster-dbt's take."""

import os
import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

from dbt.clients.yaml_helper import load_yaml_text
from pydantic import Field, PrivateAttr, field_validator
from rivers.integrations import dbt as rivers_dbt

from rivers_dagster.compat.execution.context import AssetContext
from rivers_dagster.compat.integrations.base import Integration
from rivers_dagster.compat.integrations.dbt.definition import DbtDefinition
from rivers_dagster.compat.integrations.dbt.invocation import DbtCliInvocation, DbtCommand
from rivers_dagster.compat.integrations.dbt.manifest import Manifest, ManifestSource
from rivers_dagster.compat.integrations.dbt.translator import DagsterDbtTranslator
from rivers_dagster.compat.integrations.multi_assets import RunningStep, running_step
from rivers_dagster.compat.resources.definitions import ResourceContext
from rivers_dagster.compat.utilities import get_logger

_PREPARED = "RIVERS_DAGSTER_DBT_PREPARED"
"""The manifests that this process or its parent wrote, so that a step's worker does not parse again."""


def _is_dev() -> bool:
    return os.getenv("RIVERS_DEPLOYMENT") == "dev" or bool(os.getenv("DAGSTER_IS_DEV_CLI"))


class DbtProject(rivers_dbt.DbtProject):
    packaged_project_dir: Path | None = None
    state_path: Path | None = None
    prepare_project_cli_args: tuple[str, ...] | None = None

    def __init__(self, project_dir: str | Path, **given: Any) -> None:
        packaged = given.get("packaged_project_dir")
        if packaged and Path(packaged).exists() and not _is_dev():
            project_dir = packaged
        given["profiles_dir"] = Path(given.get("profiles_dir") or project_dir).resolve()
        if state := given.get("state_path"):
            given["state_path"] = Path(project_dir, state).resolve()
        super().__init__(project_dir, **given)

    @property
    def name(self) -> str:
        return str(load_yaml_text((self.project_dir / "dbt_project.yml").read_text("utf-8"))["name"])

    @property
    def preparer(self) -> SimpleNamespace:
        return SimpleNamespace(prepare=DbtProject.prepare, prepare_if_dev=DbtProject.prepare_if_dev)

    def prepare(self) -> None:
        """Install the project's packages, and write its manifest."""
        resource = DbtCliResource(self)
        if any((self.project_dir / name).exists() for name in ("packages.yml", "dependencies.yml")):
            resource.cli(["deps", "--quiet"], target_path=self.target_path).wait()
        if self.prepare_project_cli_args:
            resource.cli(self.prepare_project_cli_args, target_path=self.target_path).wait()
        else:
            super().prepare()

    def prepare_if_dev(self) -> None:
        """Prepare the project under `rivers dev`, and under Dagster's `dev`."""
        prepared = os.getenv(_PREPARED, "").split("\n")
        if _is_dev() and str(self.manifest_path) not in prepared:
            self.prepare()
            os.environ[_PREPARED] = "\n".join([*prepared, str(self.manifest_path)])


class DbtCliResource(Integration):
    """Runs each command through rivers' `DbtResource`."""

    project_dir: str
    global_config_flags: list[str] = Field(default_factory=list)
    profiles_dir: str | None = None
    profile: str | None = None
    target: str | None = None
    dbt_executable: str = Field(default_factory=lambda: "dbtf" if shutil.which("dbtf") else "dbt")
    """If no `dbt` is on the path, that is the dbt-core that is installed."""
    state_path: str | None = None

    _started: list[DbtCliInvocation] = PrivateAttr(default_factory=list)

    def __init__(self, project_dir: str | Path | DbtProject, **given: Any) -> None:
        given = {name: value for name, value in given.items() if value is not None}
        if isinstance(project_dir, DbtProject):
            shared = {"profiles_dir", "profile", "target", "state_path"}
            given = project_dir.model_dump(include=shared, exclude_none=True) | given
            project_dir = project_dir.project_dir
        elif given.get("state_path"):
            given["state_path"] = Path(project_dir, given["state_path"])
        given["project_dir"] = project_dir
        super().__init__(**{name: str(one) if isinstance(one, Path) else one for name, one in given.items()})

    @field_validator("project_dir", "profiles_dir", "state_path")
    @classmethod
    def _absolute(cls, path: str | None) -> str | None:
        """dbt runs in the project's folder, where a relative path would mean another."""
        return path and str(Path(path).resolve())

    @contextmanager
    def yield_for_execution(self, context: ResourceContext) -> Iterator[Self]:
        """A command that the step never waits for still runs to its end."""
        self._started = []
        with super().yield_for_execution(context):
            yield self
            for invocation in self._started:
                invocation.is_successful()

    def get_defer_args(self) -> list[str]:
        return ["--defer", "--defer-state", str(self.state_path)] if self.get_state_args() else []

    def get_state_args(self) -> list[str]:
        has_state = self.state_path and Path(self.state_path, "manifest.json").exists()
        return ["--state", str(self.state_path)] if has_state else []

    def cli(
        self,
        args: Sequence[str],
        *,
        raise_on_error: bool = True,
        manifest: ManifestSource | None = None,
        dagster_dbt_translator: DagsterDbtTranslator | None = None,
        context: AssetContext | None = None,
        target_path: Path | None = None,
    ) -> DbtCliInvocation:
        """Start a command. With the context of a `@dbt_assets`, it runs on what the run selected."""
        step = running_step(context, DbtDefinition) if context else None
        checks = _chosen_checks(context, step) if context and step else {}
        folder, is_exact = uuid.uuid4().hex[:7], False
        if context and step:
            definition = step.definition
            subset, is_exact = _subset(context, step, checks)
            args = [*args, *definition.selection_args(subset)]
            folder = f"{context.op.name}-{context.run.run_id[:7]}-{folder}"
        else:
            translator = dagster_dbt_translator or DagsterDbtTranslator()
            definition = DbtDefinition(Manifest.of(manifest or {}), translator)
        resource = rivers_dbt.DbtResource(
            project_dir=definition.project_dir or self.project_dir,
            profiles_dir=self.profiles_dir,
            profile=self.profile,
            target=self.target,
            executable=shutil.which("dbt") if self.dbt_executable == "dbt" else self.dbt_executable,
        )
        artifacts = resource.project_dir / (
            target_path or Path(os.getenv("DBT_TARGET_PATH", "target"), folder)
        )
        log = context.log if context else get_logger("dbt")
        command = DbtCommand(resource, [*self.global_config_flags, *args], artifacts, log, is_exact)
        self._started.append(
            invocation := DbtCliInvocation(command, definition, step, checks, raise_on_error)
        )
        return invocation


def _subset(
    context: AssetContext, step: RunningStep[DbtDefinition], checks: Mapping[str, tuple[str, str]]
) -> tuple[list[str] | None, bool]:
    """The nodes to select, or None for all; and whether dbt must be kept from adding their other tests."""
    built, nodes = set(step.selected.values()), context.nodes
    usual = {(node.key, spec.name) for node in nodes if node.key in built for spec in node.check_specs}
    is_exact = not usual.issubset(checks.values())
    if len(built) == len(step.keys) and not is_exact:
        return None, False
    return [
        *step.selected,
        *(own for own, (key, _) in checks.items() if is_exact or key not in built),
    ], is_exact


def _chosen_checks(context: AssetContext, step: RunningStep[DbtDefinition]) -> dict[str, tuple[str, str]]:
    """By the unique id of their tests."""
    chosen = set(context.selected_checks)
    every = {own: step.definition.check_of(own, step.keys) for own in step.definition.tests}
    return {own: check for own, check in every.items() if check in chosen}
