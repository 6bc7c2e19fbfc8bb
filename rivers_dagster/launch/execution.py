"""The `execution` section, and the other parts of run config that are the same for every target."""

from collections.abc import Iterator, Mapping
from typing import Any

from rivers_dagster.launch.forms import Field, Form, Kind, record
from rivers_dagster.launch.problems import DIFFERS, NO_COUNTERPART, Path, Problem
from rivers_dagster.launch.surface import Conversion, at
from rivers_dagster.launch.value_checks import check

ASYNC_LIMIT = "max_async_concurrent"
_EXECUTORS = {"in_process": "in_process", "parallel": "multiprocess"}
_OPTIONS = {"max_workers": "max_concurrent", ASYNC_LIMIT: ASYNC_LIMIT}
_DAGSTER_ONLY = {
    "in_process": ("retries", "marker_to_close", "step_dependency_config"),
    "multiprocess": ("retries", "start_method", "tag_concurrency_limits", "step_dependency_config"),
}


def optional(form: Form) -> Field:
    """Dagster reads an empty YAML section, which is null, as an empty object."""
    return Field(Form(Kind.UNION, options=(form, Form(Kind.NULL))))


def _named(form: Form) -> Field:
    return optional(Form(Kind.OBJECT, rest=optional(form).form))


def _executor_form(name: str) -> Field:
    options = [*_DAGSTER_ONLY[name], *(_OPTIONS.values() if name == "multiprocess" else ())]
    return optional(record({option: Field(Form()) for option in options}))


_CHOICE = Form(
    Kind.OBJECT, {name: _executor_form(name) for name in _DAGSTER_ONLY}, limits={"maxProperties": 1}
)
NODE = record({part: Field(Form()) for part in ("config", "inputs", "outputs")})
NODE.fields["ops"] = _named(NODE)
_RUN_CONFIG = record(
    {
        "ops": _named(NODE),
        "resources": _named(record({"config": Field(Form())})),
        "execution": optional(record({"config": optional(_CHOICE)})),
        "loggers": Field(Form()),
        "inputs": Field(Form()),
    }
)


def check_sections(run_config: Any) -> Iterator[Problem]:
    return check(_RUN_CONFIG, run_config, ())


def execution_to_run_config(
    document: Mapping[str, Any], conversion: Conversion, has_async_limit: bool
) -> None:
    """`has_async_limit`: the executor is the one of `to_dagster`, which passes that limit to each step."""
    execution = document.get("execution", {})
    if not execution.get("executor"):
        return
    options = {_OPTIONS[name]: value for name, value in execution.items() if name in _OPTIONS and value}
    if ASYNC_LIMIT in options:
        outcome = "It limits each step by itself." if has_async_limit else "It is left out."
        message = f"Dagster has no limit on async steps across a run. {outcome}"
        conversion.problems.append(Problem(DIFFERS, ("execution", ASYNC_LIMIT), message))
        if not has_async_limit:
            del options[ASYNC_LIMIT]
    options = {name: int(value) for name, value in options.items()}
    conversion.put(("execution", "config", _EXECUTORS[execution["executor"]]), options, ("execution",))


def sections_to_document(run_config: Mapping[str, Any], conversion: Conversion) -> None:
    """Carry `execution`, and report `loggers` and `inputs`."""
    if run_config.get("loggers"):
        message = "rivers has no loggers to configure, so this is left out. Set RUST_LOG for the level."
        conversion.problems.append(Problem(DIFFERS, ("loggers",), message))
    if run_config.get("inputs"):
        conversion.problems.append(no_counterpart(("inputs",)))
    for executor, name in _EXECUTORS.items():
        path = ("execution", "config", name)
        options = at(run_config, path, False)
        if options is False:
            continue
        conversion.put(("execution", "executor"), executor, path)
        for ours, theirs in _OPTIONS.items():
            # Dagster's 0 and null both mean one process for each CPU, as does rivers' default.
            if at(options, (theirs,)) not in (None, 0):
                conversion.put(("execution", ours), options[theirs], (*path, theirs))
        for option in _DAGSTER_ONLY[name]:
            if option in (options or {}):
                message = "rivers' executors have no such setting, so it is left out."
                conversion.problems.append(Problem(DIFFERS, (*path, option), message))


def no_counterpart(path: Path) -> Problem:
    message = f"A launch document cannot configure {path[-1]}. Move the values into config, or remove them."
    return Problem(NO_COUNTERPART, path, message)
