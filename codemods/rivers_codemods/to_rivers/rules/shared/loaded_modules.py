"""What the loaders share: the modules that one reads, and its links to their definitions."""

from rivers_codemods.index import Kind, Module
from rivers_codemods.index.finder import Place
from rivers_codemods.to_rivers.analysis.site import Site
from rivers_codemods.to_rivers.analysis.symbols import ValueKind
from rivers_codemods.to_rivers.analysis.units import Unit


def modules_under(site: Site, place: Place) -> list[Module]:
    return [site.index.modules[path] for path in site.index.finder.under(place) if path in site.index.modules]


def hold(site: Site, modules: list[Module], kinds: frozenset[ValueKind]) -> list[Unit]:
    """Link the loader to each name in these modules that may be such a definition, once all are surveyed."""
    project, held = site.project, []
    for module in modules:
        for binding, *_ in site.index.scopes[module].top.names.values():
            target = site.index.imported(binding) if binding.kind is Kind.IMPORT else binding
            if not isinstance(target, str | tuple | None):
                held.append(project.units.of(target.node))
    project.loaded.append((site.unit, held, kinds))
    return held
