"""Formatting a document as JSON or YAML."""

import json
from typing import Any

import yaml

from rivers_dagster.errors import RiversDagsterError


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        """An edit to one asset's values must not reach another's."""
        return True


def as_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


def as_json(value: Any) -> str:
    if _has_other_keys(value):
        raise RiversDagsterError(
            "Dagster needs keys here that are not strings, which JSON lacks. Add --format yaml."
        )
    return json.dumps(value, indent=2) + "\n"


def _has_other_keys(value: Any) -> bool:
    if isinstance(value, dict):
        return any(not isinstance(key, str) or _has_other_keys(part) for key, part in value.items())
    return isinstance(value, list) and any(map(_has_other_keys, value))
