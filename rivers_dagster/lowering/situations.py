"""The named situations in which a translation and its source part ways. Each is also a finding's rule."""

from rivers_dagster.findings import Rule, Severity

_INFO, _WARNING = Severity.INFO, Severity.WARNING

UNSUPPORTED = Rule("condition-unsupported", Severity.ERROR, "The other engine has no equivalent for a node.")
NEEDS_SENSOR = Rule(
    "condition-needs-sensor",
    _INFO,
    "The translation has custom leaves, which Dagster evaluates only in an "
    "AutomationConditionSensorDefinition with use_user_code_server=True. Without one it silently ignores "
    "the condition. rivers_dagster.automation_sensors(keys) builds it.",
)

# Timing: these depend on what happens, and on when.

SAME_GAP = Rule(
    "condition-same-gap",
    _INFO,
    "When both sides of a since() happen between two ticks, such as a dep's update and a cron boundary, "
    "Dagster takes the later one. rivers cannot order them, so the update counts: a run may come early, and "
    "none is lost.",
)
MID_RUN = Rule(
    "condition-mid-run",
    _INFO,
    "Dagster sees an asset as done when it materializes, and rivers when its whole run ends. While the rest "
    "of a run goes on, the two can differ.",
)
OVERLAPPING_RUNS = Rule(
    "condition-overlapping-runs",
    _INFO,
    "When two runs of one asset overlap, Dagster goes by the one that started last and rivers by all of "
    "them.",
)
RESTART = Rule(
    "condition-restart",
    _INFO,
    "rivers does not see the tags of a run that ends just before its daemon restarts. It then finds the "
    "update only if the data version changed or the asset was up to date with that dep. Of the runs from "
    "before any start, it knows only the last one of each asset.",
)
TREE_EDIT = Rule(
    "condition-edited",
    _INFO,
    "When a condition is edited, rivers starts afresh: it clears the latches, misses what happened since "
    "the last tick, and makes initial_evaluation() true again. Dagster carries on.",
)
IDLE_TICK = Rule(
    "condition-idle-tick",
    _INFO,
    "rivers skips a tick when nothing has changed, and Dagster evaluates every one. A request that rivers "
    "would put off until the next change comes at once.",
)
ON_BOUNDARY = Rule(
    "condition-tick-on-boundary",
    _INFO,
    "Dagster counts a cron boundary twice if a tick falls on its very microsecond. rivers counts it once.",
)
CLOCK_CHANGE = Rule(
    "condition-clock-change",
    _WARNING,
    "On a night when the clocks change, this cron fires at other times in rivers: on the first pass through "
    "a repeated hour, and never on the second. A UTC cron has no such nights.",
)
FIRST_EVENT = Rule(
    "condition-first-event",
    _INFO,
    "Dagster's conditions on new runs' tags miss the first run in an empty event log. rivers sees it.",
)
CODE_VERSION = Rule(
    "condition-code-version",
    _WARNING,
    "rivers compares the code version with the last one materialized, and Dagster with the last one seen. A "
    "change is missed if the asset was not materialized on the version before it.",
)
EARLIER_OBSERVATION = Rule(
    "condition-earlier-observation",
    _INFO,
    "rivers keeps no sign of an observation from before the first tick. If the asset has run since, it "
    "takes the observable dep as observed; if that dep never was, Dagster would wait.",
)
BACKFILL = Rule(
    "condition-backfill",
    _INFO,
    "rivers counts a partition as in a backfill until the whole backfill ends, and Dagster until that "
    "partition is done. rivers also makes a backfill of every request for several partitions.",
)

# Partitions.

DEP_PARTITION_RUNNING = Rule(
    "condition-dep-partition-running",
    _WARNING,
    "rivers does not see that a partition of a dep is running, unless a backfill runs it. If another dep "
    "triggers the asset meanwhile, it runs without waiting, and Dagster would wait.",
)
LAST_PARTITION_RUN = Rule(
    "condition-last-partition-run",
    _INFO,
    "Dagster knows the latest run only of the partition that was materialized last. rivers also knows that "
    "of each partition materialized since its daemon started.",
)
PARTITION_VERSION = Rule(
    "condition-partition-version",
    _INFO,
    "Dagster keeps a data version for each partition, and rivers only the asset's latest. A partition "
    "counts as changed when it is materialized and that latest version changes.",
)
NEW_PARTITION = Rule(
    "condition-new-partition",
    _INFO,
    "A rivers latch that holds for all partitions also holds for those that appear later. Dagster's does "
    "not.",
)
WHOLE_ASSET = Rule(
    "condition-whole-asset",
    _WARNING,
    "From an unpartitioned asset, or through two dep operators, rivers sees a partitioned asset as one "
    "whole: it is missing only while it has no partition at all. Dagster looks at each partition.",
)
PARTITION_MAPPING = Rule(
    "condition-partition-mapping",
    _WARNING,
    "rivers carries a dep's partitions to others than those that read them: for a mapping to named "
    "partitions, and for one on a single output of a multi-asset, which it passes over. A change to another "
    "partition can request the asset or hold it back.",
)
SELF_DEPENDENCY = Rule(
    "condition-self-dependency",
    _WARNING,
    "The asset depends on its own earlier partitions, which a rivers condition cannot look at. The "
    "translation neither waits for them nor follows their updates. If a partition must not run before the "
    "one it reads, check that in the asset's function.",
)
UNMAPPED_PARTITION = Rule(
    "condition-unmapped-partition",
    _INFO,
    "When something is true of all of a dep's partitions, rivers takes it as true for all of the asset's. "
    "Dagster leaves out those that read no partition of the dep, such as the first one under an offset.",
)
WINDOW_TIMEZONE = Rule(
    "condition-window-timezone",
    _INFO,
    "rivers opens a window by the machine's clock, and Dagster by the partitions' timezone and offset. The "
    "translation follows Dagster from the first boundary on. If the first tick falls between the two, it is "
    "one window out until then.",
)
WINDOW_EDGE = Rule(
    "condition-window-edge",
    _WARNING,
    "rivers' conditions see time windows up to the open one, by the machine's clock and with no exclusions. "
    "These partitions have an end, exclusions, uneven lengths, future windows or hours in another timezone, "
    "so another window can count as the latest.",
)

# The shape of the condition or of the graph.

SHARED_LATCH = Rule(
    "condition-shared-latch",
    _WARNING,
    "Two different since() or newly_true() nodes have children of the same names, so Dagster gives them one "
    "memory and each overwrites the other. In rivers each has its own, as written.",
)
ALWAYS_INITIAL = Rule(
    "condition-always-initial",
    _WARNING,
    "On an asset with dynamic partitions, Dagster's initial_evaluation() is true on every tick when it is "
    "evaluated on a dep with other partitions. In rivers it is true once, as written.",
)
EVALUATION_ORDER = Rule(
    "condition-evaluation-order",
    _WARNING,
    "The condition reads will_be_requested() or data_version_changed() of an asset that is not a direct "
    "dep. The answer depends on when the engine evaluates that asset.",
)
UNWATCHED_DEP = Rule(
    "condition-unwatched-dep",
    _INFO,
    "If a dep has no condition, rivers counts a change of its data version until the asset is requested, "
    "and not for one tick. So on_cron accepts an observation from before the boundary. To avoid "
    "this, give the dep a condition that never fires.",
)
MULTI_ASSET = Rule(
    "condition-multi-asset",
    _WARNING,
    "rivers has one condition for all outputs of a multi-asset and requests them one by one. Where the "
    "outputs' deps or conditions differ, an output can run with another set of siblings than in Dagster.",
)
ENGINE_TAG = Rule(
    "condition-engine-tag",
    _WARNING,
    "The condition filters on a run tag that only its own engine sets. Filter on a tag that you set.",
)
LEGACY_RULE = Rule(
    "condition-legacy-rule",
    _WARNING,
    "An AutoMaterializePolicy is translated as its nearest condition. It waits for running deps but not for "
    "stale ancestors, ignores freshness policies, and keeps to the latest time window in place of a rate "
    "limit.",
)
STALLED_BY_EXTERNAL = Rule(
    "condition-stalled-by-external",
    _WARNING,
    "In rivers an external asset stays missing however often it is observed, and the translation keeps that. "
    "To follow its observations, drop ~any_deps_missing() or translate in native mode.",
)
ASSUMED_UNPARTITIONED = Rule(
    "condition-assumed-unpartitioned",
    _WARNING,
    "No partitions were given, so the translation is for an unpartitioned asset. On a time-partitioned one "
    "it would request every partition. Pass partitions=, or partitions=None to confirm.",
)

PARTITIONS_NOT_GIVEN = Rule(
    "condition-partitions-not-given",
    _INFO,
    "No partitions were given, so only the situations of unpartitioned assets are listed. Pass partitions= "
    "or definitions= to see the rest.",
)
ASSUMED_DEPS = Rule(
    "condition-assumed-deps",
    _WARNING,
    "No deps were given, so each is taken to have the asset's own partitions. If one does not, pass deps= "
    "with each dep's partitions, or definitions=.",
)

# What remains when a name is mapped to the same name.

NOT_NATIVE = Rule(
    "native-not-possible",
    _WARNING,
    "rivers' own presets would request the wrong partitions across one of this asset's edges, or the latest "
    "window without end, or its multi-asset's outputs need different conditions. It stays in exact mode.",
)
NATIVE_UPDATED = Rule(
    "native-dep-updated",
    _WARNING,
    "A dep's newly_updated() is true for one tick in Dagster. In rivers it is true while the dep is newer "
    "than the asset, so rivers catches up on old updates, and on_cron accepts an update from before the "
    "boundary.",
)
NATIVE_HANDLED = Rule(
    "native-since-last-handled",
    _WARNING,
    "since_last_handled() remembers a trigger in Dagster and ignores the first tick. In rivers it has no "
    "memory, and builds what is missing or stale on the first tick.",
)
NATIVE_FAILED = Rule(
    "native-after-failure",
    _WARNING,
    "After a failed run, rivers' eager() and on_missing() stay off until someone runs the asset. Dagster's "
    "go on. In rivers, execution_failed() also stays true during a retry.",
)
NATIVE_CRON = Rule(
    "native-cron-period",
    _WARNING,
    "When a run spans a cron boundary, Dagster's on_cron starts a second one and rivers' waits. A manual "
    "run next to the boundary cancels the period in Dagster only.",
)
NATIVE_WINDOW = Rule(
    "native-latest-window",
    _WARNING,
    "Dagster's presets request only the latest time window, and rivers' every partition. Older partitions "
    "are left to a backfill.",
)
NATIVE_EXTERNAL = Rule(
    "native-external",
    _WARNING,
    "Every observation is an update in rivers, and only a changed data version in Dagster. The translation "
    "does not wait for an external dep in rivers, where it would stay missing for ever.",
)
NATIVE_LEVEL = Rule(
    "native-version-changed",
    _WARNING,
    "code_version_changed(), and data_version_changed() on a dep, are true for one tick in Dagster. In "
    "rivers they hold until the asset runs.",
)
NATIVE_LATCH = Rule(
    "native-latch",
    _WARNING,
    "When both sides of a since() are true in one tick, the reset wins in rivers and the later one in "
    "Dagster.",
)
NATIVE_REQUESTED = Rule(
    "native-will-be-requested",
    _WARNING,
    "Dagster's will_be_requested() counts only a dep that can share the asset's run. rivers counts every "
    "dep.",
)
