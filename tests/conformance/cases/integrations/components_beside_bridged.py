"""In one `defs` folder, a component is ported while another, of Dagster's own, and an asset are not."""

MODULE = "shop.definitions"
BRIDGED = ("upload", "kept")
FILES = {
    "pyproject.toml": "[tool.dg]\ndirectory_type = 'project'\nproject.root_module = 'shop'\n",
    "shop/__init__.py": "",
    "shop/definitions.py": """
        from pathlib import Path

        import dagster as dg

        defs = dg.load_from_defs_folder(path_within_project=Path(__file__).parent)
    """,
    "shop/defs/__init__.py": "",
    "shop/defs/rate/component.py": """
        import dagster as dg


        class Constant(dg.Component, dg.Model, dg.Resolvable):
            name: str
            value: int

            def build_defs(self, context):
                @dg.asset(name=self.name)
                def constant() -> int:
                    return self.value

                return dg.Definitions(assets=[constant])
    """,
    "shop/defs/rate/defs.yaml": "{type: .component.Constant, attributes: {name: rate, value: 3}}",
    "shop/defs/upload/run.py": "",
    "shop/defs/upload/defs.yaml": """
        type: dagster.PythonScriptComponent
        attributes: {execution: {path: run.py}, assets: [{key: uploaded, deps: [rate]}]}
    """,
    "shop/defs/kept.py": """
        import dagster as dg


        @dg.asset  # rivers-dagster: skip
        def kept(rate: int) -> int:
            return 2 * rate
    """,
}


def scenario(engine):
    run = engine.materialize()
    assert (run.materialized, run.values["kept"]) == (["kept", "rate", "uploaded"], 6)
