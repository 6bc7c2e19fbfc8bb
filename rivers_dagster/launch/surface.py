"""`Surface`: the assets and resources that a launch can configure, and their validation."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.host.names import Names
from rivers_dagster.launch.document import check_outline
from rivers_dagster.launch.forms import Form
from rivers_dagster.launch.problems import DIFFERS, INVALID, UNKNOWN, Path, Problem, errors_in
from rivers_dagster.launch.secret_fields import literal_secrets, resolve_env
from rivers_dagster.launch.value_checks import check, suggest

EXECUTOR_KEY = "rivers/executor"
MOST_HINTS = 20
"""A hint searches every name, and a document that is meant for another project has thousands wrong."""
_NO_SUCH_ENTRY = "Unknown asset or task."
_EXECUTORS = ("in_process", "parallel")


class Config(Protocol):
    """The config of an asset or a task, or the fields of a resource."""

    @property
    def form(self) -> Form: ...

    def prefilled(self) -> dict[str, Any]:
        """The values that it has now, as far as they may be shown."""

    def validate(self, values: dict[str, Any], path: Path) -> Iterator[Problem]:
        """The class's own validation errors for `values`, which fit `form`."""


Check = Callable[[Config, dict[str, Any], Path], list[Problem]]


@dataclass(frozen=True, slots=True)
class Entry:
    """What one name under `assets` stands for."""

    config: Config | None = None
    metadata: Mapping[str, str] | None = None
    """None for a task."""
    siblings: tuple[str, ...] = ()
    """Every output of its multi-asset, sorted. rivers reads the config of the first one selected."""
    tasks: tuple[str, ...] = ()


@dataclass
class Conversion:
    result: dict[str, Any] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    origins: dict[Path, Path] = field(default_factory=dict)
    """Where each part of `result` stood in the input."""

    def put(self, path: Path, value: Any, origin: Path) -> None:
        put(self.result, path, value)
        self.origins[path] = origin

    def origin_of(self, path: Path) -> Path:
        for length in range(len(path), 0, -1):
            if path[:length] in self.origins:
                return (*self.origins[path[:length]], *path[length:])
        return path


def put(tree: dict[Any, Any], path: Path, value: Any) -> None:
    for part in path[:-1]:
        tree = tree.setdefault(part, {})
    tree[path[-1]] = value


def at(tree: Any, path: Path, absent: Any = None) -> Any:
    for part in path:
        if not isinstance(tree, Mapping) or part not in tree:
            return absent
        tree = tree[part]
    return tree


class Surface(ABC):
    entries: Mapping[str, Entry]
    resources: Mapping[str, Config]
    fixed_resources: Collection[str] = ()
    """Those that exist, but that a launch cannot change."""

    names = Names()

    def with_rivers_names(self, document: Any) -> Any:
        """`document` may also name an asset by its Dagster key, unless it has both spellings."""
        if not isinstance(assets := at(document, ("assets",)), dict):
            return document
        renamed = {key if (name := self.names.name(key)) in assets else name: assets[key] for key in assets}
        return {**document, "assets": renamed}

    @abstractmethod
    def to_run_config(self, document: dict[str, Any]) -> Conversion:
        """`document` has passed `check`."""

    @abstractmethod
    def to_document(self, run_config: dict[str, Any]) -> Conversion:
        """`run_config` has the right sections. The result is yet to pass `check`."""

    @abstractmethod
    def members(self, job: str) -> Collection[str]:
        """The entries that a job runs."""

    def selection(self, names: Collection[str] | None, job: str | None) -> list[str] | None:
        names = self.names.names(names or ())
        for name in names:
            if name not in self.entries:
                raise RiversDagsterError(f"{name!r} cannot be selected. {self._no_such_entry(name)}")
        return [*names, *(self.members(job) if job else ())] if names or job else None

    def selected(self, selection: Collection[str] | None) -> list[str]:
        """The entries that a launch of `selection` runs, inner tasks included."""
        if selection is None:
            return list(self.entries)
        return list(dict.fromkeys(each for name in selection for each in (name, *self.entries[name].tasks)))

    def reading_config(self, selected: Collection[str]) -> list[str]:
        """Those of `selected` whose config a run reads."""
        chosen = set(selected)
        return [
            name
            for name in selected
            if name == next((each for each in self.entries[name].siblings if each in chosen), name)
        ]

    def check(self, document: Any, as_run_config: bool = False) -> list[Problem]:
        """Every objection to a plain document, whatever is launched with it.

        `as_run_config` if Dagster is to launch its values.
        """
        check_values = self._run_config_check if as_run_config else check_config
        problems = list(check_outline(document))
        broken = {problem.path[:2] for problem in problems if problem.rule is INVALID}
        for section, check_part in (("assets", self._check_entry), ("resources", self._check_resource)):
            if broken.isdisjoint([(), (section,)]):
                for name, given in document.get(section, {}).items():
                    if section == "assets" and name not in self.entries and len(problems) >= MOST_HINTS:
                        problems.append(Problem(UNKNOWN, (section, name), _NO_SUCH_ENTRY))
                    elif (section, name) not in broken:
                        problems += check_part(name, given, check_values)
        return problems

    def _run_config_check(self, config: Config, values: dict[str, Any], path: Path) -> list[Problem]:
        return check_config(config, values, path)

    def check_unconfigured(self, name: str) -> list[Problem]:
        """The objections to launching `name` with no config."""
        config = self.entries[name].config
        return check_config(config, {}, ("assets", name, "config")) if config else []

    def unread_config(self, assets: dict[str, Any]) -> Iterator[Problem]:
        for name, given in assets.items():
            first = next(iter(self.entries[name].siblings), name)
            if given.get("config") and given["config"] != at(assets, (first, "config")):
                message = (
                    "rivers gives a multi-asset the config of its alphabetically first selected output, so "
                    f"this is ignored when {first} is selected too. Set it there as well."
                )
                yield Problem(DIFFERS, ("assets", name, "config"), message)

    def _no_such_entry(self, name: str) -> str:
        inner = [each for each in self.entries if each.endswith((f"/{name}", f"__{name}"))]
        hint = f" Did you mean {inner[0]!r}?" if inner else did_you_mean(name, self.entries)
        return _NO_SUCH_ENTRY + hint

    def _check_entry(self, name: str, given: dict[str, Any], check_values: Check) -> Iterator[Problem]:
        entry, path = self.entries.get(name), ("assets", name)
        if entry is None:
            yield Problem(UNKNOWN, path, self._no_such_entry(name))
            return
        if entry.config and "config" in given:
            yield from check_values(entry.config, given["config"], (*path, "config"))
        elif given.get("config"):
            inner = [task for task in entry.tasks if self.entries[task].config]
            hint = f" Address its tasks: {', '.join(inner)}." if inner else ""
            yield Problem(UNKNOWN, (*path, "config"), f"{name} has no config class.{hint}")
        if entry.metadata is None and "metadata" in given:
            yield Problem(UNKNOWN, (*path, "metadata"), f"{name} is a task, and only assets carry metadata.")
        else:
            yield from check_executor(given.get("metadata", {}), (*path, "metadata"))

    def _check_resource(self, key: str, values: dict[str, Any], check_values: Check) -> Iterator[Problem]:
        path = ("resources", key)
        if key in self.resources:
            yield from check_values(self.resources[key], values, path)
        elif key in self.fixed_resources:
            yield Problem(
                INVALID, path, f"{key} is an IO handler or has no fields, so a launch cannot change it."
            )
        else:
            yield Problem(UNKNOWN, path, f"Unknown resource.{suggest(key, self.resources)}")


def check_config(config: Config, values: dict[str, Any], path: Path) -> list[Problem]:
    problems = list(check(config.form, values, path))
    return problems if errors_in(problems) else list(config.validate(values, path))


def check_run_config(
    config: Config, values: dict[str, Any], path: Path, is_launching: bool = True
) -> list[Problem]:
    """As `check_config`, for values that Dagster stores with the run, and that may be `{env: NAME}`.

    Unless `is_launching`, the run may have variables that this process lacks.
    """
    resolved, unset = resolve_env(config.form, values, path)
    if unset and not is_launching:
        skipped = {problem.path for problem in unset}
        problems = [each for each in check(config.form, resolved, path) if each.path not in skipped]
    else:
        problems = unset or check_config(config, resolved, path)
    refused = {problem.path for problem in problems}
    return problems + [
        each for each in literal_secrets(config.form, values, path) if each.path not in refused
    ]


def check_executor(metadata: Mapping[str, str], path: Path) -> Iterator[Problem]:
    """rivers would only fail the step."""
    if (executor := metadata.get(EXECUTOR_KEY)) is not None and executor not in _EXECUTORS:
        message = f"Expected in_process or parallel.{did_you_mean(executor, _EXECUTORS)}"
        yield Problem(INVALID, (*path, EXECUTOR_KEY), message)
