"""Whether the source of an IO manager looks at the step that calls it, and not only at the asset."""

import re

_LOADS_BY_READER = re.compile(
    r"def load_(input|from_path)\((.|\n(?!\s*(def|class) ))*?context\.(name|op_def)\b"
)
_STEP_CONTEXT = re.compile(r"\.step_context(?!\.job_def\.executor_def)")
"""Dagster's default IO manager, which projects copy, names the executor only in an error."""


def reads_step_context(source: str) -> bool:
    """That is the step's config, or what else is in its run."""
    is_by_run = ".get_identifier(" in source and "has_asset_key" not in source
    return is_by_run or "output.step_key" in source or bool(_STEP_CONTEXT.search(source))


def reads_step(source: str) -> bool:
    """That, or the name of the step or of its input."""
    return reads_step_context(source) or bool(_LOADS_BY_READER.search(source))
