"""What in a component's YAML document only Dagster can load."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache

from rivers_codemods.integrations.components import ComponentClass
from rivers_codemods.integrations.model import SPEC

_VARIABLES = "env dg datetime automation_condition context project_root asset"
_SPEC_MEMBERS = "|".join(
    [
        r"key\.\w",
        *(rf"{name}\b" for name in [*SPEC.attributes.split(), *SPEC.methods] if name not in ("key", "deps")),
    ]
)
_DAGSTERS_OWN = re.compile(
    r"(?<![\w.])(context\.(?!project_root)\w+|dg\.TimeWindowPartitionsDefinition"
    rf"|(spec|asset)\.(?!{_SPEC_MEMBERS})\w+)"
)
_TEMPLATE = re.compile(r"\{[{%].*?[%}]\}", re.DOTALL)
_WHOLE_KEY = re.compile(r"\{\{\s*spec\.key\s*\}\}")
OTHER_COMPONENTS = re.compile(
    r"context\.(load_component|build_defs|component_tree|load_structural)|(load_component|build_defs)_at_path"
)
"""One component asks for another, which must then be of its own engine."""


def unsupported_parts(
    document: Mapping[str, object], base: ComponentClass | None, variables: Collection[str] | None
) -> Iterator[str]:
    """`variables` are those that the project adds for its templates, or None if they cannot be told."""
    known = {*_VARIABLES.split(), *(base.variables.split() if base else ()), *(variables or ())}
    for name, value in entries(document):
        if name == "max_partitions_per_run" and value != "1":
            yield "`max_partitions_per_run`"
        if name == "additional_deps":
            yield "`additional_deps`"
        if base and name in base.sections and isinstance(value, dict | list):
            allowed = base.sections[name].split()
            yield from (f"`{one}`" for one in value if isinstance(one, str) and one not in allowed)
        if isinstance(value, str) and "{" in value and not _WHOLE_KEY.fullmatch(value):
            if (used := _variables(value)) is None:
                yield "a template that does not parse"
                continue
            unknown = sorted(used - known) if variables is not None else ()
            own = (one[0] for code in _TEMPLATE.findall(value) for one in _DAGSTERS_OWN.finditer(code))
            yield from (f"`{one}` in a template" for one in (*unknown, *own))


@lru_cache(maxsize=1024)
def _variables(template: str) -> frozenset[str] | None:
    """None if it does not parse."""
    import jinja2.meta  # not at the top, as most projects have no template

    try:
        return frozenset(jinja2.meta.find_undeclared_variables(jinja2.Environment().parse(template)))
    except jinja2.TemplateError:
        return None


def entries(document: object) -> Iterator[tuple[str, object]]:
    """Each value at any depth, with the key that it or its list is under. One with an anchor comes once."""
    pending, seen = [("", document)], set[int]()
    while pending:
        name, value = pending.pop()
        if not isinstance(value, dict | list):
            yield name, value
        elif id(value) not in seen:
            seen.add(id(value))
            yield name, value
            pending += reversed(value.items()) if isinstance(value, dict) else ((name, one) for one in value)
