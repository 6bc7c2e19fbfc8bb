"""Config classes for rivers' launch dialog under `from_dagster`, and their values as run config."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import cached_property
from typing import Any, ClassVar
from uuid import UUID, uuid4
from weakref import WeakValueDictionary

import dagster as dg
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import InitErrorDetails, PydanticCustomError

from rivers_dagster.launch.dagster_configs import StepConfig
from rivers_dagster.launch.dagster_surface import DagsterSurface
from rivers_dagster.launch.document import plain
from rivers_dagster.launch.forms import loosened, write_schema
from rivers_dagster.launch.problems import MISSING, Problem
from rivers_dagster.launch.surface import Config, at, check_config, put


class _Judge:
    """Holds Dagster's objects, so it arrives empty in a worker. Dagster checks the step's config there."""

    def __init__(self, config: Config | None = None, is_complete: bool = True) -> None:
        self.config = config
        self.is_complete = is_complete
        self._token = uuid4()
        _JUDGES[self._token] = self

    def __reduce__(self) -> tuple[Callable[[UUID], "_Judge"], tuple[UUID]]:
        return _judge_here, (self._token,)

    def schema(self) -> dict[str, Any]:
        if self.config is None:
            return {"type": "object"}
        return write_schema(self.config.form if self.is_complete else loosened(self.config.form))

    def problems(self, values: dict[str, Any]) -> list[Problem]:
        problems = check_config(self.config, plain(values), ()) if self.config else []
        return [problem for problem in problems if self.is_complete or problem.rule is not MISSING]


_JUDGES: WeakValueDictionary[UUID, _Judge] = WeakValueDictionary()


def _judge_here(token: UUID) -> _Judge:
    # A class that is unpickled where it was made is that same class, with its attributes set anew.
    return _JUDGES.get(token) or _Judge()


class Values(BaseModel):
    """Holds just what a launch set, so that Dagster fills in its own defaults and environment variables."""

    # No defer_build: it looks up the caller's frames, and a thread of rivers' daemon has none.
    model_config = ConfigDict(extra="allow", hide_input_in_errors=True)
    judge: ClassVar[_Judge]

    @classmethod
    def model_json_schema(cls, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return {"title": cls.__name__, **cls.judge.schema()}

    @model_validator(mode="before")
    @classmethod
    def _check(cls, values: dict[str, Any]) -> dict[str, Any]:
        details = [
            InitErrorDetails(
                type=PydanticCustomError(
                    "missing" if each.rule is MISSING else "launch", "{why}", {"why": each.message}
                ),
                loc=each.path,
                input=None,
            )
            for each in cls.judge.problems(values)
        ]
        if details:
            raise ValidationError.from_exception_data(cls.__name__, details, hide_input=True)
        return values


class StandIn(Values):
    """Takes the place of a Dagster resource, which each step sets up by itself."""

    def setup(self) -> None:
        pass

    def teardown(self) -> None:
        pass


def _judged(base: type[Values], judge: _Judge) -> type[Values]:
    return type(base.__name__, (base,), {"__module__": __name__, "__qualname__": "Launch", "judge": judge})


class Dialog:
    def __init__(self, defs: dg.Definitions, has_ported_triggers: bool = False) -> None:
        self._has_ported_triggers = has_ported_triggers
        self._surface = DagsterSurface(defs)
        self._classes: dict[object, type[Values]] = {}

    def config_class(self, name: str) -> type[BaseModel] | None:
        config = self._surface.entries[name].config
        if not isinstance(config, StepConfig):
            return None
        key = tuple((nodes[1:], each.type.key, each.model) for nodes, each in config.step.slots.items())
        key = (*key, config.step.node.name) if config.step.is_job else key
        if key not in self._classes:
            # rivers builds the class without the run config of a job, schedule or sensor.
            is_complete = not (self._has_ported_triggers or self._surface.configurables.has_own_run_config)
            self._classes[key] = _judged(Values, _Judge(config, is_complete))
        return self._classes[key]

    @cached_property
    def _stand_ins(self) -> dict[str, Values]:
        return {
            key: _judged(StandIn, _Judge(resource)).model_construct(**resource.prefilled())
            for key, resource in self._surface.resources.items()
        }

    def resources(self) -> dict[str, Any]:
        return dict(self._stand_ins)

    def resource_keys(self, name: str) -> list[str]:
        step = self._surface.steps.get(name)
        needed = self._surface.configurables.resources_of(step) if step else ()
        return [key for key, resource in self._surface.resources.items() if resource.key in needed]

    def run_config(
        self,
        name: str,
        config: BaseModel | None,
        resources: Mapping[str, BaseModel],
        base: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        """`base`, the run config of the job or of a run request, with the launch's values laid over it."""
        run_config = deepcopy(dict(base or {}))
        step = self._surface.entries[name].config
        if isinstance(step, StepConfig) and config is not None and config.model_extra:
            for _, path, value in step.to_run_config(plain(config.model_extra)):
                below = at(run_config, path)
                put(
                    run_config,
                    path,
                    below | value if isinstance(below, dict) and isinstance(value, dict) else value,
                )
        return self.with_resources(run_config, {key: one.model_extra or {} for key, one in resources.items()})

    def with_resources(self, run_config: dict[str, Any], launched: Mapping[str, Any]) -> dict[str, Any]:
        """Lay the fields that a launch gives each of Dagster's resources over the run config."""
        for key in launched.keys() & self._stand_ins.keys():
            resource, shown = self._surface.resources[key], self._stand_ins[key].model_extra or {}
            given = plain(launched[key])
            if changed := {
                field: value for field, value in given.items() if field not in shown or shown[field] != value
            }:
                path = ("resources", resource.key, "config")
                below = resource.schema.to_document(at(run_config, path) or {})
                put(run_config, path, resource.to_run_config(below | changed))
        return run_config
