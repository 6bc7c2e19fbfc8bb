"""What IO managers are told, compared with Dagster."""

import os

import dagster as dg
import pytest

from tests.in_rivers.support import QUIET, events, key, metadata, on_rivers


def by_step(seen):
    """A manager of the kind that was written for ops: it files values by step and output."""
    values, days = {}, dg.DailyPartitionsDefinition("2026-01-01")

    class ByStep(dg.IOManager):
        def handle_output(self, context, obj):
            values[tuple(context.get_identifier())] = obj

        def load_input(self, context):
            output = context.upstream_output
            if output.step_key == "none":
                seen.append((context.name, output.name))
                return 0
            details = (output.dagster_type.display_name, output.op_def.name, output.definition_metadata)
            seen.append((context.name, output.step_key, output.name, output.partition_key, *details))
            return values[tuple(output.get_identifier())]

    @dg.asset(key_prefix="raw", metadata={"table": "t"}, partitions_def=days)
    def plain() -> int:
        return 1

    @dg.multi_asset(outs={"first": dg.AssetOut(key="left"), "other": dg.AssetOut()}, partitions_def=days)
    def pair():
        return 2, 3

    @dg.op(out={"made": dg.Out(int)})
    def inner():
        return 4

    @dg.graph_asset(partitions_def=days)
    def nested():
        return inner()

    @dg.asset(ins={"plain": dg.AssetIn(plain.key)}, partitions_def=days)
    def total(plain, left, nested):
        seen.append(("total", plain + left + nested))

    return dg.Definitions([plain, pair, nested, total], resources={"io_manager": ByStep()})


@pytest.mark.parametrize(("selection", "total"), [(None, 7), (["total"], 0)])
def test_the_upstream_output_is_the_real_one_if_its_asset_is_in_the_run(selection, total):
    theirs, ours = [], []
    job = by_step(theirs).resolve_implicit_global_asset_job_def()
    keys = selection and list(map(dg.AssetKey, selection))
    job.execute_in_process(QUIET, partition_key="2026-01-02", asset_selection=keys)

    on_rivers(by_step(ours)).materialize(selection, key("2026-01-02"))

    assert sorted(ours) == sorted(theirs)
    assert ("total", total) in ours


def test_text_from_undecodable_bytes_fails_no_step():
    name = os.fsdecode(b"caf\xe9.csv")

    @dg.asset
    def listing(context):
        context.log.info(name)
        return dg.MaterializeResult(metadata={"file": name, "files": [name], name: 1})

    @dg.asset(deps=[listing])
    def broken():
        raise ValueError(name)

    repo = on_rivers(dg.Definitions([listing, broken]))
    result = repo.materialize(raise_on_error=False)

    (event,) = events(repo, result.run_id)
    assert metadata(event)["file"] == "caf\\udce9.csv"
    assert "ValueError: caf\\udce9.csv" in dict(result.failed_assets)["broken"]


def test_the_upstream_output_has_its_config():
    seen = []

    class Tables(dg.IOManager):
        def handle_output(self, context, obj): ...

        def load_input(self, context):
            seen.append(context.upstream_output.config)

    schema = {"table": dg.Field(str, default_value="t"), "mode": dg.Field(str, default_value="append")}
    config = {"ops": {"up": {"outputs": {"result": {"table": "orders"}}}}}
    defs = dg.Definitions(
        [dg.asset(name="up")(lambda: 1), dg.asset(name="down")(lambda up: 1)],
        jobs=[dg.define_asset_job("both", config=config)],
        resources={"io_manager": dg.IOManagerDefinition(lambda: Tables(), output_config_schema=schema)},
    )
    defs.resolve_job_def("both").execute_in_process()
    on_rivers(defs).get_job("both").execute()

    assert seen == [{"table": "orders", "mode": "append"}] * 2
