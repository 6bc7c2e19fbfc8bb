"""Run config for Dagster definitions, and the launch documents that it becomes under `from_dagster`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import dagster as dg

from rivers_dagster.engines.dagster.configurables import Configurables, Step
from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.host.names import Names
from rivers_dagster.launch.dagster_configs import ResourceConfig, StepConfig
from rivers_dagster.launch.execution import execution_to_run_config, no_counterpart, sections_to_document
from rivers_dagster.launch.problems import (
    DIFFERS,
    INVALID,
    MISSING,
    NO_COUNTERPART,
    UNKNOWN,
    Path,
    Problem,
    dotted,
)
from rivers_dagster.launch.secrets import is_public
from rivers_dagster.launch.surface import MOST_HINTS, Conversion, Entry, Surface, at, put
from rivers_dagster.launch.value_checks import check, is_env_reference, suggest


class DagsterSurface(Surface):
    """`job` says which job of ops a run config is for, where the names of its ops do not."""

    resources: Mapping[str, ResourceConfig]

    def __init__(self, defs: dg.Definitions, job: str | None = None, renames: bool = False) -> None:
        """With `renames`, the asset `a/b` is `a__b`, as in the repository that `from_dagster` builds."""
        self.configurables = found = Configurables(defs)
        if renames:
            self.names = Names([*found.external, *(name for step in found.steps for name in step.names)])
        self._steps = [replace(step, names=tuple(self.names.names(step.names))) for step in found.steps]
        self._job = job
        self.steps = {name: step for step in self._steps for name in step.names}
        entries = dict.fromkeys(self.names.names(found.external), Entry(None, {}))
        for step in self._steps:
            siblings = tuple(sorted(step.names)) if len(step.names) > 1 else ()
            entries |= dict.fromkeys(
                step.names, Entry(StepConfig(step) if step.slots else None, {}, siblings)
            )
        self.entries = entries
        # rivers has one namespace for assets and resources.
        self.resources = {
            f"{key}_resource" if key in entries else key: ResourceConfig(key, resource)
            for key, resource in found.resources.items()
        }
        self.fixed_resources = set(defs.resources or ()) - found.resources.keys()
        if job is not None and job not in found.job_names:
            raise RiversDagsterError(f"There is no job {job!r}.{did_you_mean(job, found.job_names)}")

    def members(self, job: str) -> list[str]:
        own = [name for name, step in self.steps.items() if step.is_job and step.node.name == job]
        return own or self.names.names(self.configurables.assets_of(job))

    def to_run_config(self, document: dict[str, Any]) -> Conversion:
        conversion = Conversion()
        for name, given in document.get("assets", {}).items():
            if given.get("metadata"):
                message = "Dagster cannot change an asset's metadata for one run. Change the definition."
                conversion.problems.append(Problem(NO_COUNTERPART, ("assets", name, "metadata"), message))
            config = self.entries[name].config
            if isinstance(config, StepConfig) and "config" in given:
                for place, path, value in config.to_run_config(given["config"]):
                    origin = ("assets", name, "config", *place)
                    if at(conversion.result, path, value) != value:
                        message = f"Dagster has one config for this and {dotted(conversion.origins[path])}."
                        conversion.problems.append(
                            Problem(NO_COUNTERPART, origin, f"{message} Make them equal.")
                        )
                    conversion.put(path, value, origin)
        for key, values in document.get("resources", {}).items():
            resource = self.resources[key]
            if not values.items() <= resource.current.items():
                conversion.problems += _withheld(resource.kept(values), resource, ("resources", key))
                path = ("resources", resource.key, "config")
                conversion.put(path, resource.to_run_config(values), ("resources", key))
        execution_to_run_config(document, conversion, has_async_limit=False)
        return conversion

    def to_document(self, run_config: dict[str, Any]) -> Conversion:
        conversion = Conversion()
        ops = run_config.get("ops") or {}
        carried: set[Path] = set()
        for step in self._steps_of(ops, conversion):
            config = StepConfig(step)
            for place, (path, schema, _) in config.slots.items() if step.names else ():
                if (given := at(run_config, path)) is not None:
                    carried.add(path)
                    # rivers reads only the first selected output's config, and any output may be that.
                    for name in step.names:
                        conversion.put(("assets", name, "config", *place), schema.to_document(given), path)
            for name in step.ops & ops.keys():
                conversion.problems += _left_over(step, ops[name], ("ops", name), carried)
        keys = {resource.key: key for key, resource in self.resources.items()}
        for name, resource in (run_config.get("resources") or {}).items():
            if (given := at(resource, ("config",))) is not None:
                self._read_resource(keys.get(name, name), given, ("resources", name, "config"), conversion)
        sections_to_document(run_config, conversion)
        return conversion

    def _steps_of(self, ops: Mapping[str, Any], conversion: Conversion) -> list[Step]:
        """One run is of assets, or of one job of ops."""
        jobs = {step.node.name: step for step in self._steps if step.is_job}
        assets: defaultdict[str, list[Step]] = defaultdict(list)
        for step in self._steps:
            if not step.is_job:
                assets[step.node.name].append(step)
        if self._job in jobs:
            fitting = [jobs[self._job]]
        elif self._job is None and not ops.keys() <= assets.keys():
            fitting = [step for step in jobs.values() if ops.keys() <= step.ops]
        else:
            fitting = []
        if len(fitting) > 1:
            names = ", ".join(step.node.name for step in fitting)
            conversion.problems.append(Problem(INVALID, ("ops",), f"These ops are in {names}. Name the job."))
            return []
        known = fitting[0].ops if fitting else assets.keys()
        every = {*known, *(op for step in jobs.values() for op in step.ops if not self._job)}
        for name in (name for name in ops if name not in known):
            if name not in every:
                hint = suggest(name, every) if len(conversion.problems) < MOST_HINTS else ""
                conversion.problems.append(Problem(UNKNOWN, ("ops", name), f"Unknown op.{hint}"))
            elif ops.keys() <= every:
                conversion.problems.append(
                    Problem(UNKNOWN, ("ops", name), "No job has this op and the others.")
                )
        return fitting or [step for name in ops for step in assets.get(name, ())]

    def _read_resource(self, key: str, given: Any, path: Path, conversion: Conversion) -> None:
        resource = self.resources.get(key)
        values = resource.schema.to_document(given) if resource else given
        if resource and isinstance(values, dict):
            conversion.problems += (
                each for each in check(resource.whole, values, path) if each.rule is MISSING
            )
            reset = resource.reset(values)
            conversion.problems += _withheld(reset, resource, path)
            for place, value in reset.items():
                message = "Dagster puts this back to its class's default, so the document does too."
                conversion.problems.append(Problem(DIFFERS, (*path, *place), message))
                put(values, place, value)
            values = _without_repeats(resource, values)
        conversion.put(("resources", key), values, path)


def _without_repeats(resource: ResourceConfig, values: dict[str, Any]) -> dict[str, Any]:
    """Drop what run config holds only so that Dagster does not reset it."""
    for place, value in resource.kept({}).items():
        if place[0] in values and values[str(place[0])] == value:
            values = {name: part for name, part in values.items() if name != place[0]}
    return values


def _withheld(added: Mapping[Path, Any], resource: ResourceConfig, path: Path) -> Iterator[Problem]:
    """A conversion must not copy a secret from the definitions into its result."""
    for place, value in added.items():
        field = resource.whole.fields.get(str(place[0]))
        is_secret = field is not None and (field.secret or field.form.holds_secret())
        if value and not is_env_reference(value) and (is_secret or not is_public(str(place[-1]), value)):
            message = (
                "Dagster replaces a resource's config whole, and this value may be a secret, so it is not "
                "copied from the definitions. Set it here, for example as {env: NAME}."
            )
            yield Problem(MISSING, (*path, *place), message)


def _left_over(step: Step, node: Any, path: Path, carried: set[Path]) -> Iterator[Problem]:
    """What an op's run config holds that no document can."""
    for part, value in (node or {}).items():
        if part == "ops":
            for name, inner in (value or {}).items():
                known = step.nodes_in(tuple(map(str, path[1::2])))
                if name in known:
                    yield from _left_over(step, inner, (*path, part, name), carried)
                else:
                    yield Problem(UNKNOWN, (*path, part, name), f"Unknown op.{suggest(name, known)}")
        elif value in (None, {}) or (*path, part) in carried:
            continue
        elif part != "config":
            yield no_counterpart((*path, part))
        elif step.names:
            yield Problem(UNKNOWN, (*path, part), f"{path[-1]} takes no config.")
        else:
            yield Problem(NO_COUNTERPART, (*path, part), "A launch document cannot configure an asset check.")
