"""What the bodies of one step have produced, over all of its batches of partitions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import rivers as rs

from rivers_dagster.host.metadata import MetadataValue
from rivers_dagster.host.steps.model import Output
from rivers_dagster.host.steps.records import CheckRecord, CheckStatus, StepFailure
from rivers_dagster.host.triggers.requests import AssetEvent

CheckEntries = dict[str, rs.MetadataValue]


@dataclass
class StepOutcome:
    streamed: set[str] = field(default_factory=set)
    """The outputs that rivers was handed as they came."""
    held: dict[str, dict[str | None, Output]] = field(default_factory=lambda: defaultdict(dict))
    """The others, by asset and then by partition."""
    reported: list[AssetEvent] = field(default_factory=list)
    checks: list[CheckRecord] = field(default_factory=list)
    failures: list[StepFailure] = field(default_factory=list)
    failed_partitions: dict[str, str] = field(default_factory=dict)
    error: BaseException | None = None
    """Why the step's own function failed, for all of its partitions."""
    check_errors: list[str] = field(default_factory=list)
    blocked: list[tuple[str, str | None]] = field(default_factory=list)
    """The assets whose children a check holds back: for one partition, or with None for all."""
    _entries: dict[str, dict[str | None, CheckEntries]] = field(default_factory=lambda: defaultdict(dict))

    def hold(self, output: Output, partitions: Sequence[str | None]) -> None:
        self.held[output.key] |= {each: output.of_partition(each) for each in partitions}

    def add_check(self, check: CheckRecord, partitions: Sequence[str | None]) -> None:
        self.checks.append(check)
        if check.status is not CheckStatus.EXECUTION_FAILED:
            name, value = check.entry()
            entry = MetadataValue.json(value)
            for each in partitions:
                self._entries[check.asset].setdefault(each, {})[name] = entry

    def outputs(self, key: str) -> dict[str | None, Output]:
        """Each with the results of its checks in its metadata."""
        entries = self._entries.get(key, {})
        return {
            each: replace(output, metadata={**output.metadata, **entries.get(each, {})})
            for each, output in self.held[key].items()
        }

    def other_check_entries(self) -> dict[str, CheckEntries]:
        """Those of the assets that have no held output to carry them."""
        return {
            key: {name: value for entries in by_partition.values() for name, value in entries.items()}
            for key, by_partition in self._entries.items()
            if key not in self.held
        }

    def check_messages(self) -> Iterator[str]:
        yield from self.check_errors
        yield from (
            describe(each) for each in self.checks if each.blocks and each.status is CheckStatus.FAILED
        )

    def shown_failures(self) -> list[StepFailure]:
        """Under the step keys that the UI is to show them with."""
        checks = (each for each in self.checks if each.blocks or each.status is CheckStatus.EXECUTION_FAILED)
        shown = {f"{each.asset}:{each.name}": self._failure_of(each) for each in checks}
        shown = shown or {f"{each.step_key}:error": each for each in self.failures}
        return [replace(failure, step_key=name.replace("/", "__")) for name, failure in shown.items()]

    def _failure_of(self, check: CheckRecord) -> StepFailure:
        if check.status is CheckStatus.FAILED:
            return StepFailure("", (), "CheckFailed", describe(check))
        raised = (each for each in self.failures if str(each) == check.description)
        failure = next(raised, StepFailure("", (), "", check.description or ""))
        return replace(failure, message="\n".join(filter(None, [failure.message, check.purpose])))


def describe(check: CheckRecord) -> str:
    kind = "blocking check" if check.blocks else "check"
    verdict = f"The {kind} {check.name} of {check.asset} did not pass."
    return "\n".join(filter(None, [verdict, check.description, check.purpose]))
