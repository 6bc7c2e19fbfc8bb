"""Each engine reads and replaces the partitions that the other wrote."""

import pytest

from tests.compat.integrations.twins import Twins
from tests.conformance.harness.case import cases
from tests.libraries import skip_without

WRITERS = "shop/orders shop/files visits stock"
FIRST, SECOND = "2026-01-01", "2026-01-02"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("creator", "other"), [("on_dagster", "on_rivers"), ("on_rivers", "on_dagster")])
def test_the_engines_take_turns_on_the_same_tables(creator, other, tmp_path, monkeypatch):
    [case] = (one for one in cases() if one.path.stem == "table_formats")
    skip_without(*case.settings.needs)
    monkeypatch.chdir(tmp_path)

    def totals_read(engine, *runs):
        twins = Twins(tmp_path, case.project.replace("from probe", "from .probe"), bridged=())
        outcomes = getattr(twins, engine)(*runs)
        assert all(succeeded for succeeded, _, _ in outcomes)
        return [totals for _, _, records in outcomes for _, *totals in records]

    totals_read(creator, (WRITERS, FIRST), (WRITERS, SECOND))
    assert totals_read(other, ("daily", FIRST), (WRITERS, FIRST)) == [[[1]] * 4]
    assert totals_read(creator, ("daily", FIRST), ("daily", SECOND)) == [[[3]] * 4, [[2]] * 4]
