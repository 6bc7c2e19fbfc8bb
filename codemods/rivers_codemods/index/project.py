"""The index of a project: what its names refer to, and what its expressions may be."""

import ast

from rivers_codemods.index.flow import possible_values
from rivers_codemods.index.names import NameIndex


class Index(NameIndex):
    def values(self, node: ast.expr) -> list[ast.AST]:
        """What an expression may be, followed through variables, parameters, branches and returns."""
        return possible_values(self, node)
