"""The `post_processing` of a YAML file, which changes the assets that its component defines."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from pydantic import Field

from rivers_dagster.compat.definitions.bundle import Bundle
from rivers_dagster.compat.definitions.declarations import Spec
from rivers_dagster.compat.definitions.definition_view import DefinitionView
from rivers_dagster.compat.definitions.loading import LoadedAsset
from rivers_dagster.compat.definitions.nodes import PortedNode, read
from rivers_dagster.compat.definitions.repository import read_placed
from rivers_dagster.compat.integrations.components.asset_attributes import MERGED, Attributes
from rivers_dagster.compat.integrations.components.fields import Model, resolve_fields
from rivers_dagster.compat.integrations.components.templates import ResolutionContext
from rivers_dagster.host.selection import Catalog, Selection

_NODE_FIELDS = {
    "group_name": "group",
    "automation_condition": "condition",
    "partitions_def": "partitions",
    "skippable": "required",
    **{name: name for name in ("code_version", "owners", "tags", "kinds")},
}
_NOTES = ("description", "owners", "freshness_policy")
"""A node keeps these among its metadata."""


class _Step(Model):
    target: str = "*"
    operation: Literal["merge", "replace"] = "merge"
    attributes: dict[str, object]


class PostProcessing(Model):
    assets: Sequence[_Step] | None = Field(None)

    def apply(self, bundle: Bundle, context: ResolutionContext) -> Bundle:
        bundle = Bundle(bundle)
        for step in self.assets or ():
            edit = partial(_edited, step, context, _targets(step.target, bundle))
            loaded = (one if isinstance(one, LoadedAsset) else LoadedAsset(one) for one in bundle.assets)
            bundle.assets = [replace(one, edits=(*one.edits, edit)) for one in loaded]
        return bundle


def _targets(target: str, bundle: Bundle) -> frozenset[str]:
    """As in Dagster, the selection sees only the component's own assets and their direct dependencies."""
    own = {node.key: node for asset in bundle.assets for node in read_placed(asset, ()).nodes}
    if target == "*":
        return frozenset(own)
    outside = {edge.key: PortedNode(edge.key) for node in own.values() for edge in node.deps}
    selectable = {key: replace(node, external=False) for key, node in (outside | own).items()}
    return Selection.from_string(target).resolve(Catalog(selectable))


def _edited(step: _Step, context: ResolutionContext, targets: frozenset[str], node: PortedNode) -> PortedNode:
    if node.key not in targets:
        return node
    [spec] = DefinitionView([node]).specs
    written = Attributes.model().model_validate(step.attributes)
    given = resolve_fields(written, Attributes, context.with_scope(asset=spec))
    for name, own in zip(MERGED, (node.io_metadata, node.tags), strict=True):
        if name in given and step.operation == "merge":
            given[name] = {**own, **(given[name] or {})}
    notes = {name: node.metadata.get(name) for name in _NOTES}
    [new] = read(Spec(node.key, **{**notes, "metadata": node.io_metadata, **given}), ()).nodes
    changes = {field: getattr(new, field) for name, field in _NODE_FIELDS.items() if name in given}
    if "deps" in given:
        inputs = {edge.key: edge for edge in node.deps if edge.loads}
        changes["deps"] = tuple(({edge.key: edge for edge in new.deps} | inputs).values())
    if not given.keys().isdisjoint(["metadata", *_NOTES]):
        others = {
            name: one for name, one in node.metadata.items() if name not in (*node.io_metadata, *_NOTES)
        }
        changes |= {"metadata": {**others, **new.metadata}, "io_metadata": new.io_metadata}
    return replace(node, **changes)
