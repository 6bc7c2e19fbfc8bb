"""The components of dlt and Sling in YAML, with their translations."""

NEEDS = ("dagster_dlt", "dagster_sling", "SLING_BINARY")
ENV = {
    "SLING_DISABLE_TELEMETRY": "true",
    "SLING_HOME_DIR": "sling_home",
    "FOLDER_URL": "file://.",
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "DLT_DATA_DIR": "dlt",
}
MODULE = "shop.definitions"
FILES = {
    "orders.csv": "id,total\n1,3\n2,4\n",
    "pyproject.toml": "[tool.dg]\ndirectory_type = 'project'\nproject.root_module = 'shop'\n",
    "shop/__init__.py": "",
    "shop/definitions.py": """
        import os
        import socket
        from pathlib import Path

        import dagster as dg

        # Sling looks for a newer release, and has no switch for that. This port refuses it.
        CLOSED = socket.socket()
        CLOSED.bind(("127.0.0.1", 0))
        os.environ["HTTPS_PROXY"] = f"http://127.0.0.1:{CLOSED.getsockname()[1]}"

        defs = dg.load_from_defs_folder(path_within_project=Path(__file__).parent)
    """,
    "shop/defs/__init__.py": "",
    "shop/defs/files/replication.yaml": """
        source: FOLDER
        target: FOLDER
        streams:
          file://./orders.csv: {object: "file://./orders.jsonl", mode: full-refresh, meta: {table: orders}}
    """,
    "shop/defs/files/defs.yaml": """
        type: dagster_sling.SlingReplicationCollectionComponent
        attributes:
          connections:
            FOLDER: {type: file, connection_string: "{{ env.FOLDER_URL }}"}
          replications:
            - path: replication.yaml
              translation: {key: "{{ stream_definition.config.meta.table }}", key_prefix: files, deps: []}
    """,
    "shop/defs/api/loads.py": """
        import dlt


        @dlt.source
        def web():
            return dlt.resource([{"page": "/"}], name="visits", table_name="pages")


        source = web()
        pipeline = dlt.pipeline("web", destination=dlt.destinations.duckdb("shop.duckdb"), dataset_name="raw")
    """,
    "shop/defs/api/defs.yaml": """
        type: dagster_dlt.DltLoadCollectionComponent
        attributes:
          loads:
            - source: .loads.source
              pipeline: .loads.pipeline
              translation: {group_name: "{{ resource.name }}"}
    """,
    "shop/defs/report.py": """
        import dagster as dg
        import duckdb


        @dg.asset(deps=[["files", "orders"], ["raw", "pages"]])
        def report() -> list:
            with duckdb.connect("shop.duckdb") as connection:
                query = "select page, (select sum(total) from 'orders.jsonl') from raw.pages"
                return list(connection.execute(query).fetchone())


        job = dg.define_asset_job("everything", "group:visits or key:files/orders+")
    """,
}


def scenario(engine):
    run = engine.run_job("everything")
    assert run.materialized == ["files/orders", "raw/pages", "report"]
    assert run.values["report"] == ["/", 7]
