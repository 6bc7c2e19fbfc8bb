"""S3 and Cloud Storage: the same requests and objects as from dagster-aws and dagster-gcp."""

from types import SimpleNamespace

import dagster as dg
import pytest

from tests.compat.integrations.servers import S3, CloudStorage, serving


@pytest.fixture
def s3():
    with serving(S3) as server:
        yield server


@pytest.fixture
def gcs(monkeypatch):
    # Newer clients look the bucket up for their traces, in a thread.
    monkeypatch.setenv("DISABLE_GCS_PYTHON_CLIENT_OTEL_BUCKET_METADATA", "true")
    with serving(CloudStorage) as server:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", server.url)
        yield server


S3_SETTINGS = [
    "",
    'region_name="eu-west-1", max_attempts=2, verify=False, use_ssl=False',
    'aws_access_key_id="given", aws_secret_access_key=dg.EnvVar("SECRET"), aws_session_token="session"',
    "use_unsigned_session=True",
    'profile_name="other"',
]


def test_s3_clients(twins, s3, tmp_path):
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/credentials").write_text(
        "[other]\naws_access_key_id=profile\naws_secret_access_key=x\n"
    )
    numbered = dict(enumerate(S3_SETTINGS))
    given = (f'"s{n}": S3Resource(endpoint_url="{s3.url}", {one})' for n, one in numbered.items())
    project = twins(f"""
        from dagster_aws.s3 import S3Resource

        @dg.asset
        def files({", ".join(f"s{number}: S3Resource" for number in numbered)}) -> None:
            for resource in [{", ".join(f"s{number}" for number in numbered)}]:
                client = resource.get_client()
                client.put_object(Bucket="bucket", Key="a", Body=b"1")
                record(client.meta.config.retries, client._endpoint.http_session._verify)

        resources = {{{", ".join(given)}}}
        defs = dg.Definitions([files], resources=resources, SERIAL)
    """)
    seen, _ = project.same(s3)
    signers = [request[3] and request[3][0] for request in seen["requests"]]
    assert signers == ["from-environment", "from-environment", "given", None, "profile"]


def test_the_objects_that_a_sensor_lists(twins, s3):
    project = twins(f"""
        from datetime import UTC, datetime

        from dagster_aws.s3 import S3Resource
        from dagster_aws.s3.sensor import get_objects, get_s3_keys

        @dg.asset
        def listed(s3: S3Resource) -> None:
            client = s3.get_client()
            for key in "abc":
                client.put_object(Bucket="bucket", Key=key, Body=b"")
            since = datetime(2026, 1, 2, tzinfo=UTC)
            record([one["Key"] for one in get_objects("bucket", since_last_modified=since, client=client)])
            for key in (None, "c", "gone"):
                record(get_s3_keys("bucket", since_key=key, s3_session=client))

        defs = dg.Definitions([listed], resources={{"s3": S3Resource(endpoint_url="{s3.url}")}}, SERIAL)
    """)
    _, [(success, _, records)] = project.same(s3)
    assert (success, records) == (False, [[["a"]], [["b", "a"]], [["c", "b", "a"]]])


@pytest.mark.parametrize("bridged", [(), ("second",)])
def test_a_context_holds_the_client_and_a_parameter_the_resource(twins, s3, bridged):
    project = twins(
        f"""
        from dagster_aws.s3 import S3Resource

        @dg.resource(required_resource_keys={{"s3"}})
        def built_on(context):
            return type(context.resources.s3).__name__

        @dg.asset
        def first(context, s3: S3Resource) -> None:
            record(type(context.resources.s3).__name__, s3.region_name)

        @dg.asset(deps=[first], required_resource_keys={{"s3", "built_on"}})
        def by_key(context) -> None:
            context.resources.s3.put_object(Bucket="bucket", Key="a", Body=context.resources.built_on)

        @dg.asset(deps=[by_key])
        def second(context, s3: S3Resource) -> None:
            {"STAYS" if bridged else ""}
            context.resources.s3.put_object(Bucket="bucket", Key="b", Body=s3.region_name)
            s3.get_client().put_object(Bucket="bucket", Key="c", Body=b"")

        s3 = S3Resource(endpoint_url="{s3.url}", region_name="eu-west-1")
        resources = {{"s3": s3, "built_on": built_on}}
        defs = dg.Definitions([first, by_key, second], resources=resources, SERIAL)
        """,
        bridged,
    )
    seen, _ = project.same(s3)
    assert seen["objects"] == {"a": b"S3", "b": b"eu-west-1", "c": b""}


PICKLES = """
    days = dg.DailyPartitionsDefinition("2026-01-01", end_date="2026-01-03")
    grid = dg.MultiPartitionsDefinition({"day": days, "colour": dg.StaticPartitionsDefinition(["red"])})

    @dg.asset(key_prefix="shop")
    def whole():
        return {"a": 1}

    @dg.asset(partitions_def=days)
    def daily(context):
        return context.partition_key

    @dg.asset(partitions_def=grid)
    def cells(context):
        return str(context.partition_key)

    @dg.asset(partitions_def=grid)
    def reader(context, cells, daily, whole) -> None:
        record(whole, daily, cells)

    @dg.asset
    def every(daily) -> None:
        record(sorted(daily.items()))

    defs = dg.Definitions([whole, daily, cells, reader, every], resources=resources, SERIAL)
"""
WRITES = ["shop/whole", ("daily", "2026-01-01"), ("daily", "2026-01-02"), ("cells", "red|2026-01-02")]
READS = [("reader", "red|2026-01-02"), "every"]
READ = [
    [[{"a": 1}, "2026-01-02", "red|2026-01-02"]],
    [[[["2026-01-01", "2026-01-01"], ["2026-01-02", "2026-01-02"]]]],
]
MANAGERS = {
    "s3": """
    from dagster_aws.s3 import S3PickleIOManager, S3Resource
    manager = S3PickleIOManager(s3_resource=S3Resource(endpoint_url="URL"), s3_bucket="bucket")
    """,
    "s3 with a prefix": """
    import dagster_aws.s3 as aws
    s3 = aws.S3Resource(endpoint_url="URL")
    manager = aws.ConfigurablePickledObjectS3IOManager(s3_resource=s3, s3_bucket="bucket", s3_prefix="a/b/")
    """,
    "gcs": """
    from dagster_gcp.gcs import GCSPickleIOManager, GCSResource
    manager = GCSPickleIOManager(gcs=GCSResource(project="shop"), gcs_bucket="bucket", gcs_prefix="")
    """,
    "s3 function": """
    from dagster_aws.s3 import s3_pickle_io_manager, s3_resource
    manager = s3_pickle_io_manager.configured({"s3_bucket": "bucket"})
    more = {"s3": s3_resource.configured({"endpoint_url": "URL", "aws_session_token": {"env": "SECRET"}})}
    """,
    "gcs function": """
    from dagster_gcp.gcs import gcs_pickle_io_manager, gcs_resource
    manager = gcs_pickle_io_manager.configured({"gcs_bucket": "bucket", "gcs_prefix": "p"})
    more = {"gcs": gcs_resource}
    """,
    "gcs subclass": """
    from dagster_gcp.gcs import GCSPickleIOManager, GCSResource, PickledObjectGCSIOManager

    class Hive(PickledObjectGCSIOManager):
        def _get_paths_for_partitions(self, context):
            base = self._get_path_without_extension(context)
            return {key: base / f"key={key}" / "data" for key in context.asset_partition_keys}

        def _get_path(self, context):
            return super()._get_path(context) / "data"

        def dump_to_path(self, context, obj, path):
            for _ in range(2):
                if self.path_exists(path):
                    self.unlink(path)
                super().dump_to_path(context, obj, path)
            record(self._uri_for_path(path), str(path), self.bucket_obj.name, self.prefix)

    class Manager(GCSPickleIOManager):
        folder: str

        @property
        def _internal_io_manager(self):
            return Hive(self.gcs_bucket, self.gcs.get_client(), f"{self.gcs_prefix}/{self.folder}")

    manager = Manager(gcs=GCSResource(project="shop"), gcs_bucket="bucket", folder="hive")
    """,
}


@pytest.fixture(params=MANAGERS)
def store(request):
    server = request.getfixturevalue(request.param.split()[0])
    source = MANAGERS[request.param].replace("URL", server.url)
    return server, f"{source}resources = {{'io_manager': manager{', **more' * ('more' in source)}}}\n"


def test_pickles(twins, store):
    """They have the same names and bytes, so each engine reads what the other stored."""
    server, manager = store
    project = twins(manager + PICKLES)
    seen, outcomes = project.same(server, *WRITES, *READS)
    assert len(seen["objects"]) == len(WRITES)
    assert [records for _, _, records in outcomes[len(WRITES) :]] == READ


@pytest.mark.parametrize("store", ["s3", "gcs", "gcs subclass"], indirect=True)
@pytest.mark.parametrize("is_bridged", [True, False])
def test_ops_store_through_the_manager(twins, store, is_bridged):
    server, manager = store
    source = """
    @dg.op(out=dg.DynamicOut())
    def split(context):
        STAYS
        yield dg.DynamicOutput(1, "one")

    @dg.op
    def double(number):
        return 2 * number

    @dg.op
    def total(numbers):
        return sum(numbers)

    @dg.graph_asset
    def summed():
        return total(split().map(double).collect())

    @dg.asset
    def after(summed) -> None:
        record(summed)

    defs = dg.Definitions([summed, after], resources=resources, SERIAL)
    """
    source = source.replace("STAYS", "context.instance.get_handlers()" * is_bridged)
    bridged = ["split", "double", "total", "summed", *["Hive", "Manager"] * ("Hive" in manager)]
    project = twins(manager + source, bridged * is_bridged)
    # Dagster's steps share one manager here, so it asks for the bucket less often.
    objects, [(_, _, records)] = project.same(SimpleNamespace(take=lambda: server.take()["objects"]))
    assert records[-1] == [2]
    assert len(objects) == 3


def test_a_missing_s3_partition_fails_unless_it_is_allowed(twins, s3):
    project = twins(
        MANAGERS["s3"].replace("URL", s3.url)
        + """
    @dg.asset(partitions_def=dg.StaticPartitionsDefinition(["a", "b"]))
    def parts():
        return 1

    @dg.asset
    def strict(parts) -> None: ...

    @dg.asset(ins={"parts": dg.AssetIn(metadata={"allow_missing_partitions": True})})
    def lenient(parts) -> None:
        record(parts)

    defs = dg.Definitions([parts, strict, lenient], resources={"io_manager": manager}, SERIAL)
    """
    )
    runs = ("parts", "a"), "strict", "lenient"
    expected = project.on_dagster(*runs)
    assert project.on_rivers(*runs) == expected
    assert [(succeeded, records) for succeeded, _, records in expected[1:]] == [
        (False, []),
        (True, [[{"a": 1}]]),
    ]


def test_a_refused_upload_to_gcs_is_tried_again_and_a_missing_bucket_fails(twins, gcs):
    source = """
    @dg.asset
    def one():
        return 1

    defs = dg.Definitions([one], resources={"io_manager": manager}, SERIAL)
    """
    project = twins(MANAGERS["gcs"] + source)
    for run in (project.on_dagster, project.on_rivers):
        gcs.refusals = [403, 403]
        run()
        assert [request[-1] for request in gcs.take()["requests"]] == [200, 403, 403, 200]
    _, [(succeeded, _, _)] = twins(MANAGERS["gcs"].replace('"bucket"', '"other"') + source).same(gcs)
    assert not succeeded


def test_ops_sensors_and_nested_resources(twins, s3):
    project = twins(f"""
        from dagster_aws.s3 import S3Resource

        def kinds(context, resource):
            return type(context.resources.s3).__name__, resource.region_name

        class Archive(dg.ConfigurableResource):
            inner: dg.ResourceDependency[S3Resource]

        @dg.op
        def step(context, s3: S3Resource, archive: Archive):
            record(*kinds(context, s3), type(archive.inner).__name__, archive.inner.aws_session_token)

        @dg.graph_asset
        def stepped():
            return step()

        @dg.sensor(target=stepped)
        def watch(context, s3: S3Resource):
            return dg.SkipReason(" ".join(kinds(context, s3)))

        token = dg.EnvVar("SECRET")
        s3 = S3Resource(endpoint_url="{s3.url}", region_name="eu-west-1", aws_session_token=token)
        resources = {{"s3": s3, "archive": Archive(inner=s3)}}
        defs = dg.Definitions([stepped], sensors=[watch], resources=resources, SERIAL)
    """)
    [(_, _, records)] = project.on_dagster()
    assert records == [["S3", "eu-west-1", "S3Resource", "from-a-variable"]]
    before = project.pair.before.load()
    with dg.build_sensor_context(resources=before.resources, definitions=before.defs) as context:
        said = before.watch.evaluate_tick(context)
    repo = project.pair.after.load().repo
    assert repo.evaluate_sensor("watch").skip_reason.message == said.skip_message == "S3 eu-west-1"
    assert project.on_rivers()[0][2] == records
