"""Which uses of an integration are ported."""

import pytest

from tests.codemods.to_rivers.porting import findings, migrate, statuses

PROJECT = """
import dagster as dg
from dagster_snowflake import SnowflakeResource

MORE

@dg.asset
def orders(snowflake: SnowflakeResource) -> None:
    snowflake.get_connection()

@dg.asset
def other(context, snowflake: SnowflakeResource) -> None:
    USE

defs = dg.Definitions([orders, other], resources={"snowflake": MADE})
"""


def project(more="", use="pass", made='SnowflakeResource(user="u", password="p")'):
    return migrate(PROJECT.replace("MORE", more).replace("USE", use).replace("MADE", made))


def test_only_the_import_changes_and_the_sdk_is_named():
    texts, migration = project()
    assert "from rivers_dagster.compat.integrations.snowflake import SnowflakeResource\n" in texts["m"]
    assert "dagster_snowflake" not in texts["m"]
    assert statuses(migration) == {("asset", "orders"): "compat", ("asset", "other"): "compat"}
    assert "snowflake-connector-python" in str(migration.requirements)


OWN = "class Own(SnowflakeResource):\n    "


@pytest.mark.parametrize(
    "parts",
    [
        {"more": 'LOGIN = {"user": "u", **{"password": "p"}}', "made": "SnowflakeResource(**LOGIN)"},
        {"made": 'SnowflakeResource(user="u", connector="sqlalchemy" if x else None)'},
        {"more": f"{OWN}team: str\n    def ask(self): return self.team, self.role", "made": 'Own(team="t")'},
        {"more": "class Other:\n    def ask(self): return self.get_tables()"},
    ],
)
def test_what_is_ported(parts):
    assert set(statuses(project(**parts)[1]).values()) == {"compat"}


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        ({"use": "snowflake.create_snowpark_session()"}, ".create_snowpark_session has no equivalent"),
        ({"use": "snowflake.added_next_year"}, ".added_next_year has no equivalent"),
        (
            {"use": "ask(snowflake)", "more": "def ask(it): it._resolved_config_dict"},
            "._resolved_config_dict",
        ),
        ({"use": "context.resources.snowflake.load_table_from_local_parquet()"}, ".load_table_from_local"),
        ({"use": "shared.load(snowflake)", "more": "import shared"}, "is given to shared.load"),
        (
            {
                "made": "ONE",
                "more": "import dagster_x\nONE = SnowflakeResource()\ndef f(): dagster_x.use(ONE)",
            },
            "is given to dagster_x.use",
        ),
        ({"use": "isinstance(snowflake, SnowflakeResource)"}, "is used as more than"),
        ({"made": 'SnowflakeResource(user="u", connector="adbc")'}, "(connector='adbc') has no equivalent"),
        ({"made": "SnowflakeResource(**read())"}, "cannot be told"),
        ({"made": "SnowflakeResource(**A)", "more": 'A = {}\nA["b"] = 1'}, "cannot be told"),
        ({"made": "Own()", "more": f"{OWN}def _snowflake_private_key(self): ..."}, "._snowflake_private_key"),
        (
            {"made": "Own()", "more": f"{OWN}def ask(self): super().get_views()"},
            ".get_views has no equivalent",
        ),
        ({"made": "Own(colour=1)", "more": f"{OWN}team: str"}, "(colour=) has no equivalent"),
    ],
)
def test_a_resource_stays_for_what_its_port_lacks_and_its_users_are_ported(parts, reason):
    texts, migration = project(**parts)
    assert statuses(migration)["asset", "orders"] != "bridged"
    assert any(reason in one.message for one in migration.findings if one.rule == "bridged")
    assert "compat.integrations" not in texts["m"]
    assert "snowflake" not in str(migration.requirements)


def test_an_asset_stays_with_a_resource_that_cannot_be_seen():
    source = PROJECT.replace('{"snowflake": MADE}', "dagster_shop.resources()").replace("USE", "pass")
    _, migration = migrate(source.replace("MORE", "import dagster_shop"))
    assert statuses(migration)["asset", "orders"] == "bridged"


@pytest.mark.parametrize(
    ("made", "status"),
    [
        ("s3_resource", "compat"),
        ('s3_resource.configured({"region_name": {"env": "REGION"}})', "compat"),
        ('s3_resource.configured({"added_next_year": 1})', "bridged"),
        ("s3_resource.configured(lambda config: config)", "bridged"),
        ("s3_resource(context)", "bridged"),
        ("dagster_shop.client", "bridged"),
    ],
)
def test_a_function_and_the_io_manager_that_is_built_on_it(made, status):
    texts, migration = migrate(f"""
        import dagster as dg, dagster_shop
        from dagster_aws.s3 import s3_pickle_io_manager, s3_resource

        @dg.asset
        def orders():
            return 1

        manager = s3_pickle_io_manager.configured({{"s3_bucket": "b"}})
        defs = dg.Definitions([orders], resources={{"io_manager": manager, "s3": {made}}})
    """)
    assert statuses(migration)["asset", "orders"] != "bridged"
    assert ("bridge.repository" in texts["m"]) == (status == "bridged")


def test_a_difference_is_reported_where_the_resource_is_made():
    _, migration = migrate('from dagster_duckdb import DuckDBResource\n\ndb = DuckDBResource(database="a")\n')
    assert findings(migration, "integration-differs") == [("m.py", 3)]


def test_a_keyword_that_dagster_ignores_is_removed():
    texts, migration = project(made='SnowflakeResource(user="u", schema_="s")')
    assert 'SnowflakeResource(user="u")' in texts["m"]
    assert any("has no setting schema_" in one.message for one in migration.findings)


ASSET = "@dg.asset\ndef a(db: Db):\n    return db.read()\n"
STAYS = "  # rivers-dagster: skip\n"


@pytest.mark.parametrize(
    ("source", "resources", "is_ported"),
    [
        (f"from dagster_azure import Db\n{ASSET}", '{"db": Db()}', True),
        (f"from shared import Db\n{ASSET}", '{"db": Db()}', True),
        (f"from dagster_azure import Base\nclass Db(Base): ...\n{ASSET}", '{"db": Db()}', True),
        ("import shared\n@dg.asset\ndef a(): ...\n", '{"io_manager": shared.IO()}', True),
        (
            'from dagster_azure import IO\nBY_ENV = {"prod": {"io_manager": IO()}}\n'
            "@dg.asset\ndef a(): ...\n",
            'BY_ENV["prod"]',
            True,
        ),
        (
            f"class Db(dg.ConfigurableResource):{STAYS}    def read(self):\n"
            f"        return dg.MaterializeResult()\n{ASSET}",
            '{"db": Db()}',
            False,
        ),
        (
            f"class IO(dg.IOManager):{STAYS}    def load_input(self, context):\n"
            "        return context.upstream_output.run_id\n@dg.asset\ndef a(): ...\n",
            '{"io_manager": IO()}',
            False,
        ),
        ("@dg.asset\ndef a(): ...\n", '{"io_manager": dg.mem_io_manager}', False),
        (
            "from dagster_k8s import Db\n@dg.asset\ndef a(context, db: Db):\n    db.run(context=context)\n",
            '{"db": Db()}',
            False,
        ),
    ],
)
def test_an_asset_can_use_a_resource_that_stays_unless_that_needs_a_step_of_dagsters(
    source, resources, is_ported
):
    _, migration = migrate(
        f"import dagster as dg\n{source}defs = dg.Definitions([a], resources={resources})\n"
    )
    assert (statuses(migration)["asset", "a"] != "bridged") == is_ported


DBT = """
import dagster as dg
from dagster_dbt import DbtCliResource, build_dbt_asset_selection, dbt_assets

@dbt_assets(manifest="manifest.json")
def models(context, dbt: DbtCliResource):
    BODY

@dg.asset
def plain() -> None: ...

MORE
defs = dg.Definitions([models, plain], jobs=JOBS, resources={"dbt": DbtCliResource("shop")})
"""
BUILD = 'dbt.cli(["build"], context=context)'


def dbt_project(body=f"yield from {BUILD}.stream()", more="JOBS = []"):
    return migrate(DBT.replace("BODY", body).replace("MORE", more))


@pytest.mark.parametrize(
    ("body", "is_ported"),
    [
        (f"for event in {BUILD}.stream():\n        yield event", True),
        (
            f"for event in {BUILD}.stream_raw_events():\n"
            "        yield from event.to_default_asset_events({})",
            True,
        ),
        (f"for event in {BUILD}.stream():\n        print(event.output_name)", False),
        (f"yield from (one for one in {BUILD}.stream() if isinstance(one, dg.Output))", False),
        (f"{BUILD}.adapter.execute('select 1')", False),
        ('yield from dbt.cli(["build"], manifest="manifest.json").stream()', False),
    ],
)
def test_dbt_assets_stay_if_they_look_into_dagsters_events(body, is_ported):
    texts, migration = dbt_project(body)
    assert (statuses(migration)["asset", "models"] != "bridged") == is_ported
    assert ("compat.integrations.dbt" in texts["m"]) == is_ported


def test_a_job_that_stays_can_select_ported_dbt_models():
    job = 'JOBS = [dg.define_asset_job("j", build_dbt_asset_selection([models], "tag:a"))]'
    texts, migration = dbt_project(more=job + STAYS)
    assert statuses(migration)["asset", "models"] != "bridged"
    assert 'bridge.for_dagster(build_dbt_asset_selection([models], "tag:a"))' in texts["m"]
    assert "dagster_dbt" not in texts["m"]


def test_the_former_package_of_dlt_and_sling():
    texts, migration = migrate("""
import dagster as dg
from dagster_embedded_elt.sling import SlingResource, sling_assets

@sling_assets(replication_config="replication.yaml")
def landed(context, sling: SlingResource):
    yield from sling.replicate(context=context)

defs = dg.Definitions([landed], resources={"sling": SlingResource()})
""")
    assert not migration.still_importing
    assert any("integrations.sling import SlingResource, sling_assets" in text for text in texts.values())


def test_the_library_of_a_pipes_process_is_no_part_of_dagster():
    _, migration = project("from dagster_pipes import open_dagster_pipes\ndef main(): open_dagster_pipes()")
    assert not migration.still_importing
