"""The one Dagster resource of a repository. It lasts as long as a run does in a process."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from hashlib import sha256
from typing import Any, get_args

import dagster as dg

from rivers_dagster.engines.dagster.private_api import is_fan_in
from rivers_dagster.engines.rivers.memory import Values
from rivers_dagster.engines.rivers.slices import Session
from rivers_dagster.in_dagster.layout import Layout
from rivers_dagster.in_dagster.user_code_context import folder
from rivers_dagster.launch.output_masking import masked_output


class RiversIOManager(dg.IOManager):
    """Lets Dagster's own assets take a rivers asset as an input."""

    def __init__(self, layout: Layout, session: Session, is_ported: bool) -> None:
        """`is_ported` if those assets were written for rivers, and expect what it would give them."""
        self._layout = layout
        self._is_ported = is_ported
        self.session = session

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        """rivers has stored it already."""

    def load_input(self, context: dg.InputContext) -> object:
        """Several partitions are loaded as a dict, as Dagster's own IO managers do."""
        name = self._layout.names[context.asset_key]
        node, scheme = self._layout.repository.nodes[name], self._layout.schemes.get(name)
        hint: Any = context.dagster_type.typing_type if context.has_input_name else Any
        own = {
            key: value for key, value in (context.definition_metadata or {}).items() if isinstance(value, str)
        }
        load = partial(self.session.load, replace(node, metadata={**node.metadata, **own}))
        if scheme is None or not context.has_asset_partitions:
            return load([], _known(hint))
        keys = context.asset_partition_keys
        if self._is_ported and is_fan_in(context):
            return load([], _known(hint))
        if self._is_ported or len(keys) == 1:
            return load(list(map(scheme.rivers_key, keys)), _known(hint))
        item = _known(next(reversed(get_args(hint)), Any))
        return {key: load([scheme.rivers_key(key)], item) for key in keys}


def _known(hint: Any) -> Any:
    return None if hint is Any else hint


def io_manager(layout: Layout, is_ported: bool) -> tuple[str, dg.IOManagerDefinition]:
    """The resource and its key."""

    def open_session(context: dg.InitResourceContext) -> Iterator[RiversIOManager]:
        instance = context.instance or dg.DagsterInstance.get()
        titles = {name: key.to_user_string() for name, key in layout.keys.items()}
        session = Session(layout.repository, Values(folder(instance, "values"), titles))
        try:
            yield RiversIOManager(layout, session, is_ported)
        finally:
            with masked_output(layout.launchpad.scrubber([])):  # A teardown() may print, log or fail.
                session.close()

    description = "Stores and loads values with each rivers asset's own IO handler."
    # Dagster takes a generator here, as for any resource, though its annotation does not say so.
    definition = dg.IOManagerDefinition(open_session, description=description)  # type: ignore[arg-type]
    # Several repositories may share a code location, but no asset key.
    first = min((key.to_user_string() for key in layout.keys.values()), default="")
    return f"rivers_{sha256(ascii(first).encode()).hexdigest()[:8]}", definition
