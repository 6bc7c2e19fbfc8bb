"""Where a node stands: the asset that it is evaluated on, and what the lowering has found so far."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from itertools import chain

from rivers_dagster.conditions import NEVER, Condition, ConditionError, Op
from rivers_dagster.engine import Engine
from rivers_dagster.findings import Rule
from rivers_dagster.graph import AssetKind, Graph, MappingKind, PartitionMapping, Partitions, TimeWindows
from rivers_dagster.graph.mappings import SAME_PARTITION, equal_in_rivers
from rivers_dagster.lowering import situations
from rivers_dagster.lowering.result import Mode

USE_THE_SENSOR = (
    "Build the repository with from_dagster or migrate, which evaluate Dagster's own condition in a sensor."
)
_ONE_TO_ONE = (MappingKind.IDENTITY, MappingKind.TIME_WINDOW)


class MissingFact(ConditionError):
    """The translation depends on something about the graph that the caller did not give."""


@dataclass(frozen=True, slots=True)
class Subject:
    """An asset as a condition sees it. None stands for a name or a kind that is not known."""

    key: str | None = None
    kind: AssetKind | None = None
    partitions: Partitions | None = None
    mapping: PartitionMapping | None = None
    """From the asset whose dep operator led here."""
    has_condition: bool = False
    """Then rivers records its data version on every tick."""
    is_dep: bool = True
    runs_by_partition: bool | None = None
    """rivers' daemon files its runs by partition. None if that is not known."""

    @property
    def traits(self) -> Hashable:
        """All but the name. Partitions go by identity, as hashing static ones walks all their keys."""
        return (
            self.kind,
            id(self.partitions),
            self.mapping,
            self.has_condition,
            self.is_dep,
            self.runs_by_partition,
            self.key is None,
        )

    @property
    def is_external(self) -> bool:
        return self.kind in (AssetKind.OBSERVABLE, AssetKind.EXTERNAL)


@dataclass(frozen=True, slots=True)
class Facts:
    """What is known about an asset. With a graph, `root.key` is in it."""

    root: Subject
    graph: Graph | None = None
    deps: tuple[Subject, ...] | None = None
    """Overrides the graph's. None with no graph: the deps are not known."""
    is_output: bool = False
    """Of a multi-asset. rivers' conditions pass over a mapping that is written on one output."""

    def subject(self, key: str, mapping: PartitionMapping | None = None, is_dep: bool = True) -> Subject:
        asset = self.graph.assets.get(key) if self.graph else None
        if asset is None:
            return Subject(key, partitions=self.root.partitions)
        by_partition = runs_by_partition(self.graph, key) if self.graph else None
        return Subject(
            key, asset.kind, asset.partitions, mapping, bool(asset.condition), is_dep, by_partition
        )

    def is_unmappable(self, dep: Subject) -> bool:
        """rivers has no mapping like this one of Dagster's."""
        own, is_self = self.root.partitions, dep.key is not None and dep.key == self.root.key
        if own is None or dep.partitions is None or dep.mapping is None or is_self:
            return False
        return equal_in_rivers(own, dep.partitions, dep.mapping) is None

    @property
    def own_deps(self) -> tuple[Subject, ...] | None:
        return self.deps_of(self.root.key) if self.deps is None else self.deps

    def deps_of(self, key: str | None) -> tuple[Subject, ...] | None:
        if key is None or self.graph is None or key not in self.graph.assets:
            return None
        return tuple(self.subject(dep.key, dep.mapping) for dep in self.graph.assets[key].deps)


@dataclass(slots=True)
class Work:
    """One lowering under way."""

    source: Engine
    mode: Mode
    facts: Facts
    step: Callable[["Scope", Condition], Condition]
    """Lowers one node."""
    downstream: Callable[[str], tuple[Condition, ...]] | None = None
    borrows_crons: bool = False
    situations: dict[Rule, None] = field(default_factory=dict)
    errors: dict[str, None] = field(default_factory=dict)
    nested: dict[tuple[Condition, str | None, bool], Condition] = field(default_factory=dict)
    """Dep operators below another, by asset. Many paths lead to the same one."""
    deps: dict[tuple[str | None, bool], dict[str | None, Subject] | None] = field(default_factory=dict)
    uses_names: bool = False
    """The result depends on which assets these are, and not only on what they are like."""

    def absorb(self, other: "Work") -> None:
        self.situations |= other.situations
        self.errors |= other.errors
        self.uses_names |= other.uses_names


@dataclass(frozen=True, slots=True)
class Scope:
    work: Work
    subject: Subject
    parent: "Scope | None" = None
    """The scope of the dep operator that led here."""
    label: str | None = None
    """The outermost label, below the root's, around the node."""

    def lower(self, node: Condition) -> Condition:
        return self.work.step(self, node)

    def note(self, *rules: Rule) -> None:
        self.work.situations.update(dict.fromkeys(rules))

    def refuse(self, message: str) -> Condition:
        self.work.errors[message] = None
        return NEVER

    @property
    def root(self) -> Subject:
        return self.work.facts.root

    @property
    def on_root(self) -> bool:
        """The subject is the asset that wears the condition."""
        return self.parent is None or (self.subject.key is not None and self.subject.key == self.root.key)

    @property
    def by_partition(self) -> bool:
        """rivers evaluates the subject partition by partition here."""
        direct = self.parent is None or self.parent.parent is None
        return direct and self.root.partitions is not None and self.subject.partitions is not None

    @property
    def as_whole(self) -> bool:
        """The subject has partitions, and rivers does not tell them apart here."""
        return self.subject.partitions is not None and not self.by_partition

    @property
    def shares_run(self) -> bool:
        """Dagster can materialize the subject in one run with the root."""
        subject = self.subject
        one_to_one = subject.mapping is None or subject.mapping.kind in _ONE_TO_ONE
        return not subject.is_external and subject.partitions == self.root.partitions and one_to_one

    @property
    def maps_partly(self) -> bool:
        """Some of the root's partitions may read no partition of the subject."""
        mapping = self.subject.mapping or SAME_PARTITION
        sparse = mapping.kind in (MappingKind.STATIC, MappingKind.SUBSET)
        return self.by_partition and (sparse or mapping.start_offset != 0)

    def deps(self, operator: Condition) -> tuple[list["Scope"], bool]:
        """A scope for each dep that a dep operator looks at, and whether those are all of the deps."""
        known = self.known_deps()
        if operator.pending:
            raise MissingFact(
                "The selection in allow() or ignore() needs the asset graph. Pass definitions=."
            )
        is_filtered = operator.allow is not None or bool(operator.ignore)
        if known is None:
            if is_filtered:
                raise MissingFact(
                    "allow() and ignore() depend on the asset's deps. Pass deps= or definitions=."
                )
            return [self._enter(Subject(partitions=self.subject.partitions))], True
        self.work.uses_names |= is_filtered
        chosen = {
            key: dep
            for key, dep in known.items()
            if key not in operator.ignore and (operator.allow is None or key in operator.allow)
        }
        # rivers has no edge from an asset to itself.
        if chosen.pop(self.subject.key, None):
            self.note(situations.SELF_DEPENDENCY)
        every_dep = len(chosen) == len(known) - (self.subject.key in known)
        return [self._enter(dep) for dep in chosen.values()], every_dep

    def at(self, key: str) -> "Scope":
        """The scope of one asset that the condition names."""
        self.work.uses_names = True
        dep = (self.known_deps() or {}).get(key)
        return self._enter(dep or self.work.facts.subject(key, is_dep=False))

    def known_deps(self) -> dict[str | None, Subject] | None:
        work, key, is_root = self.work, self.subject.key, self.parent is None
        work.uses_names |= not is_root
        if (key, is_root) not in work.deps:
            deps = work.facts.own_deps if is_root else work.facts.deps_of(key)
            work.deps[key, is_root] = None if deps is None else {dep.key: dep for dep in deps}
        return work.deps[key, is_root]

    def _enter(self, subject: Subject) -> "Scope":
        scope = replace(self, subject=subject, parent=self)
        if (
            self.work.source is Engine.DAGSTER
            and scope.by_partition
            and self.work.facts.is_unmappable(subject)
        ):
            self.refuse(
                f"rivers' own conditions cannot tell which partitions of {subject.key or 'the dep'} "
                f"this asset reads. {USE_THE_SENSOR}"
            )
            return scope
        ignored = self.work.facts.is_output and not is_identity(subject.mapping)
        if scope.by_partition and (ignored or not _maps_alike(subject, self.subject)):
            self.note(situations.PARTITION_MAPPING)
        elif scope.maps_partly and self.work.source is Engine.RIVERS:
            self.note(situations.UNMAPPED_PARTITION)
        return scope

    def named(self, operand: Condition, keys: list[str]) -> Condition:
        self.work.uses_names = True
        return Condition(Op.ON_ASSETS, (operand,), keys=tuple(keys))


def runs_by_partition(graph: Graph, key: str) -> bool:
    """rivers does so for a partitioned asset that has a condition, and for its partitioned deps."""
    if graph.engine is not Engine.RIVERS or graph.assets[key].partitions is None:
        return False
    readers = (graph.assets[each] for each in chain([key], graph.children[key]))
    return any(each.condition and each.partitions for each in readers)


def _maps_alike(dep: Subject, asset: Subject) -> bool:
    """Whether both engines' conditions carry a dep's partition to the same partitions of the asset."""
    if dep.key is not None and dep.key == asset.key:
        return not dep.is_dep
    mapping = dep.mapping or SAME_PARTITION
    if mapping.kind is MappingKind.TIME_WINDOW:
        return _grid(dep.partitions) == _grid(asset.partitions)
    if mapping.kind is MappingKind.MULTI:
        return all(each.kind in (*_ONE_TO_ONE, MappingKind.ALL) for _, _, each in mapping.dimensions)
    return mapping.kind not in (MappingKind.SPECIFIC, MappingKind.FOR_KEYS)


def is_identity(mapping: PartitionMapping | None) -> bool:
    return mapping is None or (
        mapping.kind in _ONE_TO_ONE and not (mapping.start_offset or mapping.end_offset)
    )


def _grid(partitions: Partitions | None) -> object:
    if isinstance(partitions, TimeWindows):
        return partitions.cron, partitions.interval, partitions.fmt, partitions.timezone
    return partitions
