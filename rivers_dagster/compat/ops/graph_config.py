"""The config of the ops in a graph, from a run config and from a rivers launch."""

import json
import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, Field, ValidationError, create_model

from rivers_dagster.compat.ops.graphs import Graph
from rivers_dagster.host.config import GraphConfig, InvalidRunConfig, launch_model, step_config
from rivers_dagster.host.steps.errors import FinalFailure


def graph_model(graph: Graph) -> type[BaseModel] | None:
    """What a launch may set: each op's config under that op's name. None if no op has any."""
    models = {
        call.name: graph_model(call.part) if isinstance(call.part, Graph) else call.part.config_model
        for call in graph.calls
        if getattr(call.part, "fixed_config", None) is None
    }
    # An op's name need not be one that pydantic allows for a field.
    fields: dict[str, Any] = {
        f"op_{number}": (launch_model(model) | None, Field(None, alias=name))
        for number, (name, model) in enumerate(models.items())
        if model
    }
    if not fields:
        return None
    model = create_model("Ops", __base__=GraphConfig, **fields)
    model.ops = models
    return model


@dataclass(frozen=True)
class NodeConfig:
    """The config of one op or graph in a run."""

    entry: Mapping[str, Any] = field(default_factory=dict)
    """Its part of the run config."""
    launched: BaseModel | None = None

    def of(self, name: str) -> "NodeConfig":
        fields = type(self.launched).model_fields if self.launched else {}
        launched = next((getattr(self.launched, key) for key in fields if fields[key].alias == name), None)
        return NodeConfig((self.entry.get("ops") or {}).get(name) or {}, launched)

    def config(self, model: type[BaseModel], step: str) -> BaseModel:
        try:
            return step_config(model, self.entry.get("config") or {}, self.launched)
        except InvalidRunConfig as error:
            raise FinalFailure(f"{step}: {error}") from None
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors())
            raise FinalFailure(f"The config of {step} is not valid. {'; '.join(problems)}") from None

    @property
    def inputs(self) -> Mapping[str, Any]:
        return self.entry.get("inputs") or {}


def loaded_input(written: object, hint: object) -> object:
    """A value that a run config gives to an input which no op feeds."""
    if isinstance(written, list) and list in (hint, get_origin(hint)):
        return [loaded_input(one, (*get_args(hint), Any)[0]) for one in written]
    match written:
        case {"value": value, **others} if not others and hint is not dict and get_origin(hint) is not dict:
            return value
        case {"json": {"path": path}}:
            return json.loads(Path(path).read_bytes())["value"]
        case {"pickle": {"path": path}}:
            return pickle.loads(Path(path).read_bytes())
    return written
