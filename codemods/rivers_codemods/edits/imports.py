"""Adding the imports that edits need, and dropping those that they leave unused."""

import ast
import re
import sys
from bisect import bisect_right
from collections.abc import Callable, Collection, Sequence
from itertools import accumulate, takewhile

from rivers_codemods.edits.emptied_blocks import outermost_emptied
from rivers_codemods.edits.pieces import Edits, Imported
from rivers_codemods.index import Binding, Function, Index, Kind, Module
from rivers_codemods.index.module import Span

Statement = ast.Import | ast.ImportFrom

_AFTER_ALIAS = re.compile(r"[ \t]*,?[ \t]*")
_LINTER_NOTE = re.compile(r"#\s*noqa:?\s*E402\b.*")


class Imports:
    def __init__(self, index: Index, module: Module, vacant: frozenset[str]) -> None:
        self._vacant = vacant
        self._index = index
        self._module = module
        self._scopes = index.scopes[module]
        self._names: dict[Imported, str] = {}
        self._missing: list[Imported] = []
        self._reused: set[Binding] = set()
        self._positions: set[int] = set()

    def spell(self, wanted: Imported, position: int) -> str:
        """The name by which this module has, or will have, what is wanted at a position in its text."""
        self._positions.add(position)
        if wanted not in self._names:
            self._names[wanted] = self._existing(wanted) or self._new(wanted)
        return self._names[wanted]

    def _existing(self, wanted: Imported) -> str | None:
        for name, (binding, *_) in self._scopes.top.names.items():
            if (
                binding.kind is Kind.IMPORT
                and self._index.imported(binding) == wanted.dotted
                and self._statement(binding) in self._leading()
                and sum(other.name == name for other in self._scopes.bindings) == 1
            ):
                self._reused.add(binding)
                return name
        return None

    def _new(self, wanted: Imported) -> str:
        taken = ({binding.name for binding in self._scopes.bindings} | self._scopes.read) - self._vacant
        taken |= set(self._names.values())
        name = wanted.alias or wanted.name or wanted.module
        if name in taken and wanted.alias:
            name = wanted.name or wanted.module
        while name in taken:
            name += "_"
        self._missing.append(wanted)
        return name

    def vacated(self, copied: Sequence[Span], prune: Callable[[str], bool]) -> frozenset[str]:
        """The names that new imports want, and that only imports which are about to go hold."""
        wanted = {one.alias or one.name or one.module: self._names[one] for one in self._missing}
        if not (contested := {name for name, given in wanted.items() if name != given}):
            return frozenset()
        unused = set(self._unused(sorted(copied), prune))
        holders = [one for one in self._scopes.bindings if one.name in contested]
        return frozenset({one.name for one in holders} - {one.name for one in holders if one not in unused})

    def update(self, edits: Edits, copied: Sequence[Span], prune: Callable[[str], bool]) -> bool:
        """Record the changes to import statements, given which of the old text is kept. True if any."""
        unused = self._unused(sorted(copied), prune)
        anchor: ast.stmt | None = self._engine_import(prune) or self._nested(self._emptied(unused))
        replaced = [anchor] if self._missing else []
        blocks = outermost_emptied([one for one in self._emptied(unused) if one not in replaced])
        if spans := [self._module.span(one) for one in blocks if not isinstance(one, Statement)]:
            unused = self._unused(sorted(copied), prune, spans)  # such as the `sys` of a version check
        emptied = outermost_emptied([one for one in self._emptied(unused) if one not in replaced])
        emptied += [one for one in self._emptied(unused) if one in replaced]
        anchor = anchor or next(filter(self._is_early, emptied), None) or self._last_leading()
        lines = self._add(edits, anchor, anchor in emptied)
        for statement in emptied:
            self._drop_statement(edits, statement, emptied, lines if statement is anchor else [])
        aliases = {binding.node for binding in unused}
        for partly in dict.fromkeys(map(self._statement, unused)):
            start = self._module.span(partly)[0]
            if partly not in emptied and not any(first <= start < last for first, last in spans):
                self._drop_aliases(edits, partly, aliases)
        return bool(edits)

    def _emptied(self, unused: list[Binding]) -> list[Statement]:
        aliases = {binding.node for binding in unused}
        return [one for one in dict.fromkeys(map(self._statement, unused)) if aliases.issuperset(one.names)]

    def _is_early(self, block: ast.stmt) -> bool:
        """Whether an emptied `if` or `try` stands among the module's first imports."""
        body = self._module.tree.body
        above = body[: body.index(block)] if block in body and not isinstance(block, Statement) else None
        return above is not None and all(isinstance(one, Statement | ast.Expr) for one in above)

    def _statement(self, binding: Binding) -> Statement:
        statement = self._index.parent(binding.node)
        assert isinstance(statement, Statement)
        return statement

    def _leading(self) -> list[Statement]:
        """The module's own imports, up to its first definition."""
        found = []
        for statement in self._module.tree.body:
            if isinstance(statement, Statement):
                found.append(statement)
            elif isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                break
        return found

    def _unused(
        self, copied: list[Span], prune: Callable[[str], bool], dropped: Sequence[Span] = ()
    ) -> list[Binding]:
        reached = list(accumulate((end for _, end in copied), max))  # some text is copied twice

        def is_kept(use: ast.AST) -> bool:
            start = self._module.span(use)[0]
            if any(first <= start < last for first, last in dropped):
                return False
            before = bisect_right(copied, (start, sys.maxsize))
            in_fstring = self._index.enclosing(use, ast.JoinedStr)
            if in_fstring and self._module.source(use) != getattr(use, "id", ""):
                return True  # Python 3.11 can misplace a name in an f-string
            return before > 0 and start < reached[before - 1]

        unused = []
        for binding in self._scopes.bindings:
            if binding.kind is not Kind.IMPORT or binding in self._reused:
                continue
            target = self._index.imported(binding)
            same = [binding] if binding.name == "*" else binding.rivals
            uses = [use for one in same if one.kind is Kind.IMPORT for use in self._index.uses(one)]
            if any(map(is_kept, uses)) or binding in self._index.reexported or self._is_listed(binding):
                continue
            is_run = isinstance(target, tuple) and isinstance(self._statement(binding), ast.Import)
            if (isinstance(target, str) and prune(target)) or (uses and not is_run):
                unused.append(binding)
        return unused

    def _is_listed(self, binding: Binding) -> bool:
        lists = [one.value for one in self._scopes.top.names.get("__all__", ()) if one.value]
        return any(getattr(node, "value", None) == binding.name for one in lists for node in ast.walk(one))

    def _engine_import(self, prune: Callable[[str], bool]) -> Statement | None:
        first_use = min(self._positions, default=sys.maxsize)
        for statement in self._leading():
            bindings = filter(None, map(self._index.binding, statement.names))
            if self._module.span(statement)[0] <= first_use and any(
                isinstance(target := self._index.imported(one), str) and prune(target) for one in bindings
            ):
                return statement
        return None

    def _nested(self, emptied: list[Statement]) -> Statement | None:
        """An import in a function or block that runs whenever the code that needs the new ones does."""
        for statement in emptied:
            around = self._index.parent(statement)
            if isinstance(around, ast.Try) and self._index.parent(around) is self._module.tree:
                handled = (one for handler in around.handlers for one in handler.body)
                inner = (*around.body, *around.orelse, *handled)
                does_more = any(one not in emptied and not isinstance(one, ast.Pass) for one in inner)
                if does_more and set(emptied) <= set(around.body):  # the engine is optional here
                    return statement
            bindings = filter(None, map(self._index.binding, statement.names))
            uses = {self._module.span(use)[0] for binding in bindings for use in self._index.uses(binding)}
            test = self._index.qualified(getattr(around, "test", None))
            if test == "typing.TYPE_CHECKING" and len(emptied) == 1 and self._positions <= uses:
                return statement
            start, end = (
                self._module.span(statement)[1],
                self._module.span(around)[1] if isinstance(around, Function) else 0,
            )
            if all(start <= position < end for position in self._positions):
                return statement
        return None

    def _last_leading(self) -> Statement | None:
        body = self._module.tree.body[ast.get_docstring(self._module.tree) is not None :]
        return next(
            reversed(
                [
                    one
                    for one in takewhile(lambda one: isinstance(one, Statement), body)
                    if isinstance(one, Statement)
                ]
            ),
            None,
        )

    def _add(self, edits: Edits, anchor: ast.stmt | None, replaces: bool) -> list[str]:
        """Insert the new imports, or return them if they are to take the anchor's place."""
        lines = self._new_lines()
        if standard := self._last_standard():  # the standard library's go with their own kind
            own_kind = [line for line in lines if _is_standard(line.split()[1])]
            lines = [line for line in lines if line not in own_kind]
            self._insert(edits, (standard.end_lineno or 0) + 1, "".join(f"{line}\n" for line in own_kind))
        lines.sort(key=lambda line: not _is_standard(line.split()[1]))
        if anchor and (note := _LINTER_NOTE.search(self._module.lines[anchor.lineno - 1])):
            lines = [f"{line}  {note[0]}" for line in lines]
        if replaces or not lines:
            return lines
        text = "".join(f"{line}\n" for line in lines)
        body = self._module.tree.body
        if anchor:
            gap = "\n" * (anchor is standard or getattr(anchor, "module", None) == "__future__")
            self._insert(edits, (anchor.end_lineno or 0) + 1, gap + text)
        elif ast.get_docstring(self._module.tree) is not None:
            self._insert(edits, (body[0].end_lineno or 0) + 1, f"\n{text}")
        else:
            self._insert(edits, self._module.first_line(body[0]), f"{text}\n")
        return []

    def _insert(self, edits: Edits, line: int, text: str) -> None:
        if text:
            edits.replace_span((self._module.offset(line), self._module.offset(line)), text)

    def _last_standard(self) -> Statement | None:
        last = self._last_leading()
        first_run = [one for one in self._leading() if last and one.lineno <= last.lineno]
        return next((one for one in reversed(first_run) if _is_standard(_source_of(one))), None)

    def _new_lines(self) -> list[str]:
        plain, members = [], dict[str, list[str]]()
        for wanted in sorted(self._missing, key=lambda one: one.dotted):
            name, own = self._names[wanted], wanted.name or wanted.module
            spelled = own if name == own else f"{own} as {name}"
            if wanted.name:
                members.setdefault(wanted.module, []).append(spelled)
            else:
                plain.append(f"import {spelled}")
        listed = [f"from {module} import {', '.join(names)}" for module, names in sorted(members.items())]
        return [*plain, *listed]

    def _drop_statement(
        self, edits: Edits, statement: ast.stmt, emptied: Collection[ast.stmt], lines: list[str]
    ) -> None:
        module = self._module
        first, last = statement.lineno, statement.end_lineno or 0
        start, end = module.span(statement)
        indent, rest = module.indent(first), module.text[end : module.offset(last + 1)].strip()
        if module.text[module.offset(first) : start].strip() or rest.startswith(";"):
            edits.replace(statement, "; ".join(line.partition("  #")[0] for line in lines) or "pass")
            return
        comments = [found[0] for line in module.lines[first - 1 : last] if (found := re.search("#.*", line))]
        comments = [comment for comment in comments if not _LINTER_NOTE.fullmatch(comment)]
        if len(comments) == 1 and lines and "#" not in lines[0]:
            lines = [f"{lines[0]}  {comments.pop()}", *lines[1:]]
        block = self._block(statement)
        if (
            not lines
            and block is not module.tree.body
            and statement is block[0]
            and set(block) <= set(emptied)
        ):
            lines = ["pass"]
        kept = [*comments, *lines]
        if (
            not kept
            and not module.lines[last].strip()
            and (first == 1 or not module.lines[first - 2].strip())
        ):
            # The statement was a paragraph: one of the blank lines around it goes with it.
            first, last = (first, last + 1) if first == 1 else (first - 1, last)
        elif not kept and not isinstance(statement, Statement) and first > 1:
            first -= not module.lines[first - 2].strip()
        span = module.offset(first), min(module.offset(last + 1), len(module.text))
        edits.replace_span(span, *(f"{indent}{line}\n" for line in kept))

    def _block(self, statement: ast.stmt) -> list[ast.stmt]:
        parent = self._index.parent(statement)
        blocks: list[list[ast.stmt]] = [getattr(parent, name, []) for name in ("body", "orelse", "finalbody")]
        return next(block for block in blocks if statement in block)

    def _drop_aliases(self, edits: Edits, statement: Statement, dropped: Collection[ast.AST]) -> None:
        module = self._module
        names = statement.names
        last_kept = max(number for number, alias in enumerate(names) if alias not in dropped)
        tail = module.span(names[last_kept])[1], module.span(names[-1])[1]
        # A comment would move to another name. It also means parentheses, which allow a trailing comma.
        commented = module.text[tail[0] : module.offset(names[-1].lineno + 1)]
        if names[last_kept].lineno == names[-1].lineno or "#" not in commented:
            edits.replace_span(tail)
            names = names[:last_kept]
        for alias in (each for each in names if each in dropped):
            start, end = module.span(alias)
            line_start, line_end = module.offset(alias.lineno), module.offset(alias.lineno + 1)
            separator = _AFTER_ALIAS.match(module.text, end)
            after = separator.end() if separator else end
            if not module.text[line_start:start].strip() and not module.text[after:line_end].strip():
                edits.replace_span((line_start, line_end))
            else:
                edits.replace_span((start, after))


def _source_of(statement: Statement) -> str:
    if isinstance(statement, ast.Import):
        return statement.names[0].name
    return "" if statement.level else statement.module or ""


def _is_standard(module: str) -> bool:
    return module != "__future__" and module.partition(".")[0] in sys.stdlib_module_names
