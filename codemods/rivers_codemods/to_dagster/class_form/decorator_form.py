"""Rewriting a hierarchy of asset classes as decorated functions, still with rivers' API.

A class that has helpers or attributes of its own is kept, as a plain class.
"""

import ast
import tokenize
from collections.abc import Iterator, Sequence
from io import StringIO

from rivers_codemods.edits import Edits, Imported, Piece, literal
from rivers_codemods.index import Binding, Function, Module
from rivers_codemods.to_dagster.class_form.asset_classes import (
    SETTINGS,
    VERBS,
    AssetClass,
    is_literal,
    member_name,
    own_class,
    snake,
    value_of,
)
from rivers_codemods.to_dagster.class_form.member_source import first_parameter, lines_of, moved
from rivers_codemods.to_dagster.class_form.renaming import free_name, import_path, imports_of, rename
from rivers_codemods.to_dagster.class_form.unsupported import attributes_read
from rivers_codemods.to_dagster.porter import Porter

_RS = Imported("rivers", alias="rs")


class DecoratorFormWriter:
    def __init__(self, porter: Porter, hierarchy: Sequence[AssetClass], taken: set[str]) -> None:
        """`taken` collects the names that all writers have generated."""
        self._porter, self._index, self._taken = porter, porter.index, taken
        self._family = hierarchy
        self._read = {getattr(node, "attr", None) for each in hierarchy for node in attributes_read(each)}
        self._read |= {each.name for each in self._class_bindings() if self._index.uses(each)}
        self._variables: dict[ast.stmt, str] = {}
        self.functions = {
            each: free_name(snake(each.node.name), "_asset", each, self._taken)
            for each in hierarchy
            if each.is_asset
        }

    def write(self) -> None:
        functions = {each: self._function(each, name) for each, name in self.functions.items()}
        for each in self._family:
            variables = [
                (f"{self._variables[one]} = ", *moved(value_of(one), each, -1), "\n")
                for one in each.node.body
                if one in self._variables
            ]
            blocks = [self._plain_class(each), [piece for one in variables for piece in one]]
            blocks = list(filter(None, [*blocks, functions.get(each)]))
            module = each.binding.module
            start, end = lines_of(module, each.node)
            if not blocks:
                end = len(module.text) - len(module.text[end:].lstrip("\n"))
            pieces = [piece for block in blocks for piece in ("\n\n", *block)][1:]
            self._edits(module).replace_span((start, end), *self._lost_comments(each, pieces), *pieces)
        for each, name in self.functions.items():
            rename(each, name)

    def _edits(self, module: Module) -> Edits:
        return self._porter.modules[module]

    def _class_bindings(self) -> Iterator[Binding]:
        for each in self._family:
            bindings = self._index.scopes[each.binding.module].bindings
            yield from (binding for binding in bindings if binding.scope.node is each.node)

    def _stays(self, each: AssetClass, statement: ast.stmt) -> bool:
        name = member_name(statement)
        if name in SETTINGS:
            return name in self._read and is_literal(value_of(statement))
        return not (name in VERBS or statement in each.outputs)

    def _is_needed(self, each: AssetClass) -> bool:
        index = self._index
        has_members = any(member_name(one) and self._stays(each, one) for one in each.node.body)
        is_offered = any(one in index.reexported or not index.uses(one) for one in imports_of(each))
        is_offered |= each.binding.module.mentions(literal(each.node.name))
        return (
            has_members
            or (each.is_asset and each.verb is not None and _uses_class(each.verb))
            or (not each.is_asset and is_offered)
            or any(isinstance(index.parent(use), ast.Attribute) for use in index.uses(each.binding))
            or any(map(self._is_needed, each.children))
        )

    def _plain_class(self, each: AssetClass) -> list[Piece]:
        if not self._is_needed(each):
            return []
        module, node = each.binding.module, each.node
        bases = [base for base in node.bases if self._index.binding(base)]
        listed = [piece for base in bases for piece in (", ", base)][1:]
        pieces: list[Piece] = [f"class {node.name}", *(["(", *listed, ")"] if bases else []), ":\n"]
        header = len(pieces)
        for statement in (one for one in node.body if self._stays(each, one)):
            start, end = lines_of(module, statement, with_comments=True)
            is_spaced = module.text[:start].endswith("\n\n") and len(pieces) > header
            pieces += ["\n" * is_spaced, (start, end), "\n" * (module.text[end - 1] != "\n")]
        return pieces if len(pieces) > header else [*pieces, f"{module.indent_step}pass\n"]

    def _function(self, each: AssetClass, name: str) -> list[Piece]:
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
        is_long = any(one.lineno != one.end_lineno for one in each.settings.values())
        if len(arguments) > 1 or each.outputs or is_long:
            call += ["(\n", *(piece for one in arguments for piece in (step, *one, ",\n")), ")"]
        elif arguments or each.form[1] != "Asset":
            call += ["(", *(piece for one in arguments for piece in one), ")"]
        return ["@", *call, "\n", *self._verb(verb, each, name)] if verb else [f"{name} = ", *call, "\n"]

    def _setting(self, statement: ast.stmt, each: AssetClass) -> list[Piece]:
        """A setting's value. An object that several assets inherit is built once, in a variable."""
        owner = next(one for one in each.mro if statement in one.node.body)
        value, home = value_of(statement), owner.binding.module
        is_local = home is each.binding.module
        if is_literal(value):
            return list(moved(value, owner, 0)) if is_local else [home.source(value)]
        binding = self._index.local(value)
        is_variable = binding and len(binding.rivals) == 1 and isinstance(value, ast.Name)
        if not owner.children or (is_variable and is_local):
            return list(moved(value, owner, 0))
        if statement not in self._variables:
            wanted = f"{snake(owner.node.name)}_{member_name(statement)}".upper()
            self._variables[statement] = free_name(wanted, "_", owner, self._taken)
        name = self._variables[statement]
        return [name if is_local else Imported(import_path(self._index, home, each.binding.module), name)]

    def _output(self, statement: ast.stmt, each: AssetClass) -> Iterator[Piece]:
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
        return moved(call, each, 1, changes)

    def _verb(self, verb: Function, each: AssetClass, name: str) -> Iterator[Piece]:
        index, module = self._index, each.binding.module
        owner = next(one for one in each.mro if verb in one.node.body)
        start = module.text.index(verb.name, module.span(verb)[0])
        changes = [((start, start + len(verb.name)), name)]
        if own_class(verb):
            first = [*verb.args.posonlyargs, *verb.args.args][0]
            changes.append((first_parameter(module, verb, first), ""))
            binding = index.binding(first)
            changes += (
                (module.span(use), each.node.name) for use in (index.uses(binding) if binding else ())
            )
        described = each.node.body[0]
        body_line = module.first_line(verb.body[0])
        if _takes_docstring(each):
            while module.lines[body_line - 2].lstrip().startswith("#"):
                body_line -= 1
            changes.append(
                ((module.offset(body_line),) * 2, f"{module.indent_step}{module.source(described)}\n")
            )
        end = lines_of(module, verb)[1]
        yield from moved(verb, owner, -1, changes, end)
        yield "\n" * (module.text[end - 1] != "\n")

    def _lost_comments(self, each: AssetClass, pieces: Sequence[Piece]) -> Iterator[str]:
        module = each.binding.module
        start = lines_of(module, each.node)[0]
        if not (self._is_needed(each) or _takes_docstring(each)):
            yield from (
                f"# {line}".rstrip() + "\n" for line in (ast.get_docstring(each.node) or "").splitlines()
            )
        spans = [piece for piece in pieces if isinstance(piece, tuple)]
        spans += (
            lines_of(module, one) for one in each.node.body if member_name(one) in VERBS and each.children
        )
        source = module.text[slice(*lines_of(module, each.node))]
        for token in tokenize.generate_tokens(StringIO(source).readline):
            at = module.offset(each.node.lineno + token.start[0] - 1) + token.start[1]
            if token.type == tokenize.COMMENT and not any(start <= a <= at < b for a, b in spans):
                yield f"{token.string}\n"


def _uses_class(verb: Function) -> bool:
    return any(getattr(node, "id", "") == own_class(verb) for node in ast.walk(verb))


def _takes_docstring(each: AssetClass) -> bool:
    """Whether the class's docstring becomes that of its function."""
    if not (each.is_asset and each.verb and ast.get_docstring(each.node)) or ast.get_docstring(each.verb):
        return False
    first = each.verb.body[0]
    return len(each.binding.module.indent(first.lineno)) == first.col_offset
