"""What every name in a project refers to, found without running any of it."""

from rivers_codemods.index.module import Module
from rivers_codemods.index.project import Index
from rivers_codemods.index.scopes import Binding, Function, Kind

__all__ = ["Binding", "Function", "Index", "Kind", "Module"]
