"""A resource as its step sees it: its order among others, a generic base, and nested ones."""

import dagster as dg
from probe import record

ENV = {"HOST": "db.internal"}


class Login(dg.ConfigurableResource):
    user: str = "etl"
    hosts: list[str] = []

    def setup_for_execution(self, context):
        record("setup", self.user)

    def teardown_after_execution(self, context):
        record("teardown", self.user)


class Client(dg.ConfigurableResource[str]):
    login: Login
    backup: Login | None = None

    def create_resource(self, context):
        return f"{self.login.user} {self.backup and self.backup.user} {self.login.hosts}"


class Files(dg.ConfigurableIOManager):
    login: Login

    def setup_for_execution(self, context):
        record("setup", "files", self.login.user)

    def handle_output(self, context, obj):
        record("stored", obj)

    def load_input(self, context):
        return 1


@dg.resource(required_resource_keys={"zebra"})
def aardvark(context):
    record("setup", "aardvark", context.resources.zebra.user)
    yield "aardvark"
    record("teardown", "aardvark")


@dg.asset
def ordered(zebra: Login, aardvark: dg.ResourceParam[str], mule: Login) -> None:
    record("ran")


@dg.asset(io_manager_key="files")
def fetched(client: dg.ResourceParam[str]) -> str:
    return client


resources = {
    "zebra": Login(user="zebra"),
    "mule": Login(user="mule"),
    "aardvark": aardvark,
    "client": Client(login=Login(hosts=[dg.EnvVar("HOST"), "b"]), backup=Login(user="backup")),
    "files": Files(login=Login(user="disk")),
}
defs = dg.Definitions(assets=[ordered, fetched], resources=resources)


def scenario(engine):
    order = engine.materialize("ordered").ordered
    assert [each[:2] for each in order[:3]] == [["setup", "mule"], ["setup", "zebra"], ["setup", "aardvark"]]
    assert [each[1] for each in order[4:]] == ["aardvark", "zebra", "mule"]
    assert ["stored", "etl backup ['db.internal', 'b']"] in engine.materialize("fetched").records
