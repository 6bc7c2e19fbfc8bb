"""The condition that an expression gives, worked out from the source."""

import ast
from collections.abc import Callable
from datetime import timedelta
from functools import lru_cache, partial, reduce
from typing import Any, NamedTuple

from rivers_codemods.index import Index
from rivers_codemods.to_rivers.analysis.literals import is_none
from rivers_codemods.to_rivers.analysis.symbols import name_of, symbol_of
from rivers_dagster.conditions import Condition, DagsterCondition, Op
from rivers_dagster.conditions.policies import Policy, PolicyRule
from rivers_dagster.errors import RiversDagsterError

_SOME_CRON = "0 0 * * *"
_TAKES_CRON = ("on_cron", "cron_tick_passed", "all_deps_updated_since_cron")
_LEGACY: dict[str, Any] = {"AutoMaterializePolicy": Policy, "AutoMaterializeRule": PolicyRule}
_MOST_STEPS = 2000


class Evaluated(NamedTuple):
    tree: Condition
    is_spelled_out: bool
    """The expression holds all of it. Otherwise `tree` is one possible value, or has a stand-in cron."""
    subclass: str | None
    """The name of the project's own condition class, if it uses one."""


def evaluate(index: Index, node: ast.expr) -> Evaluated | None:
    evaluator = _Evaluator(index)
    try:
        return Evaluated(evaluator.value(node).tree, evaluator.is_spelled_out, evaluator.subclass)
    except (_Unknown, RiversDagsterError, TypeError, AttributeError, ValueError, RecursionError):
        return None


@lru_cache(maxsize=256)
def _preset(name: str, *arguments: Any, **options: Any) -> Any:
    return getattr(DagsterCondition, name)(*arguments, **options)


class _Unknown(Exception):
    """The source alone does not say."""


class _Evaluator:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._steps = 0
        self.is_spelled_out = True
        self.subclass: str | None = None

    def value(self, node: ast.AST) -> Any:
        self._steps += 1
        match node:
            case ast.BinOp(op=ast.BitAnd()):
                return self.value(node.left) & self.value(node.right)
            case ast.BinOp(op=ast.BitOr()):
                return self.value(node.left) | self.value(node.right)
            case ast.UnaryOp(op=ast.Invert()):
                return ~self.value(node.operand)
            case ast.Constant():
                return node.value
            case ast.Call() if self._index.qualified(node.func) == "datetime.timedelta":
                self.is_spelled_out = False
                return self._call(timedelta, node)
            case ast.Call() if (symbol := symbol_of(self._index, node)) and symbol.name in _LEGACY:
                return self._call(reduce(getattr, symbol.members, _LEGACY[symbol.name]), node)
            case ast.Call() if subclass := self._subclass(node.func):
                self.subclass = subclass.name
                return DagsterCondition(Condition(Op.OPAQUE, name=subclass.name))
            case ast.Set() | ast.List():
                return tuple(map(self.value, node.elts))
            case ast.Call(func=ast.Attribute(attr=name) as method) if not self._index.binding(method):
                if name.startswith("_"):
                    raise _Unknown
                if name_of(self._index, method) == "AutomationCondition":
                    return self._call(partial(_preset, name), node)
                if not isinstance(owner := self.value(method.value), DagsterCondition):
                    raise _Unknown
                if name in ("allow", "ignore"):
                    self.is_spelled_out = False
                    return owner
                return self._call(getattr(owner, name), node)
        self.is_spelled_out = False
        values = (
            [one for one in self._index.values(node) if not is_none(one)]
            if isinstance(node, ast.expr)
            else []
        )
        if not values or node in values or self._steps > _MOST_STEPS:
            raise _Unknown
        return self.value(values[0])

    def _subclass(self, node: ast.expr) -> ast.ClassDef | None:
        """The project's own kind of condition that a name means."""
        binding = self._index.binding(node)
        found = binding.node if binding else None
        self._steps += 1
        if not isinstance(found, ast.ClassDef) or self._steps > _MOST_STEPS:
            return None
        bases = (base.value if isinstance(base, ast.Subscript) else base for base in found.bases)
        is_one = any(
            name_of(self._index, base) == "AutomationCondition" or self._subclass(base) for base in bases
        )
        return found if is_one else None

    def _call(self, function: Callable[..., Any], call: ast.Call) -> Any:
        takes_cron = getattr(call.func, "attr", "") in _TAKES_CRON
        positional = [self._argument(one, takes_cron and not number) for number, one in enumerate(call.args)]
        named = {
            one.arg or "": self._argument(one.value, one.arg == "cron_schedule") for one in call.keywords
        }
        return function(*positional, **named)

    def _argument(self, node: ast.expr, is_cron: bool) -> Any:
        try:
            return self.value(node)
        except _Unknown:
            if is_cron:
                return _SOME_CRON
            raise
