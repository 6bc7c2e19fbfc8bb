"""The schema, validation and environment values of pydantic config classes."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, get_type_hints

from pydantic import AliasChoices, AliasPath, BaseModel, PydanticUserError, ValidationError
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import ErrorDetails, core_schema
from pydantic_settings import (
    BaseSettings,
    DotEnvSettingsSource,
    EnvSettingsSource,
    SecretsSettingsSource,
    SettingsError,
)

from rivers_dagster.launch.forms import Form, Kind, loosened, overriding, read_form
from rivers_dagster.launch.prefill import defaults, shown_values
from rivers_dagster.launch.problems import INVALID, MISSING, Path, Problem
from rivers_dagster.launch.scrubbing import Scrubber
from rivers_dagster.launch.secrets import MASK, is_secret_field, is_secret_name, names_secret_type


@cache
def form_of(model: type[BaseModel], by_alias: bool = True) -> Form:
    try:
        form = read_form(model.model_json_schema(by_alias=by_alias, schema_generator=_Generator))
    except PydanticUserError:
        return Form(Kind.OBJECT, rest=Form())  # It is not fully defined, and building it will say so.
    # Settings are merged, at every depth, with what the run's environment holds.
    return loosened(form) if issubclass(model, BaseSettings) else form


class _Generator(GenerateJsonSchema):
    """Adds what a launch needs to know and JSON Schema does not say."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default", "skipped-discriminator"}  # noqa: RUF012

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return {}

    def dataclass_schema(self, schema: core_schema.DataclassSchema) -> JsonSchemaValue:
        return _with_secrets_marked(super().dataclass_schema(schema), schema["cls"])

    def typed_dict_schema(self, schema: core_schema.TypedDictSchema) -> JsonSchemaValue:
        return _with_secrets_marked(super().typed_dict_schema(schema), schema.get("cls"))

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        result = super().model_schema(schema)
        model: type[BaseModel] = schema["cls"]
        properties = result.get("properties", {})
        required = result.get("required", [])
        fills_itself = issubclass(model, BaseSettings) or any(
            each.info.mode != "after" for each in model.__pydantic_decorators__.model_validators.values()
        )
        for name, field in model.model_fields.items():
            spellings = _spellings(model, name, field) if self.by_alias else {name: True}
            key = next((each for each in (*spellings, name) if each in properties), None)
            if key is None:
                continue
            if is_secret_field(field):
                properties[key]["writeOnly"] = True
            if key in required and (fills_itself or list(spellings) != [key]):
                required.remove(key)
                result.setdefault("x-expected", []).append(key)
            other = {keyword: part for keyword, part in properties[key].items() if keyword != "default"}
            for spelling, is_whole in spellings.items():
                properties.setdefault(spelling, other if is_whole else {})
            if key not in spellings:
                del properties[key]
        return result


def _with_secrets_marked(result: JsonSchemaValue, record: type | None) -> JsonSchemaValue:
    """pydantic marks a `SecretStr`, but not a `Secret[T]`."""
    with suppress(NameError):
        for name, annotation in get_type_hints(record).items() if record else ():
            if names_secret_type(annotation) and name in result.get("properties", ()):
                result["properties"][name]["writeOnly"] = True
    return result


def _spellings(model: type[BaseModel], name: str, field: FieldInfo) -> dict[str, bool]:
    """The keys that set a field, and whether each holds the whole value and not a path to it."""
    alias = field.validation_alias or name
    paths = [
        choice.path if isinstance(choice, AliasPath) else [choice]
        for choice in (alias.choices if isinstance(alias, AliasChoices) else [alias])
    ]
    if model.model_config.get("validate_by_name") or model.model_config.get("populate_by_name"):
        paths.append([name])
    return {str(path[0]): len(path) == 1 for path in paths}


def environment_of(model: type[BaseModel]) -> dict[str, Any]:
    """What the environment, `.env` files and the secrets folder give a settings class here and now."""
    values: dict[str, Any] = {}
    if issubclass(model, BaseSettings):
        for source in (SecretsSettingsSource, DotEnvSettingsSource, EnvSettingsSource):
            with suppress(SettingsError), warnings.catch_warnings(action="ignore"):
                values |= source(model)()
    return values


def given_to(resource: object) -> object:
    """The values that a resource was built with, as against its class's defaults."""
    if not isinstance(resource, BaseModel):
        return resource
    return [value for name, value in resource if name in resource.model_fields_set]


def secrets_of(model: type[BaseModel], *given: Mapping[str, Any]) -> Iterator[object]:
    """The class's defaults and the `given` values, arranged so that a `Scrubber` tells the secret ones."""
    form = form_of(model)
    for name, field in model.model_fields.items():
        is_secret = is_secret_field(field)
        # A factory is called only where it gives a secret, and one that fails gives none.
        with suppress(Exception):
            default = field.default
            if is_secret or is_secret_name(name):
                default = field.get_default(call_default_factory=True, validated_data={})
            yield {"secret": [default]} if is_secret else {name: default}
    for values in given:
        yield values
        for name, value in values.items():
            if (each := form.fields.get(name)) and (each.secret or each.form.holds_secret()):
                yield {"secret": _secret_parts(each.form, value) if each.form.fields else [value]}


def _secret_parts(form: Form, value: Any) -> list[Any]:
    if not isinstance(value, Mapping):
        return [value]
    return [
        _secret_parts(each.form, value[name]) if each.form.fields else value[name]
        for name, each in form.fields.items()
        if name in value and (each.secret or each.form.holds_secret())
    ]


@dataclass(frozen=True)
class ModelConfig:
    """A config class, or a resource if `current` is the instance that a launch's values are merged into."""

    model: type[BaseModel]
    current: BaseModel | None = None

    @cached_property
    def form(self) -> Form:
        # rivers rebuilds a resource from its field names, and an alias then loses to the old value.
        return form_of(self.model) if self.current is None else overriding(form_of(self.model, False))

    def prefilled(self) -> dict[str, Any]:
        held = {name.lower() for name in environment_of(self.model)}
        if self.current is None:
            values = defaults(self.form)
        else:
            dumped = self.current.model_dump(mode="json", warnings=False, fallback=lambda _: MASK)
            values = shown_values(form_of(self.model, False), dumped, shows_text=True)
        return {name: value for name, value in values.items() if name.lower() not in held}

    def builds_alike(self, one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
        with suppress(Exception):
            return bool(vars(self.model(**one)) == vars(self.model(**other)))
        return False

    def validate(self, values: dict[str, Any], path: Path) -> Iterator[Problem]:
        """Build the class as a run would."""
        try:
            self.model(**(values if self.current is None else merged(self.current, values)))
        except SettingsError:
            pass  # This machine's environment says nothing about the run's.
        except Exception as error:
            yield from refusals(self.model, error, values, path, self.current)


def refusals(
    model: type[BaseModel], error: Exception, values: Mapping[str, Any], path: Path, current: object = None
) -> Iterator[Problem]:
    """Why `model` could not be built from `values`, without a word of what it was given."""
    environment = environment_of(model)
    scrubber = Scrubber([current, *secrets_of(model, values, environment)], [environment, given_to(current)])
    if not isinstance(error, ValidationError):
        reason = scrubber.error_text(f"{type(error).__name__}: {error}").partition("\n")[0]
        yield Problem(INVALID, path, f"{model.__name__} could not be built. {reason}")
        return
    found: dict[Path, Problem] = {}
    for detail in error.errors(include_url=False, include_input=False):
        place = _place(detail, values)
        left_to_environment = detail["type"] == "missing" or (detail["loc"] and not place)
        if not (issubclass(model, BaseSettings) and left_to_environment and _is_merged(place)):
            found.setdefault(place, _problem(detail, (*path, *place), scrubber))
    yield from found.values()


def _is_merged(place: Path) -> bool:
    return not any(isinstance(part, int) for part in place)


def merged(current: BaseModel, values: Mapping[str, Any]) -> dict[str, Any]:
    """As rivers rebuilds a resource: nested models are merged, and everything else is replaced."""
    result = current.model_dump(warnings=False, exclude=set(type(current).model_computed_fields))
    for name, value in values.items():
        held = getattr(current, name, None)
        result[name] = (
            merged(held, value) if isinstance(held, BaseModel) and isinstance(value, dict) else value
        )
    return result


def _place(detail: ErrorDetails, value: Any) -> Path:
    """pydantic's location, without the names of union members and of what the document does not hold."""
    place: list[str | int] = []
    for part in detail["loc"]:
        if (isinstance(value, Mapping) and part in value) or (
            isinstance(value, list) and isinstance(part, int) and part < len(value)
        ):
            place.append(part)
            value = value[part]  # type: ignore[index]
    return (*place, detail["loc"][-1]) if detail["type"] == "missing" and detail["loc"] else tuple(place)


def _problem(detail: ErrorDetails, path: Path, scrubber: Scrubber) -> Problem:
    if detail["type"] == "missing":
        return Problem(MISSING, path, "Required, not set.")
    message = scrubber.error_text(detail["msg"].removeprefix("Value error, "))
    return Problem(INVALID, path, message.removesuffix(".") + ".")
