"""A rivers repository as a Dagster Component."""

from contextlib import chdir
from dataclasses import dataclass
from typing import Annotated, Literal

import dagster as dg

from rivers_dagster.engines.dagster.private_api import TranslationFn, TranslationFnResolver
from rivers_dagster.engines.references import resolve
from rivers_dagster.in_dagster.translation import RiversAsset


@dataclass
class RiversComponent(dg.Component, dg.Resolvable):
    """Run a rivers repository, unmodified, in Dagster.

    ```yaml
    type: rivers_dagster.in_dagster.component.RiversComponent
    attributes:
      target: pipeline:repo
      translation:
        key: "rivers/{{ asset.name }}"
    ```
    """

    target: Annotated[
        str,
        dg.Resolver.default(
            description="pkg.module[:name], path/to/file.py[:name] or a folder, from the project's root.",
            examples=["pipeline:repo"],
        ),
    ]
    translation: Annotated[
        TranslationFn[RiversAsset] | None,
        TranslationFnResolver[RiversAsset](template_vars_for_translation_fn=lambda asset: {"asset": asset}),
    ] = None
    conditions: Annotated[
        Literal["exact", "native"],
        dg.Resolver.default(
            description="Keep the behaviour of rivers' conditions, or use Dagster's presets."
        ),
    ] = "exact"

    def get_asset_spec(self, asset: RiversAsset) -> dg.AssetSpec:
        """Override this to change what an asset is in Dagster. Deps, jobs and conditions follow a new key."""
        return self.translation(asset.spec, asset) if self.translation else asset.spec

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        # Every `dg` command imports this module, and importing rivers takes over logging and stdout.
        from rivers_dagster.in_dagster.definitions import to_dagster

        with chdir(context.project_root):
            reference = resolve(self.target)
        defs = to_dagster(reference, translate=self.get_asset_spec, conditions=self.conditions)
        # The project's executor runs its other assets too, so it is not this component's to choose.
        return dg.Definitions(defs.assets, defs.schedules, defs.sensors, defs.jobs, defs.resources)
