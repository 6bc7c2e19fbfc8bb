"""A launch whose config does not fit runs nothing."""

import dagster as dg
from probe import record
from pydantic import Field


class Cleanup(dg.Config):
    table: str = Field(alias="from")
    dry_run: bool = False
    days: int = Field(1, gt=0)


class Loose(dg.PermissiveConfig):
    name: str = "a"


@dg.asset
def purge(config: Cleanup) -> None:
    record(config.table, config.dry_run, config.days)


@dg.asset
def loose(config: Loose) -> None:
    record(config.model_dump())


kept = dg.define_asset_job("kept", [loose], config={"ops": {"loose": {"config": {"extra": [1]}}}})
defs = dg.Definitions(assets=[purge, loose], jobs=[kept])
DIFFERS = {"failed": "rivers finds some faults of a launch only once the step starts."}


def scenario(engine):
    def launch(asset, config):
        return engine.materialize(asset, config={"ops": {asset: {"config": config}}})

    assert launch("purge", {"from": "a", "dry_run": True}).records == [["a", True, 1]]
    for config in (
        {},
        {"from": "a", "dryrun": True},
        {"from": 1},
        {"from": "a", "days": 0},
        {"from": {"env": "UNSET"}},
    ):
        assert not launch("purge", config).success
    assert launch("loose", {"other": 1}).records == [[{"name": "a", "other": 1}]]
    assert engine.run_job("kept").records == [[{"name": "a", "extra": [1]}]]
