"""Ways of writing a project that hide from the source what a definition is."""

from pathlib import Path
from textwrap import dedent

import pytest

from rivers_codemods.migration import Options
from rivers_codemods.to_rivers import port
from rivers_dagster.errors import RiversDagsterError
from tests.codemods.to_rivers.porting import HEADER, migrate, statuses


def test_aliases_of_classes_are_followed(pair):
    project = pair(
        {
            "names.py": "AC = dg.AutomationCondition\nMV = dg.MetadataValue\nSel = dg.AssetSelection\n",
            "definitions.py": """
                from .names import AC, MV, Sel

                @dg.asset(automation_condition=AC.on_cron("0 3 * * *") & ~AC.in_progress())
                def chosen():
                    return dg.MaterializeResult(metadata={"m_list": MV.json([1]), "m_none": MV.null()})

                @dg.asset
                def other(): ...

                job = dg.define_asset_job("job", Sel.all() - Sel.assets(other))
                defs = dg.Definitions([chosen, other], jobs=[job])
            """,
        }
    )
    assert "import dagster" not in project.text
    assert project.assert_same({"job": "job"})[0] == (True, {"chosen": {"m_list": [1], "m_none": None}})


@pytest.mark.parametrize(
    "source",
    [
        """
        AC = dg.AutomationCondition

        @dg.asset(automation_condition=AC.no_such_thing())
        def a(): ...
        """,
        """
        from typing import Any

        @dg.asset
        def a(db: Any): ...

        defs = dg.Definitions([a], resources={"db": object()})
        """,
    ],
)
def test_what_the_port_would_misread_stays(source):
    _, migration = migrate(HEADER + dedent(source))
    assert [status for (kind, _), status in statuses(migration).items() if kind == "asset"] == ["bridged"]


def test_a_query_in_a_variable_is_read_at_import():
    _, migration = migrate(HEADER + 'for query in ["a", "kind:s3"]:\n    dg.define_asset_job("job", query)\n')
    assert statuses(migration)["job", "job"] == "compat"


def test_a_selection_that_matches_nothing_is_an_error():
    texts = {Path("m.py"): HEADER + "@dg.asset\ndef orders(): ...\n"}
    with pytest.raises(RiversDagsterError, match=r"'order' matches no definition.*orders"):
        port(texts, Options(select=("order",)))


@pytest.mark.parametrize(("level", "status"), [("'INFO'", "bridged"), ("20", "native")])
def test_a_log_level_given_by_name_keeps_its_asset(level, status):
    _, migration = migrate(f"{HEADER}@dg.asset\ndef told(context):\n    context.log.log({level}, 'x')\n")
    assert statuses(migration)["asset", "told"] == status
