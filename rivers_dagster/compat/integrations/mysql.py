"""Connections to MySQL, as dagster-mysql made them."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import mysql.connector

from rivers_dagster.compat.integrations.base import Integration, secret
from rivers_dagster.compat.utilities import backoff


class MySQLResource(Integration):
    host: str | None = None
    port: int | None = None
    user: str
    password: str | None = secret()
    database: str | None = None
    additional_parameters: dict[str, Any] = secret({})

    @contextmanager
    def get_connection(self) -> Iterator[Any]:
        own = {name: getattr(self, name) for name in ("host", "port", "user", "password", "database")}
        given = {name: one for name, one in (own | self.additional_parameters).items() if one is not None}
        errors = (mysql.connector.DatabaseError,)
        with closing(backoff(mysql.connector.connect, errors, kwargs=given, max_retries=10)) as connection:
            yield connection
