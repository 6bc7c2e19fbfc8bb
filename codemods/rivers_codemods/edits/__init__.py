"""Changes to a module that leave every other byte of it alone."""

from rivers_codemods.edits.pieces import Edits, Imported, Piece, literal
from rivers_codemods.edits.render import apply

__all__ = ["Edits", "Imported", "Piece", "apply", "literal"]
