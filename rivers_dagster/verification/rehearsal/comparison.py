"""Comparing the rehearsals of the two sides."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property

from rivers_dagster.findings import Finding, Location, Rule, Severity
from rivers_dagster.graph import Graph, Job, Schedule, Sensor
from rivers_dagster.verification.differences import difference
from rivers_dagster.verification.rehearsal.facts import NESTED
from rivers_dagster.verification.rehearsal.model import DEPLOYMENT, Aspect, Rehearsal, Subject
from rivers_dagster.verification.values import Folders, Mismatch, first_stable, mismatches

FAILS = Rule("rehearsal-fails", Severity.ERROR, "A tick, a launch or a call fails before the project's code.")
UNSTABLE = Rule("definition-unstable", Severity.INFO, "A setting changes each time the original is loaded.")


def _rule(name: str, summary: str, advice: str, *aspects: Aspect) -> dict[Aspect, tuple[Rule, str]]:
    return dict.fromkeys(aspects, (Rule(name, Severity.ERROR, summary), advice))


_RULES = {
    **_rule(
        "parameters-differ",
        "A function is given other assets or resources, or another function is called.",
        "Give the port's function the original's name, parameters and annotations.",
        *(Aspect.PARAMETERS, Aspect.FUNCTIONS, Aspect.RESOURCES),
    ),
    **_rule(
        "resource-differs",
        "A resource or an IO manager is another, or has other settings.",
        "Give the port the original's resource.",
        *(Aspect.IO_MANAGER, Aspect.CLASS, Aspect.FIELDS),
    ),
    **_rule(
        "config-differs",
        "A job's run config, or a config default, differs.",
        "Copy the original's value into the port's job or config class.",
        *(Aspect.DEFAULTS, Aspect.RUN_CONFIG),
    ),
    **_rule(
        "launch-differs",
        "A job, schedule or sensor launches other runs, or on other events.",
        "Give the port's definition the original's job, tags and config.",
        *(Aspect.RUN_TAGS, Aspect.REQUESTS, Aspect.TARGET, Aspect.WATCHES),
    ),
    **_rule(
        "retries-differ",
        "A retry policy differs.",
        "Give the port the original's retry policy.",
        *(Aspect.RETRIES, Aspect.RETRY_WAITS),
    ),
    **_rule(
        "limit-differs",
        "A pool, a backfill policy or a setting of dagster.yaml differs.",
        "Set it on the port's asset or, for one of dagster.yaml, in the repository's `run_settings`.",
        *(Aspect.POOLS, Aspect.LIMITS, Aspect.BACKFILL),
    ),
    **_rule(
        "checks-differ",
        "An asset check is missing or new, or blocks on one side only.",
        "List the check in the port's `asset_checks`, with the original's `blocking`.",
        Aspect.CHECKS,
    ),
    **_rule("hooks-differ", "A hook is missing or new.", "Give the port the original's hooks.", Aspect.HOOKS),
    **_rule(
        "ops-differ",
        "A graph calls other ops, or connects them otherwise.",
        "Call the ops as the original's graph does.",
        Aspect.OPS,
    ),
    **_rule(
        "labels-differ",
        "An asset's group, tags, kinds, owners, metadata or code version differ.",
        "Copy the original's value into the port's asset.",
        *(Aspect.GROUP, Aspect.TAGS, Aspect.KINDS, Aspect.OWNERS, Aspect.METADATA, Aspect.CODE_VERSION),
    ),
}
_ONLY_SHARED_ENTRIES = (Aspect.FIELDS, Aspect.LIMITS)


class RehearsalComparison:
    def __init__(
        self,
        before: Rehearsal,
        after: Rehearsal,
        graph: Graph,
        folders: Folders,
        again: Callable[[], Rehearsal],
    ) -> None:
        """`graph` is the original's. `again` rehearses the original a second time."""
        self._before, self._after, self._graph = before, after, graph
        self._folders, self._rehearse_again = folders, again
        self._locations = locations_in(graph)
        self.compared: Counter[Aspect] = Counter()
        """How many definitions have each aspect, where it is not empty."""

    @cached_property
    def _again(self) -> Rehearsal:
        return self._rehearse_again()

    def findings(self) -> Iterator[Finding]:
        for subject, failure in self._after.failures.items():
            if subject not in self._before.failures:
                advice = "Correct the port's definition, or keep the original's and bridge it."
                yield self._finding(
                    FAILS, subject, f"{subject.capitalized} does not work. {failure}\n{advice}"
                )
        for subject, facts in self._before.facts.items():
            for aspect in facts:
                if aspect in self._after.facts.get(subject, ()):
                    yield from self._compare(subject, aspect)

    def _compare(self, subject: Subject, aspect: Aspect) -> Iterator[Finding]:
        if aspect is Aspect.DEFAULTS and subject.kind == "resource":  # its fields have the values in force
            return
        if aspect is Aspect.RETRY_WAITS and any(self._mismatches(subject, Aspect.RETRIES, self._after)):
            return
        self.compared[aspect] += bool(self._before.facts[subject][aspect])
        if next(self._mismatches(subject, aspect, self._after), None) is None:
            return
        unstable = {each.area for each in self._mismatches(subject, aspect, self._again)}
        found = first_stable(self._mismatches(subject, aspect, self._after), unstable)
        owner = "the deployment" if subject == DEPLOYMENT else subject
        if found is None:
            message = (
                f"A part of the {aspect} of {owner} changes each time it is loaded, and was not compared."
            )
            yield self._finding(UNSTABLE, subject, message)
            return
        (rule, advice), (was, now) = _RULES[aspect], found.shown()
        place = f", at {found.where}" if found.place else ""
        yield self._finding(
            rule, subject, f"The {aspect} of {owner}{place}: {was} before, {now} afterwards.\n{advice}"
        )

    def _mismatches(self, subject: Subject, aspect: Aspect, other: Rehearsal) -> Iterator[Mismatch]:
        old, new = (side.facts.get(subject, {}).get(aspect) for side in (self._before, other))
        if aspect in _ONLY_SHARED_ENTRIES and isinstance(old, dict) and isinstance(new, dict):
            old, new = ({name: side[name] for name in old if name in new} for side in (old, new))
        if aspect is Aspect.KINDS and isinstance(old, list) and isinstance(new, list):
            label = self._before.compute_kinds.get(subject) or other.compute_kinds.get(subject)
            old, new = ([kind for kind in side if kind != label] for side in (old, new))
        if aspect in (Aspect.RUN_CONFIG, Aspect.REQUESTS):
            old, new = without_defaults(old, self._before), without_defaults(new, other)
        if isinstance(old, list) and aspect is not Aspect.REQUESTS:  # a list of names reads best as a whole
            return iter([Mismatch((), old, new)] if old != new else [])
        return mismatches(old, new, self._folders)

    def _finding(self, rule: Rule, subject: Subject, message: str) -> Finding:
        asset = subject.name if subject.kind == "asset" else None
        return difference(rule, subject.name, message, self._locations.get(subject), asset)


def locations_in(graph: Graph) -> Mapping[Subject, Location | None]:
    named: dict[str, Sequence[Job | Schedule | Sensor]] = {
        "job": graph.jobs,
        "schedule": graph.schedules,
        "sensor": graph.sensors,
    }
    found = {Subject(kind, each.name): each.location for kind, some in named.items() for each in some}
    return found | {Subject("asset", key): asset.location for key, asset in graph.assets.items()}


def without_defaults(value: object, side: Rehearsal) -> object:
    """A run config, or a list of requests, without the values that are the defaults of their fields.

    Dagster writes the defaults of a `Config` object into the run config, and a port does not.
    """
    if isinstance(value, list):
        return [each | {"run config": without_defaults(each["run config"], side)} for each in value]
    if not isinstance(value, dict):
        return value

    def entry(given: object, kind: str, name: str) -> object:
        own = side.facts.get(Subject(kind, name), {}).get(Aspect.DEFAULTS)
        defaults = own or (side.step_defaults.get(name) if kind == "op" else None)
        classes = defaults.get(NESTED, {}).values() if isinstance(defaults, dict) else ()
        pruned = _pruned(given, {"config": defaults}, [pair for each in classes for pair in each.items()])
        return pruned | {"ops": section(pruned.get("ops"), "op")} if isinstance(pruned, dict) else pruned

    def section(entries: object, kind: str) -> object:
        if not isinstance(entries, dict):
            return entries
        return {name: entry(given, kind, name) for name, given in entries.items()}

    sections = {
        "ops": section(value.get("ops"), "op"),
        "resources": section(value.get("resources"), "resource"),
    }
    return _pruned(
        value | sections, {"execution": value.get("execution"), "loggers": value.get("loggers")}, ()
    )


def _pruned(value: object, default: object, nested: Collection[tuple[str, object]]) -> object:
    """`nested` are the defaults of inner classes, which count wherever `default` has no entry."""
    if isinstance(value, list):
        return [_pruned(each, None, nested) for each in value]
    if not isinstance(value, dict):
        return value
    defaults = default if isinstance(default, dict) else {}
    kept = {
        name: _pruned(each, defaults.get(name), nested)
        for name, each in value.items()
        if each != defaults.get(name) and (name in defaults or (name, each) not in nested)
    }
    return {name: each for name, each in kept.items() if each != {}}
