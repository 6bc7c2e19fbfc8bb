"""Dagster's Components: classes that build definitions from the attributes in a YAML file."""

from rivers_dagster.compat.integrations.components.asset_attributes import (
    OpSpec,
    ResolvedAssetAttributes,
    ResolvedAssetCheckSpec,
    ResolvedAssetKey,
    ResolvedAssetSpec,
)
from rivers_dagster.compat.integrations.components.component import (
    Component,
    ComponentLoadContext,
    ComponentTypeSpec,
    component_instance,
)
from rivers_dagster.compat.integrations.components.fields import Model, Resolvable, Resolver
from rivers_dagster.compat.integrations.components.loading import load_components
from rivers_dagster.compat.integrations.components.templates import ResolutionContext, template_var

__all__ = [
    "Component",
    "ComponentLoadContext",
    "ComponentTypeSpec",
    "Model",
    "OpSpec",
    "ResolutionContext",
    "Resolvable",
    "ResolvedAssetAttributes",
    "ResolvedAssetCheckSpec",
    "ResolvedAssetKey",
    "ResolvedAssetSpec",
    "Resolver",
    "component_instance",
    "load_components",
    "template_var",
]
