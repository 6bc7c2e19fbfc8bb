"""How the tables describe a name of a `dagster_*` package. A list of names is one spaced text."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rivers_codemods.edits import Imported

PACKAGE = "rivers_dagster.compat.integrations"


@dataclass(frozen=True, eq=False)
class Method:
    keywords: str | None = None
    """None if it takes any."""
    returns: "Value | None" = None
    """None if anything may be done with the result."""
    takes_context: bool = False
    differs: str = ""


@dataclass(frozen=True, eq=False)
class Value:
    """What ported code may do with an object that an integration gives it."""

    name: str
    attributes: str = ""
    methods: dict[str, Method] = field(default_factory=dict)
    items: "Value | None" = None
    """What iterating it gives."""
    is_result: bool = False
    """It is or holds a step's results, which may only be yielded."""


KEY = Value("an asset key")
RESULT = Value("a result", is_result=True)
SPEC = Value(
    "an asset spec",
    "key deps description metadata group_name code_version automation_condition owners tags kinds "
    "partitions_def",
)
SPEC.methods.update(
    replace_attributes=Method(f"{SPEC.attributes} skippable freshness_policy", SPEC),
    merge_attributes=Method("deps metadata owners tags kinds", SPEC),
    with_io_manager_key=Method(returns=SPEC),
)


def results(name: str, **fetchers: str) -> Value:
    """An iterator of results. Each method adds metadata, and is given with what differs about it."""
    value = Value(name, items=RESULT, is_result=True)
    value.methods.update({method: Method(returns=value, differs=text) for method, text in fetchers.items()})
    return value


@dataclass(frozen=True, eq=False)
class LibraryName:
    """A name that `PACKAGE` has too."""

    name: str
    module: str
    """Ours, in `PACKAGE`."""
    homes: str
    """Dagster's modules that have the name. A port back to Dagster imports it from the first."""
    sdk: str
    """What the project must depend on."""
    called_as: str | None = field(default=None, kw_only=True)
    """The static method through which it is used."""

    @property
    def ours(self) -> Imported:
        return Imported(f"{PACKAGE}.{self.module}", self.name)

    @property
    def theirs(self) -> Imported:
        return Imported(self.homes.split()[0], self.name)

    @property
    def spellings(self) -> list[str]:
        """As the rules name them, so without its module if that is in `dagster` itself."""
        homes = ("" if home.partition(".")[0] == "dagster" else f"{home}." for home in self.homes.split())
        return [home + name for home in homes for name in self._names]

    @property
    def _names(self) -> list[str]:
        return [f"{self.name}.{self.called_as}" if self.called_as else self.name]


@dataclass(frozen=True, eq=False)
class Choices(LibraryName):
    """An enum."""

    members: str

    @property
    def _names(self) -> list[str]:
        return [f"{self.name}.{member}" for member in self.members.split()]


@dataclass(frozen=True, eq=False)
class Equivalent(LibraryName):
    """A class, or the function that was the older form of a resource."""

    base: str | None = "ConfigurableResource"
    """Dagster's class whose rule also holds for a subclass, or `object`. None if there can be no subclass."""
    fields: str = ""
    """The keywords that it takes."""
    members: str = ""
    """Its other attributes, which may be read and overridden."""
    methods: Mapping[str, Method] = field(default_factory=dict)
    """Further members, whose arguments or results are checked."""
    lacks: str = ""
    """The attributes that only Dagster's has."""
    choices: Mapping[str, tuple[object, ...]] = field(default_factory=dict)
    """The keywords that take only some of the values that Dagster's take."""
    old_name: str | None = None
    run_keywords: str = ""
    """For a Pipes client, those that its `run` takes."""
    differs: str = ""
    """What a user must know of the equivalent, as a sentence."""
    needs: str = ""
    """For a function, the keys of the resources that it is built on."""
    is_shared: bool = True
    """Whether code that stays Dagster's can use the ported object."""
    takes_any_keyword: bool = False

    @property
    def is_resource(self) -> bool:
        """Whether it reaches a step by a resource key."""
        return self.base not in ("object", "UPathIOManager") and bool(
            self.is_shared or self.base or self.run_keywords
        )

    @property
    def is_function(self) -> bool:
        """The older form of a resource, whose `fields` are given to `.configured`."""
        return self.name.islower()

    @property
    def _names(self) -> list[str]:
        return [
            name
            for name in (self.name, self.old_name, self.is_function and f"{self.name}.configured")
            if name
        ]
