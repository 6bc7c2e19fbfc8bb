"""The short cuts around rivers' slow checks of time windows give rivers' own results."""

from collections import Counter
from contextlib import suppress
from datetime import datetime
from random import Random

import pytest
import rivers as rs
from rivers.exceptions import PartitionValidationError

from rivers_dagster import RiversDagsterError, to_dagster
from rivers_dagster.engines.rivers import validation
from rivers_dagster.engines.rivers.repository import describe
from tests.in_dagster.support import materialize

Partitions, Mapping = rs.PartitionsDefinition, rs.PartitionMapping


def days(first, last, month=1):
    return Partitions.daily(datetime(2024, month, first), datetime(2024, month, last))


def windows(cron, seconds, fmt, hour=0):
    return Partitions.TimeWindow(cron, seconds, datetime(2024, 1, 1, hour), datetime(2024, 1, 9), fmt)


REGIONS = Partitions.static_(["eu", "us"])
DAILY = [days(1, 9), days(3, 12), days(1, 9, month=3)]
OTHERS = [
    None,
    REGIONS,
    windows("0 0 * * 1-5", None, "%Y-%m-%d"),
    windows("0 0 * * *", None, "%Y%m%d"),
    windows("0 */6 * * *", None, "%Y-%m-%d"),  # The format is too coarse.
    windows(None, 86400, "%Y-%m-%d"),
    windows(None, 172800, "%Y-%m-%d"),
    Partitions.multi({"day": DAILY[0], "region": REGIONS}),
    Partitions.multi({"day": DAILY[2], "region": Partitions.static_(["eu"])}),
]
MAPPINGS = [
    Mapping.all_partitions(),
    Mapping.subset(),
    Mapping.time_window(-1),
    Mapping.static_({"2024-01-02": "2024-01-10"}),
    Mapping.specific_partitions(["2024-01-02"]),
    Mapping.for_keys([rs.PartitionKey.single("2024-01-10")]),
    Mapping.multi_to_single("day"),
]


def nothing(): ...


def random_repository(seed):
    random = Random(seed)

    def partitions():
        return random.choice(DAILY if random.random() < 0.8 else OTHERS)

    def deps():
        chosen = random.sample(names, min(len(names), random.randint(0, 2)))
        chosen += ["absent"] * (random.random() < 0.01)
        return [
            rs.AssetDef.dep(n, random.choice(MAPPINGS) if random.random() < 0.2 else None) for n in chosen
        ]

    names, assets = [], []
    for name in "abcd":
        if random.random() < 0.2:
            outputs = [rs.AssetDef(each, partitions_def=partitions()) for each in (name, name * 2)]
            assets.append(rs.Asset.from_multi(nothing, outputs, f"both_{name}", deps=deps()))
        else:
            assets.append(rs.Asset(nothing, name, partitions_def=partitions(), deps=deps()))
        names.append(name)
    jobs = [rs.Job("job", random.sample(assets, 2), allow_incomplete_deps=True)] * (random.random() < 0.4)
    return rs.CodeRepository(assets, jobs=jobs)


def test_a_repository_is_accepted_exactly_when_rivers_accepts_it():
    seen = Counter()
    for seed in range(400):
        try:
            repo = random_repository(seed)
        except ValueError:  # A multi-asset checks its outputs at once.
            continue
        try:
            repo.validate()
        except Exception as error:
            with pytest.raises(RiversDagsterError, match="rivers refuses") as refusal:
                describe(repo)
            assert type(refusal.value.__cause__) is type(error), seed
            seen["refused"] += 1
        else:
            assert validation.is_surely_valid(describe(repo)), seed
            seen["accepted"] += 1
    assert min(seen["refused"], seen["accepted"]) > 80


def test_rivers_sees_a_repeated_edge_once(monkeypatch):
    chain = [
        rs.Asset(nothing, f"a{n}", partitions_def=days(1, 9), deps=[rs.AssetDef.dep(f"a{n - 1}")][:n])
        for n in range(50)
    ]
    with_real_windows = []

    def count(repo):
        with_real_windows.append(sum(each.partitions_def == DAILY[0] for each in repo.assets.values()))

    monkeypatch.setattr(rs.CodeRepository, "validate", count)
    describe(rs.CodeRepository(chain))
    assert with_real_windows == [0, 2]


class Echo(rs.BaseIOHandler):
    """An input is all that the handler was told about it."""

    def handle_output(self, context, obj): ...

    def load_input(self, context):
        partition = context.partition
        return (
            context.asset_name,
            context.asset_metadata,
            partition and (partition.keys, partition.definition),
        )


def readers(seen):
    late = rs.Asset(nothing, "late", io_handler=Echo(), partitions_def=days(5, 12))
    early = rs.Asset(nothing, "early", io_handler=Echo(), partitions_def=days(1, 12))
    own = {"partitions_def": days(2, 9), "io_handler": Echo()}

    @rs.Asset(deps=[rs.AssetDef.input("early", metadata={"columns": "x"})], **own)
    def single(context: rs.AssetExecutionContext, early: tuple, late):
        seen["single"] = early, late, context.partition.definition

    @rs.Asset(deps=[rs.AssetDef.input("early", Mapping.time_window(-1)), rs.AssetDef.dep("late")], **own)
    async def shifted(early: tuple):
        seen["shifted"] = early

    @rs.Asset.from_multi(
        output_defs=[
            rs.AssetDef("left", partition_mapping={"early": Mapping.identity()}, **own),
            rs.AssetDef("right", deps=[rs.AssetDef.dep("late")], **own),
        ]
    )
    def both(early):
        seen["both"] = early
        return {"left": 1, "right": 2}

    class Classy(rs.Asset):
        partitions_def, io_handler = own.values()

        @classmethod
        def materialize(cls, early):
            seen["classy"] = early

    @rs.Task(partition_mapping={"early": Mapping.time_window(0)}, **own)
    def task(early):
        seen["task"] = early

    return rs.CodeRepository(
        [late, early, single, shifted, both, Classy], [task], default_executor=rs.Executor.in_process()
    )


@pytest.mark.parametrize(("day", "successes"), [("2024-01-03", 4), ("2024-01-06", 5)])
def test_a_step_loads_what_rivers_loads(day, successes):
    expected, found = {}, {}
    repo, defs = readers(expected), to_dagster(readers(found))
    for names in (["single"], ["shifted"], ["left", "right"], ["classy"], ["task"]):
        with suppress(PartitionValidationError):
            repo.materialize(names, rs.PartitionKey.single(day))
        materialize(defs, *names, partition_key=day, raise_on_error=False)
    assert found == expected
    assert len(found) == successes


def test_only_a_shifted_or_missing_partition_needs_its_own_mapping():
    repository = describe(readers({}))
    key = rs.PartitionKey.single("2024-01-03")
    replaced = {
        step.name: set(validation.unchecked_mappings(repository, step, key)) for step in repository.steps
    }
    assert {name: deps for name, deps in replaced.items() if deps} == {
        "single": {"early"},
        "shifted": {"late"},
        "both": {"early", "late"},
        "classy": {"early"},
        "task": {"early"},
    }
