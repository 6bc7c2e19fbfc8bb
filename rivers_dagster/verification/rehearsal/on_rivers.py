"""Rehearsing a rivers repository: reading it, ticking its triggers and launching its jobs."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import astuple, fields, replace
from datetime import datetime
from importlib import import_module
from inspect import CO_VARKEYWORDS
from types import FunctionType, SimpleNamespace
from typing import Any
from unittest.mock import patch

import rivers as rs

from rivers_dagster.engines.importing import describe
from rivers_dagster.engines.rivers.assembled import host_of
from rivers_dagster.engines.rivers.model import Repository
from rivers_dagster.host.runtime import RESOURCE
from rivers_dagster.verification.rehearsal import ported
from rivers_dagster.verification.rehearsal.facts import config_value, resource_facts, tags_of
from rivers_dagster.verification.rehearsal.guard import (
    FunctionReached,
    Guard,
    ResourceStandIn,
    closure_of,
    names_of,
)
from rivers_dagster.verification.rehearsal.launching import Launches
from rivers_dagster.verification.rehearsal.model import (
    DEPLOYMENT,
    FUNCTIONS_BOUND,
    TICKS,
    Aspect,
    Rehearsal,
    Subject,
)
from rivers_dagster.verification.requests import described_request, runtime_of

_log = logging.getLogger(__name__)
_NO_FUNCTION = "It has no function, and rivers fails each tick of such a {}."


def rehearse(repository: Repository, moments: Mapping[str, datetime]) -> Rehearsal:
    """This resolves the repository and replaces its steps' bodies, so it is for a process of its own."""
    host = host_of(repository)
    rehearsal = _Assembled(repository, host).rehearse(moments) if host else _read_plain(repository)
    for kind, triggers in ("schedule", repository.schedules), ("sensor", repository.sensors):
        for each in triggers:
            if each.evaluation_fn is None:
                rehearsal.failures[Subject(kind, each.name)] = _NO_FUNCTION.format(kind)
    return rehearsal


def _read_plain(repository: Repository) -> Rehearsal:
    """rivers calls the functions of a plain repository itself, so nothing can stand in for them."""
    rehearsal = Rehearsal()
    for step in repository.steps:
        policy = getattr(step.definition, "retry", None) or repository.default_retry
        policy = repository.retries[policy] if isinstance(policy, str) else policy
        for node in step.outputs:
            facts = {
                Aspect.GROUP: node.group or "default",
                Aspect.CODE_VERSION: node.code_version,
                Aspect.RETRIES: policy.max_retries if policy else 0,
            }
            rehearsal.note(Subject("asset", node.name), facts)
    for schedule in repository.schedules:
        rehearsal.note(Subject("schedule", schedule.name), {Aspect.TARGET: [schedule.job_name]})
    return rehearsal


class _Assembled:
    """A ported or adapted repository. Its runtime may be a vendored copy, with classes of its own."""

    def __init__(self, repository: Repository, host: Any) -> None:
        self._repository, self._host = repository, host
        self._guard = Guard(runtime_of(host))
        bodies = (body for step in repository.steps for body in _bodies(step.function))
        held = {type(body).__name__: body.definitions for body in bodies}
        self._ported = held["PortedBody"].require() if "PortedBody" in held else None
        tickers = filter(None, map(_ticker, host.triggers.values()))
        bridged = held["DagsterBody"].require() if "DagsterBody" in held else next(tickers, None)
        self._dagster: Any = bridged and bridged.repository
        self._rehearsal = Rehearsal()
        if self._dagster:
            from rivers_dagster.verification.rehearsal import on_dagster

            self._rehearsal = on_dagster.read(
                self._dagster, getattr(getattr(bridged, "defs", None), "jobs", ())
            )

    def rehearse(self, moments: Mapping[str, datetime]) -> Rehearsal:
        self._read_steps()
        self._read_jobs()
        self._read_settings()
        host = self._host
        triggers = [each for each in host.triggers.values() if not _evaluates_conditions(each)]
        if host.jobs or triggers:
            launches = Launches(self._repository, host, self._rehearsal)
            with self._without_setup():
                self._repository.source.resolve(storage=rs.Storage.memory())
                for trigger in triggers:
                    for request in self._tick(trigger, moments.get(trigger.name))[:1]:
                        launches.launch(Subject(trigger.kind, trigger.name), request)
                launches.launch_jobs()
        return self._rehearsal

    def _read_steps(self) -> None:
        if self._ported is None:
            return
        rehearsal, store = self._rehearsal, self._ported.store
        for step in self._repository.steps:
            declared = self._ported.by_key.get(self._host.names.key(step.outputs[0].name))
            if declared and declared.body and _bodies(step.function):
                function: Any = step.function
                for node in declared.nodes:  # what Dagster's stand-in says of it does not count
                    checks = rehearsal.facts.pop(Subject("asset", node.key), {}).get(Aspect.CHECKS, {})
                    rehearsal.note(Subject("asset", node.key), {Aspect.CHECKS: checks})
                ported.read_step(self._ported, declared, step, function.step.batch_size, rehearsal)
        for node in (*store.nodes.values(), *store.foreign.values()):
            subject = Subject("asset", node.key)
            bridged: Any = rehearsal.facts.get(subject, {}).get(Aspect.CHECKS, {})
            rehearsal.note(subject, {Aspect.CHECKS: bridged | ported.checks_of(node)})
        for key, resource in store.pool.definitions.items():
            rehearsal.facts[Subject("resource", key)] = {**resource_facts(resource, False)}

    def _read_jobs(self) -> None:
        for name, plan in self._host.jobs.items():
            if plan.configure:  # it is still Dagster's
                continue
            facts = {
                Aspect.RUN_TAGS: tags_of(plan.tags),
                Aspect.RUN_CONFIG: config_value(plan.run_config or {}),
            }
            if Aspect.OPS not in self._rehearsal.facts.get(Subject("job", name), {}):
                hooks = ported.job_hooks(self._ported, name) if self._ported else []
                facts |= {**ported.retries(plan.retry), Aspect.HOOKS: hooks}
            self._rehearsal.note(Subject("job", name), facts)

    def _read_settings(self) -> None:
        settings = self._host.settings
        limits = {each.name: getattr(settings, each.name) for each in fields(settings)}
        limits["tag_concurrency_limits"] = [list(astuple(each)) for each in settings.tag_concurrency_limits]
        queue = self._repository.run_queue
        limits["max_concurrent_runs"] = queue.max_concurrent_runs if queue else -1
        self._rehearsal.note(DEPLOYMENT, {Aspect.LIMITS: limits})

    @contextmanager
    def _without_setup(self) -> Iterator[None]:
        """rivers sets up the resources that it holds when it resolves the repository."""
        held = (each for key, each in self._repository.resources.items() if key != RESOURCE)
        with ExitStack() as stack:
            for kind in {type(each) for each in held if isinstance(each, rs.Resource)}:
                for method in ("setup", "teardown"):
                    stack.enter_context(patch.object(kind, method, lambda self: None))
            yield

    def _tick(self, trigger: Any, moment: datetime | None) -> list[Any]:
        """Up to the first of the project's functions. Returns the requests of a tick that calls none."""
        subject, rehearsal = Subject(trigger.kind, trigger.name), self._rehearsal
        if trigger.kind == "schedule" and moment is None:
            return []
        with ExitStack() as stack:
            if ticker := _ticker(trigger):
                functions = self._bridged_functions(trigger)
                stack.enter_context(patch.object(ticker, "_resources", _stand_ins_for))
            else:
                functions = self._guard.functions_behind([trigger.tick.function])
                rehearsal.note(subject, self._trigger_facts(trigger, functions))
            rehearsal.done[TICKS] += 1
            try:
                requests = self._evaluate(trigger, functions, moment)
            except FunctionReached as reached:
                if not ticker and [each.__code__ for each in functions] == [reached.code]:
                    self._note_binding(subject, functions[0], reached)
                return []
            except Exception as error:
                rehearsal.failures[subject] = f"Its first tick fails. {describe(error)}"
                return []
        if trigger.kind == "schedule" and not functions:
            rehearsal.note(
                subject, {Aspect.REQUESTS: [described_request(self._host, each) for each in requests]}
            )
        return requests

    def _evaluate(self, trigger: Any, functions: list[FunctionType], moment: datetime | None) -> list[Any]:
        pool = trigger.open_resources

        @contextmanager
        def open_stand_ins(keys: list[str]) -> Iterator[dict[str, ResourceStandIn]]:
            for key in keys:
                pool.__self__.require(key, trigger.name)
            yield {key: ResourceStandIn(key) for key in keys}

        trigger = replace(trigger, open_resources=open_stand_ins)
        scheduled = moment if trigger.kind == "schedule" else None
        with self._guard.stopping_at(functions):
            outcome = trigger.evaluate(_log, scheduled_execution_time=scheduled, is_preview=True)
            if (watches := trigger.tick.watches) and trigger.tick.function in functions:
                # There is no event yet, so the function is called as it would be for one.
                ticks = import_module(f"{self._guard.runtime}.host.triggers.ticks")
                event = [SimpleNamespace()] * isinstance(watches, ticks.WatchedAssets)
                function = trigger.tick.function
                tick = ticks.Tick(function, evaluate=lambda context: ticks.call(function, context, *event))
                replace(trigger, tick=tick).evaluate(_log, is_preview=True)
        return list(outcome.requests)

    def _note_binding(self, subject: Subject, function: FunctionType, reached: FunctionReached) -> None:
        given = dict(reached.arguments)
        if reached.code.co_flags & CO_VARKEYWORDS:  # a decorator's wrapper has them in its **kwargs
            given |= next((each for each in given.values() if isinstance(each, dict)), {})
        taken = {
            name: f"the resource {each.key}"
            for name, each in given.items()
            if isinstance(each, ResourceStandIn)
        }
        self._rehearsal.note(subject, {Aspect.PARAMETERS: taken})
        self._rehearsal.done[FUNCTIONS_BOUND] += 1

    def _bridged_functions(self, trigger: Any) -> list[FunctionType]:
        from rivers_dagster.verification.rehearsal import on_dagster

        find = self._dagster.get_schedule_def if trigger.kind == "schedule" else self._dagster.get_sensor_def
        return on_dagster.functions_of(find(trigger.dagster_name))

    def _trigger_facts(self, trigger: Any, functions: list[FunctionType]) -> dict[Aspect, object]:
        target, watches = trigger.target, trigger.tick.watches
        jobs = [target.job_name] if target.job_name else [job.name for job in trigger.tick.jobs]
        facts: dict[Aspect, object] = {
            Aspect.FUNCTIONS: names_of(functions),
            Aspect.TARGET: sorted(map(str, jobs)),
        }
        if trigger.kind == "schedule":
            facts[Aspect.RUN_TAGS] = tags_of(trigger.declared.tags)
        elif hasattr(watches, "status"):
            facts[Aspect.WATCHES] = {"status": watches.status, "jobs": watches.described}
        else:
            facts[Aspect.WATCHES] = watches and sorted(
                map(str, watches.selection.resolve(self._host.catalog))
            )
        return facts


def _bodies(function: object) -> tuple[Any, ...]:
    return getattr(getattr(function, "step", None), "bodies", ())


def _ticker(trigger: Any) -> Any:
    """What evaluates a trigger that is still Dagster's."""
    function = trigger.tick.function
    method = getattr(closure_of(function).get("evaluate"), "func", function)  # a schedule's is for one cron
    ticker = getattr(method, "__self__", None)
    return ticker if type(ticker).__name__ == "Ticker" else None


def _evaluates_conditions(trigger: Any) -> bool:
    return ".host.automation." in (getattr(trigger.tick.function, "__module__", None) or "")


def _stand_ins_for(trigger: Any) -> dict[str, ResourceStandIn]:
    return {key: ResourceStandIn(key) for key in trigger.required_resource_keys}
