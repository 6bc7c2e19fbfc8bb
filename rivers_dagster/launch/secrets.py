"""Deciding which values are secrets.

A type says so best, but many secrets are plain strings. So a value is also withheld when its name reads like
a secret's, when it is a URL with a password, or when the environment holds it too.
"""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from decimal import Decimal
from pathlib import PurePath
from typing import Any, get_args, get_origin
from uuid import UUID

from pydantic import BaseModel, Secret, SecretBytes, SecretStr
from pydantic.fields import FieldInfo

MASK = "**********"
SECRET_TYPES = (Secret, SecretStr, SecretBytes)

_SCALARS = (str, bytes, int, float, Decimal, UUID, PurePath)
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+")
_SECRET_NAME = re.compile(
    r"passw(or)?d|passphrase|secret|credential|connection_?string|conn_str"
    r"|(^|_)(pass|pwd|dsn|auth|authorization|bearer|cookie|pat|sas)($|_)|token($|_)"
    r"|(api|access|private|account|signing|encryption|license|client|master|ssh|app)_?keys?($|_)"
)
# Names such as `secret_name` and `auth_mode` say something about a secret, and hold none.
_SETTING_NAME = re.compile(
    r"(^|_)(name|path|file|dir|type|mode|method|scheme|provider|column|env|var|host|port|user|username"
    r"|database|db|schema|region|role|warehouse|endpoint)$|(auth|token)_ur[il]$|(page|continuation)_token$"
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s]+)@")
_RANDOM_WORD = re.compile(
    r"(?<![A-Za-z0-9])(?=[A-Za-z]*[0-9])(?=[0-9]*[A-Za-z])[A-Za-z0-9]{20,}|[0-9a-f]{8}(-[0-9a-f]{4}){4}[0-9a-f]{8}"
)
_INLINE_PASSWORD = re.compile(
    _URL_PASSWORD.pattern
    + r"|\b(?:password|pwd|secret|token|sig|api_?key)[\"']?\s*[=:]\s*[\"']?([^\s&;\"']+)",
    re.IGNORECASE,
)
SHORTEST = 4
_SHORTEST_PART = 8
_ORDINARY = re.compile(r"true|false|none|null|debug|info|warn(ing)?|error|utf-?8|[\d.]{1,5}", re.IGNORECASE)
_SHELL_VARIABLES = frozenset(
    ["HOME", "LANG", "LOGNAME", "OLDPWD", "PWD", "SHELL", "TERM", "TMPDIR", "TZ", "USER"]
)


def is_secret_name(name: object) -> bool:
    return bool(_SECRET_NAME.search(_snake_case(name))) and not _SETTING_NAME.search(_snake_case(name))


def _snake_case(name: object) -> str:
    return _WORD_BREAK.sub("_", str(name)).lower()


def has_url_password(text: str) -> bool:
    return bool(_URL_PASSWORD.search(text))


def looks_random(text: str) -> bool:
    """Whether `text` has a part that reads like a generated key, as no host or table name does."""
    return bool(_RANDOM_WORD.search(text))


def is_secret_field(field: FieldInfo) -> bool:
    """Whether a field is declared to hold a secret, by its type or by a mark."""
    marks = field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}
    marked = marks.get("writeOnly") or marks.get("dagster__is_secret") or marks.get("format") == "password"
    return bool(marked) or names_secret_type(field.annotation)


def names_secret_type(annotation: Any) -> bool:
    origin = get_origin(annotation) or annotation
    if isinstance(origin, type) and issubclass(origin, SECRET_TYPES):
        return True
    return any(map(names_secret_type, get_args(annotation)))


def leaves(value: object, secret: bool = False, depth: int = 32) -> Iterator[tuple[str, bool]]:
    """Each scalar inside `value` as text, and whether it is a secret."""
    if isinstance(value, SECRET_TYPES):
        yield from leaves(value.get_secret_value(), True, depth)
    elif (parts := _parts(value)) is not None:
        for name, part, declared in parts if depth else ():
            named = is_secret_name(name) and not isinstance(part, int | float)
            # The host and the user inside `credentials` are no secrets.
            inherited = secret and not _SETTING_NAME.search(_snake_case(name))
            yield from leaves(part, inherited or declared or named, depth - 1)
    elif _is_scalar(value):
        text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
        yield text, secret
        yield from ((match[1] or match[2], True) for match in _INLINE_PASSWORD.finditer(text))


def _is_scalar(value: object) -> bool:
    """Any other object, such as a client or a table, may be costly to print."""
    is_url = type(value).__module__ == "pydantic.networks"
    return is_url or (isinstance(value, _SCALARS) and not isinstance(value, bool))


def _parts(value: object) -> list[tuple[object, object, bool]] | None:
    if isinstance(value, BaseModel):
        declared = type(value).model_fields
        return [(name, part, name in declared and is_secret_field(declared[name])) for name, part in value]
    if is_dataclass(value) and not isinstance(value, type):
        return [(field.name, getattr(value, field.name, None), False) for field in fields(value)]
    if isinstance(value, Mapping):
        return [(name, part, False) for name, part in value.items()]
    if isinstance(value, list | tuple | set | frozenset):
        return [("", part, False) for part in value]
    return None


def _is_distinctive(text: str) -> bool:
    """False for a value, such as "1" or "true", that turns up elsewhere by chance."""
    return len(text) >= SHORTEST and not _ORDINARY.fullmatch(text)


def _is_from_environment(text: str) -> bool:
    if not _is_distinctive(text):
        return False
    held = (value for name, value in os.environ.items() if name not in _SHELL_VARIABLES)
    return any(text == value or (len(value) >= _SHORTEST_PART and value in text) for value in held)


def is_public(name: str, value: object) -> bool:
    """Whether a default or current value may be shown."""
    return not any(
        (secret and text) or text == MASK or _is_from_environment(text)
        for text, secret in leaves({name: value})
    )


def public_metadata(metadata: Mapping[str, str]) -> dict[str, str]:
    """An asset's metadata, fit for a snapshot."""
    return {key: value if is_public(key, value) else MASK for key, value in metadata.items()}
