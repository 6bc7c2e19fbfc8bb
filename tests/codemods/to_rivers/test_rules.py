"""Before and after, for the forms that the examples in docs/rules.md do not show."""

from importlib import import_module
from pathlib import Path
from textwrap import dedent

import dagster as dg
import pytest

from rivers_codemods.migration import Options
from rivers_codemods.to_rivers import reference
from rivers_codemods.to_rivers.rules.catalog import HANDLERS
from tests.codemods.to_rivers.porting import body

ASSET = "def a(): ...\n"

KEYWORDS = {
    'name="b", key_prefix=["p", "q"]': 'name="p/q/b"',
    "key_prefix=PREFIX": 'name=compat.key("a", PREFIX)',
    'key=("p", "q")': 'name="p/q"',
    "key=KEY": "name=compat.key(KEY)",
    'tags={"a": "b", "flag": ""}': 'tags=["a=b", "flag"]',
    'tags={**TAGS, "a": "b"}': 'tags=compat.tags({**TAGS, "a": "b"})',
    'compute_kind="sql"': 'kinds="sql"',
    'kinds=KINDS, compute_kind="sql"': 'kinds=compat.kinds(KINDS, "sql")',
    'metadata={"a": "b"}, description="d"': 'metadata={"description": "d", "a": "b"}',
    'metadata={"a": 1}, owners=OWNERS': 'metadata=compat.static_metadata({"a": 1}, owners=OWNERS)',
    "description=__doc__": "metadata=compat.static_metadata(None, description=__doc__)",
    'deps=[dg.AssetKey(["p", "q"]), ["r", "s"]]': 'deps=[rs.AssetDef.dep("p/q"), rs.AssetDef.dep("r/s")]',
    "deps=DEPS": "deps=compat.deps(DEPS)",
    'pool="db", code_version="1"': 'pool="db", code_version="1"',
    "backfill_policy=dg.BackfillPolicy.multi_run(1)": "backfill_strategy=rs.BackfillStrategy.multi_run()",
    "auto_materialize_policy=dg.AutoMaterializePolicy.eager()": (
        "automation_condition=compat.defer(compat.Policy.eager())"
    ),
}


@pytest.mark.parametrize("before", KEYWORDS)
def test_an_assets_keywords(before):
    assert body(f"@dg.asset({before})\n{ASSET}") == f"@rs.Asset({KEYWORDS[before]})\n{ASSET}"


EXPRESSIONS = {
    'dg.EnvVar("A").get_value("b")': 'os.getenv("A", "b")',
    "dg.MetadataValue.float(1.5)": "rs.MetadataValue.float_(1.5)",
    "dg.MetadataValue.int(value=n)": "compat.MetadataValue.int(n)",
    "dg.MarkdownMetadataValue(f'{n}')": "rs.MetadataValue.md(f'{n}')",
    'dg.Output(1, "name")': 'rs.Output(1, output_name="name")',
    "dg.MaterializeResult(value=1, asset_key=k)": "rs.Output(value=1, output_name=compat.key(k))",
    "dg.RetryPolicy(3, 5)": "rs.RetryPolicy(3, backoff=rs.Backoff.constant(5))",
    'dg.StaticPartitionsDefinition(["a,b"])': 'compat.static_partitions(["a,b"])',
    'dg.DailyPartitionsDefinition("2026-01-01").get_cron_schedule(hour_of_day=7)': (
        'compat.cron_schedule(compat.daily_partitions("2026-01-01"), hour_of_day=7)'
    ),
    'dg.SourceAsset("a")': 'compat.Spec("a", is_source=True)',
    "dg.SkipReason(dg.MAX_RUNTIME_SECONDS_TAG)": 'rs.SkipReason("dagster/max_runtime")',
}


@pytest.mark.parametrize("before", EXPRESSIONS)
def test_an_expression(before):
    assert body(f"x = {before}\n") == f"x = {EXPRESSIONS[before]}\n"


def test_comments_in_a_decorator_survive():
    before = """
        @dg.asset(  # first
            # above the name
            name="b",  # beside the name
            key_prefix="p",
            tags={
                "a": "b",  # beside a tag
            },
            description=(
                # inside brackets
                "text"
            ),
            required_resource_keys={"db"},  # beside what moves
        )
        def a(context): ...
    """
    after = """
        @rs.Asset(  # first
            # above the name
            # beside the name
            name="p/b",
            tags=[
                "a=b",  # beside a tag
            ],
            metadata={"description": (
                # inside brackets
                "text"
            )},
            # beside what moves
        )
        @compat.step(resources={"db"})
        def a(context): ...
    """
    assert body(before) == dedent(after).lstrip("\n")


def test_new_lines_are_indented_as_the_file_is():
    before = 'def make():\n\t@dg.asset(ins={\n\t\t"x": dg.AssetIn(),\n\t})\n\tdef a(x): ...\n'
    after = '\t@rs.Asset\n\t@compat.step(\n\t\tins={\n\t\t"x": compat.In(),\n\t},\n\t)\n\tdef a(x): ...\n'
    assert body(before) == f"def make():\n{after}"


def test_native_conditions_use_rivers_presets_where_the_source_says_enough():
    source = """
        @dg.asset(automation_condition=dg.AutomationCondition.eager())
        def plain(): ...

        @dg.asset(automation_condition=dg.AutomationCondition.on_cron(CRON))
        def computed(): ...

        defs = dg.Definitions(assets=[plain, computed])
    """
    lines = body(source, Options(conditions="native")).splitlines()
    assert lines[0].startswith("@rs.Asset(automation_condition=rs.AutomationCondition.eager()")
    assert lines[3] == "@rs.Asset(automation_condition=compat.defer(DagsterCondition.on_cron(CRON)))"
    assert lines[-1] == 'repo = compat.repository(assets=[plain, computed], conditions="native")'


def test_each_rule_is_for_a_name_that_dagster_has():
    homes = [
        dg,
        *map(
            import_module,
            [
                "dagster._annotations",
                "dagster._check",
                "dagster._core.definitions.data_version",
                "dagster._core.errors",
                "dagster._core.storage.dagster_run",
                "dagster._core.storage.tags",
                "dagster._time",
                "dagster._utils.backoff",
                "dagster._utils.cached_method",
                "dagster.components.resolved.core_models",
            ],
        ),
    ]
    private = {
        "DEFAULT_DATE_FORMAT",
        "ExperimentalWarning",
        "experimental",
        "MULTIPARTITION_KEY_DELIMITER",
        "DEFAULT_HOURLY_FORMAT_WITHOUT_TIMEZONE",
        "UnresolvedAssetJobDefinition",
        "find_modules_in_package",
    }
    assert {name for name in HANDLERS if "." not in name and not any(hasattr(one, name) for one in homes)} - {
        "ACTIVE_RUN_STATUSES"
    } == private  # which 1.12 lacks


def test_the_docs_show_what_the_rules_do():
    page = Path(__file__).parents[3] / "docs" / "rules.md"
    assert page.read_text() == reference.page(), reference.__doc__
