"""Reading a dbt manifest, and selecting nodes from it."""

import json
from collections import ChainMap
from collections.abc import Mapping
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from rivers_dagster.errors import RiversDagsterError, did_you_mean

DBT_DEFAULT_SELECT = "fqn:*"

Props = Mapping[str, Any]
"""One entry of a manifest."""
ManifestSource = Mapping[str, Any] | str | Path

_SECTIONS = "nodes sources exposures metrics semantic_models saved_queries unit_tests functions"
_BY_IDENTITY: dict[int, "Manifest"] = {}


class Manifest:
    def __init__(self, data: Mapping[str, Any]) -> None:
        self.data = data
        self.resources: Mapping[str, Props] = ChainMap(*(data.get(name) or {} for name in _SECTIONS.split()))

    @staticmethod
    def of(source: ManifestSource) -> "Manifest":
        """The same object for the same file or dictionary, so that each is indexed once."""
        if not isinstance(source, Mapping):
            path = Path(source).resolve()
            if not path.is_file():
                raise RiversDagsterError(f"There is no dbt manifest at {path}. Run `dbt parse` to write it.")
            source = _read(path, path.stat().st_mtime_ns)
        if id(source) not in _BY_IDENTITY:
            _BY_IDENTITY[id(source)] = Manifest(source)
        return _BY_IDENTITY[id(source)]

    def __reduce__(self) -> tuple[object, ...]:
        return Manifest.of, (self.data,)

    @cached_property
    def groups(self) -> dict[str, Props]:
        return {group["name"]: group for group in self.data.get("groups", {}).values()}

    def tested_by(self, test: Props) -> str | None:
        """The unique id of the one node that a test checks. A test of several may name it in its meta."""
        if ref := dagster_meta(test).get("ref"):
            wanted = (
                ref["name"],
                ref.get("package") or self.data["metadata"]["project_name"],
                ref.get("version"),
            )
            return self._by_ref.get(wanted)
        parents = set(test["depends_on"]["nodes"])
        return parents.pop() if len(parents) == 1 else test.get("attached_node")

    def select(
        self, select: str, exclude: str | None, selector: str | None, project_dir: Path | None
    ) -> frozenset[str]:
        """The unique ids in a selection. rivers would run `dbt ls`, which needs the profile at import."""
        is_everything = select in ("", DBT_DEFAULT_SELECT) and not exclude
        if selector and not is_everything:
            raise RiversDagsterError("Give a dbt selection either `selector`, or `select` and `exclude`.")
        if is_everything and not selector:
            return frozenset(self.data["nodes"])
        return _select(self, select or DBT_DEFAULT_SELECT, exclude, selector, project_dir)

    @cached_property
    def _by_ref(self) -> dict[tuple[str, str, object], str]:
        nodes = reversed(self.data["nodes"].items())
        return {(node["name"], node["package_name"], node.get("version")): own for own, node in nodes}


def dagster_meta(props: Props) -> Props:
    """`meta.dagster`, from the node's config if that has any meta."""
    found: Props = (props.get("config", {}).get("meta") or props.get("meta", {})).get("dagster", {})
    return found


@lru_cache(maxsize=16)
def _read(path: Path, modified: int) -> Mapping[str, Any]:
    data: Mapping[str, Any] = json.loads(path.read_bytes())
    return data


@cache
def _select(
    manifest: Manifest, select: str, exclude: str | None, selector: str | None, project_dir: Path | None
) -> frozenset[str]:
    from dbt.contracts.selection import SelectorFile
    from dbt.flags import get_flags
    from dbt.graph import cli
    from dbt_common.events.contextvars import task_contextvars

    vars(get_flags()).setdefault("INDIRECT_SELECTION", "eager")
    if selector:
        known = manifest.data.get("selectors") or {}
        if selector not in known:
            raise RiversDagsterError(
                f"The dbt project has no selector {selector!r}.{did_you_mean(selector, known)}"
            )
        parsed = cli.parse_from_selectors_definition(SelectorFile.from_dict({"selectors": [*known.values()]}))
        spec = parsed[selector]["definition"]
    else:
        spec = cli.parse_union([select], False)
    if exclude:
        spec = cli.SelectionDifference([spec, cli.parse_union([exclude], False)])
    with task_contextvars(project_root=project_dir and str(project_dir)):  # for `path:`
        return frozenset(_node_selector(manifest).select_nodes(spec)[0])


@cache
def _node_selector(manifest: Manifest) -> Any:
    from dbt.artifacts.schemas.manifest import WritableManifest
    from dbt.contracts.graph.manifest import Manifest as TypedManifest
    from dbt.graph import Graph, NodeSelector
    from networkx import DiGraph

    graph = DiGraph(manifest.data["child_map"])
    graph.add_nodes_from(manifest.resources)
    selectable = {**manifest.data, "macros": {}, "docs": {}, "disabled": {}}
    typed = TypedManifest.from_writable_manifest(WritableManifest.upgrade_schema_version(selectable))
    return NodeSelector(Graph(graph), typed)
