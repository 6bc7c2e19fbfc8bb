"""A project's own components: fields, templates, a function named in YAML, post-processing and a folder."""

import dagster as dg  # noqa: F401

NEEDS_DAGSTER = "1.13"
EXAMPLE = "Components"
EDITS = {"print(": "__import__('probe').record("}
ENV = {"REGION": "north"}
MODULE = "shop.definitions"
FILES = {
    "pyproject.toml": "[tool.dg]\ndirectory_type = 'project'\nproject.root_module = 'shop'\n",
    "shop/__init__.py": "",
    "shop/definitions.py": """
        from pathlib import Path

        import dagster as dg

        defs = dg.load_from_defs_folder(path_within_project=Path(__file__).parent)
    """,
    "shop/lib.py": """
        import importlib
        from collections.abc import Callable
        from dataclasses import dataclass, field
        from typing import Annotated

        import dagster as dg
        from probe import record


        def imported(context: dg.ResolutionContext, name: str):
            module, _, member = name.rpartition(".")
            return getattr(importlib.import_module(module), member)


        class Column(dg.Model, dg.Resolvable):
            name: str
            width: int = 8


        @dataclass
        class Script(dg.Component, dg.Resolvable):
            run: Annotated[Callable, dg.Resolver(imported, model_field_type=str)]
            key: dg.ResolvedAssetKey
            columns: list[Column] = field(default_factory=list)
            options: dict | None = None

            @staticmethod
            @dg.template_var
            def wide():
                return 40

            def build_defs(self, context):
                widths = {one.name: one.width for one in self.columns}

                @dg.asset(key=self.key, tags={"origin": "script"})
                def script(context: dg.AssetExecutionContext):
                    record(self.key.path, widths, self.options)
                    return self.run(context)

                return dg.Definitions(assets=[script])


        class Nightly(dg.Component, dg.Resolvable):
            def __init__(self, name: str, selection: str):
                self.name, self.selection = name, selection

            def build_defs(self, context):
                return dg.Definitions(jobs=[dg.define_asset_job(self.name, self.selection)])
    """,
    "shop/defs/__init__.py": "",
    "shop/defs/scripts/work.py": """
        import dagster as dg


        def count(context: dg.AssetExecutionContext):
            return dg.Output(context.partition_key)


        @dg.template_var
        def days():
            return dg.DailyPartitionsDefinition("2024-01-01")
    """,
    "shop/defs/scripts/defs.yaml": """
        type: shop.lib.Script
        template_vars_module: .work
        attributes:
          run: shop.defs.scripts.work.count
          key: "{{ env.REGION }}/count"
          columns: [{name: id}, {name: text, width: "{{ wide }}"}]
          options: {since: 2024-01-01, limit: "12", missing: "{{ env('ABSENT', 'default') }}"}
        post_processing:
          assets:
            - attributes: {partitions_def: "{{ days }}", tags: {size: 1}}
        ---
        type: shop.lib.Nightly
        attributes: {name: counts, selection: 'tag:size="1" and tag:origin=script'}
    """,
    "shop/defs/sales/defs.yaml": """
        type: dagster.DefsFolderComponent
        post_processing:
          assets:
            - target: "key:orders+"
              attributes: {group_name: "{{ asset.key.path[-1][:1] }}_sales"}
            - target: "group:o_sales"
              attributes: {deps: [stock]}
    """,
    "shop/defs/sales/assets.py": """
        import dagster as dg


        @dg.asset
        def orders():
            return 2


        @dg.asset
        def returns(): ...
    """,
    "shop/defs/sales/export/defs.yaml": """
        type: definitions.Export
        attributes:
          table: orders
          spec: {key: files/orders, deps: [orders], kinds: [csv]}
    """,
    "shop/defs/stock.py": """
        import dagster as dg

        from shop.lib import Nightly


        @dg.asset
        def stock(): ...


        @dg.component_instance
        def sales(context):
            return Nightly("sales", "+group:o_sales or group:o_sales+")
    """,
}


def scenario(engine):
    run = engine.run_job("counts", partition="2024-01-02")
    options = {"since": "2024-01-01", "limit": 12, "missing": "default"}
    assert run.records == [[["north", "count"], {"id": 8, "text": 40}, options]]
    assert run.values == {"north/count[2024-01-02]": "2024-01-02"}
    run = engine.run_job("sales")
    assert (run.materialized, run.records) == (["files/orders", "orders", "stock"], [["orders", "export"]])
