"""The options that `predict` and `validate` share: a model, and new recordings."""

from argparse import ArgumentParser

from pdfast.cli.flags.common import COUNT, Source
from pdfast.cli.flags.model import add_model, add_threshold
from pdfast.cli.flags.table import add_table


def add_model_and_new(parser: ArgumentParser, *, labelled: bool) -> None:
    add = parser.add_argument
    add(
        "file",
        type=Source,
        metavar="MODEL",
        help="a file from pdfast fit, or a table to learn from",
    )
    add("new", type=Source, metavar="NEW", help="a table with its features, or recordings")
    add(
        "--prevalence",
        type=float,
        metavar="P",
        help="the share who are positive, if not as trained",
    )
    add = parser.add_argument_group(
        "reading NEW", "With a saved model, the options for reading the table apply to NEW too."
    ).add_argument
    add("--new-subject", metavar="COLUMN", action="append", help="its subject column")
    add("--new-sheet", metavar="NAME", help="its sheet")
    if labelled:
        add("--new-target", metavar="COLUMN", help="its label")
        add("--new-positive", metavar="LABEL", help="its spelling of the positive class")
        add("--by", metavar="COLUMN", help="also report on each of its values (default: sex)")
    add("--sample-rate", **COUNT, help="of recordings, if the model does not know its own")
    add("--pitch-floor", type=float, metavar="HZ", help="likewise")
    add("--pitch-ceiling", type=float, metavar="HZ", help="likewise")
    add_model(parser)
    add_threshold(parser)
    add_table(parser)
