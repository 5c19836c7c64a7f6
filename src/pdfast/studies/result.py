"""What `reproduce` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdfast._base.display import Block, Displayed, plain

PAPER_SPLIT = "Accuracy on the paper's own split"

_HEADINGS = {
    "published": "published",
    "paper": "paper's protocol",
    "paper_sd": "sd",
    "by_subject": "by subject",
    "by_subject_sd": "sd",
}


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult(Displayed):
    """A paper's figures beside ours. Print it for the tables."""

    name: str
    title: str
    source: str
    """What the published figures were measured on."""
    figures: pd.DataFrame
    """A row for each section, method and metric: `published`, then the mean and the standard
    deviation over seeds, under the `paper`'s protocol and split `by_subject`. The metric "columns"
    is a count, and the others are in percent."""
    n_rows: int
    n_subjects: int
    baseline: float
    """The accuracy of always answering the larger class, in percent."""
    n_seeds: int
    n_folds: int
    quick: bool
    notes: tuple[str, ...]
    """What pdfast chose where the paper is silent, and where it differs from the paper."""
    section_notes: dict[str, str]
    """How to read a section, by its title."""
    paper_split: pd.DataFrame | None
    """Accuracy in percent on the paper's own test rows, where those are known."""

    def to_dict(self) -> dict[str, Any]:
        """Return the result as values that `json.dump` takes. NaN becomes None."""
        tables = {
            name: value.to_dict("records")
            for name, value in vars(self).items()
            if isinstance(value, pd.DataFrame)
        }
        return plain(vars(self) | tables)

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = [
            self.title,
            f"The published figures are of {self.source}. "
            f"Ours are of {self.n_rows} recordings from {self.n_subjects} subjects: in percent "
            f"of test recordings, the mean and standard deviation (sd) over {self.n_seeds} seeds, "
            f"each testing one part in {self.n_folds}. Always answering the larger class has "
            f"accuracy {self.baseline:.1f}.",
            "The paper's protocol preprocesses the whole table and splits it by row. By subject, "
            "every step learns from the training subjects alone, as it must for new people.",
            ["Choices, and differences from the paper:", *self.notes],
        ]
        if self.quick:
            blocks.append("This is a quick run, with smaller models and searches: a rough guide.")
        for title, rows in self.figures.groupby("section", sort=False):
            cells = rows[list(_HEADINGS)].map(_cell).rename(columns=_HEADINGS)
            cells.insert(0, "metric", rows["metric"])
            cells.insert(0, "", rows["method"].mask(rows["method"].duplicated(), ""))
            blocks += [self._heading(title), cells.reset_index(drop=True)]
        if self.paper_split is not None:
            cells = self.paper_split.set_index("method").rename_axis(None).map("{:.2f}".format)
            blocks += [self._heading(PAPER_SPLIT), cells]
        return blocks

    def _heading(self, title: str) -> Block:
        return [title, self.section_notes[title]] if title in self.section_notes else title


def _cell(figure: float) -> str:
    return "-" if np.isnan(figure) else f"{figure:.1f}"
