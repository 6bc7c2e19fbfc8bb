"""The row counts and columns of the tables that dbt built, read through dbt's own connection."""

import json
import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, Literal

from rivers_dagster.compat.integrations.dbt.manifest import Manifest
from rivers_dagster.host.metadata import table_column, table_schema

Lookup = Literal["rows", "columns"]

SILENT = logging.Logger("silent", logging.CRITICAL)

_MARK = "table-metadata:"
_TABLES_PER_COMMAND = 400
"""The template is one argument of the command, and Linux limits that to 128 kB."""
_TEMPLATE = """
{% for id, database, schema, name, counts in (fromjson(TABLES) if execute else []) %}
  {% set table, columns = api.Relation.create(database=database, schema=schema, identifier=name), [] %}
  {% for column in (adapter.get_columns_in_relation(table) if WITH_COLUMNS else []) %}
    {% do columns.append([column.name, column.data_type]) %}
  {% endfor %}
  {% set rows = run_query("select count(*) from " ~ counts)[0][0] | int if counts else none %}
  {% do log("table-metadata:" ~ tojson([id, rows, columns])) %}
{% endfor %}
"""


def look_up(
    render: Callable[[str], Iterable[dict[str, Any]]],
    manifest: Manifest,
    unique_ids: Sequence[str],
    wanted: Collection[Lookup],
) -> dict[str, dict[str, Any]]:
    """The metadata entries by unique id. A view is not counted, as that would run its query."""
    tables = []
    for node in map(manifest.resources.__getitem__, unique_ids):
        is_counted = "rows" in wanted and node["config"]["materialized"] != "view"
        counts = node["relation_name"] if is_counted else None
        if counts or "columns" in wanted:
            tables.append([node["unique_id"], node["database"], node["schema"], node["alias"], counts])
    found: dict[str, dict[str, Any]] = {}
    for start in range(0, len(tables), _TABLES_PER_COMMAND):
        as_literal = json.dumps(json.dumps(tables[start : start + _TABLES_PER_COMMAND]))
        template = _TEMPLATE.replace("WITH_COLUMNS", str("columns" in wanted)).replace("TABLES", as_literal)
        for message in (event["info"]["msg"] for event in render(template)):
            if message.startswith(_MARK):
                own, rows, columns = json.loads(message.removeprefix(_MARK))
                found[own] = {} if rows is None else {"dagster/row_count": rows}
                if columns:
                    found[own]["dagster/column_schema"] = table_schema(
                        [table_column(*one) for one in columns]
                    )
    return found
