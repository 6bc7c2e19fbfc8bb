"""What the integrations share."""

from typing import Any

from pydantic import Field
from pydantic_settings import SettingsConfigDict

from rivers_dagster.compat.resources import Resource


class Integration(Resource):
    """Refuses a field that it does not have, and quotes no value in its errors."""

    model_config = SettingsConfigDict(extra="forbid", hide_input_in_errors=True)


def secret(default: Any = None) -> Any:
    """A field that stays plain text, and is in no repr or launch form. `...` makes it required."""
    return Field(default, repr=False, json_schema_extra={"writeOnly": True})
