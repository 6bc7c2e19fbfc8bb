"""A project that gives each kind of definition the keywords that `migrate` ports."""

import dagster as dg

C = dg.AutomationCondition
days = dg.DailyPartitionsDefinition("2026-01-01", timezone="Europe/Oslo")
R = dg.RetryPolicy(2, delay=3, backoff=dg.Backoff.EXPONENTIAL)


@dg.success_hook
def ok(context): ...
@dg.asset(
    name="n",
    key_prefix=["a", "b"],
    metadata={"k": 1},
    tags={"t": "v", "e": ""},
    description="d",
    io_manager_key="other",
    compute_kind="sql",
    partitions_def=days,
    op_tags={"a": "b"},
    group_name="g1",
    output_required=False,
    automation_condition=C.eager(),
    backfill_policy=dg.BackfillPolicy.single_run(),
    retry_policy=R,
    code_version="1",
    owners=["team:a"],
    pool="p",
    hooks={ok},
    required_resource_keys={"r"},
)
def full(): ...
@dg.asset(
    key=["x", "y"],
    kinds={"a", "b"},
    deps=[dg.AssetDep(full, partition_mapping=dg.TimeWindowPartitionMapping(-1, -1))],
    partitions_def=days,
    backfill_policy=dg.BackfillPolicy.multi_run(3),
)
def keyed(): ...
@dg.multi_asset(
    outs={"a": dg.AssetOut(key_prefix="p")},
    group_name="g",
    compute_kind="sql",
    code_version="3",
    name="uno",
    description="x",
    retry_policy=R,
    pool="q",
    partitions_def=days,
    backfill_policy=dg.BackfillPolicy.single_run(),
    op_tags={"a": "b"},
    required_resource_keys={"r"},
    hooks={ok},
)
def one(): ...
@dg.multi_asset(
    outs={
        "b": dg.AssetOut(
            key=["q", "b"],
            group_name="own",
            code_version="9",
            owners=["team:b"],
            tags={"z": "1"},
            kinds={"k"},
            metadata={"m": 2},
            io_manager_key="other",
            automation_condition=C.on_cron("0 1 * * *"),
            description="dd",
            is_required=False,
        ),
        "c": dg.AssetOut(),
    },
    deps=[keyed],
    can_subset=True,
    code_version="3",
    internal_asset_deps={"b": {dg.AssetKey(["x", "y"])}, "c": set()},
)
def two(): ...
@dg.multi_asset(
    specs=[
        dg.AssetSpec("d", owners=["team:c"], tags={"a": "b"}, kinds={"x"}, partitions_def=days),
        dg.AssetSpec("e", deps=["d"], skippable=True, partitions_def=days, automation_condition=C.eager()),
    ],
    group_name="g",
    code_version="3",
    can_subset=True,
)
def three(): ...
@dg.op(retry_policy=R, pool="ops", tags={"a": "b"}, code_version="7", required_resource_keys={"r"})
def o1():
    return 1


@dg.op(out={"u": dg.Out(), "v": dg.Out(io_manager_key="other")})
def o2(x):
    return 1, 2


@dg.op(out=dg.Out(io_manager_key="other"))
def o3(x):
    return 1


@dg.graph_asset(
    name="ga",
    key_prefix="gp",
    description="d",
    group_name="gg",
    partitions_def=days,
    metadata={"a": 1},
    tags={"a": "b"},
    owners=["team:g"],
    kinds={"k"},
    automation_condition=C.eager(),
    backfill_policy=dg.BackfillPolicy.single_run(),
    code_version="4",
    hooks={ok},
)
def graphed():
    return o3(o1())


@dg.graph_multi_asset(
    outs={
        "u": dg.AssetOut(code_version="2", tags={"q": "w"}),
        "v": dg.AssetOut(key_prefix="z", owners=["team:z"]),
    },
    name="gm",
    group_name="gmg",
    partitions_def=days,
    backfill_policy=dg.BackfillPolicy.single_run(),
)
def gmulti():
    u, v = o2(o1())
    return {"u": u, "v": v}


@dg.observable_source_asset(
    name="obs",
    key_prefix="s",
    metadata={"a": 1},
    io_manager_key="other",
    description="d",
    group_name="sg",
    tags={"a": "b"},
    automation_condition=C.on_cron("0 2 * * *"),
    required_resource_keys={"r"},
    op_tags={"a": "b"},
)
def observed():
    return dg.DataVersion("1")


src = dg.SourceAsset(
    ["s", "src"],
    metadata={"a": 1},
    io_manager_key="other",
    description="d",
    group_name="sg",
    partitions_def=days,
    tags={"a": "b"},
)
ext = dg.AssetSpec(
    "ext",
    deps=[src],
    metadata={"a": 1},
    group_name="eg",
    code_version="5",
    owners=["team:e"],
    tags={"a": "b"},
    kinds={"s3"},
    partitions_def=days,
)


@dg.asset_check(
    asset=full,
    name="c1",
    description="d",
    blocking=True,
    retry_policy=R,
    pool="cp",
    required_resource_keys={"r"},
    metadata={"a": 1},
    automation_condition=C.eager(),
)
def chk():
    return dg.AssetCheckResult(passed=True)


jobs = [
    dg.define_asset_job(
        "by_group",
        dg.AssetSelection.groups("g"),
        tags={"a": "b"},
        run_tags={"c": "d"},
        description="x",
        op_retry_policy=R,
        hooks={ok},
    ),
    dg.define_asset_job("by_kind", dg.AssetSelection.kind("sql")),
    dg.define_asset_job("by_tag", dg.AssetSelection.tag("a", "b")),
    dg.define_asset_job("by_owner", dg.AssetSelection.owner("team:b")),
    dg.define_asset_job("prefix", dg.AssetSelection.key_prefixes(["gp"]), partitions_def=days),
]
s1 = dg.build_schedule_from_partitioned_job(
    jobs[4],
    name="s1",
    hour_of_day=3,
    minute_of_hour=5,
    tags={"s": "1"},
    default_status=dg.DefaultScheduleStatus.RUNNING,
    description="d",
)
s2 = dg.ScheduleDefinition(
    name="s2",
    target=[two],
    cron_schedule=["0 1 * * *", "0 2 * * 1"],
    execution_timezone="Asia/Tokyo",
    tags={"a": "b"},
)


@dg.schedule(cron_schedule="@daily", job=jobs[3], name="s3", tags={"x": "y"}, execution_timezone="UTC")
def s3(context):
    return dg.RunRequest()


@dg.sensor(
    name="n1",
    target=dg.AssetSelection.groups("own"),
    minimum_interval_seconds=77,
    default_status=dg.DefaultSensorStatus.RUNNING,
    tags={"a": "b"},
)
def n1(): ...


defs = dg.Definitions(
    assets=[full, keyed, one, two, three, graphed, gmulti, observed, src, ext],
    asset_checks=[chk],
    jobs=jobs,
    schedules=[s1, s2, s3],
    sensors=[n1],
    resources={"r": 1, "other": dg.FilesystemIOManager(base_dir="other")},
)
