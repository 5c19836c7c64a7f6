"""Mamdani fuzzy inference: terms, variables, rules as text, and .fis files."""

from pdfast.fuzzy.rules import Rule
from pdfast.fuzzy.system import MamdaniSystem
from pdfast.fuzzy.terms import Term, Variable

__all__ = ["MamdaniSystem", "Rule", "Term", "Variable"]
