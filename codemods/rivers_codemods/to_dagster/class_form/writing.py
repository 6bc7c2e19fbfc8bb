"""A family of asset classes as decorated functions, still in rivers' terms.

A class stays, as a plain one, for as long as it has helpers or attributes of its own.
"""

import ast
import builtins
import keyword
import re
import tokenize
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO

from rivers_codemods.edits import Edits, Imported, Piece, literal
from rivers_codemods.index import Binding, Function, Kind, Module
from rivers_codemods.index.module import Span
from rivers_codemods.renaming import rename_export
from rivers_codemods.to_dagster.calls import written_text
from rivers_codemods.to_dagster.class_form.obstacles import attributes_read
from rivers_codemods.to_dagster.class_form.reading import (
    SETTINGS,
    VERBS,
    Class,
    is_literal,
    member_name,
    own_class,
    snake,
    value_of,
)
from rivers_codemods.to_dagster.porter import Porter

_RS = Imported("rivers", alias="rs")


class Writer:
    def __init__(self, porter: Porter, family: Sequence[Class], taken: set[str]) -> None:
        """`taken` gathers the names that writers have made up."""
        self._porter, self._index, self._taken = porter, porter.index, taken
        self._family = family
        self._read = {getattr(node, "attr", None) for each in family for node in attributes_read(each)}
        self._read |= {each.name for each in self._class_bindings() if self._index.uses(each)}
        self._variables: dict[ast.stmt, str] = {}
        self.functions = {
            each: self._free(snake(each.node.name), "_asset", each) for each in family if each.is_asset
        }

    def write(self) -> None:
        functions = {each: self._function(each, name) for each, name in self.functions.items()}
        for each in self._family:
            variables = [
                (f"{self._variables[one]} = ", *self._moved(value_of(one), each, -1), "\n")
                for one in each.node.body
                if one in self._variables
            ]
            blocks = [self._plain_class(each), [piece for one in variables for piece in one]]
            blocks = list(filter(None, [*blocks, functions.get(each)]))
            module = each.binding.module
            start, end = _lines(module, each.node)
            if not blocks:
                end = len(module.text) - len(module.text[end:].lstrip("\n"))
            pieces = [piece for block in blocks for piece in ("\n\n", *block)][1:]
            self._edits(module).replace_span((start, end), *self._lost_comments(each, pieces), *pieces)
        for each, name in self.functions.items():
            self._rename(each, name)

    def _rename(self, each: Class, new: str) -> None:
        index, old = self._index, each.node.name
        for use in each.listings:
            edits = self._edits(index.module_of(use))
            if isinstance(use, ast.Attribute) and use.attr == old:
                edits.rename(use, new)
            elif getattr(use, "id", None) == old:
                edits.replace(use, new)
        imports = [one for one in _imports(each) if one.module in self._porter.modules]
        for binding in imports:
            self._edits(binding.module).replace(
                binding.node, re.sub(rf"\b{old}\b", new, binding.module.source(binding.node))
            )
            index.reexported.add(binding)  # Or it would be dropped, as the uses of its old name are gone.
        for module in {each.binding.module, *(one.module for one in imports)}:
            rename_export(index, old, new, self._edits(module))

    def _edits(self, module: Module) -> Edits:
        return self._porter.modules[module]

    def _class_bindings(self) -> Iterator[Binding]:
        for each in self._family:
            bindings = self._index.scopes[each.binding.module].bindings
            yield from (binding for binding in bindings if binding.scope.node is each.node)

    def _free(self, name: str, suffix: str, each: Class) -> str:
        """A name that means nothing yet wherever the class is used."""
        index = self._index
        uses = index.uses(each.binding)
        modules = {each.binding.module, *map(index.module_of, uses)}
        modules |= {one.module for one in _imports(each)}
        has_stars = any(index.scopes[module].stars for module in modules)
        taken = {*self._taken, *dir(builtins), *keyword.kwlist}
        for module in index.scopes if has_stars else modules:
            taken |= index.scopes[module].top.names.keys()
        for function in filter(None, map(index.function_around, uses)):
            taken |= {getattr(node, "id", getattr(node, "arg", "")) for node in ast.walk(function)}
        while name in taken:
            name += suffix
        self._taken.add(name)
        return name

    def _stays(self, each: Class, statement: ast.stmt) -> bool:
        name = member_name(statement)
        return name in self._read if name in SETTINGS else not (name in VERBS or statement in each.outputs)

    def _is_needed(self, each: Class) -> bool:
        index = self._index
        has_members = any(member_name(one) and self._stays(each, one) for one in each.node.body)
        is_offered = any(one in index.reexported or not index.uses(one) for one in _imports(each))
        is_offered |= each.binding.module.mentions(literal(each.node.name))
        return (
            has_members
            or (each.is_asset and each.verb is not None and _uses_class(each.verb))
            or (not each.is_asset and is_offered)
            or any(isinstance(index.parent(use), ast.Attribute) for use in index.uses(each.binding))
            or any(map(self._is_needed, each.children))
        )

    def _plain_class(self, each: Class) -> list[Piece]:
        if not self._is_needed(each):
            return []
        module, node = each.binding.module, each.node
        bases = [base for base in node.bases if self._index.binding(base)]
        listed = [piece for base in bases for piece in (", ", base)][1:]
        pieces: list[Piece] = [f"class {node.name}", *(["(", *listed, ")"] if bases else []), ":\n"]
        header = len(pieces)
        for statement in (one for one in node.body if self._stays(each, one)):
            start, end = _lines(module, statement, with_comments=True)
            is_spaced = module.text[:start].endswith("\n\n") and len(pieces) > header
            pieces += ["\n" * is_spaced, (start, end), "\n" * (module.text[end - 1] != "\n")]
        return pieces if len(pieces) > header else [*pieces, f"{module.indent_step}pass\n"]

    def _function(self, each: Class, name: str) -> list[Piece]:
        assert each.form
        step, verb = each.binding.module.indent_step, each.verb
        arguments: list[list[Piece]] = []
        if "name" not in each.settings and (name != snake(each.node.name) or verb is None):
            arguments.append([f"name={literal(snake(each.node.name))}"])
        arguments += ([f"{key}=", *self._setting(one, each)] for key, one in each.settings.items())
        if each.outputs:
            listed = (piece for one in each.outputs for piece in (step * 2, *self._output(one, each), ",\n"))
            arguments.append(["output_defs=[\n", *listed, f"{step}]"])
        call: list[Piece] = [_RS, f".{each.form[1]}"]
        if len(arguments) > 1 or each.outputs:
            call += ["(\n", *(piece for one in arguments for piece in (step, *one, ",\n")), ")"]
        elif arguments or each.form[1] != "Asset":
            call += ["(", *(piece for one in arguments for piece in one), ")"]
        return ["@", *call, "\n", *self._verb(verb, each, name)] if verb else [f"{name} = ", *call, "\n"]

    def _setting(self, statement: ast.stmt, each: Class) -> list[Piece]:
        """An object that several assets inherit is made once, in a variable."""
        owner = next(one for one in each.lineage if statement in one.node.body)
        value, home = value_of(statement), owner.binding.module
        is_local = home is each.binding.module
        if is_literal(value):
            return list(self._moved(value, owner, 0)) if is_local else [home.source(value)]
        binding = self._index.local(value)
        is_variable = binding and len(binding.rivals) == 1 and isinstance(value, ast.Name)
        if not owner.children or (is_variable and is_local):
            return list(self._moved(value, owner, 0))
        if statement not in self._variables:
            wanted = f"{snake(owner.node.name)}_{member_name(statement)}".upper()
            self._variables[statement] = self._free(wanted, "_", owner)
        name = self._variables[statement]
        return [name if is_local else Imported(self._import_path(home, each.binding.module), name)]

    def _import_path(self, home: Module, importer: Module) -> str:
        """As the project's own imports spell it, or else relative."""
        index, finder = self._index, self._index.finder
        place = next(place for place, path in finder.files.items() if path == home.path)
        for module in (importer, *index.scopes):
            for binding in (one for one in index.scopes[module].bindings if one.kind is Kind.IMPORT):
                statement = index.parent(binding.node)
                dotted = getattr(statement, "module", getattr(binding.node, "name", "")) or ""
                level = getattr(statement, "level", 0)
                if (module is importer or not level) and finder.find(importer.path, dotted, level) == place:
                    return "." * level + dotted
        folder = finder.folders[importer.path]
        shared = sum(folder[:depth] == place[:depth] for depth in range(1, len(folder) + 1))
        return "." * (len(folder) - shared + 1) + ".".join(place[shared:])

    def _output(self, statement: ast.stmt, each: Class) -> Iterator[Piece]:
        call, module = value_of(statement), each.binding.module
        assert isinstance(call, ast.Call)
        changes = []
        if not call.args and all(one.arg != "name" for one in call.keywords):
            opening = module.text.index("(", module.span(call.func)[1]) + 1
            name = literal(member_name(statement) or "")
            gap = f"\n{module.indent_step * 3}" if module.text[opening] == "\n" else ""
            changes.append(
                ((opening, opening), f"{gap}{name}," if gap else name + ", " * bool(call.keywords))
            )
        return self._moved(call, each, 1, changes)

    def _verb(self, verb: Function, each: Class, name: str) -> Iterator[Piece]:
        index, module = self._index, each.binding.module
        owner = next(one for one in each.lineage if verb in one.node.body)
        start = module.text.index(verb.name, module.span(verb)[0])
        changes = [((start, start + len(verb.name)), name)]
        if own_class(verb):
            first = [*verb.args.posonlyargs, *verb.args.args][0]
            changes.append((_first_parameter(module, verb, first), ""))
            binding = index.binding(first)
            changes += (
                (module.span(use), each.node.name) for use in (index.uses(binding) if binding else ())
            )
        described = each.node.body[0]
        body_line = module.first_line(verb.body[0])
        if (
            ast.get_docstring(each.node)
            and not ast.get_docstring(verb)
            and _starts_line(module, verb.body[0])
        ):
            while module.lines[body_line - 2].lstrip().startswith("#"):
                body_line -= 1
            changes.append(
                ((module.offset(body_line),) * 2, f"{module.indent_step}{module.source(described)}\n")
            )
        end = _lines(module, verb)[1]
        yield from self._moved(verb, owner, -1, changes, end)
        yield "\n" * (module.text[end - 1] != "\n")

    def _moved(
        self, node: ast.AST, owner: Class, shift: int, changes: Iterable[tuple[Span, str]] = (), end: int = 0
    ) -> Iterator[Piece]:
        """A node of the class's body outside it, `shift` levels further in."""
        module = owner.binding.module
        indent = module.indent(owner.node.body[0].lineno)
        changes = list(changes)
        texts: set[int] = set()
        for inner in ast.walk(node):
            binding = self._index.local(inner) if isinstance(inner, ast.Name) else None
            if binding and binding.scope.node is owner.node:
                changes.append(((module.span(inner)[0],) * 2, f"{owner.node.name}."))
            is_doc = isinstance(self._index.parent(inner), ast.Expr)
            if isinstance(inner, ast.JoinedStr | ast.Constant) and not (is_doc and written_text(inner)):
                texts.update(range(inner.lineno + 1, (inner.end_lineno or 0) + 1))
        for line in range(node.lineno + 1, node.end_lineno + 1):  # type: ignore[attr-defined]
            if shift and line not in texts and module.lines[line - 1].startswith(indent):
                start = module.offset(line)
                changes.append(((start, start + len(indent) * (shift < 0)), indent * (shift > 0)))
        position, last = module.span(node)
        for (start, stop), text in sorted(changes, key=lambda change: change[0]):
            yield from ((position, max(position, start)), text)
            position = max(position, stop)
        yield position, end or last

    def _lost_comments(self, each: Class, pieces: Sequence[Piece]) -> Iterator[str]:
        module = each.binding.module
        start = _lines(module, each.node)[0]
        spans = [piece for piece in pieces if isinstance(piece, tuple)]
        spans += (
            _lines(module, one) for one in each.node.body if member_name(one) in VERBS and each.children
        )
        source = module.text[slice(*_lines(module, each.node))]
        for token in tokenize.generate_tokens(StringIO(source).readline):
            at = module.offset(each.node.lineno + token.start[0] - 1) + token.start[1]
            if token.type == tokenize.COMMENT and not any(start <= a <= at < b for a, b in spans):
                yield f"{token.string}\n"


def _imports(each: Class) -> Iterator[Binding]:
    index = each.porter.index
    for module in (one for one in index.scopes if one.mentions(each.node.name)):
        bindings = (one for one in index.scopes[module].bindings if one.kind is Kind.IMPORT)
        yield from (one for one in bindings if index.imported(one) is each.binding)


def _uses_class(verb: Function) -> bool:
    return any(getattr(node, "id", "") == own_class(verb) for node in ast.walk(verb))


def _starts_line(module: Module, node: ast.stmt) -> bool:
    return len(module.indent(node.lineno)) == node.col_offset


def _lines(module: Module, statement: ast.stmt, with_comments: bool = False) -> Span:
    first = module.first_line(statement)
    while with_comments and module.lines[first - 2].lstrip().startswith("#"):
        first -= 1
    return module.offset(first), min(module.offset((statement.end_lineno or 0) + 1), len(module.text))


def _first_parameter(module: Module, function: Function, first: ast.arg) -> Span:
    """With the comma and the space after it, and a `/` that would have nothing before it."""
    start, end = module.span(first)
    ends = " \t\n,/" if function.args.posonlyargs == [first] else " \t\n,"
    return start, len(module.text) - len(module.text[end:].lstrip(ends))
