"""Reading each asset's state from Dagster."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from hashlib import sha256

from rivers_dagster.engines.dagster.instance_state import Event, InstanceState
from rivers_dagster.findings import Finding, Rule, Severity
from rivers_dagster.in_rivers.carry.project import Project, dynamic_names, key_test

NO_SUCH_PARTITION = Rule(
    "carry-no-such-partition", Severity.WARNING, "Dagster has state for partitions that are not defined."
)
NO_PARTITION_FITS = Rule(
    "carry-no-partition-fits",
    Severity.ERROR,
    "None of an asset's partitions in Dagster is defined in rivers.",
)


@dataclass
class AssetState:
    name: str
    latest: Event | None = None
    partitions: dict[str, int] = field(default_factory=dict)
    """The id of each one's newest event, oldest first."""
    versions: Mapping[str, str] = field(default_factory=dict)
    failures: dict[str | None, int] = field(default_factory=dict)
    """The id of each failed attempt, by partition, or under None if the asset has no partitions."""
    stale_for: frozenset[str] = frozenset()
    """The parents that have changed since it was made."""
    upstream: str = ""
    """A digest of the state of everything above it."""

    @property
    def digest(self) -> str:
        """Changes when Dagster has anything new to say of this asset or of one above it."""
        latest = self.latest and (self.latest.id, self.latest.time)
        facts = (self.upstream, latest, len(self.partitions), sorted(self.failures.values()))
        return sha256(repr(facts).encode()).hexdigest()[:32]


class AssetReader:
    def __init__(self, source: InstanceState, project: Project, dynamic: Mapping[str, list[str]]) -> None:
        self._source = source
        self._project = project
        self._dynamic = dynamic
        self._tests: dict[int, Callable[[str], bool]] = {}
        self._latest = source.latest(project.nodes, project.external)
        self._states: dict[str, AssetState] = {}
        self.findings: list[Finding] = []

    def read(self) -> Iterator[AssetState]:
        """Parents first."""
        digests: dict[str, str] = {}
        for name, node in self._project.nodes.items():
            parents = self._project.parents[name]
            upstream = sha256("".join(digests[parent] for parent in parents).encode()).hexdigest()[:32]
            state = self._states[name] = AssetState(name, self._latest.get(name), upstream=upstream)
            if name in self._source.keys and node.partitions:
                self._read_partitions(state)
            elif name in self._source.keys and (attempt := self._source.failure(name, state.latest)):
                state.failures[None] = attempt
            if state.latest:
                state.stale_for = frozenset(each for each in parents if self._has_changed(each, state))
            digests[name] = state.digest
            yield state

    def _read_partitions(self, state: AssetState) -> None:
        definition = self._project.nodes[state.name].partitions
        assert definition
        if id(definition) not in self._tests:
            self._tests[id(definition)] = key_test(definition, self._dynamic)
        exists = self._tests[id(definition)]
        made = self._source.partitions(state.name, state.latest) if state.latest else {}
        state.partitions = {key: made[key] for key in sorted(made, key=made.__getitem__) if exists(key)}
        state.failures = {
            key: at for key, at in self._source.failed_partitions(state.name).items() if exists(key)
        }
        if state.latest and state.partitions:
            state.versions = self._source.data_versions(state.name, state.latest)
        else:
            state.latest = None
        if left := [key for key in made if key not in state.partitions]:
            # Dynamic keys come and go, so it is no mistake if none of the old ones is left.
            is_dynamic = bool(dynamic_names(definition))
            self.findings.append(_left_out(state, left, bool(state.partitions) or is_dynamic))

    def _has_changed(self, name: str, child: AssetState) -> bool:
        """By data version where Dagster recorded what the child was made from, and otherwise by order."""
        parent, made = self._states[name], child.latest
        if parent.latest is None or made is None or made.is_observation:
            return False
        if made.inputs is not None and name not in made.inputs:
            return True
        if not parent.partitions:
            if made.inputs is not None and parent.latest.data_version:
                return made.inputs[name] != parent.latest.data_version
            return parent.latest.id > made.id
        # Between two partitioned assets Dagster judges each partition, and rivers only the whole.
        if child.partitions or parent.latest.id < made.id:
            return False
        before = self._source.data_versions(name, parent.latest, before=made.id)
        return any(
            at > made.id and (key not in before or before[key] != parent.versions.get(key))
            for key, at in parent.partitions.items()
        )


def _left_out(state: AssetState, left: list[str], is_usual: bool) -> Finding:
    message = f"{len(left):,} materialized in Dagster, such as {left[0]!r}, are not among its partitions."
    if is_usual:
        return NO_SUCH_PARTITION.finding(f"{message} They are left out.", asset=state.name)
    advice = "No partition of it is carried. Give it Dagster's keys and key format, then run this again."
    return NO_PARTITION_FITS.finding(f"{message}\n{advice}", asset=state.name)
