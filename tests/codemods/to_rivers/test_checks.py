"""Checks give the same results, and hold back the same assets, on both engines."""

from textwrap import dedent, indent

import pytest

from tests.codemods.to_rivers.porting import migrate, statuses

BELOW = """
@dg.asset(deps=["a"])
def below():
    record("below")
"""
OUTPUT = "yield dg.Output(1, metadata={'m_rows': 1})\n"
FAILS = "yield dg.AssetCheckResult(passed=False)\n"
INLINE = {
    "passes": OUTPUT + "yield dg.AssetCheckResult(passed=True, description='fine')",
    "blocks": OUTPUT + FAILS + "record('goes on')",
    "comes first": FAILS + OUTPUT,
    "only warns": OUTPUT + "yield dg.AssetCheckResult(passed=False, severity=dg.AssetCheckSeverity.WARN)",
    "is missing": OUTPUT,
    "is unknown": OUTPUT + "yield dg.AssetCheckResult(passed=True, check_name='other')",
    "is of another asset": OUTPUT + "yield dg.AssetCheckResult(passed=True, asset_key='below')",
    "comes twice": OUTPUT + "yield dg.AssetCheckResult(passed=True)\n" * 2,
    "comes before an error": FAILS + "raise ValueError",
    "is no boolean": OUTPUT + "yield dg.AssetCheckResult(passed=1)",
    "is retried": OUTPUT
    + "yield dg.AssetCheckResult(passed=context.retry_number > 0)\n1 / context.retry_number",
    "is in the result": (
        "return dg.MaterializeResult(metadata={'m_rows': 1}, check_results=[dg.AssetCheckResult("
        "passed=False, metadata={'n': 1, 'l': [1], 'md': dg.MetadataValue.md('x'), 'none': None, 'f': 0.5})])"
    ),
    "is not in the result": "return dg.MaterializeResult()",
    "is not beside a value": "return 1",
    "is all that is returned": "return dg.AssetCheckResult(passed=True)",
    "is in a tuple": "return dg.Output(1), dg.AssetCheckResult(passed=True)",
}


@pytest.mark.parametrize("body", INLINE.values(), ids=INLINE)
def test_an_assets_own_check(same, body):
    head = """
        CHECK = dg.AssetCheckSpec("c", asset="a", blocking=True)

        @dg.asset(check_specs=[CHECK], retry_policy=dg.RetryPolicy(1))
        def a(context):
            record("attempt", context.retry_number)
    """
    same(dedent(head) + indent(body, "    ") + BELOW + "defs = dg.Definitions([a, below], SERIAL)\n")


@pytest.mark.parametrize("can_subset", [True, False])
def test_the_checks_of_a_multi_asset(same, can_subset):
    source = f"""
        @dg.multi_asset(
            specs=[dg.AssetSpec("a"), dg.AssetSpec(["p", "b"])],
            check_specs=[
                dg.AssetCheckSpec("c", asset="a"),
                dg.AssetCheckSpec("c", asset=["p", "b"]),
                dg.AssetCheckSpec("left_out", asset="a"),
            ],
            can_subset={can_subset},
        )
        def both():
            yield dg.MaterializeResult(
                asset_key="a",
                check_results=[dg.AssetCheckResult(passed=False, asset_key="a", check_name="c")],
            )
            yield dg.MaterializeResult(asset_key=["p", "b"])
            yield dg.AssetCheckResult(passed=True, asset_key=dg.AssetKey(["p", "b"]))
    """
    same(dedent(source) + BELOW + "defs = dg.Definitions([both, below], SERIAL)\n")


@pytest.mark.parametrize("blocking", [True, False])
@pytest.mark.parametrize(
    "body", ["return dg.AssetCheckResult(passed=rows == [2])", "raise ValueError", "return None", FAILS]
)
def test_a_check_of_its_own(same, body, blocking):
    source = f"""
        class Db(dg.ConfigurableResource):
            name: str

        @dg.asset(retry_policy=dg.RetryPolicy(1))
        def a():
            record("a")
            return [1]

        @dg.asset_check(asset=a, blocking={blocking})
        def first(context: dg.AssetCheckExecutionContext, rows: list, db: Db):
            record("first", rows, db.name)
            {body.strip()}

        @dg.asset_check(asset="a", name="named", required_resource_keys={{"db"}})
        def second(context):
            return dg.AssetCheckResult(passed=True, metadata={{"db": context.resources.db.name}})
    """
    checks = "asset_checks=[first, second], resources={'db': Db(name='x')}"
    records = same(dedent(source) + BELOW + f"defs = dg.Definitions([a, below], {checks}, SERIAL)\n")
    assert ["first", [1], "x"] in records


@pytest.mark.parametrize(
    "arguments",
    [
        "dg.load_assets_from_current_module()",
        "[a, skipped, broken, below], asset_checks=dg.load_asset_checks_from_current_module()",
    ],
)
def test_loaded_checks_run_only_after_their_assets_are_produced(same, arguments):
    source = """
        @dg.asset
        def a(): ...

        @dg.asset(output_required=False)
        def skipped():
            yield from ()

        @dg.asset
        def broken():
            raise ValueError

        def check_of(asset):
            @dg.asset_check(asset=asset)
            def check():
                record("checked")
                return dg.AssetCheckResult(passed=True)

            return check

        checks = [check_of(a), check_of(skipped), check_of(broken)]
    """
    same(dedent(source) + BELOW + f"defs = dg.Definitions({arguments}, SERIAL)\n")


def test_a_check_names_its_asset_with_the_loaders_prefix(same):
    source = """
        @dg.asset
        def a():
            return 1

        @dg.asset_check(asset=["p", "a"], blocking=True)
        def c(a):
            record(a)
            return dg.AssetCheckResult(passed=False)

        assets = dg.load_assets_from_current_module(key_prefix="p")
        defs = dg.Definitions(assets, asset_checks=[c], SERIAL)
    """
    assert same(source) == [[1]]


def test_a_blocking_check_holds_back_a_bridged_asset(pair):
    project = pair("""
        @dg.asset(check_specs=[dg.AssetCheckSpec("c", asset="a", blocking=True)])
        def a():
            return dg.MaterializeResult(check_results=[dg.AssetCheckResult(passed=False)])

        @dg.asset(deps=[a], resource_defs={})
        def below():
            record("below")

        defs = dg.Definitions([a, below], executor=dg.in_process_executor)
    """)
    assert project.bridged == {"below"}
    assert project.assert_same()[1] == []


def test_bridged_assets_share_the_helpers_of_ported_checks(pair):
    project = pair("""
        def spec(name):
            return dg.AssetCheckSpec("c", asset=name)

        def verdict(key):
            warn = {"n": dg.MetadataValue.md("x")}
            return dg.AssetCheckResult(
                passed=False, asset_key=key, metadata=warn, severity=dg.AssetCheckSeverity.WARN
            )

        @dg.asset(check_specs=[spec("a")])
        def a(context):
            yield dg.Output(1)
            yield verdict(context.asset_key)

        @dg.asset(check_specs=[spec("b")], resource_defs={})
        def b(context):
            yield dg.Output(1)
            yield verdict(context.asset_key)

        defs = dg.Definitions([a, b], executor=dg.in_process_executor)
    """)
    assert project.bridged == {"b"}
    project.assert_same()


@pytest.mark.parametrize(
    ("asset", "check", "more", "left"),
    [
        ("resource_defs={}", "", "", {"a", "c"}),
        ("", "additional_deps=['x']", "", {"c"}),
        ("", "additional_ins={'x': dg.AssetIn()}", "x = dg.AssetSpec('x')", {"c"}),
        ("", "additional_deps=['x'], blocking=True", "", {"a", "c"}),
        (
            "",
            "config_schema={}",
            "j = dg.define_asset_job('j', dg.AssetSelection.all_asset_checks())",
            {"c", "j"},
        ),
        (
            "",
            "",
            "s = dg.AssetSelection.all().without_checks(); j = dg.define_asset_job('j', s, x=1)",
            {"c", "j"},
        ),
        (
            "",
            "",
            "s = dg.SensorDefinition(evaluation_fn=lambda: None, target=dg.AssetSelection.checks(c))",
            {"c", "s"},
        ),
        ("", "", "key = dg.AssetCheckKey(a.key, 'c')", {"c"}),
    ],
)
def test_what_stays(asset, check, more, left):
    source = f"""
        import dagster as dg

        @dg.asset({asset})
        def a(): ...

        @dg.asset_check(asset=a, {check})
        def c(a): ...

        {more}
        defs = dg.Definitions([a], asset_checks=[c])
    """
    found = statuses(migrate(source)[1])
    assert {name for (_, name), status in found.items() if status == "bridged"} == left


def test_a_check_that_a_job_lists_stays_with_the_jobs_assets(pair):
    project = pair("""
        @dg.asset
        def a(): ...

        @dg.asset_check(asset=a)
        def c():
            return dg.AssetCheckResult(passed=True)

        @dg.asset
        def other(): ...

        job = dg.define_asset_job("job", [a, c])
        defs = dg.Definitions([a, other], asset_checks=[c], jobs=[job], executor=dg.in_process_executor)
    """)
    assert project.bridged == {"a", "c", "job"}
    project.assert_same({"job": "job"})


def test_a_check_reads_an_asset_above_its_own(same):
    source = """
        @dg.asset
        def raw():
            return 1

        @dg.asset(deps=[raw])
        def middle():
            return 2

        @dg.asset
        def a(middle):
            return 3

        @dg.asset_check(asset=a, additional_ins={"first": dg.AssetIn("raw")})
        def c(a, first):
            record(a, first)
            return dg.AssetCheckResult(passed=True)

        defs = dg.Definitions([raw, middle, a], asset_checks=[c], SERIAL)
    """
    assert same(source) == [[3, 1]]
