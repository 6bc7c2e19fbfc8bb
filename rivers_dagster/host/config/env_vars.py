"""`EnvVar`: a value that is read from the environment when a step runs.

Only an instance of the class names a variable. Text never does, whatever it looks like.
"""

import builtins
import os
import re
from typing import Any, Self

from pydantic import BaseModel

from rivers_dagster.errors import RiversDagsterError

_TEXT = re.compile(r"\$\{env:(?:(int|bool):)?([^{}]+)\}")
_FALSE = ("false", "none", "0", "")


class EnvVar(str):
    """Stands for an environment variable. Its text is `${env:NAME}`, so printing it shows no secret."""

    __slots__ = ()

    def __new__(cls, name: str) -> Self:
        # A copy or a pickle passes the whole text.
        return super().__new__(cls, name if _TEXT.fullmatch(name) else f"${{env:{name}}}")

    @classmethod
    def int(cls, name: str) -> Any:
        """Typed as `Any`, since it is assigned to `int` fields."""
        return cls.of_type(name, builtins.int)

    @classmethod
    def of_type(cls, name: str, kind: object) -> Self:
        prefix = "int:" if kind is builtins.int else "bool:" if kind is bool else ""
        return cls(f"${{env:{prefix}{name}}}")

    @property
    def env_var_name(self) -> str:
        return self[:-1].rpartition(":")[2]

    def get_value(self, default: object = None) -> Any:
        return self.read() if self.env_var_name in os.environ else default

    def read(self) -> str | builtins.int | bool:
        name = self.env_var_name
        if (text := os.environ.get(name)) is None:
            raise RiversDagsterError(f"The environment variable {name} is not set. Set it and run again.")
        if self.startswith("${env:bool:"):
            return text.lower() not in _FALSE
        try:
            return int(text) if self.startswith("${env:int:") else text
        except ValueError:
            raise RiversDagsterError(f"The environment variable {name} must hold a whole number.") from None


def unset_variables(value: object) -> list[str]:
    """A sentence for each `EnvVar` in the value, at any depth, whose variable is not set."""
    if isinstance(value, EnvVar):
        name = value.env_var_name
        return [] if name in os.environ else [f"The environment variable {name} is not set."]
    if isinstance(value, BaseModel):
        value = [vars(value).get(name) for name in type(value).model_fields]
    if not isinstance(value, list | tuple | dict):
        return []
    return [
        one
        for each in (value.values() if isinstance(value, dict) else value)
        for one in unset_variables(each)
    ]


def holds_env_var(value: object) -> bool:
    """Whether it is an `EnvVar`, or a list, tuple or dictionary with one in it."""
    if isinstance(value, list | tuple | dict):
        return any(map(holds_env_var, value.values() if isinstance(value, dict) else value))
    return isinstance(value, EnvVar)
