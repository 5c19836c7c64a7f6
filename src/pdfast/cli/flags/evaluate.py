"""The options of `pdfast evaluate`."""

from argparse import ArgumentParser

from pdfast.cli.flags.common import COUNT, add_output, add_workers, at_least
from pdfast.cli.flags.model import add_model, add_threshold
from pdfast.cli.flags.table import FILE_OR_DEMO, add_source, add_table

SUMMARY = "measure a model on people that it has not seen"
OPERANDS = FILE_OR_DEMO
EXAMPLES = [
    "voices.csv --report out.html",
    "voices.csv --target status --subject name --repeats 3",
    "voices.csv --search exhaustive --max-features 2",
    "voices.csv --by site --specificity 0.9 --prevalence 0.02",
]


def add_flags(parser: ArgumentParser) -> None:
    add_source(parser)
    add_model(parser)
    add_threshold(parser)
    _add_validation(parser)
    add_table(parser)
    add_output(parser)
    add_workers(parser)


def _add_validation(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the evaluation").add_argument
    add("--folds", **at_least(2), default=10, help="folds of whole subjects (default: 10)")
    add("--repeats", **COUNT, default=1, help="times to deal the folds anew (default: 1)")
    add("--permutations", **COUNT, default=0, help="reruns on shuffled labels, for a p-value")
    add("--by", metavar="COLUMN", help="also report on each of its values (default: sex, if any)")
    add(
        "--prevalence",
        type=float,
        metavar="P",
        help="give precision and NPV where this share is positive",
    )
