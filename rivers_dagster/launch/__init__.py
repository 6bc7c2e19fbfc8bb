"""Converting between rivers launch documents and Dagster run config."""

import warnings
from collections.abc import Mapping
from typing import Any

from rivers_dagster.engines.targets import Target
from rivers_dagster.launch.conversion import surface_of, to_document, to_run_config
from rivers_dagster.launch.document import LaunchDocument
from rivers_dagster.launch.problems import LaunchError, LaunchWarning, errors_in
from rivers_dagster.launch.surface import Conversion

__all__ = ["LaunchDocument", "LaunchError", "LaunchWarning", "launch_to_run_config", "run_config_to_launch"]


def launch_to_run_config(
    document: Mapping[str, Any] | LaunchDocument | None, target: Target, *, action: str | None = None
) -> dict[str, Any]:
    """The Dagster run config that launches what `document` launches on rivers.

    For a rivers `target` it fits `to_dagster(target)`; `action` names the verb if the launch is of an action.
    For a Dagster one, `document` is one for `from_dagster(target)`.

    Raises `LaunchError` if the document would be refused, or holds what Dagster cannot be told.
    Warns with `LaunchWarning` of each setting that does not act the same.
    """
    if isinstance(document, LaunchDocument):
        document = document.model_dump(exclude_unset=True)
    return _result(to_run_config(surface_of(target, action=action), document))


def run_config_to_launch(
    run_config: Any, target: Target, *, job: str | None = None, action: str | None = None
) -> dict[str, Any]:
    """The reverse of `launch_to_run_config`. `run_config` is a dict or a `dagster.RunConfig`.

    `job` is needed only where several jobs have ops of the same names.
    """
    return _result(to_document(surface_of(target, job, action), run_config))


def _result(conversion: Conversion) -> dict[str, Any]:
    if errors := errors_in(conversion.problems):
        raise LaunchError(errors)
    for problem in conversion.problems:
        warnings.warn(str(problem), LaunchWarning, stacklevel=3)
    return conversion.result
