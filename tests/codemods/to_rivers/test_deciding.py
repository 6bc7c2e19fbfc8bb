"""What stays, why, and what is said about it."""

import pytest

from rivers_codemods.migration import Options
from tests.codemods.to_rivers.porting import HEADER, findings, migrate, statuses

PORTABLE = f"{HEADER}@dg.asset\ndef portable(): ...\n"
STAYS = {
    "an unknown keyword": "@dg.asset(resource_defs={})\ndef a(): ...",
    "keywords from elsewhere": "@dg.asset(**options())\ndef a(): ...",
    "an integration": "from dagster_k8s import Client\n@dg.asset\ndef a(k8s: Client): ...",
    "a helper's use of the context": (
        "def h(c):\n    c.instance.get_handlers()\n@dg.asset\ndef a(context):\n    h(context)"
    ),
    "a method's use of the context": (
        "class H:\n    def run(self, c):\n        c.pdb\n@dg.asset\ndef a(context):\n    H().run(c=context)"
    ),
    "a context that leaves the project": "import other\n@dg.asset\ndef a(context):\n    other.run(context)",
    "a thread's use of the context": (
        "def h(n, c):\n    c.pdb\n@dg.asset\ndef a(context):\n    pool.submit(h, 1, context)"
    ),
    "a getattr of what only Dagster has": '@dg.asset\ndef a(context):\n    getattr(context, "pdb", None)',
    "a keyword that is added later": 'K = {}\nK["resource_defs"] = {}\n@dg.asset(**K)\ndef a(): ...',
    "an error of Dagster's that is caught": (
        "@dg.asset\ndef a():\n    try:\n        raise dg.DagsterError\n"
        "    except dg.DagsterError:\n        pass"
    ),
    **{
        f"a function with {parameter} that it shares with what stays": (
            f"{setup}def make():\n    def f({parameter}): ...\n    return f\n"
            'a = dg.asset(name="a")(make())\nb = dg.asset(name="b", resource_defs={})(make())'
        )
        for parameter, setup in {
            "context: dg.AssetExecutionContext": "",
            "config: C": "class C(dg.Config): ...\n",
        }.items()
    },
    "a key that is indexed": "@dg.asset\ndef a(context):\n    context.asset_key[0]",
    "a helper that needs Dagster": "def h():\n    dg.DagsterInstance.get()\n@dg.asset\ndef a():\n    h()",
    "a read of a metadata value": "@dg.asset\ndef a():\n    print(dg.MetadataValue.json({}).value)",
    "a subclass's use of its context": (
        "class Base(dg.ConfigurableResource): ...\nclass Own(Base):\n"
        "    def setup_for_execution(self, context):\n        context.instance.wipe()\n"
        "@dg.asset\ndef a(own: Own): ..."
    ),
    **{
        f"a config class that {how}": f"class C(dg.Config): ...\n@dg.asset\ndef a(config: C): ...\n{use}"
        for how, use in {
            "is the base of one that stays": "class D(C):\n    x: dg.RepositoryData",
            "is a field of one that stays": "class R(dg.Config):\n    c: C\n    x: dg.RepositoryData",
            "configures an op": "@dg.op(pool='p')\ndef o(config: C): ...\nn = o.configured(C(), 'n')",
            "is given to a factory": "def make(kind):\n    dg.DagsterInstance.get()\nmade = make(C)",
            "is asked for its schema": "SCHEMA = C.to_config_schema()",
        }.items()
    },
    "partitions from another package": "import shared\n@dg.asset(partitions_def=shared.DAYS)\ndef a(): ...",
    "a config class from another package": "import shared\n@dg.asset\ndef a(config: shared.Limits): ...",
    "a failure that Dagster code catches": (
        "def h():\n    raise dg.Failure()\n@dg.asset\ndef a():\n    h()\n"
        "@dg.asset(resource_defs={})\ndef b():\n    try:\n        h()\n    except dg.Failure:\n        pass"
    ),
    "a direct call": "@dg.asset\ndef a(context): ...\ndef use(context):\n    return a(context)",
    "a Dagster function that takes it": ("@dg.asset\ndef a(): ...\nchecks = dg.build_reconstructable_job(a)"),
    "a skip comment above": "# rivers-dagster: skip\n@dg.asset\ndef a(): ...",
    "a skip comment for the file": "# rivers-dagster: skip-file\n@dg.asset\ndef a(): ...",
}


@pytest.mark.parametrize("cause", STAYS)
def test_an_asset_is_left_intact_and_reported(cause):
    source = f"{HEADER}{STAYS[cause]}\n"
    texts, migration = migrate(source, other=PORTABLE)
    assert statuses(migration)["asset", "a"] == "bridged"
    line = next(one.line for one in migration.definitions if one.name == "a")
    assert ("m.py", line) in findings(migration, "bridged")
    assert STAYS[cause].partition("defs =")[0] in texts["m"]


def test_statuses_say_what_each_definition_needs():
    _, migration = migrate("""
        import dagster as dg

        def helper():
            raise dg.Failure("no")

        @dg.asset
        def plain(context: dg.AssetExecutionContext) -> None:
            context.log.info("hello")

        @dg.asset
        def helped():
            helper()

        AC = dg.AutomationCondition

        @dg.asset(deps=[helped])
        def below(): ...

        @dg.asset(automation_condition=AC.all_job_root_assets_match(AC.missing()))
        def gated(): ...
    """)
    assert statuses(migration) == {
        ("asset", "plain"): "native",
        ("asset", "helped"): "compat",
        ("asset", "below"): "native",
        ("asset", "gated"): "bridged",
        ("condition", "gated"): "manual",
    }


def test_a_marker_goes_where_a_person_must_act():
    condition = "dg.AutomationCondition.any_job_root_assets_match(dg.AutomationCondition.missing())"
    source = f"{HEADER}@dg.asset(automation_condition={condition})\ndef a(): ...\n"
    texts, migration = migrate(source, other=PORTABLE)
    assert findings(migration, "condition-unsupported") == [("m.py", 3)]
    assert texts["m"].splitlines()[2].startswith("# TODO(rivers-dagster) condition-unsupported:")


def test_a_finding_can_be_hidden():
    assets = '@dg.asset(pool="a")\ndef a(): ...\n@dg.asset(pool="b")\ndef b(): ...\n'
    source = f"{HEADER}# rivers-dagster: ignore[pool-limit]\n{assets}"
    assert findings(migrate(source)[1], "pool-limit") == [("m.py", 6)]


@pytest.mark.parametrize("pattern", ["p/a", "a", "p/*", "group:g"])
def test_only_what_is_selected_is_ported(pattern):
    source = f'{HEADER}@dg.asset(key_prefix="p", group_name="g")\ndef a(): ...\n@dg.asset\ndef b(): ...\n'
    assert statuses(migrate(source, Options(select=(pattern,)))[1]) == {
        ("asset", "p/a"): "native",
        ("asset", "b"): "bridged",
    }


def test_a_file_that_does_not_parse_keeps_what_it_imports():
    source = f"{HEADER}@dg.asset\ndef a(): ...\n@dg.asset\ndef b(): ...\n"
    _, migration = migrate(source, broken="from m import a\ndef f(:\n")
    assert findings(migration, "syntax-error") == [("broken.py", 2)]
    assert statuses(migration) == {("asset", "a"): "bridged", ("asset", "b"): "native"}


def test_a_script_with_ipython_magics_keeps_nothing():
    _, migration = migrate(
        f"{HEADER}@dg.asset\ndef a(): ...\n", cells="from m import a\n%load_ext autoreload\n"
    )
    assert findings(migration, "syntax-error") == [("cells.py", 2)]
    assert statuses(migration) == {("asset", "a"): "native"}


def test_definitions_that_may_not_be_changed_keep_their_assets():
    root = f"{HEADER}from m import a\ndefs = dg.Definitions([a])\n"
    _, migration = migrate(f"{HEADER}@dg.asset\ndef a(): ...\n", read_only=["root"], root=root)
    assert migration.texts == {}
    assert statuses(migration) == {("asset", "a"): "bridged"}


def test_defs_is_renamed_wherever_it_is_imported():
    texts, migration = migrate(
        f'{HEADER}defs: dg.Definitions = dg.Definitions()\n__all__ = ["defs"]\n',
        export="from m import defs\n",
        test_m="import m\nfrom m import defs\ndef test_it():\n    assert defs is m.defs\n",
    )
    assert texts["m"].endswith('repo: rs.CodeRepository = compat.repository()\n__all__ = ["repo"]\n')
    assert texts["export"] == "from m import repo as repo\n"
    assert (
        texts["test_m"] == "import m\nfrom m import repo as defs\ndef test_it():\n    assert defs is m.repo\n"
    )
    assert {path.stem for path in migration.renamed} == {"m", "export"}


def test_the_repository_of_definitions_is_the_repo():
    texts, migration = migrate(
        f"{PORTABLE}defs = dg.Definitions([portable])\n",
        entry="from m import defs\nshop = defs.get_repository_def()\n",
    )
    assert texts["m"].endswith("repo = compat.repository(assets=[portable])\n")
    assert texts["entry"] == "from m import repo as defs\nshop = defs\n"
    assert not migration.still_importing


@pytest.mark.parametrize(
    ("maker", "made"), [("repository", "[portable]"), ("definitions", "dg.Definitions()")]
)
def test_a_module_that_passes_on_a_function_of_definitions_passes_on_the_repo(maker, made):
    texts, migration = migrate(
        f"{PORTABLE}@dg.{maker}\ndef shop():\n    return {made}\n", export="from m import shop\n"
    )
    assert texts["export"] == "from m import repo as repo, shop\n"
    assert {path.stem for path in migration.renamed} == {"m", "export"}


def test_a_module_that_passes_on_several_repositories_is_not_given_one_of_them():
    shop = f"{PORTABLE}@dg.repository\ndef shop():\n    return [portable]\n"
    mart = f"{PORTABLE}mart = dg.Definitions([portable])\n"
    texts, migration = migrate(shop, n=mart, both="from m import shop\nfrom n import mart\n")
    assert texts["both"] == "from m import shop\nfrom n import repo as mart\n"
    [found] = [one for one in migration.findings if one.rule == "several-repositories"]
    assert (found.file[-7:], found.message.split(": ")[1]) == (
        "both.py",
        "repo in m.py, repo in n.py.",
    )


def test_definitions_that_stay_whole_still_give_a_repo():
    texts, _ = migrate(f"{HEADER}defs = dg.Definitions(**anything)\n", other=PORTABLE)
    assert texts["m"].endswith("defs = dg.Definitions(**anything)\nrepo = bridge.repository(defs)\n")


def test_an_import_that_was_only_passed_on_goes_with_the_rest():
    texts, _ = migrate(
        "from lib import asset\n\n@asset\ndef a(): ...\n", lib="from dagster import asset\nX = 1\n"
    )
    assert texts["lib"] == "X = 1\n"


def test_faults_that_dagster_has_too_are_reported():
    _, migration = migrate("""
        from __future__ import annotations
        import dagster as dg

        months = dg.MonthlyPartitionsDefinition("2026-01-01")

        @dg.asset(partitions_def=months)
        def a(context: dg.AssetExecutionContext): ...

        keyless = dg.ScheduleDefinition(name="s", cron_schedule="0 0 * * *", target=[a])
        misnamed = dg.build_schedule_from_partitioned_job(dg.define_asset_job("j", [a]), name="daily_a")
    """)
    assert findings(migration, "fails-in-dagster") == [("m.py", 7), ("m.py", 9)]
    assert findings(migration, "schedule-name") == [("m.py", 10)]
    assert findings(migration, "stopped-by-default") == [("m.py", 9), ("m.py", 10)]


@pytest.mark.parametrize(
    "given", ["sensors=[shared.alert()]", 'resources={"db": shared.Db(key=dg.EnvVar("K"))}']
)
def test_what_another_package_makes_goes_through_the_bridge(given):
    texts, _ = migrate(f"{HEADER}import shared\ndefs = dg.Definitions({given})\n", other=PORTABLE)
    assert texts["m"].endswith(f"repo = bridge.repository({given})\n")


def test_a_script_on_dagsters_own_storage_is_told_how_to_launch():
    script = 'if __name__ == "__main__":\n    dg.materialize([portable], instance=dg.DagsterInstance.get())\n'
    _, migration = migrate(PORTABLE + script)
    [found] = [one.message for one in migration.findings if one.rule == "test-needs-porting"]
    assert "opens Dagster's own storage. Launch with `repo.materialize`" in found


@pytest.mark.parametrize(("other", "status"), [("path", "native"), ("path, mode", "bridged")])
def test_a_context_is_not_followed_into_a_method_that_the_call_does_not_fit(other, status):
    source = f"""{HEADER}
class Files:
    def load(self, {other}):
        return open(path)

class Logs:
    def load(self, context, path):
        context.log.info(path)

@dg.asset
def a(context):
    Logs().load(context, "log")
"""
    assert statuses(migrate(source)[1])["asset", "a"] == status
