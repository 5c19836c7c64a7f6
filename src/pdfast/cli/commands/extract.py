"""`pdfast extract`: from recordings to a table."""

from argparse import Namespace
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pdfast._base.display import Block, Displayed
from pdfast.cli.flags.common import given
from pdfast.cli.output import Output, Section
from pdfast.datasets import extract_features
from pdfast.datasets.messages import counted
from pdfast.datasets.recordings import SETTINGS


def run(options: Namespace, output: Output) -> None:
    if options.output is None:
        raise ValueError("Name the table to write, as in --output voices.csv.")
    keywords = given(options, "subject_pattern", "label_pattern", *SETTINGS)
    output.rows = extract_features(
        options.paths, n_jobs=options.jobs, progress=options.progress, **keywords
    )
    output.sections.append(Section("recordings", Extraction(output.rows, options.output)))


@dataclass(frozen=True, repr=False)
class Extraction(Displayed):
    """What was measured, and how the files' names were understood."""

    table: pd.DataFrame
    destination: str

    def to_dict(self) -> dict[str, Any]:
        """Return the counts and the skipped files, ready for JSON."""
        labels = self.table.get("label", pd.Series())
        return {
            "n_recordings": len(self.table),
            "n_subjects": self.table["subject"].nunique(),
            "labels": labels.value_counts().sort_index().to_dict(),
            "skipped": self.table.attrs["skipped"],
        }

    def _blocks(self) -> list[Block]:
        facts, first = self.to_dict(), self.table.iloc[0]
        labels = ", ".join(f"{name!r} ({count:,})" for name, count in facts["labels"].items())
        return [
            [
                f"{self.destination}: {counted(facts['n_recordings'], 'recording')} of "
                f"{counted(facts['n_subjects'], 'subject')}, measured at {first['sample_rate']}",
                f"Labels: {labels or 'none, from folders or --label-pattern'}.",
                f"The subject of {first['file']} is {first['subject']!r}.",
                *(f"Skipped {name}: {fault}." for name, fault in facts["skipped"].items()),
            ]
        ]
