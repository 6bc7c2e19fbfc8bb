"""Building the `AssetSpec` of each rivers asset."""

import inspect
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from hashlib import sha256
from typing import Any

import dagster as dg

from rivers_dagster.conditions import Condition, Op
from rivers_dagster.conditions.names import rivers_description
from rivers_dagster.engines.dagster import conditions
from rivers_dagster.engines.dagster.building import MOST_KINDS, disable_dagster_warnings, is_valid_tag_key
from rivers_dagster.engines.rivers.model import Node, Step, StepKind
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.findings import Rule, Severity
from rivers_dagster.graph import Dep
from rivers_dagster.in_dagster.layout import Layout
from rivers_dagster.in_dagster.mappings import dagster_mapping
from rivers_dagster.in_dagster.translation import RiversAsset, Translate
from rivers_dagster.launch.names import dagster_names
from rivers_dagster.launch.secrets import public_metadata
from rivers_dagster.lowering.origin import marker_value, source_of

WIDER_MAPPING = Rule("wider-mapping", Severity.WARNING, "Dagster has no partition mapping for the same keys.")

_TASK_KINDS = {StepKind.TASK: ("task",), StepKind.BASH: ("task", "bash")}


def asset_specs(
    layout: Layout, trees: Mapping[str, Condition], translate: Translate | None
) -> dict[str, dg.AssetSpec]:
    """`trees` are the conditions, in Dagster's meaning. A translation's keys are put in the layout."""
    trees = {name: _as_written(tree) for name, tree in trees.items()}
    writer = _Writer(layout, trees)
    pairs = [(step, node) for step in layout.repository.steps for node in step.outputs]
    specs = {node.name: writer.spec(step, node) for step, node in pairs}
    if translate is None:
        return specs
    translated = {
        node.name: translate(
            RiversAsset(
                node.name,
                step.kind.value,
                node.group,
                node.tags,
                node.kinds,
                node.metadata,
                step.definition,
                specs[node.name],
            )
        )
        for step, node in pairs
    }
    _check_translation(specs, translated)
    layout.keys = {name: spec.key for name, spec in translated.items()}
    moved = {specs[name].key: key for name, key in layout.keys.items()}
    for name, spec in translated.items():
        deps = [
            dg.AssetDep(moved.get(dep.asset_key, dep.asset_key), partition_mapping=dep.partition_mapping)
            for dep in spec.deps
        ]
        condition = spec.automation_condition
        if name in trees and condition is specs[name].automation_condition:
            condition = conditions.write(_renamed(trees[name], layout.keys))
        translated[name] = spec.replace_attributes(deps=deps, automation_condition=condition)
    return translated


@lru_cache(maxsize=4096)
def _as_written(tree: Condition) -> Condition:
    """A translated condition for the Automation tab: under its rivers spelling, without the source marker.

    The root stays an OR of one operand, as Dagster keeps each node's state under its place in the tree.
    """
    if tree.op is not Op.OR or len(tree.children) != 2 or marker_value(tree.children[1]) is None:
        return tree
    body, marker = tree.children
    source = source_of(body, marker)
    label = tree.label or (rivers_description(source) if source else None)
    return Condition(Op.OR, (replace(body, label=None) if body.label == label else body,), label)


def _check_translation(before: Mapping[str, dg.AssetSpec], after: Mapping[str, dg.AssetSpec]) -> None:
    owners: dict[dg.AssetKey, str] = {}
    for name, spec in after.items():
        if (other := owners.setdefault(spec.key, name)) != name:
            raise RiversDagsterError(
                f"The translation gives both {other!r} and {name!r} the key {spec.key.to_user_string()!r}. "
                "Give each its own."
            )
        if spec.partitions_def is not before[name].partitions_def:
            raise RiversDagsterError(
                f"The translation changes the partitions of {name!r}. Change them in the rivers definition."
            )


def _renamed(tree: Condition, keys: Mapping[str, dg.AssetKey]) -> Condition:
    def rename(names: Iterable[str]) -> list[str]:
        return [keys[name].to_user_string() if name in keys else name for name in names]

    return replace(
        tree,
        children=tuple(_renamed(child, keys) for child in tree.children),
        keys=tuple(rename(tree.keys)),
        allow=None if tree.allow is None else frozenset(rename(tree.allow)),
        ignore=frozenset(rename(tree.ignore)),
    )


def _label(text: str) -> str:
    """A tag or kind that Dagster accepts. The digest keeps two that look alike apart."""
    return f"{re.sub('[^A-Za-z0-9_.-]', '_', text)[:54]}_{sha256(ascii(text).encode()).hexdigest()[:8]}"


def _tags(written: Iterable[str]) -> dict[str, str]:
    """rivers' tags are plain words. One written as `key=value` or `key:value` becomes such a tag."""
    written = list(written)
    tags: dict[str, str] = {}
    for tag in written:
        pair = re.fullmatch(r"([^=:]+)[=:]([A-Za-z0-9_.-]{1,63})", tag)
        if pair and is_valid_tag_key(pair[1]) and pair[1] not in (*tags, *written):
            tags[pair[1]] = pair[2]
        else:
            tags[tag if is_valid_tag_key(tag) else _label(tag)] = ""
    return tags


class _Writer:
    def __init__(self, layout: Layout, trees: Mapping[str, Condition]) -> None:
        self.layout = layout
        self.trees = trees
        self.groups = dagster_names(filter(None, (node.group for node in layout.repository.nodes.values())))
        self.mappings: dict[object, dg.PartitionMapping | None] = {}

    def spec(self, step: Step, node: Node) -> dg.AssetSpec:
        scheme, tree = self.layout.schemes.get(node.name), self.trees.get(node.name)
        written_kinds = node.kinds or _TASK_KINDS.get(step.kind, ())
        tags = _tags(node.tags)
        kinds = [kind if is_valid_tag_key(f"kind/{kind}") else _label(kind) for kind in written_kinds]
        group = self.groups.get(node.group or "")
        # Whatever had to be respelled or left out stays readable as it was written.
        originals = {
            "rivers/tags": (
                list(node.tags),
                [f"{key}={value}" if value else key for key, value in tags.items()],
            ),
            "rivers/kinds": (list(written_kinds), kinds[:MOST_KINDS]),
            "rivers/group": (node.group, group),
        }
        metadata: dict[str, Any] = {name: was for name, (was, now) in originals.items() if was != now}
        if node.pools:
            metadata["rivers/pools"] = dict(node.pools)
        return dg.AssetSpec(
            self.layout.keys[node.name],
            deps=[self.dep(step, node, dep) for dep in self.layout.graph.assets[node.name].deps],
            description=node.metadata.get("description") or _description(step),
            metadata={**public_metadata(node.metadata), **metadata},
            group_name=group,
            code_version=node.code_version,
            automation_condition=None if tree is None else conditions.write(tree),
            tags=tags,
            kinds=set(kinds[:MOST_KINDS]),
            partitions_def=scheme.definition if scheme else None,
        )

    def dep(self, step: Step, node: Node, dep: Dep) -> dg.AssetDep:
        key = self.layout.keys[dep.key]
        if dep.mapping is None:
            return dg.AssetDep(key)
        own, theirs = self.layout.schemes.get(node.name), self.layout.schemes[dep.key]
        case = (dep.mapping, id(own), id(theirs))
        if case not in self.mappings:
            with disable_dagster_warnings():
                self.mappings[case] = dagster_mapping(dep.mapping, own, theirs)
        mapping = self.mappings[case]
        if mapping is None:
            mapping = dg.AllPartitionMapping()
            message = (
                f"Dagster has no {dep.mapping.kind} mapping between the partitions of {node.name} and "
                f"{dep.key}. The right partition is loaded, but automation and backfills take each "
                f"partition of {node.name} to depend on all of {dep.key}."
            )
            self.layout.findings.append(WIDER_MAPPING.finding(message, step.location, node.name))
        return dg.AssetDep(key, partition_mapping=mapping)


def _description(step: Step) -> str | None:
    owner = getattr(step.function, "__self__", None)
    documented = (step.function and inspect.unwrap(step.function), owner if isinstance(owner, type) else None)
    texts = (each.__doc__ for each in documented if inspect.isroutine(each) or inspect.isclass(each))
    return next(map(inspect.cleandoc, filter(None, texts)), None)
