"""What a command has to say, and its forms as text, JSON and CSV."""

import csv
import json
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from pdfast import __version__
from pdfast._base.display import wrap


@dataclass
class Section:
    """One of the library's results, under a heading."""

    name: str
    content: Any
    """It has `str()` and `to_dict()`, and may have `_repr_html_()`."""
    notes: list[str] = field(default_factory=list)
    """What the command did that the result does not know of."""
    plots: list[tuple[Any, ...]] = field(default_factory=list)
    """For the page: the name of a function of `pdfast.plot`, then its arguments."""
    summary: list[str] = field(default_factory=list)
    """For the top of the page: what was found, and how well it holds."""
    faults: list[str] = field(default_factory=list)
    """Likewise: what is wrong with the data."""
    terms: dict[str, str] = field(default_factory=dict)
    """For the foot of the page: what each of its numbers means."""


@dataclass
class Output:
    """Filled as a command goes, so that an interrupted one still has something to show."""

    command_line: str
    title: str = "pdfast"
    sections: list[Section] = field(default_factory=list)
    rows: pd.DataFrame | None = None
    """What --output writes."""
    has_result: bool = False
    """Whether the sections hold work that is worth showing even if the command then fails."""

    def as_text(self) -> str:
        """Return the sections for a terminal."""
        parts = []
        for section in self.sections:
            parts.append(f"{section.name.capitalize()}\n{'-' * len(section.name)}")
            parts[-1] += f"\n{section.content}"
            parts += map(wrap, section.notes)
        return "\n\n".join(parts)

    def as_json(self) -> str:
        """Return one object with a member for each section."""
        content = {"version": __version__, "command": self.command_line}
        content |= {section.name: section.content.to_dict() for section in self.sections}
        notes = [note for section in self.sections for note in section.notes]
        return json.dumps(content | {"notes": notes}, indent=2)

    def as_csv(self) -> bytes:
        """Return the rows, with the byte-order mark that tells Excel of UTF-8."""
        safe = pd.DataFrame(self.rows).map(_inert).rename(columns=_inert)
        return safe.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).encode("utf-8-sig")


def _inert(cell: Any) -> Any:
    """Keep a spreadsheet from running text as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@"))
    return f"'{cell}" if is_formula else cell
