"""Pipes: a real process, with the real dagster-pipes, is told the same and has the same results."""

import os
import subprocess
from types import SimpleNamespace

import docker.errors
import pytest

from tests.codemods.to_rivers.porting import migrate, statuses
from tests.compat.integrations.twins import Calls

SCRIPT = """
import os, sys
from dagster_pipes import open_dagster_pipes

with open_dagster_pipes() as pipes:
    print("plain output", flush=True)
    print('{"some": "JSON"}', flush=True)
    pipes.log.warning("a warning")
    facts = {**pipes._data, "provenance_by_asset_key": sorted(pipes._data["provenance_by_asset_key"])}
    pipes.report_custom_message([facts, [os.environ.get(name) for name in "ABC"], os.getcwd()])
    if "report" in sys.argv:
        typed = {"url": "http://a/", "md": "# a", "path": "/a", "float": 1.5, "json": [1], "null": None}
        metadata = {name: {"type": name, "raw_value": value} for name, value in typed.items()}
        metadata |= {"number": 1, "text": "x", "flag": True, "list": [1, 2]}
        pipes.report_asset_materialization(metadata, "v1", pipes.asset_keys[0])
    if "check" in sys.argv:
        pipes.report_asset_check("is_good", False)
    if "fail" in sys.argv:
        raise KeyError("no")
"""
PROJECT = """
    import sys
    from dagster_docker import PipesDockerClient

    days = dg.DailyPartitionsDefinition("2026-01-01", end_date="2026-01-03", timezone="Europe/Paris")
    grid = dg.MultiPartitionsDefinition({"day": days, "colour": dg.StaticPartitionsDefinition(["red"])})
    COMMAND = [sys.executable, "SCRIPT"]

    @dg.asset(key_prefix="shop", partitions_def=days, code_version="2")
    def daily(context: dg.AssetExecutionContext, client: KIND) -> dg.MaterializeResult:
        command = [*COMMAND, "report"]
        done = client.run(context=context, command=command, extras={"a": 1}, env={"B": "run"}, MORE)
        record(done.get_custom_messages())
        return done.get_materialize_result()

    @dg.asset(partitions_def=grid)
    def cells(context, client: KIND):
        done = client.run(context=context, command=COMMAND, MORE)
        record(done.get_custom_messages())
        return done.get_results()

    @dg.multi_asset(specs=[dg.AssetSpec("b"), dg.AssetSpec("a")])
    def both(context, client: KIND):
        done = client.run(context=context, command=[*COMMAND, "report"], MORE)
        record(done.get_custom_messages())
        yield from done.get_results()

    @dg.asset
    def fails(context, client: KIND):
        return client.run(context=context, command=[*COMMAND, "fail"], MORE).get_materialize_result()

    @dg.asset(check_specs=[dg.AssetCheckSpec("is_good", asset="checked", blocking=True)])
    def checked(context, client: KIND):
        return client.run(context=context, command=[*COMMAND, "check"], MORE).get_materialize_result()

    resources = {"client": KIND(env={"A": "client", "B": "client"}, SETTINGS)}
    defs = dg.Definitions([daily, cells, both, fails, checked], resources=resources, SERIAL)
"""
RUNS = ("shop/daily", "2026-01-02"), ("cells", "red|2026-01-01"), "a b", "fails"


class Engine(Calls):
    """Stands for Docker, and runs a container's command as a process. It has no image until one is pulled."""

    def __init__(self):
        self.containers = self.images = self

    def login(self, **login):
        self.append(["login", login])

    def pull(self, image):
        self.append(["pull", image])

    def create(self, environment, **options):
        self.append(["create", sorted(environment), options])
        if ["pull", options["image"]] not in self:
            raise docker.errors.ImageNotFound("not here")
        process = subprocess.Popen(
            options["command"], env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        return SimpleNamespace(
            start=lambda: self.append("start"),
            logs=lambda **options: self.append(["logs", options]) or process.stdout,
            wait=lambda: {"StatusCode": process.wait()},
            stop=lambda: self.append("stop") or process.stdout.close(),
        )


CLIENTS = {
    "subprocess": {"KIND": "dg.PipesSubprocessClient", "SETTINGS": 'cwd="/"', "MORE": ""},
    "docker": {
        "KIND": "PipesDockerClient",
        "SETTINGS": 'registry={"url": "r", "username": "u", "password": "p"}',
        "MORE": 'image="i", container_kwargs={"mem_limit": "1g", "environment": {"C": "container"}}',
    },
}


@pytest.mark.parametrize("client", CLIENTS)
def test_a_process(twins, client, tmp_path, monkeypatch):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    engine = Engine()
    monkeypatch.setattr("docker.client.from_env", lambda: engine)
    source = PROJECT
    for name, text in {**CLIENTS[client], "SCRIPT": str(script)}.items():
        source = source.replace(name, text)
    project = twins(source)
    seen, outcomes = project.same(engine, *RUNS)
    assert [succeeded for succeeded, _, _ in outcomes] == [True, True, True, False]
    assert outcomes[0][1]["shop/daily"]["number"] == 1
    assert seen.count("stop") == (len(RUNS) if client == "docker" else 0)
    for run in (project.on_dagster, twins(source).on_rivers):
        [(succeeded, _, _)] = run("checked")
        assert not succeeded


USES = """
import dagster as dg

@dg.asset
def first(context, client: dg.PipesSubprocessClient):
    return client.run(context=context, command="a").get_materialize_result()

SECOND

defs = dg.Definitions([first, second], resources={"client": dg.PipesSubprocessClient(SETTINGS)})
"""
ASSET = "@dg.asset\ndef second(context, client: dg.PipesSubprocessClient):\n    "
RUN = 'client.run(context=context, command="b")'


@pytest.mark.parametrize(
    ("second", "settings", "reason"),
    [
        (f"{ASSET}return {RUN}.get_results()", "", None),
        (f"{ASSET}context.instance.get_handlers()", "", "get_handlers has no equivalent"),
        (f"{ASSET}pass", "message_reader=reader", "(message_reader=) has no equivalent"),
        (f"{ASSET}pass", "None, None, injector", "positional arguments"),
        (f"{ASSET}client.run(**options)", "", ".run(**) has no equivalent"),
        (f"{ASSET}{RUN}.get_asset_check_result()", "", "this use of what"),
        (f"{ASSET}{RUN}.get_materialize_result().metadata", "", "more than the asset's result"),
        (f"{ASSET}[one.metadata for one in {RUN}.get_results()]", "", "more than the asset's result"),
        (f"{ASSET.replace('asset', 'op')}{RUN}", "", "outside an asset's own function"),
        (f"@dg.asset\ndef second(context):\n    context.resources.{RUN}", "", "taken from the context"),
        (f"import dagster_pipes\n{ASSET}dagster_pipes.PipesContext.get().provenance", "", "provenance"),
    ],
)
def test_a_client_stays_for_all_if_it_stays_for_one(second, settings, reason):
    _, migration = migrate(USES.replace("SECOND", second).replace("SETTINGS", settings))
    assert statuses(migration)["asset", "first"] == ("bridged" if reason else "compat")
    assert not reason or any(reason in one.message for one in migration.findings if one.asset == "first")
