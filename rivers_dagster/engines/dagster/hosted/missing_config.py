"""The config and environment variables that Dagster's steps need, and a run does not give them."""

from collections.abc import Iterator, Mapping

import dagster as dg
from dagster._config import DagsterEvaluationErrorReason, process_config

_MISSING = (
    DagsterEvaluationErrorReason.MISSING_REQUIRED_FIELD,
    DagsterEvaluationErrorReason.MISSING_REQUIRED_FIELDS,
)


def missing_config(definition: object, section: Mapping[str, object], name: str, path: str) -> Iterator[str]:
    """Of an op or a resource. `section` is the run config's `ops` or `resources`, which `path` names."""
    if not isinstance(definition, dg.OpDefinition | dg.ResourceDefinition):
        return
    field, entry = definition.config_field, section.get(name)
    if field is None or field.config_type.kind.name == "ANY":
        return
    given = {"config": entry["config"]} if isinstance(entry, dict) and "config" in entry else {}
    for error in process_config({"config": field}, given).errors or ():
        if (cause := getattr(error.error_data, "message", None)) is not None:  # a variable could not be read
            place = ".".join([path, name, *error.stack.levels])
            yield f"{place}: {cause.partition(': ')[2].strip()}"
        elif error.reason in _MISSING:  # any other message may quote a secret
            yield f"{path}.{name}: {error.message.partition(' You must')[0]}"
