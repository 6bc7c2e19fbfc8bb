"""Dagster's asset selections, resolved when the repository is assembled."""

import operator
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import Any, ParamSpec, Protocol, cast

from rivers_dagster.errors import RiversDagsterError, did_you_mean
from rivers_dagster.host import asset_keys
from rivers_dagster.selection_query import Query, parse_query

Keys = frozenset[str]
P = ParamSpec("P")
KIND_TAG = "dagster/kind/"


class Described(Protocol):
    """The attributes of an asset that selections, jobs and triggers read."""

    @property
    def deps(self) -> Sequence[Any]:
        """Each has a `key`."""

    @property
    def partitions(self) -> Any: ...
    @property
    def group(self) -> str | None: ...
    @property
    def tags(self) -> Mapping[str, str]: ...
    @property
    def kinds(self) -> Collection[str]: ...
    @property
    def owners(self) -> Collection[str]: ...
    @property
    def code_version(self) -> str | None: ...
    @property
    def siblings(self) -> Collection[str]: ...
    @property
    def can_subset(self) -> bool: ...
    @property
    def external(self) -> bool: ...
    @property
    def check_names(self) -> Collection[str]: ...
    @property
    def checks_apart(self) -> Collection[str]: ...


@dataclass(frozen=True)
class Catalog:
    """A repository's assets by key, with their edges in both directions."""

    nodes: Mapping[str, Described]
    observed: Collection[str] = ()
    """Sources that a job can run, though a selection takes them only when asked to."""

    @cached_property
    def parents(self) -> Mapping[str, list[str]]:
        return {
            key: [dep.key for dep in node.deps if dep.key != key and dep.key in self.nodes]
            for key, node in self.nodes.items()
        }

    @cached_property
    def children(self) -> Mapping[str, list[str]]:
        found: dict[str, list[str]] = {key: [] for key in self.nodes}
        for key, parents in self.parents.items():
            for parent in parents:
                found[parent].append(key)
        return found

    def checks_of(self, keys: Iterable[str]) -> Keys:
        """Each as `<asset key>:<check name>`."""
        return frozenset(f"{key}:{name}" for key in keys for name in self.nodes[key].check_names)


def reach(edges: Mapping[str, Iterable[str]], start: Iterable[str], depth: int | None = None) -> Keys:
    """The keys that are one to `depth` edges away from `start`."""
    found: set[str] = set()
    frontier, steps = set(start), 0
    while frontier and (depth is None or steps < depth):
        frontier = {key for each in frontier for key in edges[each]} - found
        found |= frontier
        steps += 1
    return frozenset(found)


def _spelled(method: Callable[P, "Selection"]) -> Callable[P, "Selection"]:
    """For the methods that Dagster's class has too."""

    @wraps(method)
    def call(*arguments: P.args, **options: P.kwargs) -> "Selection":
        return replace(method(*arguments, **options), spelling=(method.__name__, arguments, options))

    return call


@dataclass(frozen=True, eq=False)
class Selection:
    resolve: Callable[[Catalog], Keys]
    named: Keys | None = None
    """Set if the selection is just these keys."""
    spelling: tuple[str, tuple[object, ...], dict[str, object]] | None = None
    """The call that made it, which the bridge repeats for code that is still Dagster's."""
    given: tuple[object, ...] = ()
    """What it was made from, if that was an asset or a list."""
    choose_checks: Callable[[Catalog], Keys] | None = None
    """None for the checks of the selected assets."""
    adds_checks: bool = False
    """Whether it may choose a check without that check's asset."""

    def resolve_checks(self, catalog: Catalog) -> Keys:
        return self.choose_checks(catalog) if self.choose_checks else catalog.checks_of(self.resolve(catalog))

    def _combined(self, other: "Selection", combine: Callable[[Keys, Keys], Keys]) -> "Selection":
        def checks(catalog: Catalog) -> Keys:
            return combine(self.resolve_checks(catalog), other.resolve_checks(catalog))

        return Selection(
            lambda catalog: combine(self.resolve(catalog), other.resolve(catalog)),
            choose_checks=checks if self.choose_checks or other.choose_checks else None,
            adds_checks=self.adds_checks or other.adds_checks,
        )

    def _identity(self) -> object:
        listed = self.given and not any(isinstance(each, str | Selection) for each in self.given)
        keys = (
            frozenset(key for each in self.given for key in asset_keys.keys(each)) if listed else self.named
        )
        return keys or self.spelling or self.resolve

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Selection) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(Selection)

    @staticmethod
    def of(value: object) -> "Selection":
        """From what Dagster takes for one: a selection, a string, or a list of assets, keys or strings."""
        if value is None:
            return Selection.all()
        if isinstance(value, Selection):
            return value
        if isinstance(value, str) and not isinstance(value, asset_keys.AssetKey):
            return Selection.from_string(value)
        if not isinstance(value, list | tuple | set | frozenset):
            return replace(Selection.assets(value), given=(value,))
        parts = [Selection.of(each) for each in value]
        return Selection(
            lambda catalog: frozenset().union(*(part.resolve(catalog) for part in parts)), given=tuple(value)
        )

    @staticmethod
    def _where(test: Callable[[str, Described], bool], include_sources: bool) -> "Selection":
        return Selection(
            lambda catalog: frozenset(
                key
                for key, node in catalog.nodes.items()
                if (include_sources or not (node.external or key in catalog.observed)) and test(key, node)
            )
        )

    @staticmethod
    @_spelled
    def all(include_sources: bool = False) -> "Selection":
        return Selection._where(lambda key, node: True, include_sources)

    @staticmethod
    def assets(*assets: object) -> "Selection":
        found = frozenset(str(key) for each in assets for key in asset_keys.keys(each))

        def resolve(catalog: Catalog) -> Keys:
            for key in (key for key in found if key not in catalog.nodes):
                hint = did_you_mean(key, catalog.nodes)
                raise RiversDagsterError(f"A selection names the asset {key!r}, which is not defined.{hint}")
            return found

        return Selection(resolve, found)

    keys = assets

    @staticmethod
    @_spelled
    def groups(*groups: str, include_sources: bool = False) -> "Selection":
        return Selection._where(lambda key, node: (node.group or "default") in groups, include_sources)

    @staticmethod
    @_spelled
    def key_prefixes(*prefixes: str | Sequence[str], include_sources: bool = False) -> "Selection":
        starts = tuple((each if isinstance(each, str) else "/".join(each)) + "/" for each in prefixes)
        return Selection._where(lambda key, node: f"{key}/".startswith(starts), include_sources)

    @staticmethod
    @_spelled
    def tag(key: str, value: str, include_sources: bool = False) -> "Selection":
        if key.startswith(KIND_TAG) and not value:
            return Selection.kind(key.removeprefix(KIND_TAG), include_sources)
        return Selection._where(lambda _, node: node.tags.get(key) == value, include_sources)

    @staticmethod
    @_spelled
    def tag_string(string: str, include_sources: bool = False) -> "Selection":
        key, _, value = string.partition("=")
        return Selection.tag(key, value, include_sources)

    @staticmethod
    @_spelled
    def key_substring(key_substring: str, include_sources: bool = False) -> "Selection":
        return Selection._where(lambda key, node: key_substring in key, include_sources)

    @staticmethod
    @_spelled
    def kind(kind: str | None, include_sources: bool = False) -> "Selection":
        """None selects the assets that have no kind."""

        def matches(key: str, node: Described) -> bool:
            kinds = kinds_of(node)
            return not kinds if kind is None else kind in kinds

        return Selection._where(matches, include_sources)

    @staticmethod
    @_spelled
    def owner(owner: str) -> "Selection":
        return Selection._where(lambda key, node: owner in node.owners, include_sources=True)

    @staticmethod
    @_spelled
    def from_string(text: str) -> "Selection":
        """A query, or a key with `*` or one `+` a level on either side for its ancestors and descendants."""
        if query := parse_query(text):
            return _from_query(query)
        if text == "*":
            return Selection.all()
        if not (found := re.fullmatch(r"(\*|\+*)([\w./-]+)(\*|\+*)", text)):
            raise RiversDagsterError(
                f"The selection {text!r} is neither a key nor a supported query. Write it with `Selection`."
            )
        up, down = (None if side == "*" else len(side) for side in (found[1], found[3]))
        asset = Selection.assets(found[2])
        return asset.upstream(up) | asset.downstream(down)

    @_spelled
    def __or__(self, other: "Selection") -> "Selection":
        return self._combined(other, operator.or_)

    @_spelled
    def __and__(self, other: "Selection") -> "Selection":
        return self._combined(other, operator.and_)

    @_spelled
    def __sub__(self, other: "Selection") -> "Selection":
        return self._combined(other, operator.sub)

    @_spelled
    def upstream(self, depth: int | None = None, include_self: bool = True) -> "Selection":
        found = Selection(lambda catalog: reach(catalog.parents, self.resolve(catalog), depth))
        return Selection(((found | self if include_self else found - self) & Selection.all()).resolve)

    @_spelled
    def downstream(self, depth: int | None = None, include_self: bool = True) -> "Selection":
        found = Selection(lambda catalog: reach(catalog.children, self.resolve(catalog), depth))
        return Selection((found | self if include_self else found - self).resolve)

    @_spelled
    def roots(self) -> "Selection":
        return Selection(self.resolve) - Selection(
            lambda catalog: reach(catalog.children, self.resolve(catalog))
        )

    @_spelled
    def sinks(self) -> "Selection":
        return Selection(self.resolve) - Selection(
            lambda catalog: reach(catalog.parents, self.resolve(catalog))
        )

    @_spelled
    def required_multi_asset_neighbors(self) -> "Selection":
        def siblings(catalog: Catalog) -> Keys:
            nodes = (catalog.nodes[key] for key in self.resolve(catalog))
            return frozenset(key for node in nodes if not node.can_subset for key in node.siblings)

        return self | Selection(siblings)

    @_spelled
    def without_checks(self) -> "Selection":
        return Selection(self.resolve, choose_checks=lambda catalog: frozenset())

    @staticmethod
    def _of_checks(choose: Callable[[Catalog], Keys]) -> "Selection":
        return Selection(lambda catalog: frozenset(), choose_checks=choose, adds_checks=True)

    @staticmethod
    def checks(*checks: Any) -> "Selection":
        keys = frozenset(spec.key for check in checks for spec in check.specs)

        def choose(catalog: Catalog) -> Keys:
            for key in keys - catalog.checks_of(catalog.nodes):
                raise RiversDagsterError(
                    f"A selection names the check {key}, which is not in `asset_checks`."
                )
            return keys

        return Selection._of_checks(choose)

    @staticmethod
    def checks_for_assets(*assets: object) -> "Selection":
        return Selection._of_checks(Selection.assets(*assets).resolve_checks)

    @staticmethod
    def all_asset_checks() -> "Selection":
        return Selection._of_checks(lambda catalog: catalog.checks_of(catalog.nodes))

    @_spelled
    def materializable(self) -> "Selection":
        return Selection((self & Selection.all()).resolve)


def _from_query(query: Query) -> Selection:
    operands = list(map(_from_query, query.operands))
    match query.name:
        case "key":
            pattern = re.compile(".*".join(map(re.escape, query.values[0].split("*"))))
            return Selection._where(lambda key, node: bool(pattern.fullmatch(key)), include_sources=True)
        case "and":
            return operands[0] & operands[1]
        case "or":
            return operands[0] | operands[1]
        case "not":
            return Selection.all() - operands[0]
        case "upstream":
            return operands[0].upstream(query.depth)
        case "downstream":
            return operands[0].downstream(query.depth)
        case "sinks" | "roots":
            return operands[0].sinks() if query.name == "sinks" else operands[0].roots()
        case "tag":
            return Selection.tag(query.values[0], query.values[1])
    by_name = {"group": Selection.groups, "kind": Selection.kind, "owner": Selection.owner}
    return cast(Callable[[str], Selection], by_name[query.name])(query.values[0])


def kinds_of(node: Described) -> set[str]:
    """Dagster also takes a kind as a tag."""
    return {*node.kinds, *(tag.removeprefix(KIND_TAG) for tag in node.tags if tag.startswith(KIND_TAG))}
