"""Carrying out a plan on one side, in the process that has loaded it."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Protocol

from dotenv import dotenv_values
from pydantic import BaseModel

from rivers_dagster.engine import Engine
from rivers_dagster.engines.importing import describe
from rivers_dagster.engines.targets import Loaded
from rivers_dagster.launch.scrubbing import Scrubber
from rivers_dagster.launch.secrets import SECRET_TYPES
from rivers_dagster.verification.execution.outcomes import ADDED, NOT_LAUNCHED
from rivers_dagster.verification.execution.plan import Results, RunPlan, dynamic_keys, partition_for
from rivers_dagster.verification.rehearsal.model import Subject
from rivers_dagster.verification.values import field_value, masked

Outcome = dict[str, object]
_STACK_TRACE = re.compile(r"\n+Stack Trace:\n(  File .*\n(    .*\n)*)*")
"""Dagster quotes its own in the message for a variable that is not set."""


class Runner(Protocol):
    @property
    def resources(self) -> Sequence[object]: ...

    def tick(self, trigger: Subject, moment: datetime | None) -> Outcome: ...

    def add_partitions(self, name: str, keys: Sequence[str]) -> None: ...

    def materialize(self, assets: Sequence[str], partition: str | None) -> Mapping[str, Outcome]: ...


def prepare(plan: RunPlan) -> None:
    """Before the project is imported. Dagster's commands read `.env` too."""
    os.environ.update({name: text for name, text in dotenv_values(".env").items() if text is not None})
    os.environ["RIVERS_DAGSTER_STORAGE"] = str(plan.scratch / "storage")


def execute(loaded: Loaded, plan: RunPlan, moments: Mapping[str, datetime]) -> Results:
    runner, results = _runner(loaded, plan), Results()
    added: dict[str, list[str]] = defaultdict(list)
    for trigger in plan.triggers:
        try:
            outcome = runner.tick(trigger, moments.get(trigger.name) if trigger.kind == "schedule" else None)
        except Exception as error:
            outcome = {"failure": root_cause(error)}
        results.outcomes[trigger] = outcome
        changes = outcome.get(ADDED)
        for name, keys in changes.items() if isinstance(changes, dict) else ():
            added[name] += keys
    for name, keys in added.items():
        runner.add_partitions(name, keys)
    for stage in plan.stages:
        subjects = [Subject("asset", key) for key in stage.assets]
        key = partition_for(stage.partitions, plan.partition, added) if stage.partitions else None
        if stage.partitions and key is None:
            results.not_run |= dict.fromkeys(subjects, "It has no partition yet. Name one with --partition.")
            continue
        try:
            for name, text in dynamic_keys(stage.partitions, key) if stage.partitions and key else ():
                runner.add_partitions(name, [text])
            outcomes = runner.materialize(stage.assets, key)
        except Exception as error:
            reason = _STACK_TRACE.sub("", describe(error))
            outcomes = {asset: {"failure": f"{NOT_LAUNCHED} {reason}"} for asset in stage.assets}
        results.outcomes |= {each: outcomes[each.name] for each in subjects}
    scrubber = Scrubber(private=[dict(os.environ), *map(_as_used, runner.resources)])
    results.outcomes = {subject: _masked(each, scrubber) for subject, each in results.outcomes.items()}
    return results


def _as_used(value: object) -> object:
    """A resource's fields with their variables read, so that one named `password` is known for a secret."""
    if hasattr(type(value), "env_var_name"):
        return os.environ.get(getattr(value, "env_var_name", ""))
    if isinstance(value, BaseModel):
        value = {name: field_value(value, name) for name in type(value).model_fields if name in vars(value)}
    if isinstance(value, dict):
        return {name: _as_used(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_used, value))
    return value if isinstance(value, (str, *SECRET_TYPES)) else None


def _masked(outcome: Outcome, scrubber: Scrubber) -> Outcome:
    return {
        name: scrubber.error_text(str(each)) if name == "failure" and each else masked(each, scrubber.text)
        for name, each in outcome.items()
    }


def root_cause(error: BaseException) -> str:
    """Dagster wraps what a function raises."""
    while type(error).__module__.startswith("dagster") and error.__cause__:
        error = error.__cause__
    return f"{type(error).__name__}: {error}"


def _runner(loaded: Loaded, plan: RunPlan) -> Runner:
    if loaded.engine is Engine.DAGSTER:
        from rivers_dagster.verification.execution.on_dagster import DagsterRunner

        return DagsterRunner(loaded.value, plan.scratch)
    from rivers_dagster.verification.execution.on_rivers import RiversRunner

    return RiversRunner(loaded.value)
