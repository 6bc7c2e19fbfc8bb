"""A rivers repository with a marker in each place where a secret can be. It needs the PLANTED_ variables."""

import os
from dataclasses import dataclass
from typing import Annotated, Any

import rivers as rs
from pydantic import BaseModel, Field, Secret, SecretBytes, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings


def marker(place):
    # Built here, so that no traceback can show one by quoting a line of this file.
    return f"MARK{'ER'}-{place}-0123456789abcdef0123456789abcdef"


class Login(BaseModel):
    user: str = "reader"
    word: SecretStr = SecretStr(marker("nested-default"))


IN_DATACLASS = marker("dataclass")


@dataclass
class Pair:
    word: Secret[str] = IN_DATACLASS


class Defaults(BaseModel):
    rows: int = Field(10, gt=0, description="Rows at most.")
    typed: SecretStr = SecretStr(marker("typed"))
    unvalidated: SecretStr = marker("unvalidated")
    optional: SecretStr | None = marker("optional")
    raw: SecretBytes = marker("bytes").encode()
    generic: Secret[str] = marker("generic")
    annotated: Annotated[SecretStr, Field(examples=[marker("example")])] = marker("annotated")
    listed: list[SecretStr] = [marker("listed")]
    mapped: dict[str, list[Login]] = {"a": [{"word": marker("deep")}]}
    nested: Login = Login(word=marker("nested"))
    pair: Pair = Pair()
    loose: Any = {"inner": [SecretStr(marker("any"))], "password": marker("any-by-name")}
    write_only: str = Field(marker("write-only"), json_schema_extra={"writeOnly": True})
    formatted: str = Field(marker("format"), json_schema_extra={"format": "password"})
    api_key: str = marker("by-name")
    url: str = f"postgresql://user:{marker('url')}@db/main"
    bucket: str = os.environ["PLANTED_AT_IMPORT"]
    greeting: str = f"Bearer {os.environ['PLANTED_AT_IMPORT']}"


class Incomplete(BaseSettings):
    planted_plain: str
    planted_typed: SecretStr
    never_set: int


class Mistyped(BaseSettings):
    planted_plain: int


class Talkative(BaseSettings):
    planted_plain: str
    planted_typed: SecretStr
    limit: int = 0

    @model_validator(mode="after")
    def complain(self):
        raise ValueError(f"{self.planted_plain} and {self.planted_typed.get_secret_value()} do not match")


class Service(rs.Resource):
    """The service that holds the rows."""

    region: str
    address: str
    word: SecretStr
    logins: list[Login]
    planted_plain: str
    pool_size: int = 10

    @field_validator("pool_size")
    @classmethod
    def is_small(cls, size, info):
        if size > 50:
            raise ValueError(f"too many for {info.data['address']} as {info.data['word'].get_secret_value()}")
        return size


class Store(rs.BaseIOHandler):
    bucket_name: str

    def handle_output(self, context, obj):
        pass

    def load_input(self, context):
        pass


@rs.Asset(io_handler="store", metadata={"owner": "data", "storage/secret_key": marker("metadata")})
def defaults(context: rs.AssetExecutionContext[Defaults], service: Service):
    context.log.info(f"Using {service.word.get_secret_value()} and {context.config.api_key}")
    context.add_output_metadata(
        {"rows": context.config.rows, "used": context.config.typed.get_secret_value()}
    )
    return 1


@rs.Asset
def incomplete(context: rs.AssetExecutionContext[Incomplete]):
    pass


@rs.Asset
def mistyped(context: rs.AssetExecutionContext[Mistyped]):
    pass


@rs.Asset
def talkative(context: rs.AssetExecutionContext[Talkative]):
    pass


@rs.Asset
def raising(service: Service):
    try:
        raise KeyError(service.logins[0].word.get_secret_value())
    except KeyError as error:
        raise ConnectionError(f"Refused: {service.word.get_secret_value()!r}") from error


@rs.Asset(partitions_def=rs.PartitionsDefinition.static_(["x", "y"]))
def sliced(context: rs.AssetExecutionContext[Defaults]):
    context.add_output_metadata({"rows": context.config.rows})


@rs.Sensor(asset_selection=["defaults"])
def watcher(context: rs.SensorEvaluationContext[Incomplete]):
    pass


service = Service(
    region="south",
    address=marker("plain-resource"),
    word=marker("resource"),
    logins=[Login(word=marker("item"))],
)
repo = rs.CodeRepository(
    [defaults, incomplete, mistyped, talkative, raising, sliced],
    jobs=[rs.Job("nightly", [defaults])],
    sensors=[watcher],
    resources={"service": service, "store": Store(bucket_name=marker("handler"))},
    default_executor=rs.Executor.in_process(),
)
