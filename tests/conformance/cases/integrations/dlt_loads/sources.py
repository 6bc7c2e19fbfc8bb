from pathlib import Path

import dlt
from probe import record, recorded

DATABASE = str(Path(__file__).with_name("lake.duckdb"))


def pipeline(name):
    return dlt.pipeline(name, destination=dlt.destinations.duckdb(DATABASE), dataset_name="raw")


@dlt.source
def shop():
    @dlt.resource
    def orders():
        yield [{"id": 1}, {"id": 2}]

    @dlt.transformer(data_from=orders)
    def lines(rows):
        yield [{"order_id": row["id"]} for row in rows]

    return orders, lines


@dlt.source
def web():
    @dlt.resource
    def visits(cursor=dlt.sources.incremental("id")):  # noqa: B008
        record("visits since", cursor.last_value)
        yield [{"id": number} for number in range(len(recorded()))]

    return visits
