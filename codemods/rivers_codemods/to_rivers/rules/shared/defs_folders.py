"""Porting the loader of a `defs` folder. Dagster's own stays beside it if anything in the folder does."""

import ast
import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from rivers_codemods.edits import Piece
from rivers_codemods.integrations import components
from rivers_codemods.to_rivers.analysis.component_files import (
    ComponentFile,
    component_files,
    defs_folder,
)
from rivers_codemods.to_rivers.analysis.literals import first_argument, keyword
from rivers_codemods.to_rivers.analysis.reachability import closure, contents
from rivers_codemods.to_rivers.analysis.site import Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat
from rivers_codemods.to_rivers.analysis.units import ASSEMBLERS, Unit
from rivers_codemods.to_rivers.planning.component_units import add_component_unit
from rivers_codemods.to_rivers.rules.definitions import check_uses
from rivers_codemods.to_rivers.rules.shared.loaded_modules import hold, modules_under


def port_folder(site: Site) -> None:
    project, call, place = site.project, site.call, defs_folder(site)
    site.unit.makes.add(ValueKind.DEFINITIONS)
    if place is None or call is None:
        hold(site, list(site.index.modules.values()), frozenset(ValueKind))
        raise Unsupported("its defs folder cannot be found")
    site.unit.assembles = True
    project.autoloaded.update(modules := modules_under(site, place))
    held = hold(site, modules, frozenset(ValueKind))
    project.bundles[call] = None
    check_uses(site, call)
    files = [file for folder, file in component_files(project).items() if folder.is_relative_to(Path(*place))]
    earlier = _earlier_loader(site, call)
    undecided = (file for file in files if not _is_ported_by(site, earlier, _folder_name(file, Path(*place))))
    units = {file: add_component_unit(project, site.unit, file) for file in undecided}
    site.unit.needs_bridge |= earlier is not None

    def finish() -> None:
        left = [file for file, unit in units.items() if unit.stays]
        reached = closure(held, contents)
        is_mixed = bool(earlier or left) or any(unit.stays and unit.entries for unit in reached)
        ported = [file for file in files if file not in left]
        has_components = ported or any(map(_is_ported_instance, reached))
        pieces = [
            *((components.LOADER, "(") if has_components else compat("load_folder(")),
            *_folder(site, call),
        ]
        if has_components:
            site.require(*components.SDK.split())
            pieces += _types({name: kind for file in ported for name, kind in file.types.items()})
        if has_components and is_mixed:
            pieces.append(f", bridged={json.dumps([_folder_name(file, Path(*place)) for file in left])}")
        if earlier is None and is_mixed:
            site.edits.wrap(call, [*compat("Bundle("), *pieces, "), "])
        elif earlier is None or len(left) < len(units) or has_components:
            site.edits.replace(earlier or call, *pieces, ")")

    site.unit.finishers.append(finish)


def _folder(site: Site, call: ast.Call) -> list[Piece]:
    """The arguments that both of the port's loaders take."""
    if site.symbol.name != "load_defs":
        return ['f"{__package__}.defs", stop_at_definitions=False']
    root = first_argument(call, "defs_root")
    package: Piece = root if root and site.index.target(root) else 'f"{__package__}.defs"'
    chosen = call.args[2] if call.args[2:] else keyword(call, "terminate_autoloading_on_keyword_files")
    return [package, ", stop_at_definitions=", chosen] if chosen else [package]


def _types(types: Mapping[str, components.ComponentClass]) -> Iterator[Piece]:
    for number, (name, kind) in enumerate(sorted(types.items())):
        yield from (", " if number else ", types={", f"{json.dumps(name)}: ", kind.ours)
    yield "}" * bool(types)


def _folder_name(file: ComponentFile, root: Path) -> str:
    return file.path.parent.relative_to(root).as_posix()


def _is_ported_instance(unit: Unit) -> bool:
    return not unit.stays and any(entry.kind is ValueKind.COMPONENT for entry in unit.entries)


def _earlier_loader(site: Site, call: ast.Call) -> ast.expr | None:
    """The one that an earlier port has put before Dagster's."""
    above = site.index.parent(call)
    is_beside = isinstance(above, ast.Call) and site.index.qualified(above.func) in ASSEMBLERS
    return above.args[0] if isinstance(above, ast.Call) and is_beside and above.args[1:2] == [call] else None


def _is_ported_by(site: Site, loader: ast.expr | None, folder: str) -> bool:
    bridged = site.project.constant(keyword(loader, "bridged")) if loader else ...
    return isinstance(bridged, list) and folder not in bridged
